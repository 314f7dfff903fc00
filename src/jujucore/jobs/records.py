"""Jobs as rows, which every process can read."""

import json
from collections.abc import Sequence
from enum import StrEnum

import attrs

from jujucore.errors import ErrorCode, JujuError
from jujucore.marks import Clock
from jujucore.policy import Principal
from jujucore.shapes import Warnings
from jujucore.spelling import clipped, well_formed
from jujucore.store import Row, Store


class JobStatus(StrEnum):
    """A job starts as `RUNNING`, and every other status is final."""

    RUNNING = "running"
    EXITED = "exited"
    TIMED_OUT = "timed_out"
    CANCELLED = "cancelled"
    FAILED_TO_START = "failed_to_start"
    INTERRUPTED_ON_RESTART = "interrupted_on_restart"


@attrs.frozen
class Job:
    job_id: str
    status: JobStatus
    #: As a shell gives it: 128 plus the number of the signal that ended it.
    exit_code: int | None
    duration_ms: int
    sandbox: str
    changeset_id: str | None
    stdout: str
    stderr: str
    #: Some of the output's middle is left out.
    truncated: bool = False
    warnings: Warnings = ()

    @property
    def succeeded(self) -> bool:
        return self.status is JobStatus.EXITED and self.exit_code == 0


class JobRecords:
    def __init__(self, store: Store, workspace_id: str, clock: Clock) -> None:
        self._store = store
        self._workspace_id = workspace_id
        self._clock = clock

    def add(self, job_id: str, command: str, by: Principal) -> None:
        self._store.insert(
            "jobs",
            id=job_id,
            workspace_id=self._workspace_id,
            principal=by.name,
            command=well_formed(command),
            status=JobStatus.RUNNING.value,
            warnings="[]",
            started_at=self._clock(),
        )

    def end(
        self,
        job_id: str,
        status: JobStatus,
        exit_code: int | None = None,
        warnings: Sequence[str] = (),
    ) -> None:
        self._store.write(
            "UPDATE jobs SET status = ?, exit_code = ?, warnings = ?, ended_at = ?"
            " WHERE id = ? AND status = 'running'",
            *(status.value, exit_code, json.dumps(warnings), self._clock(), job_id),
        )

    def request_cancel(self, job_id: str) -> None:
        self._store.write("UPDATE jobs SET cancel_requested = 1 WHERE id = ?", job_id)

    def is_cancel_requested(self, job_id: str) -> bool:
        sql = "SELECT 1 FROM jobs WHERE id = ? AND cancel_requested"
        return self._store.row(sql, job_id) is not None

    def get(self, job_id: str, by: Principal) -> Job:
        """Without its output."""
        sql = "SELECT * FROM jobs WHERE workspace_id = ? AND id = ?"
        row = self._store.row(sql, self._workspace_id, job_id)
        if row is None or not by.sees(row["principal"]):
            recovery = "Use a jobId that run_command returned."
            raise JujuError(
                ErrorCode.NOT_FOUND, f"There is no job {clipped(job_id)}.", recovery=recovery
            )
        return self._job(row)

    def started_before(self, seconds: float) -> list[str]:
        sql = "SELECT id FROM jobs WHERE workspace_id = ? AND started_at < ?"
        return [row["id"] for row in self._store.rows(sql, self._workspace_id, seconds)]

    def remove(self, job_id: str) -> None:
        self._store.write("DELETE FROM jobs WHERE id = ?", job_id)

    def _job(self, row: Row) -> Job:
        return Job(
            job_id=row["id"],
            status=JobStatus(row["status"]),
            exit_code=row["exit_code"],
            duration_ms=round(((row["ended_at"] or self._clock()) - row["started_at"]) * 1000),
            sandbox="none",
            changeset_id=None,
            stdout="",
            stderr="",
            warnings=tuple(json.loads(row["warnings"])),
        )
