"""A request to log in, from a client's asking to the use of its code. Only the owner answers it."""

import base64
import hashlib
import hmac
import secrets
from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from typing import Final

import attrs

from jujucore.access.clients import ClientKind, Clients
from jujucore.access.logins import Login, Logins, scopes_in
from jujucore.access.table import AccessTable
from jujucore.config import Limits
from jujucore.errors import ErrorCode, JujuError
from jujucore.ids import Clock, hash_of_secret, new_id, new_secret
from jujucore.messages import clipped
from jujucore.policy import Audit, Scope
from jujucore.store import Row, Store, from_row

_CODE_SECONDS: Final = 120
# fmt: off
_WORDS: Final = (
    "amber", "anchor", "apple", "badger", "birch", "cedar", "cloud", "comet", "coral", "delta",
    "ember", "fern", "flint", "harbor", "heron", "island", "jade", "kite", "lemon", "maple",
    "meadow", "otter", "pebble", "pepper", "quartz", "river", "robin", "saffron", "tiger", "tulip",
    "violet", "walnut",
)
# fmt: on


class RequestStatus(StrEnum):
    """A pending request is denied, for good, or goes through the other three in order."""

    PENDING = "pending"
    DENIED = "denied"
    APPROVED = "approved"
    CODE_GIVEN = "code_given"
    CODE_USED = "code_used"


@attrs.frozen
class LoginTerms:
    """What a client asks for, once the form of it has been checked."""

    client_id: str
    redirect_uri: str
    scopes: tuple[Scope, ...]
    challenge: str
    resource: str
    state: str | None


@attrs.frozen
class LoginRequest:
    id: str
    #: The browser shows the same, so the owner can tell their own request from a stranger's.
    phrase: str
    status: RequestStatus
    client_id: str
    client_name: str
    client_kind: ClientKind
    redirect_uri: str
    scopes: tuple[Scope, ...]
    workspace_id: str
    expires_at: datetime
    state: str | None = None
    #: The address of the server at which it was begun.
    resource: str = ""


