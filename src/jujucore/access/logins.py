"""A login: one approval by the owner, and the family of refresh tokens that descends from it."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Final

import attrs

from jujucore.config import Limits, chosen
from jujucore.ids import Clock, hash_of_secret, new_id, new_secret
from jujucore.policy import Scope
from jujucore.store import Store

_DAY: Final = 24 * 3600


@lru_cache(maxsize=64)
def scopes_in(text: str) -> tuple[Scope, ...]:
    """The scopes in a text that JUJU knows, in their usual order."""
    return tuple(scope for scope in Scope if scope in text.split())


def named_scopes(names: Iterable[str]) -> tuple[Scope, ...]:
    """Parse scopes as the owner types them, where `read` will do for `juju:read`."""
    words = (word for name in names for word in name.replace(",", " ").split())
    return scopes_in(" ".join(chosen(Scope, w if ":" in w else f"juju:{w}") for w in words))


@attrs.frozen
class Login:
    login_id: str
    client_id: str
    scopes: tuple[Scope, ...]
    #: It holds only for the address at which it was made.
    resource: str

    def scopes_among(self, asked: str) -> tuple[Scope, ...]:
        """The scopes that a refresh gets. Clients repeat their first request, which may be more."""
        return tuple(scope for scope in scopes_in(asked) or self.scopes if scope in self.scopes)


class Logins:
    def __init__(self, store: Store, limits: Limits, clock: Clock) -> None:
        self._store = store
        self._logins = store.table("logins")
        self._tokens = store.table("refresh_tokens")
        self._limits = limits
        self._clock = clock

    def start(self, client_id: str, scopes: Iterable[Scope], resource: str) -> tuple[Login, str]:
        """The login, and its first refresh token."""
        login = Login(new_id("login"), client_id, tuple(scopes), resource)
        with self._store.transaction(durable=True):
            self._logins.insert(
                id=login.login_id,
                client_id=client_id,
                scopes=" ".join(login.scopes),
                resource=resource,
                refreshed_at=self._clock(),
            )
            return login, self._new_token(login)

    def live(self, login_id: str) -> Login | None:
        sql = "SELECT * FROM logins WHERE id = ? AND refreshed_at > ?"
        row = self._store.row(sql, login_id, self._oldest())
        if row is None:
            return None
        return Login(row["id"], row["client_id"], scopes_in(row["scopes"]), row["resource"])

    def count(self, client_id: str) -> int:
        sql = "SELECT count(*) FROM logins WHERE client_id = ? AND refreshed_at > ?"
        return int(self._store.rows(sql, client_id, self._oldest())[0][0])

    def scopes_of(self, client_id: str) -> tuple[Scope, ...]:
        """The scopes that at least one of the client's logins has."""
        sql = "SELECT DISTINCT scopes FROM logins WHERE client_id = ? AND refreshed_at > ?"
        rows = self._store.rows(sql, client_id, self._oldest())
        return scopes_in(" ".join(row[0] for row in rows))

    def of_token(self, refresh_token: str) -> Login | None:
        sql = "SELECT login_id FROM refresh_tokens WHERE hash = ?"
        row = self._store.row(sql, hash_of_secret(refresh_token))
        return self.live(row[0]) if row else None

    def rotate(self, refresh_token: str) -> str | None:
        """The next token. Clients refresh in parallel, so a used one is good for a short while.

        After that, whoever brings it may be a thief, and the whole login ends. Using one of the
        tokens that parallel refreshes gave uses them all, so that only one chain can go on.
        """
        with self._store.transaction(durable=True):
            if (login := self.of_token(refresh_token)) is None:
                return None
            now, sql = self._clock(), "SELECT used_at FROM refresh_tokens WHERE hash = ?"
            used_at = self._store.rows(sql, hash_of_secret(refresh_token))[0][0]
            if used_at is None:
                sql = "UPDATE refresh_tokens SET used_at = ? WHERE login_id = ? AND used_at IS NULL"
                self._store.write(sql, now, login.login_id)
            elif now - used_at > self._limits.refresh_grace_ms / 1000:
                self.end(login.login_id)
                return None
            self._logins.update(login.login_id, refreshed_at=now)
            return self._new_token(login)

    def end(self, login_id: str) -> None:
        with self._store.transaction(durable=True):
            self._logins.delete(id=login_id)

    def end_all(self, client_id: str) -> int:
        return self._store.write("DELETE FROM logins WHERE client_id = ?", client_id)

    def sweep(self) -> None:
        self._store.write("DELETE FROM logins WHERE refreshed_at <= ?", self._oldest())
        self._store.write("DELETE FROM refresh_tokens WHERE used_at <= ?", self._oldest())

    def _oldest(self) -> float:
        return self._clock() - self._limits.login_days * _DAY

    def _new_token(self, login: Login) -> str:
        token = new_secret()
        self._tokens.insert(hash=hash_of_secret(token), login_id=login.login_id)
        return token
