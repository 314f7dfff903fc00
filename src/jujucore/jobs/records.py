"""Jobs as rows, which every process can read."""

import json
from collections.abc import Sequence
from typing import Final, NamedTuple

import attrs

from jujucore.errors import ErrorCode, JujuError
from jujucore.ids import Clock
from jujucore.jobs.commands import Priority
from jujucore.jobs.results import Job, JobEntry, JobStatus
from jujucore.messages import clipped, well_formed
from jujucore.policy import OWNER, Approval, Principal
from jujucore.policy.approvals import HeldBack
from jujucore.process.child import Stdin
from jujucore.process.sandbox import Backend
from jujucore.store import Row, Store, from_row

_COMMAND_SHOWN: Final = 200
_COMMAND_KEPT: Final = 100_000

#: The condition on each write by a job's holder. It takes a `Claim`.
HELD: Final = "id = ? AND attempt = ? AND ended_at IS NULL"


class Claim(NamedTuple):
    """With the job's lock, the right to write its row and to publish its changeset."""

    job_id: str
    attempt: int = 1


class JobRequest(NamedTuple):
    text: str
    stdin: Stdin = Stdin.CLOSED
    sandbox: Backend = Backend.NONE
    priority: Priority = Priority.INTERACTIVE
    is_heavy: bool = False
    #: They hold until the job ends.
    warnings: Sequence[str] = ()
    is_contained: bool = False


@attrs.frozen
class JobOutcome:
    status: JobStatus
    exit_code: int | None = None
    warnings: Sequence[str] = ()
    spool_bytes: int = 0


