"""The programs that may ask to log in. Being one grants nothing."""

import hmac
import json
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Final
from urllib.parse import SplitResult, urlsplit

import attrs

from jujucore.config import Limits
from jujucore.errors import ErrorCode, JujuError
from jujucore.ids import Clock, hash_of_secret, new_id, new_secret
from jujucore.messages import clipped, well_formed
from jujucore.store import Row, Store, from_row

LOOPBACK_HOSTS: Final = ("127.0.0.1", "localhost", "[::1]")

_LONGEST: Final = 1000
_HOST: Final = r"(?:[a-z0-9-]+(?:\.[a-z0-9-]+)*\.?|\[[0-9a-f:]+\])(?::\d{1,5})?"
# A path and a query, in the characters of a URI but for `#` and `*`.
_REST: Final = r"(?:[/?][!$-)+-;=?-\[\]_a-z~]*)?"
_WEB: Final = re.compile(rf"https://{_HOST}{_REST}", re.IGNORECASE | re.ASCII)
_LOOPBACK: Final = re.compile(
    rf"(http://(?:127\.0\.0\.1|localhost|\[::1\]))(?::\d{{1,5}})?({_REST})", re.ASCII
)
# An app's own scheme: one in reverse-domain style, as RFC 8252 has it, or a known editor's.
_APP: Final = re.compile(
    rf"(?:[a-z][a-z0-9-]*(?:\.[a-z0-9-]+)+|cursor|vscode|vscode-insiders):{_REST}"
)
# A comma may also stand inside a URI, but is then not followed by a scheme.
_SEPARATOR: Final = re.compile(r"[,;]?\s[\s,;]*|[,;](?=[A-Za-z][\w.+-]*:/|$)")

_MOST_REDIRECTS: Final = 10
_DOCUMENT_FRESH_SECONDS: Final = 3600
_UNUSED: Final = (
    "kind != 'static' AND used_at IS NULL"
    " AND id NOT IN (SELECT client_id FROM login_requests WHERE status = 'pending')"
)


def is_client_id(principal: str) -> bool:
    """Whether a principal's name has the form of a remote client's id."""
    return principal.startswith(("client_", "https://"))


def split_redirects(typed: Iterable[str]) -> list[str]:
    """Split callbacks that the owner has typed as a list, with commas or spaces between them."""
    return [uri for each in typed for uri in _SEPARATOR.split(each) if uri]


def check_redirect(uri: str) -> None:
    if len(uri) > _LONGEST or not _parts(uri, _WEB, _LOOPBACK, _APP):
        raise JujuError(
            ErrorCode.INVALID_INPUT,
            f"{clipped(uri)!r} cannot be a redirect URI.",
            recovery="Use https, http on loopback, or an app's scheme; no fragment or wildcard.",
        )


def is_registered(uri: str, registered: tuple[str, ...]) -> bool:
    """Whether a URI matches, but for the port on loopback, which a program cannot know ahead."""
    return _without_port(uri) in map(_without_port, registered)


def is_on_the_web(uri: str) -> bool:
    """Whether a URI leads to a web site, and not to a program on the browser's own machine."""
    return bool(_WEB.fullmatch(uri))


def origin_of(url: str) -> str:
    """The public URL in its one plain form."""
    parts = _parts(url, _WEB)
    if parts is None or parts.path.rstrip("/") not in ("", "/mcp") or parts.query:
        raise JujuError(
            ErrorCode.INVALID_INPUT,
            f"{clipped(url)!r} cannot be the public URL.",
            recovery="Give the tunnel's https address with no path, such as https://juju.example.com.",
        )
    return f"https://{parts.netloc.lower().removesuffix(':443')}"


def _parts(url: str, *forms: re.Pattern[str]) -> SplitResult | None:
    try:
        parts = urlsplit(url)
        return parts if parts.port != 0 and any(form.fullmatch(url) for form in forms) else None
    except ValueError:  # Of an IPv6 address or a port that cannot be.
        return None


def _without_port(uri: str) -> str:
    found = _LOOPBACK.fullmatch(uri)
    return found[1] + (found[2] or "/") if found else uri


class ClientKind(StrEnum):
    #: Added by the owner.
    STATIC = "static"
    #: It registered itself, so its name is only a claim.
    DYNAMIC = "dynamic"
    #: Its id is the address of a document that describes it.
    DOCUMENT = "document"


@attrs.frozen
class Client:
    client_id: str
    name: str
    kind: ClientKind
    redirect_uris: tuple[str, ...]
    has_secret: bool
    #: For a document, when it was last fetched.
    registered_at: datetime


