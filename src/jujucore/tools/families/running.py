"""Running commands, and following them."""

from collections.abc import Callable
from typing import Annotated, Final

import attrs

from jujucore.config.limits import LONGEST_WAIT_MS
from jujucore.fs.paths import ROOT
from jujucore.jobs import Job, JobStatus
from jujucore.marks import digest_of
from jujucore.policy import Action
from jujucore.shapes import Between
from jujucore.tools.call import Call
from jujucore.tools.declaration import Bounded, Effectful, Gateway, Prepared, tool
from jujucore.tools.paging import size_of

WaitMs = Annotated[int, "How long to wait; default 30000, at most 50000.", Between(0)]

_USUAL_WAIT_MS: Final = 30_000
# Cleaning away colours and redrawn lines shrinks output, so more is read than will be shown.
_READ_FACTOR: Final = 16
_LEAST_BYTES: Final = 64


@attrs.frozen(kw_only=True)
class RunCommand(Effectful):
    command: Annotated[str, "For bash, with the project's .venv and node_modules/.bin on PATH."]
    cwd: Annotated[str, "A folder; default the root."] = ROOT
    wait_ms: WaitMs = _USUAL_WAIT_MS
    timeout_ms: Annotated[int | None, "When to end it; default 30 minutes.", Between(1)] = None


@tool(Gateway.RUN, Action.EXECUTE, waits=True)
def run_command(call: Call, args: RunCommand) -> Prepared[Job]:
    """Run a shell command and get its exit code and output. A failing command is still `ok`: look
    at exitCode. If it outlasts waitMs it goes on, and job_wait follows it. Its input is closed.
    It is not sandboxed, and what it does to files cannot be undone."""
    jobs = call.ws.jobs
    command = jobs.prepare(args.command, cwd=call.path(args.cwd), timeout_ms=args.timeout_ms)
    place = "the workspace's root" if command.cwd == ROOT else repr(command.cwd)
    heading = f"Run in {place}, with no sandbox, so with all of your authority:"
    return Prepared(
        digest=digest_of([command.argv, command.cwd]),
        preview=lambda: f"{heading}\n{command.text}\n",
        commit=lambda done: done(
            _wait(call, jobs.launch(command, by=call.principal), args.wait_ms)
        ),
    )


@attrs.frozen(kw_only=True)
class JobCancel(Effectful):
    job_id: str


@tool(Gateway.RUN, Action.CANCEL, waits=True)
def job_cancel(call: Call, args: JobCancel) -> Prepared[Job]:
    """End a job of yours, with all its children."""
    job_id = call.ws.jobs.get(args.job_id, by=call.principal, most=1).job_id

    def commit(done: Callable[[Job], object]) -> None:
        call.ws.jobs.cancel(job_id, by=call.principal, most=1)
        done(_fitted(call, job_id))

    return Prepared(digest_of(job_id), lambda: f"Cancel {job_id}\n", commit)


@attrs.frozen(kw_only=True)
class JobWait(Bounded):
    job_id: str
    wait_ms: WaitMs = _USUAL_WAIT_MS


@tool(Gateway.JOBS, Action.READ, waits=True)
def job_wait(call: Call, args: JobWait) -> Job:
    """Wait for a job of yours to end, and get its output so far."""
    return _wait(call, args.job_id, args.wait_ms)


def _wait(call: Call, job_id: str, wait_ms: int) -> Job:
    call.ws.jobs.wait(job_id, min(wait_ms, LONGEST_WAIT_MS), by=call.principal, most=1)
    job = _fitted(call, job_id)
    if job.status is JobStatus.RUNNING:
        call.warnings.append("The job is still running; job_wait follows it, job_cancel ends it.")
    return job


def _fitted(call: Call, job_id: str) -> Job:
    """The job, with as much from both ends of its output as the page has room for."""
    most = call.room * _READ_FACTOR
    while True:
        job = call.ws.jobs.get(job_id, by=call.principal, most=most)
        size = size_of(job)
        if size <= call.room or most <= _LEAST_BYTES:
            call.truncated = job.truncated
            return job
        most = max(min(most, size // 2) * call.room // size * 19 // 20, _LEAST_BYTES)
