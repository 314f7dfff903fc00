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
    #: Of a grant: what the principal had here before it, and has again once it ends.
    lasting_scopes: tuple[Scope, ...] = ()

    @property
    def is_grant(self) -> bool:
        return self.expires_at is not None or self.status is Validity.MALFORMED

    @property
    def _in_force(self) -> "AccessEntry | None":
        if self.status is Validity.LIVE:
            return self
        where = self.principal, self.workspace_id, self.root
        lasting = AccessEntry(*where, Validity.LIVE, self.lasting_scopes, self.granted_at)
        return lasting if self.lasting_scopes else None


class AccessTable:
    def __init__(self, store: Store, audit: Audit, clock: Clock) -> None:
        self._store = store
        self._workspaces = WorkspaceTable(store)
        self._audit = audit
        self._clock = clock

    def live(self, principal: str, workspace_id: str) -> AccessEntry | None:
        """The access that holds now. Once a grant has ended, that is what it lay over."""
        found = self._entries("principal = ? AND workspace_id = ?", principal, workspace_id)
        return found[0]._in_force if found else None

    def lasting_scopes(self, principal: str, workspace_id: str) -> tuple[Scope, ...]:
        """The scopes that the principal has apart from any grant."""
        entry = self.live(principal, workspace_id)
        if entry is None:
            return ()
        return entry.lasting_scopes if entry.is_grant else entry.scopes

    def scopes(self, principal: str, workspace_id: str) -> tuple[Scope, ...]:
        entry = self.live(principal, workspace_id)
        return entry.scopes if entry else ()

    def entries(self, principal: str | None = None) -> list[AccessEntry]:
        """The entries of a principal or of all, live or not, oldest first."""
        return self._entries("principal = coalesce(?, principal)", principal)

    def workspaces(self, principal: str) -> list[str]:
        return [e.workspace_id for e in self.entries(principal) if e._in_force]

    def set(
        self,
        principal: str,
        workspace_id: str,
        scopes: Iterable[Scope],
        until: float | None = None,
        reason: str = "",
        lasting: Iterable[Scope] = (),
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
                    lasting_scopes=" ".join(lasting),
                )
            subject = f"{principal}: {text or 'none'}"
            subject += f" until {moment(until):%FT%TZ}" if until else ""
            self._audit.record_decision(workspace_id, "access", subject)

    def set_scopes(self, principal: str, workspace_id: str, scopes: Iterable[Scope]) -> None:
        """Change what the principal may do, but not for how long: a live grant keeps its end.

        A scope that is taken away does not come back when the grant ends.
        """
        given = tuple(scopes)
        with self._store.transaction(durable=True):
            entry = self.live(principal, workspace_id)
            if entry is None or not entry.is_grant:
                self.set(principal, workspace_id, given)
                return
            sql = "SELECT expires_at FROM access WHERE principal = ? AND workspace_id = ?"
            (until,) = self._store.rows(sql, principal, workspace_id)[0]
            lasting = [scope for scope in entry.lasting_scopes if scope in given]
            self.set(principal, workspace_id, given, until, entry.reason, lasting)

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
        self._store.write(
            "UPDATE access SET scopes = lasting_scopes, lasting_scopes = '', expires_at = NULL,"
            " birthmark = NULL, reason = '' WHERE expires_at < ? AND lasting_scopes != ''",
            older_than,
        )
        self._store.write(
            "DELETE FROM access WHERE expires_at < ? AND lasting_scopes = ''", older_than
        )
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
        scopes, lasting = scopes_in(row["scopes"]), scopes_in(str(row["lasting_scopes"]))
        return AccessEntry(*who, status, scopes, *times, str(row["reason"]), lasting)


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