class Clients:
    def __init__(self, store: Store, limits: Limits, clock: Clock) -> None:
        self._store = store
        self._limits = limits
        self._clock = clock

    def add(
        self,
        name: str,
        redirect_uris: Sequence[str],
        *,
        kind: ClientKind = ClientKind.STATIC,
        with_secret: bool = False,
        document_url: str | None = None,
    ) -> tuple[Client, str | None]:
        """The client, and its secret, which is not kept and cannot be shown again."""
        if kind is ClientKind.STATIC:
            redirect_uris = split_redirects(redirect_uris)
        if not 1 <= len(redirect_uris) <= _MOST_REDIRECTS:
            message = f"A client needs 1 to {_MOST_REDIRECTS} redirect URIs."
            raise JujuError(ErrorCode.INVALID_INPUT, message)
        for uri in redirect_uris:
            check_redirect(uri)
        client_id, secret = document_url or new_id("client"), new_secret() if with_secret else None
        secret_hash = secret and hash_of_secret(secret)
        with self._store.transaction(durable=True):
            if kind is not ClientKind.STATIC and not self.find(client_id):
                self._make_room()
            self._store.write(
                "INSERT INTO clients VALUES (?1, ?2, ?3, ?4, ?5, ?6, NULL)"
                " ON CONFLICT DO UPDATE SET name = ?2, redirects = ?4, registered_at = ?6",
                *(client_id, clipped(well_formed(name.strip()) or client_id, 100), kind.value),
                *(json.dumps(list(redirect_uris)), secret_hash, self._clock()),
            )
        return self.get(client_id), secret

    def find(self, client_id: str) -> Client | None:
        row = self._store.row("SELECT * FROM clients WHERE id = ?", well_formed(client_id))
        return _client(row) if row else None

    def get(self, client_id: str) -> Client:
        if client := self.find(client_id):
            return client
        message = f"There is no client {clipped(client_id)}."
        raise JujuError(
            ErrorCode.NOT_FOUND, message, recovery="`juju auth clients --all` lists them."
        )

    def all(self) -> list[Client]:
        return [_client(row) for row in self._store.rows("SELECT * FROM clients ORDER BY rowid")]

    def admitted(self) -> list[Client]:
        """The clients that the owner has added, or has given access at some time."""
        sql = "SELECT * FROM clients WHERE kind = 'static' OR used_at IS NOT NULL ORDER BY rowid"
        return [_client(row) for row in self._store.rows(sql)]

    def is_authentic(self, client_id: str, secret: str | None) -> bool:
        """Whether the secret is right. A client without one proves itself by PKCE alone."""
        row = self._store.row(
            "SELECT secret_hash FROM clients WHERE id = ?", well_formed(client_id)
        )
        return row is not None and (
            row[0] is None or hmac.compare_digest(row[0], hash_of_secret(secret or ""))
        )

    def is_fresh(self, client: Client) -> bool:
        """Whether its metadata document need not be fetched again yet."""
        return self._clock() - client.registered_at.timestamp() <= _DOCUMENT_FRESH_SECONDS

    def may_redirect(self, client_id: str, redirect_uri: str) -> bool:
        """Whether a browser may be sent there with no approval of this login.

        Anyone can register a web address, and would then have an open redirect (RFC 9700, 4.11.2).
        """
        sql = "SELECT 1 FROM clients WHERE id = ? AND (kind = 'static' OR used_at IS NOT NULL)"
        return not is_on_the_web(redirect_uri) or self._store.row(sql, client_id) is not None

    def mark_used(self, client_id: str) -> None:
        """Record that the owner has given a client access, so that it no longer expires."""
        self._store.write("UPDATE clients SET used_at = ? WHERE id = ?", self._clock(), client_id)

    def remove(self, client_id: str) -> None:
        """Remove a client, and with it its logins and login requests."""
        self._store.write("DELETE FROM clients WHERE id = ?", client_id)

    def sweep(self) -> None:
        oldest = self._clock() - self._limits.unused_client_ms / 1000
        self._store.write(f"DELETE FROM clients WHERE {_UNUSED} AND registered_at < ?", oldest)

    def _make_room(self) -> None:
        """Drop the oldest unused ones. Refusing new ones would let a stranger shut all out."""
        self.sweep()
        self._store.write(
            f"DELETE FROM clients WHERE id IN (SELECT id FROM clients WHERE {_UNUSED}"
            " ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
            self._limits.unused_clients - 1,
        )


def _client(row: Row) -> Client:
    fields = {"redirect_uris": row["redirects"], "has_secret": row["secret_hash"] is not None}
    return from_row(row, Client, client_id=row["id"], **fields)
