"""What callers get back about a job."""

from datetime import datetime
from enum import StrEnum

import attrs

from jujucore.policy.approvals import HeldBack
from jujucore.process.child import Stdin
from jujucore.process.sandbox import Backend
from jujucore.wire import Warnings


class JobStatus(StrEnum):
    """A job goes from `QUEUED` or `RUNNING` on down; every other status is final."""

    QUEUED = "queued"
    RUNNING = "running"
    EXITED = "exited"
    TIMED_OUT = "timed_out"
    CANCELLED = "cancelled"
    FAILED_TO_START = "failed_to_start"
    INTERRUPTED_ON_RESTART = "interrupted_on_restart"

    @property
    def is_final(self) -> bool:
        return self not in (JobStatus.QUEUED, JobStatus.RUNNING)


@attrs.frozen
class Job:
    job_id: str
    status: JobStatus
    #: As a shell gives it: 128 plus the number of the signal that ended it.
    exit_code: int | None
    duration_ms: int
    sandbox: Backend
    #: Of what it changed, which is its newest point in the timeline.
    changeset_id: str | None
    stdout: str = attrs.field(repr=False)
    stderr: str = attrs.field(repr=False)
    #: Some of the output's middle is left out.
    truncated: bool = False
    #: After a wait for some text: whether it came.
    found: bool | None = None
    warnings: Warnings = ()
    #: While it is queued.
    waiting_for: str | None = None
    #: How much output is left out because this client has been sent it before.
    earlier_bytes: int = 0
    #: The files that start programs, changed while it ran, and were put back.
    held_back: tuple[HeldBack, ...] = ()
    #: Approving this applies what was held back.
    approval_id: str | None = None

    @property
    def succeeded(self) -> bool:
        return self.status is JobStatus.EXITED and self.exit_code == 0


@attrs.frozen
class JobEntry:
    """A job in a list, without its output."""

    job_id: str
    status: JobStatus
    exit_code: int | None
    principal: str
    command: str
    stdin: Stdin
    sandbox: Backend
    changeset_id: str | None
    created_at: datetime
    #: When its process last said that it lives, and when its time is up. None until it starts.
    heartbeat_at: datetime | None
    deadline_at: datetime | None
    waiting_for: str | None = None
