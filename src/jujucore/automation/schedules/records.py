"""Schedules, their runs and their findings as rows, which every process can read."""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Final

import attrs
import cattrs

from jujucore.automation.reach import Mandate
from jujucore.automation.schedules.deciding import Progress
from jujucore.automation.schedules.results import Finding, Reason, Run, RunStatus, ScheduleStatus
from jujucore.automation.schedules.spec import ScheduleSpec
from jujucore.config import Profile
from jujucore.errors import ErrorCode, JujuError
from jujucore.installation import DAY, Installation
from jujucore.marks import digest_of, moment, new_id
from jujucore.policy import OWNER, ApprovalStatus, Principal, Scope
from jujucore.spelling import clipped, well_formed
from jujucore.store import Row

_SUMMARY_LENGTH: Final = 600
_HERE: Final = "schedule_id = ? AND workspace_id = ?"


@attrs.frozen
class Place:
    """A workspace of a schedule."""

    #: Each task's id and recipe digest.
    recipes: tuple[tuple[str, str], ...]


@attrs.frozen
class Terms:
    """All that the digest covers."""

    principal: str
    #: The most that it could do when it proposed.
    scopes: tuple[Scope, ...]
    profile: Profile
    spec: ScheduleSpec
    places: Mapping[str, Place]
    is_remote: bool
    own: tuple[str, ...]
    needs_login: bool

    @property
    def actor(self) -> Principal:
        return Principal(self.principal, frozenset(self.scopes), self.is_remote)

    @property
    def mandate(self) -> Mandate:
        return Mandate(self.actor, self.profile, self.own, self.needs_login)


@attrs.frozen
class Record:
    schedule_id: str
    workspace_id: str
    status: ScheduleStatus
    terms: Terms
    digest: str
    approval_id: str
    preview: str
    #: When it was approved.
    began: float


