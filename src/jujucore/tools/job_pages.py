"""Jobs, with as much from both ends of their output as a page has room for."""

from collections.abc import Sequence
from typing import Annotated, Final

import attrs

from jujucore.jobs import Job
from jujucore.tools.call import Call
from jujucore.wire import Between, size_of

WaitMs = Annotated[int, "How long to wait; default 30000, at most 50000.", Between(0)]

USUAL_WAIT_MS: Final = 30_000

# Cleaning away colours and redrawn lines shrinks output, so more is read than will be shown.
_READ_FACTOR: Final = 16
_LEAST_BYTES: Final = 64
_MOST_JOBS: Final = 500


def fitted_jobs(call: Call, jobs: Sequence[Job], *, whole: bool = False) -> tuple[Job, ...]:
    """Give each job the output that this client has not been sent yet, or with `whole` all."""
    fitted = []
    for done, job in enumerate(jobs):
        fitted.append(job := _fitted(call, job, call.room // (len(jobs) - done), whole))
        call.room -= size_of(job)
        call.truncated |= job.truncated
        notes = list(job.warnings)
        if job.held_back and not job.status.is_final:
            notes.append(
                f"TELL THE OWNER: `juju approve {job.approval_id}` keeps what was held back."
            )
        if job.truncated:
            notes.append("job_output reads the part of the output that is left out.")
        if not job.status.is_final and not job.found:
            notes.append(f"The job is {job.status}; job_wait follows it, job_cancel ends it.")
        call.warnings += (f"{job.job_id}: {note}" if len(jobs) > 1 else note for note in notes)
    return tuple(fitted)


def _fitted(call: Call, known: Job, room: int, whole: bool) -> Job:
    sent = call.host.sent_output(call.principal, call.ws)
    # A running job's warnings are those that it started with.
    is_told = known.job_id in sent and not whole
    offsets = (0, 0) if whole else sent.get(known.job_id, (0, 0))
    most = max(room * _READ_FACTOR, _LEAST_BYTES)
    while True:
        job, following = call.ws.jobs.get_since(
            known.job_id, offsets, by=call.principal, max_bytes=most
        )
        if (size := size_of(job)) <= room or most <= _LEAST_BYTES:
            sent[known.job_id] = following
            for oldest in list(sent)[:-_MOST_JOBS]:
                sent.pop(oldest, None)
            warnings = () if is_told and not job.status.is_final else job.warnings
            return attrs.evolve(job, found=known.found, warnings=warnings)
        most = max(min(most, size // 2) * room // size * 19 // 20, _LEAST_BYTES)
