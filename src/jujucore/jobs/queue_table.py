"""The queue as rows: the jobs of every workspace and process that have a holder and no end."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Final

import attrs

from jujucore.errors import JujuError
from jujucore.installation import Installation
from jujucore.jobs.commands import Priority
from jujucore.jobs.fairness import Check, Lane, QueuedJob, Turn, Wait
from jujucore.jobs.records import HELD, Claim
from jujucore.jobs.results import JobStatus
from jujucore.messages import well_formed
from jujucore.store import Row, Store, from_row, locks

_KNOWN_CLASS: Final = f"priority IN ({', '.join(repr(each.value) for each in Priority)})"
_DUE: Final = "coalesce(deadline_at, called_at)"
# A row that cannot be read is left out, so that it troubles only its own workspace.
LIVE: Final = (
    "jobs INDEXED BY jobs_not_ended WHERE ended_at IS NULL AND holder IS NOT NULL"
    f" AND status IN ('queued', 'running') AND {_KNOWN_CLASS}"
    f" AND typeof(created_at) = 'real' AND typeof({_DUE}) IN ('real', 'null')"
)


class QueueTable:
    def __init__(self, store: Store, folder: Path) -> None:
        self._store = store
        self._folder = folder

    def entries(self) -> list[QueuedJob]:
        """The jobs that are queued or running, oldest first."""
        rows = self._readable(
            f"SELECT id, workspace_id, priority, status, created_at, {_DUE} AS due_at, follows,"
            f" repository, check_id, waiting_for, holder, cancel_requested_at FROM {LIVE}"
            " ORDER BY seq"
        )
        return [
            QueuedJob(
                job_id=row["id"],
                workspace_id=row["workspace_id"],
                priority=Priority(row["priority"]),
                is_running=row["status"] == "running",
                created_at=row["created_at"],
                due_at=row["due_at"],
                follows=row["follows"],
                check=Check(row["repository"], row["check_id"]) if row["check_id"] else None,
                waiting_for=row["waiting_for"],
                holder=row["holder"],
                is_cancel_requested=row["cancel_requested_at"] is not None,
            )
            for row in rows
        ]

    def job_ids(self, workspace_id: str) -> list[str]:
        sql = f"SELECT id FROM {LIVE} AND workspace_id = ?"
        return [row["id"] for row in self._readable(sql, workspace_id)]

    def job_ids_beside(self, workspace_id: str, repository: str) -> list[str]:
        sql = f"SELECT id FROM {LIVE} AND workspace_id != ? AND repository = ?"
        return [row["id"] for row in self._readable(sql, workspace_id, repository)]

    def stamp(self) -> object:
        """A cheap value that changes when a job is queued, starts, ends or is asked to stop."""
        sums = "count(*), total(seq), total(status = 'running'), count(cancel_requested_at)"
        return self._store.row(f"SELECT {sums} FROM {LIVE}")

    def turns(self) -> dict[Lane, Turn]:
        rows = self._readable(
            "SELECT workspace_id, priority, CAST(number AS INTEGER), CAST(at AS REAL)"
            f" FROM queue_turns WHERE {_KNOWN_CLASS}"
            " AND workspace_id IN (SELECT workspace_id FROM jobs WHERE ended_at IS NULL)"
        )
        return {(row[0], Priority(row[1])): Turn(row[2], row[3]) for row in rows}

    def call(self, claim: Claim, lane: Lane, now: float) -> None:
        """Give a job its slot, and send its lane to the back."""
        sql = f"UPDATE jobs SET status = 'running', waiting_for = NULL, called_at = ? WHERE {HELD}"
        if self._store.write(sql, now, *claim):
            self._store.write(
                "INSERT OR REPLACE INTO queue_turns (workspace_id, priority, at) VALUES (?, ?, ?)",
                *(lane[0], lane[1].value, now),
            )

    def explain(self, claim: Claim, wait: Wait) -> None:
        self._store.write(f"UPDATE jobs SET waiting_for = ? WHERE {HELD}", wait.value, *claim)

    def pass_over(self, holder: str) -> None:
        """Keep no slot for a holder's queued jobs, until it says again what they wait for."""
        self._store.write(
            "UPDATE jobs SET waiting_for = ?"
            " WHERE ended_at IS NULL AND status = 'queued' AND holder = ?",
            *(Wait.PROCESS.value, holder),
        )

    def drop_dead(self, job_ids: Iterable[str]) -> None:
        """Free the slots of those whose holder is gone. Their own workspace records their end."""
        for job_id in job_ids:
            if not self.is_alive(job_id):
                self._store.write(
                    "UPDATE jobs SET holder = NULL, attempt = attempt + 1"
                    " WHERE id = ? AND ended_at IS NULL AND holder IS NOT NULL",
                    job_id,
                )

    def is_alive(self, job_id: str) -> bool:
        try:
            return locks.is_taken(self._folder / str(job_id) / "lock")
        except JujuError:
            # A shortage of descriptors says nothing about the holder.
            return (self._folder / str(job_id)).is_dir()

    def _readable(self, sql: str, *parameters: object) -> list[Row]:
        rows = self._store.lenient_rows(sql, *parameters)
        return [row for row in rows if "\ufffd" not in str(tuple(row))]


@attrs.frozen
class LiveJob:
    job_id: str
    status: JobStatus
    priority: Priority
    principal: str
    command: str
    waiting_for: str | None


@attrs.frozen
class WorkspaceQueue:
    workspace_id: str
    root: str
    #: Oldest first.
    jobs: tuple[LiveJob, ...]


def queues(installation: Installation) -> list[WorkspaceQueue]:
    """The queues of the workspaces in which a live process runs or has queued a job."""
    table = QueueTable(installation.store, installation.folder / "jobs")
    live: dict[str, list[LiveJob]] = {}
    for row in installation.store.lenient_rows(f"SELECT * FROM {LIVE} ORDER BY seq"):
        if table.is_alive(row["id"]):
            job = from_row(row, LiveJob, job_id=row["id"])
            live.setdefault(row["workspace_id"], []).append(job)
    found = (
        WorkspaceQueue(key, well_formed(os.fspath(installation.root_of(key) or "")), tuple(jobs))
        for key, jobs in live.items()
    )
    return sorted(found, key=lambda queue: queue.root)