class Records:
    def __init__(self, installation: Installation) -> None:
        self._store = installation.store
        self._approvals = installation.approvals
        self._limits = installation.settings.limits
        self._clock = installation.clock

    def add(self, record: Record, marks: Mapping[str, str]) -> None:
        self._store.insert(
            "schedules",
            id=record.schedule_id,
            workspace_id=record.workspace_id,
            principal=record.terms.principal,
            status=record.status.value,
            terms=_packed(record.terms),
            digest=record.digest,
            approval_id=record.approval_id,
            preview=well_formed(record.preview),
        )
        for workspace_id, mark in marks.items():
            self._store.insert(
                "schedule_targets",
                schedule_id=record.schedule_id,
                workspace_id=workspace_id,
                progress=_packed(Progress(mark=mark)),
                wake_at=0,
            )

    def get(self, schedule_id: str, by: Principal = OWNER) -> Record:
        row = self._row(schedule_id, by)
        try:
            (terms, digest), status = _terms(row["terms"]), ScheduleStatus(row["status"])
        except (ValueError, cattrs.BaseValidationError):
            raise _damaged(schedule_id) from None
        if digest != row["digest"]:
            raise _damaged(schedule_id)
        facts = (row[name] for name in ("digest", "approval_id", "preview", "began"))
        return Record(row["id"], row["workspace_id"], status, terms, *facts)

    def ids(self, by: Principal, *, only_open: bool = False) -> list[str]:
        """Newest first."""
        sql = "SELECT id FROM schedules WHERE (? OR principal = ?) AND (? OR ended_at IS NULL)"
        rows = self._store.rows(f"{sql} ORDER BY seq DESC", by.is_owner, by.name, not only_open)
        return [row["id"] for row in rows]

    def approved_at(self, record: Record) -> float | None:
        """When the owner approved this very digest, if that still stands."""
        sql = "SELECT granted_at FROM standing_approvals WHERE id = ? AND digest = ?"
        row = self._store.row(sql, record.approval_id, record.digest)
        return row[0] if row else None

    def is_asking(self, record: Record) -> bool:
        try:
            return self._approvals.get(record.approval_id).status is ApprovalStatus.PENDING
        except JujuError as error:
            if error.code is ErrorCode.NOT_FOUND:
                return False
            raise

    def set_status(
        self, schedule_id: str, status: ScheduleStatus, began: float | None = None
    ) -> None:
        self._store.write(
            "UPDATE schedules SET status = ?, began = coalesce(?, began), ended_at = ?"
            " WHERE id = ?",
            *(status.value, began, self._clock() if status.is_final else None, schedule_id),
        )
        if status.is_final:
            sql = "UPDATE schedule_targets SET wake_at = NULL WHERE schedule_id = ?"
            self._store.write(sql, schedule_id)

    def end(self, schedule_id: str, by: Principal) -> tuple[str, str] | None:
        """Cancel it, even if damaged. Gives its workspace and approval, unless it had ended."""
        if (row := self._row(schedule_id, by))["ended_at"] is not None:
            return None
        self.set_status(schedule_id, ScheduleStatus.CANCELLED)
        return row["workspace_id"], row["approval_id"]

    def waking(self) -> list[tuple[str, str]]:
        """Each workspace and schedule that may have something to do. One query, and no parsing."""
        rows = self._store.rows(
            "SELECT workspace_id, schedule_id FROM schedule_targets WHERE wake_at <= ? UNION"
            " SELECT workspace_id, schedule_id FROM schedule_runs WHERE status = 'running'",
            self._clock(),
        )
        return [(row[0], row[1]) for row in rows]

    def progress(self, schedule_id: str, workspace_id: str) -> tuple[Progress, int]:
        """With its turn, which is higher after each change."""
        sql = f"SELECT progress, turn FROM schedule_targets WHERE {_HERE}"
        try:
            ((packed, turn),) = self._store.rows(sql, schedule_id, workspace_id)
            return cattrs.structure(json.loads(packed), Progress), turn
        except (ValueError, cattrs.BaseValidationError):
            raise _damaged(schedule_id) from None

    def save(self, record: Record, workspace_id: str, progress: Progress) -> None:
        wake_at = 0 if record.terms.spec.is_watching else progress.next_at
        is_asleep = progress.paused or record.status.is_final
        self._store.write(
            f"UPDATE schedule_targets SET progress = ?, wake_at = ?, turn = turn + 1 WHERE {_HERE}",
            *(_packed(progress), None if is_asleep else wake_at, record.schedule_id, workspace_id),
        )

    def claim(self, schedule_id: str, run: Run) -> None:
        """The row is unique to its slot, so that a second claim fails with its transaction."""
        self._store.insert(
            "schedule_runs",
            id=run.run_id,
            schedule_id=schedule_id,
            workspace_id=run.workspace_id,
            slot=run.slot,
            at=run.at.timestamp(),
            holder=run.holder,
            **_changing(run),
        )
        # Counted apart, so that skipped slots never push out the runs that happened.
        self._store.write(
            "DELETE FROM schedule_runs WHERE status != 'running' AND seq IN (SELECT seq FROM"
            f" schedule_runs WHERE {_HERE} AND (holder IS NULL) = ?"
            " ORDER BY seq DESC LIMIT -1 OFFSET ?)",
            *(schedule_id, run.workspace_id, run.holder is None, self._limits.schedule_runs),
        )

    def update(self, run: Run) -> bool:
        """False if it has ended already: the first to judge a run has the last word."""
        values = _changing(run)
        sql = f"UPDATE schedule_runs SET {', '.join(f'{name} = ?' for name in values)}"
        where = "WHERE id = ? AND status = 'running'"
        return bool(self._store.write(f"{sql} {where}", *values.values(), run.run_id))

    def running(self, schedule_id: str, workspace_id: str) -> Run | None:
        sql = f"SELECT * FROM schedule_runs WHERE {_HERE} AND status = 'running'"
        row = self._store.row(sql, schedule_id, workspace_id)
        return _run(row) if row else None

    def run(self, run_id: str) -> Run:
        if row := self._store.row("SELECT * FROM schedule_runs WHERE id = ?", run_id):
            return _run(row)
        raise JujuError(ErrorCode.NOT_FOUND, f"{run_id} is no longer kept.")

    def runs(self, schedule_id: str, workspace_id: str | None, limit: int | None) -> list[Run]:
        rows = self._store.rows(
            "SELECT * FROM schedule_runs WHERE schedule_id = ?"
            " AND workspace_id = coalesce(?, workspace_id) ORDER BY seq DESC LIMIT coalesce(?, -1)",
            *(schedule_id, workspace_id, limit),
        )
        return [*map(_run, rows)]

    def note_failure(self, schedule_id: str, run: Run, kind: str) -> str:
        """Add it to the finding of its kind, and give that one's id."""
        here, now = (schedule_id, run.workspace_id), self._clock()
        ((finding_id,),) = self._store.rows(
            "INSERT INTO schedule_findings VALUES (?, ?, ?, ?, ?, 1, ?, ?, NULL)"
            " ON CONFLICT (schedule_id, workspace_id, kind) DO UPDATE SET count = count + 1,"
            " summary = excluded.summary, last_at = excluded.last_at RETURNING id",
            *(new_id("find"), *here, kind, _short(run.summary), now, now),
        )
        self._store.write(
            f"DELETE FROM schedule_findings WHERE id IN (SELECT id FROM schedule_findings WHERE"
            f" {_HERE} ORDER BY id = ? DESC, last_at DESC LIMIT -1 OFFSET ?)",
            *(*here, finding_id, self._limits.schedule_findings),
        )
        return str(finding_id)

    def findings(self, by: Principal, schedule_id: str | None = None) -> list[Finding]:
        rows = self._store.rows(
            "SELECT f.* FROM schedule_findings f JOIN schedules s ON s.id = schedule_id"
            " WHERE (? OR principal = ?) AND s.id = coalesce(?, s.id) ORDER BY last_at DESC",
            *(by.is_owner, by.name, schedule_id),
        )
        return [*map(_finding, rows)]

    def set_todo(self, finding_id: str, todo_id: str) -> None:
        sql = "UPDATE schedule_findings SET todo_id = ? WHERE id = ?"
        self._store.write(sql, todo_id, finding_id)

    def sweep(self) -> None:
        """Drop the ended schedules that are old, or past their principal's number."""
        self._store.write(
            "DELETE FROM schedules WHERE id IN (SELECT id FROM (SELECT id, ended_at,"
            " row_number() OVER (PARTITION BY principal ORDER BY seq DESC) AS number"
            " FROM schedules WHERE ended_at IS NOT NULL) WHERE ended_at < ? OR number > ?)",
            *(self._clock() - self._limits.schedule_days * DAY, self._limits.schedules),
        )

    def _row(self, schedule_id: str, by: Principal) -> Row:
        row = self._store.row("SELECT * FROM schedules WHERE id = ?", str(schedule_id))
        if row is None or not by.sees(row["principal"]):
            message = f"There is no schedule {clipped(str(schedule_id))}."
            raise JujuError(ErrorCode.NOT_FOUND, message, recovery="List the schedules.")
        return row


