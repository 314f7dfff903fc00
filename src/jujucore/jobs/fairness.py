"""Who goes next: a pure function of the jobs that have not ended, the limits and the machine.

Of the jobs that could start, the rest of a check that has begun goes first. Then comes the highest
class, then the workspace whose last start in that class is longest ago, and then the oldest job. A
job rises one class for each `agingMs` in which no job of its workspace and class has started. That
changes its place, but never gives it a slot that is kept for interactive work.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Final, NamedTuple, TypeAlias

from jujucore.config import Limits
from jujucore.config.machine import Pressure
from jujucore.jobs.commands import Priority

_RANKS: Final = {priority: rank for rank, priority in enumerate(Priority)}
# A holder that is this late is suspended, and its job no longer counts.
_OVERDUE_SECONDS: Final = 120


class Wait(StrEnum):
    """What a queued job waits for."""

    PROCESS = "the process that queued it, which is not responding"
    FREEZE = "the end of a release freeze"
    EARLIER_JOB = "the command before it"
    REPOSITORY_CHECK = "another check of this repository"
    WORKSPACE_SLOT = "a slot in this workspace (runningJobs)"
    GLOBAL_SLOT = "a slot among all workspaces (allRunningJobs)"
    CHECK_SLOT = "a slot for a check (runningChecks)"
    UNKEPT_SLOT = "a slot that is not kept for interactive work (interactiveSlots)"
    MEMORY = "free memory (freeMemoryBytes)"
    LOAD = "a lower load (loadPercent)"


class Check(NamedTuple):
    """What the jobs of one verification have in common."""

    repository: str
    check_id: str


#: A workspace's jobs of one class.
Lane: TypeAlias = tuple[str, Priority]


class Turn(NamedTuple):
    """A lane's last start. Numbers rise, whatever the clock does."""

    number: int = 0
    at: float = 0


class QueuedJob(NamedTuple):
    job_id: str
    workspace_id: str
    priority: Priority = Priority.INTERACTIVE
    is_running: bool = False
    created_at: float = 0
    #: When a running job's holder should next act: start the command, or end it at its deadline.
    due_at: float | None = None
    follows: str | None = None
    check: Check | None = None
    waiting_for: str | None = None
    holder: str = ""
    is_cancel_requested: bool = False

    @property
    def lane(self) -> Lane:
        return self.workspace_id, self.priority


def choose(
    entries: Sequence[QueuedJob],
    turns: Mapping[Lane, Turn],
    limits: Limits,
    pressure: Pressure,
    now: float,
) -> dict[str, Wait | None]:
    """Say what each queued job waits for, or None if it may start, with those in starting order.

    `entries` are oldest first. A job that cannot start stands in nobody's way.
    """
    room, turns = _Room(limits, pressure, {entry.job_id for entry in entries}), dict(turns)
    for entry in entries:
        if entry.is_running and now < (entry.due_at or now) + _OVERDUE_SECONDS:
            room.take(entry)

    def urgency(entry: QueuedJob) -> tuple[bool, float, int]:
        turn = turns.get(entry.lane, Turn())
        # A lane that is being served does not age, or a flood would outrank its own class.
        waited = max(now - max(entry.created_at, turn.at if turn.at <= now else 0), 0)
        rank = max(_RANKS[entry.priority] - waited * 1000 // limits.aging_ms, 0)
        return not room.has_begun(entry), rank, turn.number

    verdicts: dict[str, Wait | None] = {}
    waiting = [entry for entry in entries if not entry.is_running]
    while ready := [entry for entry in waiting if room.obstacle(entry) is None]:
        waiting.remove(chosen := min(ready, key=urgency))
        room.take(chosen)
        turns[chosen.lane] = Turn(max((t.number for t in turns.values()), default=0) + 1, now)
        verdicts[chosen.job_id] = None
    return verdicts | {entry.job_id: room.obstacle(entry) for entry in waiting}


class _Room:
    """Each cap is counted twice: for all work, and for the work that is not interactive."""

    def __init__(self, limits: Limits, pressure: Pressure, not_ended: set[str]) -> None:
        self._limits = limits
        self._pressure = pressure
        self._not_ended = not_ended
        self._checks: dict[str, Check] = {}
        self._used = Counter[tuple[Wait, str]]()
        self._background = Counter[tuple[Wait, str]]()

    def has_begun(self, entry: QueuedJob) -> bool:
        """Whether another job of its check runs."""
        return entry.check is not None and self._checks.get(entry.check.repository) == entry.check

    def take(self, entry: QueuedJob) -> None:
        for cap in self._caps(entry):
            self._used[cap] += 1
            self._background[cap] += entry.priority is not Priority.INTERACTIVE
        if entry.check:
            self._checks[entry.check.repository] = entry.check

    def obstacle(self, entry: QueuedJob) -> Wait | None:
        if entry.waiting_for in (Wait.PROCESS, Wait.FREEZE):
            return Wait(entry.waiting_for)
        if entry.follows in self._not_ended:
            return Wait.EARLIER_JOB
        if entry.check and entry.check.repository in self._checks and not self.has_begun(entry):
            return Wait.REPOSITORY_CHECK
        for cap, most in self._caps(entry).items():
            if self._used[cap] >= most:
                return cap[0]
        return None if entry.priority is Priority.INTERACTIVE else self._yields_to(entry)

    def _yields_to(self, entry: QueuedJob) -> Wait | None:
        limits, (load_percent, free_bytes) = self._limits, self._pressure
        for cap, most in self._caps(entry).items():
            if self._background[cap] >= max(most - limits.interactive_slots, 1):
                return Wait.UNKEPT_SLOT
        # One always runs, so that a machine which others keep busy slows work and never stops it.
        if self.has_begun(entry) or not self._background[Wait.GLOBAL_SLOT, ""]:
            return None
        if free_bytes is not None and free_bytes < limits.free_memory_bytes:
            return Wait.MEMORY
        return Wait.LOAD if load_percent > limits.load_percent else None

    def _caps(self, entry: QueuedJob) -> dict[tuple[Wait, str], int]:
        caps = {
            (Wait.WORKSPACE_SLOT, entry.workspace_id): self._limits.running_jobs,
            (Wait.GLOBAL_SLOT, ""): self._limits.all_running_jobs,
        }
        if entry.check and not self.has_begun(entry):
            caps[Wait.CHECK_SLOT, ""] = self._limits.running_checks
        return caps
