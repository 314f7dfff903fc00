"""Who may use which workspace, for what, until when. It is read on every call."""

import math
import os
from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Final

import attrs

from jujucore.access.logins import scopes_in
from jujucore.access.queued import cancel_queued_jobs
from jujucore.fs.folder_identity import birthmark, may_be_same
from jujucore.ids import Clock, moment
from jujucore.policy import Audit, Scope
from jujucore.store import Row, Store

# In the year 6325. A much later time could not become a `datetime`.
_LAST_SECOND: Final = 2**37


class Validity(StrEnum):
    LIVE = "live"
    EXPIRED = "expired"
    #: Moved, removed or replaced.
    FOLDER_GONE = "folder_gone"
    MALFORMED = "malformed"


@attrs.frozen
class AccessEntry:
    """One principal's access to one workspace. A grant expires; what a login gives does not."""

    principal: str
    workspace_id: str
    root: str
    status: Validity
    scopes: tuple[Scope, ...] = ()
    granted_at: datetime | None = None
    expires_at: datetime | None = None
    reason: str = ""

    @property
    def is_grant(self) -> bool:
        return self.expires_at is not None or self.status is Validity.MALFORMED


class AccessTable:
    def __init__(self, store: Store, audit: Audit, clock: Clock) -> None:
        self._store = store
        self._audit = audit
        self._clock = clock

    def live(self, principal: str, workspace_id: str) -> AccessEntry | None:
        found = self._entries("principal = ? AND workspace_id = ?", principal, workspace_id)
        return next((each for each in found if each.status is Validity.LIVE), None)

    def scopes(self, principal: str, workspace_id: str) -> tuple[Scope, ...]:
        entry = self.live(principal, workspace_id)
        return entry.scopes if entry else ()

    def entries(self, principal: str | None = None) -> list[AccessEntry]:
        """Oldest first, live or not."""
        return self._entries("principal = coalesce(?, principal)", principal)

    def workspaces(self, principal: str) -> list[str]:
        return [e.workspace_id for e in self.entries(principal) if e.status is Validity.LIVE]

    def set(
        self,
        principal: str,
        workspace_id: str,
        scopes: Iterable[Scope],
        until: float | None = None,
        reason: str = "",
    ) -> None:
        """No scopes is no access. With `until`, it holds only for the folder that is there now."""
        text = " ".join(scopes)
        with self._store.transaction(durable=True):
            if (
                Scope.EXEC in self.scopes(principal, workspace_id)
                and Scope.EXEC not in text.split()
            ):
                cancel_queued_jobs(self._store, self._clock(), principal, workspace_id)
            sql = "DELETE FROM access WHERE principal = ? AND workspace_id = ?"
            self._store.write(sql, principal, workspace_id)
            if text:
                place = self._store.row("SELECT root FROM workspaces WHERE id = ?", workspace_id)
                self._store.insert(
                    "access",
                    principal=principal,
                    workspace_id=workspace_id,
                    scopes=text,
                    granted_at=self._clock(),
                    expires_at=until,
                    birthmark=birthmark(Path(_root(place))) if place and until else None,
                    reason=reason,
                )
            subject = f"{principal}: {text or 'none'}"
            subject += f" until {moment(until):%FT%TZ}" if until else ""
            self._audit.record_decision(workspace_id, "access", subject)

    def set_scopes(self, principal: str, workspace_id: str, scopes: Iterable[Scope]) -> None:
        """Change what the principal may do, but not for how long: a live grant keeps its end."""
        with self._store.transaction(durable=True):
            sql = "SELECT expires_at, reason FROM access WHERE principal = ? AND workspace_id = ?"
            is_live = self.live(principal, workspace_id) is not None
            kept = self._store.lenient_rows(sql, principal, workspace_id)[0] if is_live else ()
            self.set(principal, workspace_id, scopes, *kept)

    def follow_folder(self, workspace_id: str, mark: str) -> None:
        """Make a workspace's grants hold for the folder that has adopted it."""
        sql = "UPDATE access SET birthmark = ? WHERE workspace_id = ? AND birthmark IS NOT NULL"
        self._store.write(sql, mark, workspace_id)

    def sweep(self, older_than: float) -> None:
        self._store.write("DELETE FROM access WHERE expires_at < ?", older_than)

    def _entries(self, where: str, *parameters: object) -> list[AccessEntry]:
        sql = "SELECT a.*, w.root FROM access a JOIN workspaces w ON w.id = a.workspace_id"
        rows = self._store.lenient_rows(f"{sql} WHERE {where} ORDER BY a.rowid", *parameters)
        return [self._entry(row) for row in rows]

    def _entry(self, row: Row) -> AccessEntry:
        who, until = (str(row["principal"]), row["workspace_id"], _root(row)), row["expires_at"]
        if not _is_well_formed(row):
            return AccessEntry(*who, Validity.MALFORMED)
        status = Validity.LIVE
        if until is not None and until <= self._clock():
            status = Validity.EXPIRED
        elif until is not None and not may_be_same(birthmark(Path(_root(row))), row["birthmark"]):
            status = Validity.FOLDER_GONE
        times = moment(row["granted_at"]), None if until is None else moment(until)
        return AccessEntry(*who, status, scopes_in(row["scopes"]), *times, str(row["reason"]))


def _root(row: Row) -> str:
    return os.fsdecode(row["root"])


def _is_well_formed(row: Row) -> bool:
    """SQLite keeps whatever it is given, and sorts any text after every number."""
    scopes, since, until = row["scopes"], row["granted_at"], row["expires_at"]
    times = [since] if until is None else [since, until]
    return (
        isinstance(scopes, str)
        and 0 < len(scopes_in(scopes)) == len(set(scopes.split()))
        and all(isinstance(time, float) and 0 <= time < _LAST_SECOND for time in times)
        and since <= (math.inf if until is None else until)
        and (until is None) == (row["birthmark"] is None)
    )
