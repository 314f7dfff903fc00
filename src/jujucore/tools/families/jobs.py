"""Following jobs."""

from collections.abc import Iterator
from enum import StrEnum
from typing import Annotated, Any

import attrs

from jujucore.config.limits import LONGEST_WAIT_MS
from jujucore.jobs import Job, JobEntry, Output
from jujucore.policy import Action
from jujucore.tools.call import Call
from jujucore.tools.declaration import Bounded, Gateway, Paged, tool
from jujucore.tools.job_pages import USUAL_WAIT_MS, WaitMs, fitted_jobs
from jujucore.tools.paging import fill_page
from jujucore.wire import Between, size_of


@attrs.frozen
class JobList:
    jobs: tuple[JobEntry, ...]


@tool(Gateway.JOBS, Action.READ)
def job_list(call: Call, args: Paged) -> JobList:
    """List your jobs, newest first."""

    def entries() -> Iterator[tuple[Any, JobEntry]]:
        before = call.resume_at
        while batch := call.ws.jobs.list(limit=100, before=before, by=call.principal):
            for entry in batch:
                yield before, entry
                before = entry.job_id

    return JobList(fill_page(call, entries()))


@attrs.frozen(kw_only=True)
class OfJob(Bounded):
    job_id: str


@tool(Gateway.JOBS, Action.READ)
def job_status(call: Call, args: OfJob) -> Job:
    """Get a job's status, and both ends of its output so far."""
    return fitted_jobs(call, [call.ws.jobs.status(args.job_id, by=call.principal)], whole=True)[0]


@attrs.frozen(kw_only=True)
class JobWait(OfJob):
    wait_ms: WaitMs = USUAL_WAIT_MS
    until: Annotated[str | None, "Literal text, such as `Listening on`.", Between(1, 1000)] = None


@tool(Gateway.JOBS, Action.READ, waits=True)
def job_wait(call: Call, args: JobWait) -> Job:
    """Wait for a job to end, or until its output holds some text. `found` says whether it does.
    It gives only new output; job_status gives all."""
    wait_ms = min(args.wait_ms, LONGEST_WAIT_MS)
    job = call.ws.jobs.wait_for_status(args.job_id, wait_ms, until=args.until, by=call.principal)
    return fitted_jobs(call, [job])[0]


class OutputStream(StrEnum):
    STDOUT = "stdout"
    STDERR = "stderr"


@attrs.frozen(kw_only=True)
class JobOutput(OfJob):
    stream: OutputStream = OutputStream.STDOUT
    offset: Annotated[int, "0, or the last nextOffset.", Between(0)] = 0
    raw: Annotated[bool, "Keep colour codes and redrawn lines."] = False


@tool(Gateway.JOBS, Action.READ)
def job_output(call: Call, args: JobOutput) -> Output:
    """Read a job's output from an offset on. Very long output loses its middle, up to
    truncatedBeforeOffset."""
    most = max(call.room, 64)
    while True:
        output = call.ws.jobs.output(
            args.job_id, args.stream, args.offset, raw=args.raw, by=call.principal, max_bytes=most
        )
        if (size := size_of(output)) <= call.room or most <= 64:
            call.truncated = output.has_more
            return output
        most = max(most * call.room // size * 19 // 20, 64)
