"""What became of a schedule's slots, and its failures by kind, as rows."""

from typing import Final

from jujucore.automation.schedules.records import HERE
from jujucore.automation.schedules.results import Finding, Run
from jujucore.errors import ErrorCode, JujuError
from jujucore.ids import new_id
from jujucore.installation import Installation
from jujucore.messages import clipped, well_formed
from jujucore.policy import Principal
from jujucore.store import Row, from_row

_SUMMARY_LENGTH: Final = 600


class RunHistory:
    def __init__(self, installation: Installation) -> None:
        self._store = installation.store
        self._limits = installation.settings.limits
        self._clock = installation.clock

    def claim(self, schedule_id: str, run: Run) -> None:
        """Record a run. Its row is unique to its slot, so a second claim fails."""
        self._store.table("schedule_runs").insert(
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
            f" schedule_runs WHERE {HERE} AND (holder IS NULL) = ?"
            " ORDER BY seq DESC LIMIT -1 OFFSET ?)",
            *(schedule_id, run.workspace_id, run.holder is None, self._limits.schedule_runs),
        )

    def update(self, run: Run) -> bool:
        """Update a run and return True, unless it has ended: the first verdict is final."""
        values = _changing(run)
        sql = f"UPDATE schedule_runs SET {', '.join(f'{name} = ?' for name in values)}"
        where = "WHERE id = ? AND status = 'running'"
        return bool(self._store.write(f"{sql} {where}", *values.values(), run.run_id))

    def running(self, schedule_id: str, workspace_id: str) -> Run | None:
        sql = f"SELECT * FROM schedule_runs WHERE {HERE} AND status = 'running'"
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
            f" {HERE} ORDER BY id = ? DESC, last_at DESC LIMIT -1 OFFSET ?)",
            *(*here, finding_id, self._limits.schedule_findings),
        )
        return str(finding_id)

    def findings(self, by: Principal, schedule_id: str | None = None) -> list[Finding]:
        rows = self._store.rows(
            "SELECT f.* FROM schedule_findings f JOIN schedules s ON s.id = schedule_id"
            " WHERE (? OR principal = ?) AND s.id = coalesce(?, s.id) ORDER BY last_at DESC",
            *(by.is_owner, by.name, schedule_id),
        )
        return [from_row(row, Finding, finding_id=row["id"]) for row in rows]

    def set_todo(self, finding_id: str, todo_id: str) -> None:
        self._store.table("schedule_findings").update(finding_id, todo_id=todo_id)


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
    return from_row(row, Run, run_id=row["id"])
