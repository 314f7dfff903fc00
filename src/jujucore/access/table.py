"""Who may use which workspace, for what, until when. It is read on every call."""

import math
from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Final

import attrs

from jujucore.access.logins import scopes_in
from jujucore.fs.folder_identity import birthmark, may_be_same
from jujucore.ids import Clock, moment
from jujucore.policy import Audit, Scope
from jujucore.policy.workspace_table import WorkspaceTable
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
        self._workspaces = WorkspaceTable(store)
        self._audit = audit
        self._clock = clock

    def live(self, principal: str, workspace_id: str) -> AccessEntry | None:
        found = self._entries("principal = ? AND workspace_id = ?", principal, workspace_id)
        return next((each for each in found if each.status is Validity.LIVE), None)

    def scopes(self, principal: str, workspace_id: str) -> tuple[Scope, ...]:
        entry = self.live(principal, workspace_id)
        return entry.scopes if entry else ()

    def entries(self, principal: str | None = None) -> list[AccessEntry]:
        """The entries of a principal or of all, live or not, oldest first."""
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
        """Replace an entry, or with no scopes remove it. A grant is tied to the present folder."""
        text = " ".join(scopes)
        with self._store.transaction(durable=True):
            if (
                Scope.EXEC in self.scopes(principal, workspace_id)
                and Scope.EXEC not in text.split()
            ):
                self.record_revocation(principal, workspace_id)
            sql = "DELETE FROM access WHERE principal = ? AND workspace_id = ?"
            self._store.write(sql, principal, workspace_id)
            if text:
                folder = self._workspaces.get(workspace_id)
                self._store.insert(
                    "access",
                    principal=principal,
                    workspace_id=workspace_id,
                    scopes=text,
                    granted_at=self._clock(),
                    expires_at=until,
                    birthmark=birthmark(folder.root) if folder and until else None,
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

    def record_revocation(self, principal: str, workspace_id: str | None = None) -> None:
        """Record that a principal may run nothing more in a workspace, or anywhere.

        The schema's trigger on this table cancels the jobs that it has queued there.
        """
        self._store.insert(
            "revocations", principal=principal, workspace_id=workspace_id, at=self._clock()
        )

    def follow_folder(self, workspace_id: str, mark: str) -> None:
        """Make a workspace's grants hold for the folder that has adopted it."""
        sql = "UPDATE access SET birthmark = ? WHERE workspace_id = ? AND birthmark IS NOT NULL"
        self._store.write(sql, mark, workspace_id)

    def sweep(self, older_than: float) -> None:
        self._store.write("DELETE FROM access WHERE expires_at < ?", older_than)
        self._store.write("DELETE FROM revocations WHERE at < ?", older_than)

    def _entries(self, where: str, *parameters: object) -> list[AccessEntry]:
        sql = f"SELECT * FROM access WHERE {where} ORDER BY rowid"
        return [
            self._entry(row, folder.root)
            for row in self._store.lenient_rows(sql, *parameters)
            if (folder := self._workspaces.get(row["workspace_id"]))
        ]

    def _entry(self, row: Row, root: Path) -> AccessEntry:
        who, until = (str(row["principal"]), row["workspace_id"], str(root)), row["expires_at"]
        if not _is_well_formed(row):
            return AccessEntry(*who, Validity.MALFORMED)
        status = Validity.LIVE
        if until is not None and until <= self._clock():
            status = Validity.EXPIRED
        elif until is not None and not may_be_same(birthmark(root), row["birthmark"]):
            status = Validity.FOLDER_GONE
        times = moment(row["granted_at"]), None if until is None else moment(until)
        return AccessEntry(*who, status, scopes_in(row["scopes"]), *times, str(row["reason"]))


def _is_well_formed(row: Row) -> bool:
    # SQLite keeps whatever it is given, and sorts any text after every number.
    scopes, since, until = row["scopes"], row["granted_at"], row["expires_at"]
    times = [since] if until is None else [since, until]
    return (
        isinstance(scopes, str)
        and 0 < len(scopes_in(scopes)) == len(set(scopes.split()))
        and all(isinstance(time, float) and 0 <= time < _LAST_SECOND for time in times)
        and since <= (math.inf if until is None else until)
        and (until is None) == (row["birthmark"] is None)
    )
