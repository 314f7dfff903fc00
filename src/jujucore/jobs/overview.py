"""Each workspace's queue, for the owner. It opens no workspace, and writes nothing."""

import os

import attrs

from jujucore.installation import Installation
from jujucore.jobs.commands import Priority
from jujucore.jobs.queue_table import LIVE, QueueTable
from jujucore.jobs.results import JobStatus
from jujucore.messages import well_formed
from jujucore.store import from_row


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
