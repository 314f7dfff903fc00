"""Long work of JUJU's own, as a job: it queues, has output and a deadline, and can be cancelled."""

import time
from collections.abc import Generator
from contextlib import closing

from jujucore.errors import JujuError
from jujucore.jobs.context import JobContext
from jujucore.jobs.output import SpoolWriter
from jujucore.jobs.queue import Heartbeat, Ticket
from jujucore.jobs.records import JobOutcome
from jujucore.jobs.results import JobStatus
from jujucore.process.child import STREAMS

#: It yields often: a line of progress, or None. It is stopped at a yield.
InternalJob = Generator[str | None, None, None]


def run_internal_job(
    shared: JobContext, ticket: Ticket, work: InternalJob, timeout_ms: int
) -> JobOutcome:
    heartbeat, folder = Heartbeat(shared.records, ticket), shared.folder / ticket.job_id
    if not heartbeat.gets_its_turn():
        return JobOutcome(JobStatus.CANCELLED)
    deadline = time.monotonic() + timeout_ms / 1000
    out, errors = (SpoolWriter(folder, name, shared.fs.limits.spool_bytes) for name in STREAMS)
    try:
        with closing(work):
            shared.records.start(ticket.claim, timeout_ms)
            for line in work:
                out.write(f"{line}\n".encode(errors="replace") if line else b"")
                if heartbeat.is_cancelled():
                    return JobOutcome(JobStatus.CANCELLED, spool_bytes=out.size)
                if time.monotonic() > deadline:
                    return JobOutcome(JobStatus.TIMED_OUT, spool_bytes=out.size)
    except JujuError as error:
        errors.write(f"{error.message} {error.recovery}\n".encode(errors="replace"))
    return JobOutcome(JobStatus.EXITED, int(errors.size > 0), spool_bytes=out.size + errors.size)
