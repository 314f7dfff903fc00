"""Verifications as rows, which every process can read."""

from collections.abc import Iterator, Sequence
from typing import Final

import attrs

from jujucore.errors import ErrorCode, JujuError
from jujucore.ids import Clock
from jujucore.messages import clipped
from jujucore.policy import Principal
from jujucore.store import Row, Store, json_converter
from jujucore.verify.ignored_sources import IgnoredSources
from jujucore.verify.installed_copies import InstalledCopy
from jujucore.verify.results import TaskResult

_JSON: Final = json_converter()
_COLUMNS: Final = "id, principal, run, digest, changed, is_settled"


@attrs.frozen
class Started:
    """A task of a run, with what is needed to judge it."""

    result: TaskResult
    cwd: str
    runner: str | None
    is_alone: bool
    #: It has no test files, so beside other tasks it may pass as a command.
    may_have_no_tests: bool = False
    #: The runners that its recipe is certain to start, each as often as it does.
    expected_runs: tuple[str, ...] = ()
    #: Sentences that say why its tests cannot show a pass, whatever they report.
    doubts: tuple[str, ...] = ()
    copies: tuple[InstalledCopy, ...] = ()
    #: It is a caller's command or has a caller's arguments, so it answers for no whole project.
    is_custom: bool = False
    #: Its recipe watches for changes, and JUJU cannot turn that off.
    watches: bool = False
    #: The folders that its recipe works in, from which a failure's path may start.
    folders: tuple[str, ...] = ()


@attrs.frozen
class VerificationRun:
    tasks: tuple[Started, ...]
    not_run: tuple[str, ...]
    baseline_digest: str
    is_whole: bool
    #: HEAD, if the tree was clean.
    commit: str | None
    #: The digest of its `ReleaseEnvironment`.
    environment: str
    #: The newest changeset when it was launched.
    changeset_id: str | None = None
    #: When it left the queue, if a task of it may leave reports in the project.
    began_ns: int | None = None
    #: The marks of the reports that lay there then.
    old_reports: tuple[str, ...] = ()
    #: The tests that it leaves out, as its summary names them.
    left_out: tuple[str, ...] = ()
    #: Sentences about tests that were due and could not be run.
    gaps: tuple[str, ...] = ()
    #: The ignored source files when it ended.
    ignored_sources: IgnoredSources | None = None


@attrs.frozen
class SourceChange:
    """What made a run stale."""

    paths: tuple[str, ...]
    count: int
    during_run: bool


@attrs.frozen
class VerificationRecord:
    verification_id: str
    run: VerificationRun
    #: What the files' digest must be for it to be fresh.
    digest: str
    change: SourceChange | None
    #: Its jobs have ended, and have been judged.
    is_settled: bool


class VerificationRecords:
    def __init__(self, store: Store, workspace_id: str, clock: Clock) -> None:
        self._store = store
        self._workspace_id = workspace_id
        self._clock = clock

    def add(
        self, verification_id: str, by: Principal, run: VerificationRun, files: bytes, keep: int
    ) -> None:
        store, mine = self._store, self._workspace_id
        with store.transaction(durable=False):
            store.write(
                "UPDATE verifications SET files = NULL WHERE workspace_id = ?"
                " AND is_settled AND changed IS NOT NULL AND files IS NOT NULL",
                mine,
            )
            store.insert(
                "verifications",
                id=verification_id,
                workspace_id=mine,
                principal=by.name,
                created_at=self._clock(),
                run=_JSON.dumps(run),
                digest=run.baseline_digest,
                files=files,
            )
            store.write(
                "DELETE FROM verifications WHERE is_settled AND seq IN (SELECT seq FROM"
                " verifications WHERE workspace_id = ? AND principal = ?"
                " ORDER BY seq DESC LIMIT -1 OFFSET ?)",
                *(mine, by.name, keep),
            )

    def begin(self, verification_id: str, run: VerificationRun) -> None:
        sql = "UPDATE verifications SET run = ? WHERE id = ? AND NOT is_settled"
        self._store.write(sql, _JSON.dumps(run), verification_id)

    def settle(
        self,
        verification_id: str,
        run: VerificationRun,
        digest: str,
        files: bytes,
        change: SourceChange | None,
    ) -> None:
        """Record the verdict on a run, unless it has one already."""
        self._store.write(
            "UPDATE verifications SET is_settled = 1, run = ?, digest = ?, files = ?,"
            " changed = coalesce(changed, ?) WHERE id = ? AND NOT is_settled",
            *(_JSON.dumps(run), digest, files, change and _JSON.dumps(change), verification_id),
        )

    def mark_stale(self, verification_id: str, change: SourceChange) -> None:
        with self._store.transaction(durable=True):
            sql = "UPDATE verifications SET changed = ? WHERE id = ? AND changed IS NULL"
            self._store.write(sql, _JSON.dumps(change), verification_id)

    def get(self, verification_id: str, by: Principal) -> VerificationRecord:
        sql = f"SELECT {_COLUMNS} FROM verifications WHERE workspace_id = ? AND id = ?"
        row = self._store.row(sql, self._workspace_id, str(verification_id))
        if row is None or not by.sees(row["principal"]):
            message = f"There is no verification {clipped(str(verification_id))}."
            raise JujuError(ErrorCode.NOT_FOUND, message, recovery="Run one.")
        return _record(row)

    def newest(self, by: Principal) -> Iterator[VerificationRecord]:
        rows: Sequence[Row] = self._store.rows(
            "SELECT id FROM verifications WHERE workspace_id = ? AND (? OR principal = ?)"
            " ORDER BY seq DESC",
            *(self._workspace_id, by.is_owner, by.name),
        )
        return (self.get(row["id"], by) for row in rows)

    def unsettled_ids(self) -> list[str]:
        sql = "SELECT id FROM verifications WHERE workspace_id = ? AND NOT is_settled"
        return [row["id"] for row in self._store.rows(sql, self._workspace_id)]

    def files(self, verification_id: str | None = None) -> bytes | None:
        """The packed fingerprint of a verification, by default of the newest that has one."""
        row = self._store.row(
            "SELECT files FROM verifications WHERE workspace_id = ? AND id = coalesce(?, id)"
            " AND files IS NOT NULL ORDER BY seq DESC LIMIT 1",
            *(self._workspace_id, verification_id),
        )
        return bytes(row["files"]) if row else None

    def sweep(self, older_than: float) -> None:
        self._store.write("DELETE FROM verifications WHERE created_at < ?", older_than)


def _record(row: Row) -> VerificationRecord:
    run = _JSON.loads(row["run"], VerificationRun)
    change = row["changed"] and _JSON.loads(row["changed"], SourceChange)
    return VerificationRecord(row["id"], run, row["digest"], change, bool(row["is_settled"]))