@attrs.frozen
class LoginRequests:
    _store: Store
    _clients: Clients
    _logins: Logins
    _table: AccessTable
    _audit: Audit
    _limits: Limits
    _clock: Clock

    def request(self, terms: LoginTerms, workspace_id: str) -> tuple[str, str]:
        """The new request's id, and the secret by which the browser that made it is known."""
        request_id, browser = new_id("req"), new_secret()
        with self._store.transaction(durable=False):
            self.sweep()
            if len(self.pending()) >= self._limits.pending_logins:
                message = "Too many logins are waiting for the owner (the limit pendingLogins)."
                raise JujuError(ErrorCode.BUSY, message)
            self._store.table("login_requests").insert(
                **attrs.asdict(terms) | {"scopes": " ".join(terms.scopes)},
                id=request_id,
                workspace_id=workspace_id,
                phrase=" ".join(secrets.choice(_WORDS) for _ in range(3)),
                browser_hash=hash_of_secret(browser),
                status=RequestStatus.PENDING.value,
                expires_at=self._clock() + self._limits.login_request_ms / 1000,
            )
        return request_id, browser

    def pending(self) -> list[LoginRequest]:
        """The requests that wait for the owner, oldest first."""
        return [_request(row) for row in self._rows("status = 'pending'")]

    def get(self, request_id: str) -> LoginRequest:
        for row in self._rows("r.id = ?", request_id):
            return _request(row)
        message = f"There is no login request {clipped(request_id)}, or it has expired."
        raise JujuError(ErrorCode.NOT_FOUND, message, recovery="`juju auth pending` lists them.")

    def approve(self, request_id: str, scopes: Iterable[Scope] | None = None) -> LoginRequest:
        """Give access to the request's workspace alone. `scopes` can only narrow what it asks."""
        with self._store.transaction(durable=True):
            request = self._answer(request_id, RequestStatus.APPROVED, "approve_login")
            given = tuple(s for s in request.scopes if scopes is None or s in scopes)
            if not given:
                message = f"It asks for {' '.join(request.scopes)}; give at least one of those."
                raise JujuError(ErrorCode.INVALID_INPUT, message)
            self._store.table("login_requests").update(request_id, scopes=" ".join(given))
            self._table.set_scopes(request.client_id, request.workspace_id, given)
            self._clients.mark_used(request.client_id)
        return attrs.evolve(request, scopes=given)

    def deny(self, request_id: str) -> LoginRequest:
        with self._store.transaction(durable=True):
            return self._answer(request_id, RequestStatus.DENIED, "deny_login")

    def is_waiting(self, request_id: str, browser: str) -> bool:
        """Whether the owner has yet to answer the request that this browser began."""
        where = "r.id = ? AND browser_hash = ? AND status = 'pending'"
        return bool(self._rows(where, request_id, hash_of_secret(browser)))

    def visit(self, request_id: str, browser: str) -> tuple[LoginRequest, str | None] | None:
        """Give the browser that began a request its state and, once it is approved, its code."""
        rows = self._rows("r.id = ? AND browser_hash = ?", request_id, hash_of_secret(browser))
        if not rows:
            return None
        code = new_secret()
        is_given = rows[0]["status"] == RequestStatus.APPROVED and self._store.write(
            "UPDATE login_requests SET status = 'code_given', code_hash = ?, expires_at = ?"
            " WHERE id = ? AND status = 'approved'",
            *(hash_of_secret(code), self._clock() + _CODE_SECONDS, request_id),
        )
        return _request(rows[0]), code if is_given else None

    def redeem(
        self, code: str, verifier: str, client_id: str, redirect_uri: str | None, resource: str
    ) -> tuple[Login, str] | None:
        """Exchange a code for a login and its refresh token. Any attempt uses the code up."""
        code_hash = hash_of_secret(code)
        if not self._rows("code_hash = ?", code_hash):
            return None  # A stranger's guess takes no write lock.
        with self._store.transaction(durable=True):
            if not (rows := self._rows("code_hash = ?", code_hash)):
                return None
            row, started = rows[0], None
            is_its_client = (
                hmac.compare_digest(_challenge_of(verifier), row["challenge"])
                and (client_id, resource) == (row["client_id"], row["resource"])
                and redirect_uri in (None, row["redirect_uri"])  # OAuth 2.1 no longer sends it.
            )
            if is_its_client and row["status"] == RequestStatus.CODE_GIVEN:
                started = self._logins.start(client_id, scopes_in(row["scopes"]), resource)
            elif is_its_client and row["login_id"]:
                self._logins.end(row["login_id"])  # The code came twice, so one may be a thief.
            login_id = started[0].login_id if started else row["login_id"]
            self._store.table("login_requests").update(
                row["id"], status=RequestStatus.CODE_USED, login_id=login_id
            )
            return started

    def withdraw_all(self, client_id: str) -> None:
        self._store.table("login_requests").delete(client_id=client_id)

    def sweep(self) -> None:
        self._store.write("DELETE FROM login_requests WHERE expires_at <= ?", self._clock())

    def _answer(self, request_id: str, status: RequestStatus, decision: str) -> LoginRequest:
        request = self.get(request_id)
        if request.status is not RequestStatus.PENDING:
            recovery = "`juju auth revoke` ends a client's logins."
            raise JujuError(
                ErrorCode.INVALID_INPUT, f"{request_id} is answered already.", recovery=recovery
            )
        self._store.table("login_requests").update(request_id, status=status)
        self._audit.record_decision(request.workspace_id, decision, request.client_id)
        return attrs.evolve(request, status=status)

    def _rows(self, where: str, *parameters: object) -> list[Row]:
        return self._store.rows(
            "SELECT r.*, c.name AS client_name, c.kind AS client_kind"
            " FROM login_requests r JOIN clients c ON c.id = r.client_id"
            f" WHERE expires_at > ? AND {where} ORDER BY r.rowid",
            *(self._clock(), *parameters),
        )


def _challenge_of(verifier: str) -> str:
    """The PKCE challenge for a verifier, by the method S256 of RFC 7636."""
    digest = hashlib.sha256(verifier.encode(errors="replace")).digest()
    return base64.urlsafe_b64encode(digest).rstrip(b"=").decode()


def _request(row: Row) -> LoginRequest:
    return from_row(row, LoginRequest, scopes=scopes_in(row["scopes"]))