class JobRecords:
    def __init__(self, store: Store, workspace_id: str, clock: Clock) -> None:
        self._store = store
        self.workspace_id = workspace_id
        self._clock = clock

    def add(
        self,
        claim: Claim,
        request: JobRequest,
        by: Principal,
        holder: str,
        follows: str | None,
        repository: str,
        check_id: str | None,
    ) -> None:
        self._store.insert(
            "jobs",
            id=claim.job_id,
            workspace_id=self.workspace_id,
            principal=by.name,
            command=clipped(request.text, _COMMAND_KEPT),
            stdin=request.stdin.value,
            sandbox=request.sandbox.value,
            status=JobStatus.QUEUED.value,
            priority=request.priority.value,
            follows=follows,
            repository=repository,
            check_id=check_id,
            holder=holder,
            warnings=json.dumps(request.warnings),
            attempt=claim.attempt,
            created_at=self._clock(),
            is_contained=request.is_contained,
            store_format=2,
        )

    def take_over(self, job_id: str) -> Claim:
        """Claim a job whose lock the caller found free and now holds. Earlier claims are void."""
        with self._store.transaction(durable=False):
            sql = "UPDATE jobs SET holder = NULL, attempt = attempt + 1 WHERE id = ?"
            self._store.write(sql, job_id)
            return Claim(job_id, self._row(job_id, OWNER)["attempt"])

    def start(self, claim: Claim, timeout_ms: int) -> None:
        if not self._store.write(
            f"UPDATE jobs SET started_at = ?, heartbeat_at = ?, deadline_at = ? WHERE {HELD}",
            *(now := self._clock(), now, now + min(timeout_ms / 1000, 10**10), *claim),
        ):
            raise _replaced(claim)

    def beat(self, claim: Claim) -> None:
        self._store.write(f"UPDATE jobs SET heartbeat_at = ? WHERE {HELD}", self._clock(), *claim)

    def publish(self, claim: Claim, changeset_id: str) -> None:
        self._store.write(f"UPDATE jobs SET changeset_id = ? WHERE {HELD}", changeset_id, *claim)

    def note_held_back(self, claim: Claim, approval: Approval) -> None:
        self._store.write(
            f"UPDATE jobs SET held_back = ?, approval_id = ? WHERE {HELD}",
            *(json.dumps([each.path for each in approval.held_back]), approval.approval_id, *claim),
        )

    def began_before(self, job_id: str, other_id: str) -> bool:
        began = "(SELECT started_at FROM jobs WHERE id = ?)"
        sql = f"SELECT 1 WHERE {began} < {began}"
        return self._store.row(sql, job_id, other_id) is not None

    def end(self, claim: Claim, outcome: JobOutcome, *, at: float | None = None) -> None:
        warnings = json.dumps([well_formed(warning) for warning in outcome.warnings])
        self._store.write(
            "UPDATE jobs SET status = ?, exit_code = ?, warnings = ?,"
            f" spool_bytes = ?, ended_at = ?, waiting_for = NULL WHERE {HELD}",
            *(outcome.status.value, outcome.exit_code, warnings),
            *(outcome.spool_bytes, at or self._clock(), *claim),
        )

    def request_cancel(self, job_id: str) -> None:
        sql = "UPDATE jobs SET cancel_requested_at = ? WHERE id = ?"
        self._store.write(sql, self._clock(), job_id)

    def is_wanted(self, claim: Claim) -> bool:
        """Whether the claim still holds, and nobody has asked the job to stop."""
        sql = f"SELECT 1 FROM jobs WHERE {HELD} AND cancel_requested_at IS NULL"
        return self._store.row(sql, *claim) is not None

    def get(self, job_id: str, by: Principal) -> Job:
        """The job, without its output."""
        row = self._row(job_id, by)
        ran = (row["ended_at"] or self._clock()) - row["started_at"] if row["started_at"] else 0
        return from_row(
            row,
            Job,
            job_id=row["id"],
            duration_ms=round(ran * 1000),
            stdout="",
            stderr="",
            held_back=HeldBack.all_in(row),
        )

    def entry(self, job_id: str, by: Principal) -> JobEntry:
        return _entry(self._row(job_id, by))

    def command(self, job_id: str, by: Principal) -> str:
        return str(self._row(job_id, by)["command"])

    def is_contained(self, job_id: str, by: Principal) -> bool:
        return bool(self._row(job_id, by)["is_contained"])

    def newest(self, by: Principal, before: str | None, limit: int | None) -> list[JobEntry]:
        rows = self._store.rows(
            "SELECT * FROM jobs WHERE workspace_id = ? AND seq < ? AND (? OR principal = ?)"
            " ORDER BY seq DESC LIMIT ?",
            *(self.workspace_id, self._row(before, by)["seq"] if before else 2**62),
            *(by.is_owner, by.name, limit or -1),
        )
        return [_entry(row) for row in rows]

    def not_ended(self) -> list[str]:
        sql = "SELECT id FROM jobs WHERE workspace_id = ? AND ended_at IS NULL"
        return [row["id"] for row in self._store.rows(sql, self.workspace_id)]

    def take_old(self, older_than: float) -> list[str]:
        """Remove the rows of jobs that ended so long ago, in any workspace, and give their ids."""
        sql = "DELETE FROM jobs WHERE ended_at < ? RETURNING id"
        return [row["id"] for row in self._store.lenient_rows(sql, older_than)]

    def take_spools_past(self, most_bytes: int) -> list[str]:
        """Note that the oldest jobs lose their output, and give their ids. The newest keeps it."""
        rows = self._store.rows(
            "SELECT id FROM (SELECT id, spool_bytes,"
            " sum(spool_bytes) OVER (ORDER BY ended_at DESC, seq DESC) AS sum"
            " FROM jobs WHERE workspace_id = ? AND spool_bytes > 0)"
            " WHERE sum > ? AND sum > spool_bytes",
            *(self.workspace_id, most_bytes),
        )
        note = (
            "Its output is no longer kept, as the output of all jobs went over the limit"
            " allSpoolsBytes."
        )
        self._store.write_many(
            "UPDATE jobs SET spool_bytes = 0, warnings = json_insert(warnings, '$[#]', ?)"
            " WHERE id = ?",
            ((note, row["id"]) for row in rows),
        )
        return [row["id"] for row in rows]

    def _row(self, job_id: str, by: Principal) -> Row:
        sql = "SELECT * FROM jobs WHERE workspace_id = ? AND id = ?"
        row = self._store.row(sql, self.workspace_id, str(job_id))
        if row is None or not by.sees(row["principal"]):
            message = f"There is no job {clipped(str(job_id))}."
            raise JujuError(
                ErrorCode.NOT_FOUND, message, recovery="`juju jobs` or job_list shows yours."
            )
        return row


def _replaced(claim: Claim) -> JujuError:
    return JujuError(ErrorCode.STALE_WORKSPACE, f"Another process has taken over {claim.job_id}.")


def _entry(row: Row) -> JobEntry:
    return from_row(
        row, JobEntry, job_id=row["id"], command=clipped(row["command"], _COMMAND_SHOWN)
    )