def _packed(value: Any) -> str:
    return json.dumps(attrs.asdict(value))


@lru_cache(maxsize=256)
def _terms(packed: str) -> tuple[Terms, str]:
    plain = json.loads(packed)
    return cattrs.structure(plain, Terms), digest_of(plain)


def _damaged(schedule_id: str) -> JujuError:
    message = f"The record of {schedule_id} is damaged, so it does not run."
    recovery = "Cancel it, and propose it again."
    return JujuError(ErrorCode.STORE_ERROR, message, recovery=recovery, detail={"isDamaged": True})


def _short(summary: str) -> str:
    return clipped(well_formed(summary), _SUMMARY_LENGTH)


def _changing(run: Run) -> dict[str, str | None]:
    return {
        "status": run.status.value,
        "summary": _short(run.summary),
        "reason": run.reason and run.reason.value,
        "job_id": run.job_id,
        "verification_id": run.verification_id,
        "tree_digest": run.tree_digest,
    }


def _run(row: Row) -> Run:
    return Run(
        run_id=row["id"],
        workspace_id=row["workspace_id"],
        slot=row["slot"],
        at=moment(row["at"]),
        status=RunStatus(row["status"]),
        summary=row["summary"],
        reason=row["reason"] and Reason(row["reason"]),
        job_id=row["job_id"],
        verification_id=row["verification_id"],
        tree_digest=row["tree_digest"],
        holder=row["holder"],
    )


def _finding(row: Row) -> Finding:
    return Finding(
        finding_id=row["id"],
        schedule_id=row["schedule_id"],
        workspace_id=row["workspace_id"],
        summary=row["summary"],
        count=row["count"],
        first_at=moment(row["first_at"]),
        last_at=moment(row["last_at"]),
        todo_id=row["todo_id"],
    )
