"""What schedules say of themselves."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated

import attrs

from jujucore.automation.schedules.spec import ScheduleSpec
from jujucore.wire import OFF_WIRE, Warnings


class ScheduleStatus(StrEnum):
    PROPOSED = "proposed"
    #: Approved. It records what it would do.
    SHADOW = "shadow"
    ENABLED = "enabled"
    CANCELLED = "cancelled"
    #: Its approval was denied, ran out unanswered, or was dropped.
    LAPSED = "lapsed"

    @property
    def is_active(self) -> bool:
        return self in (ScheduleStatus.SHADOW, ScheduleStatus.ENABLED)

    @property
    def is_final(self) -> bool:
        return self in (ScheduleStatus.CANCELLED, ScheduleStatus.LAPSED)


class RunStatus(StrEnum):
    SKIPPED = "skipped"
    #: It would have run.
    SHADOW = "shadow"
    RUNNING = "running"
    PASSED = "passed"
    FAILED = "failed"
    #: Files changed under a verification.
    STALE = "stale"
    CANCELLED = "cancelled"
    #: Its holder died. It may have done all, some or none of its work.
    UNCERTAIN = "uncertain"

    @property
    def is_failure(self) -> bool:
        return self in (RunStatus.FAILED, RunStatus.UNCERTAIN)


class Reason(StrEnum):
    """Why a slot was skipped, or a workspace is paused."""

    MISSED = "missed"
    NO_ACCESS = "no_access"
    UNAVAILABLE = "unavailable"
    RECIPE_CHANGED = "recipe_changed"
    NO_SANDBOX = "no_sandbox"
    FREEZE = "release_freeze"
    DIRTY = "dirty_tree"
    STALE_MILESTONE = "stale_milestone"
    OVERLAP = "overlap"
    BACKOFF = "backoff"
    COOLDOWN = "cooldown"
    BUDGET = "daily_budget"
    BREAKER = "breaker"


@attrs.frozen
class Run:
    """What became of one slot in one workspace."""

    run_id: str
    workspace_id: str
    slot: str
    at: datetime
    status: RunStatus
    summary: str
    reason: Reason | None = None
    job_id: str | None = None
    verification_id: str | None = None
    #: Of the files, when it had passed.
    tree_digest: str | None = None
    holder: Annotated[str | None, OFF_WIRE] = None


@attrs.frozen
class Target:
    """How a schedule stands in one of its workspaces."""

    workspace_id: str
    #: In a row.
    failures: int
    paused: Reason | None = None
    next_at: datetime | None = None
    last_run: Run | None = None


@attrs.frozen
class Schedule:
    schedule_id: str
    principal: str
    status: ScheduleStatus
    digest: str
    approval_id: str
    spec: ScheduleSpec
    targets: tuple[Target, ...]
    #: All that the owner is shown.
    preview: Annotated[str, OFF_WIRE] = attrs.field(repr=False)
    warnings: Warnings = ()


@attrs.frozen
class Finding:
    """Failures of one kind, of one schedule in one workspace."""

    finding_id: str
    schedule_id: str
    workspace_id: str
    #: Of the newest.
    summary: str
    count: int
    first_at: datetime
    last_at: datetime
    todo_id: str | None = None
