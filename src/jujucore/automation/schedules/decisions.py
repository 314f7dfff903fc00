"""Whether a slot runs, and what a run's end leads to. Nothing here has an effect."""

from typing import Final

import attrs

from jujucore.automation.schedules.results import Reason, RunStatus
from jujucore.automation.schedules.spec import ScheduleSpec
from jujucore.automation.schedules.triggers import time_name
from jujucore.installation import DAY

LONGEST_BACKOFF: Final = DAY


@attrs.frozen
class Progress:
    """All that a schedule remembers in one workspace. It outlasts the rows of its runs."""

    #: The first slot of the clock that has not been dealt with.
    next_at: float | None = None
    #: What a watching trigger last saw.
    mark: str = ""
    #: Those of the last day, and always the newest.
    starts: tuple[float, ...] = ()
    failures: int = 0
    backoff_until: float = 0
    paused: Reason | None = None
    #: The id of the newest run that passed, and its tree digest.
    milestone: tuple[str, str] | None = None


@attrs.frozen
class SlotDecision:
    status: RunStatus
    summary: str = ""
    reason: Reason | None = None


def skip(reason: Reason, summary: str) -> SlotDecision:
    return SlotDecision(RunStatus.SKIPPED, summary, reason)


def decide(
    spec: ScheduleSpec,
    progress: Progress,
    now: float,
    *,
    obstacle: SlotDecision | None,
    is_running: bool,
    is_shadow: bool,
) -> SlotDecision:
    """Decide what becomes of a slot. `obstacle` is the workspace's reason not to start."""
    if progress.paused:
        return skip(progress.paused, "It is paused until the owner resumes it.")
    if is_running:
        return skip(Reason.OVERLAP, "The run before it has not ended.")
    if obstacle:
        return obstacle
    if now < progress.backoff_until:
        return skip(
            Reason.BACKOFF, f"After a failure, it waits until {time_name(progress.backoff_until)}."
        )
    if spec.cooldown_ms and progress.starts:
        cool_at = progress.starts[-1] + spec.cooldown_ms / 1000
        if now < cool_at:
            return skip(Reason.COOLDOWN, f"Its cooldown lasts until {time_name(cool_at)}.")
    if len(_within_a_day(progress.starts, now)) >= spec.daily_budget:
        return skip(
            Reason.BUDGET,
            f"It has used its daily budget of {spec.daily_budget} in the last 24 hours.",
        )
    return (
        SlotDecision(RunStatus.SHADOW, "It would have run.")
        if is_shadow
        else SlotDecision(RunStatus.RUNNING)
    )


def after_decision(progress: Progress, decision: SlotDecision, now: float) -> Progress:
    """A shadow run is counted too, so that shadow mode shows what cooldown and budget would do."""
    if decision.reason is Reason.RECIPE_CHANGED:
        return attrs.evolve(progress, paused=decision.reason)
    if decision.status is RunStatus.SKIPPED:
        return progress
    return attrs.evolve(progress, starts=(*_within_a_day(progress.starts, now), now))


def after_end(spec: ScheduleSpec, progress: Progress, status: RunStatus, now: float) -> Progress:
    if status is RunStatus.PASSED:
        return attrs.evolve(progress, failures=0, backoff_until=0)
    if not status.is_failure:
        return progress
    failures, first = progress.failures + 1, spec.backoff_ms / 1000
    return attrs.evolve(
        progress,
        failures=failures,
        backoff_until=now + min(first * 2 ** (failures - 1), max(first, LONGEST_BACKOFF)),
        paused=Reason.BREAKER if failures >= spec.max_failures else progress.paused,
    )


def _within_a_day(starts: tuple[float, ...], now: float) -> list[float]:
    return [start for start in starts if start > now - DAY]
