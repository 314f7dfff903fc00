"""Long work of JUJU's own, as a job: it queues, has output and a deadline, and can be cancelled."""

import time
from collections.abc import Generator
from contextlib import closing

from jujucore.errors import JujuError
from jujucore.jobs.context import Shared
from jujucore.jobs.heartbeat import Pulse
from jujucore.jobs.queue import Ticket
from jujucore.jobs.records import Outcome
from jujucore.jobs.results import JobStatus
from jujucore.jobs.spool import SpoolWriter
from jujucore.process.child import STREAMS

#: It yields often: a line of progress, or None. It is stopped at a yield.
Chore = Generator[str | None, None, None]


def run_chore(shared: Shared, ticket: Ticket, chore: Chore, timeout_ms: int) -> Outcome:
    pulse, folder = Pulse(shared.records, ticket), shared.folder / ticket.job_id
    if not pulse.gets_its_turn():
        return Outcome(JobStatus.CANCELLED)
    deadline = time.monotonic() + timeout_ms / 1000
    out, errors = (SpoolWriter(folder, name, shared.fs.limits.spool_bytes) for name in STREAMS)
    try:
        with closing(chore):
            shared.records.start(ticket.claim, timeout_ms)
            for line in chore:
                out.write(f"{line}\n".encode(errors="replace") if line else b"")
                if pulse.is_cancelled() or time.monotonic() > deadline:
                    status = JobStatus.CANCELLED if pulse.is_cancelled() else JobStatus.TIMED_OUT
                    return Outcome(status, spool_bytes=out.size)
    except JujuError as error:
        errors.write(f"{error.message} {error.recovery}\n".encode(errors="replace"))
    return Outcome(JobStatus.EXITED, int(errors.size > 0), spool_bytes=out.size + errors.size)
