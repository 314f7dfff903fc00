"""What follows from how a portfolio stands. Nothing here reads or writes anything."""

from collections.abc import Callable, Iterator, Mapping
from typing import Final

import attrs

from jujucore.automation.portfolios.blueprints import OnFailure, StepOp, ancestors
from jujucore.automation.portfolios.states import (
    Change,
    Choice,
    Fate,
    Portfolio,
    PortfolioStatus,
    StepState,
    StepStatus,
)

_AT_REST: Final = (StepStatus.PENDING, StepStatus.PAUSED, StepStatus.UNCERTAIN)
_LOST: Final = (StepStatus.FAILED, StepStatus.SKIPPED, StepStatus.CANCELLED)


def concluded(portfolio: Portfolio) -> Portfolio:
    """Close the steps that can no longer run, and bring the portfolio's status up to date."""
    failed = next((s.id for s in portfolio.steps if s.status is StepStatus.FAILED), None)
    stops_all = failed if portfolio.on_failure is OnFailure.ROLLBACK else None
    for step in (step for step in portfolio.steps if step.status in _AT_REST):
        lost = next((name for name in step.after if portfolio.step(name).status in _LOST), None)
        if portfolio.cancelled:
            portfolio = portfolio.with_step(step.id, StepStatus.CANCELLED, reason=step.reason)
        elif stops_all and step.status is StepStatus.UNCERTAIN:
            portfolio = portfolio.with_step(step.id, StepStatus.FAILED, reason=step.reason)
        elif cause := lost or stops_all:
            reason = f"{cause} did not succeed."
            portfolio = portfolio.with_step(step.id, StepStatus.SKIPPED, reason=reason)
    return attrs.evolve(portfolio, status=_status(portfolio))


def restarted(portfolio: Portfolio) -> Portfolio:
    """Reset running steps for a new driver. One that had begun an effect stays, to be examined."""
    for step in portfolio.steps:
        if step.status is StepStatus.RUNNING and not step.begun:
            portfolio = portfolio.with_step(step.id, StepStatus.PENDING)
    return portfolio


def resumed(portfolio: Portfolio) -> Portfolio:
    """Have paused steps and blocked undos tried again. Nothing is repeated or overridden."""
    for step in portfolio.steps:
        if step.status is StepStatus.PAUSED:
            portfolio = portfolio.with_step(step.id, StepStatus.PENDING)
    for change in portfolio.changes:
        if change.fate is Fate.BLOCKED:
            portfolio = portfolio.with_fate(change.changeset_id, Fate.STANDING)
    return portfolio


def settled(portfolio: Portfolio, choice: Choice, digest_in: Callable[[str], str]) -> Portfolio:
    """Apply the owner's answer to all that waits. `digest_in` gives a workspace's tree digest."""
    uncertain = [step for step in portfolio.steps if step.status is StepStatus.UNCERTAIN]
    if choice is Choice.REPEAT:
        for step in uncertain:
            portfolio = portfolio.with_step(step.id, StepStatus.PENDING)
        return portfolio

    def digests(step: StepState) -> dict[str, str]:
        return {place: digest_in(place) for place in step.workspaces}

    for change in portfolio.changes:
        if change.fate is Fate.BLOCKED:
            portfolio = portfolio.with_fate(change.changeset_id, Fate.KEPT, change.reason)
    for step in uncertain:
        fields = {"reason": "The owner counts it as done.", "tree_digests": digests(step)}
        portfolio = portfolio.with_step(step.id, StepStatus.SUCCEEDED, **fields)
    for step_id in sorted({name for step in portfolio.steps for name in step.stale}):
        if not (step := portfolio.step(step_id)).op.is_check:
            portfolio = portfolio.with_step(step_id, tree_digests=digests(step))
        elif step.status is StepStatus.SUCCEEDED:
            portfolio = portfolio.with_step(step_id, StepStatus.PENDING, manifest=None)
    return portfolio


def startable(portfolio: Portfolio) -> list[StepState]:
    """The steps that can start together now. Changes go before checks of the same files."""
    before, chosen = ancestors(portfolio.steps), list[StepState]()
    done = {step.id for step in portfolio.steps if step.status is StepStatus.SUCCEEDED}
    running = [step for step in portfolio.steps if step.status is StepStatus.RUNNING]
    for step in sorted(portfolio.steps, key=lambda step: step.op.is_check):
        is_due = step.status is StepStatus.PENDING and before[step.id] <= done
        if is_due and not any(_clash(step, other) for other in (*running, *chosen)):
            chosen.append(step)
    return chosen if portfolio.is_approved else []


def next_to_undo(portfolio: Portfolio) -> Change | None:
    left = [each for each in portfolio.changes if each.fate in (Fate.STANDING, Fate.BLOCKED)]
    return left[-1] if left else None


def builds_on(portfolio: Portfolio, step_id: str) -> Iterator[tuple[StepState, str]]:
    """Yield the last earlier steps in each workspace, with that workspace."""
    before = ancestors(portfolio.steps)
    earlier = [step for step in portfolio.steps if step.id in before[step_id]]
    for step in earlier:
        later = {place for s in earlier if step.id in before[s.id] for place in s.workspaces}
        yield from ((step, place) for place in step.workspaces if place not in later)


def stale(portfolio: Portfolio, step_id: str, now: Mapping[str, str]) -> tuple[str, ...]:
    """The steps whose milestones no longer hold, given each workspace's tree digest."""
    found = (s.id for s, at in builds_on(portfolio, step_id) if not _holds(portfolio, s, at, now))
    return tuple(dict.fromkeys(found))


def _holds(portfolio: Portfolio, step: StepState, place: str, now: Mapping[str, str]) -> bool:
    if step.tree_digests[place] == now[place]:
        return True
    if step.op.is_check:
        return False
    # A change outlives the portfolio's own other changes there, but nobody else's.
    writers = [s for s in portfolio.steps if place in s.workspaces and not s.op.is_check]
    newest = max(writers, key=lambda writer: writer.rank)
    is_being_written = any(writer.status is StepStatus.RUNNING for writer in writers)
    return is_being_written or newest.tree_digests.get(place) == now[place]


def _clash(one: StepState, other: StepState) -> bool:
    """A change would spoil a verification of the same files, and any job blocks a release."""
    is_unlike = one.op.is_check != other.op.is_check or StepOp.RELEASE in (one.op, other.op)
    return is_unlike and not set(one.workspaces).isdisjoint(other.workspaces)


def _status(portfolio: Portfolio) -> PortfolioStatus:
    statuses = {step.status for step in portfolio.steps}
    if not (portfolio.is_approved or portfolio.cancelled):
        return PortfolioStatus.PROPOSED
    if StepStatus.RUNNING in statuses or startable(portfolio):
        return PortfolioStatus.RUNNING
    if not statuses.isdisjoint(_AT_REST):
        return PortfolioStatus.PAUSED
    if statuses == {StepStatus.SUCCEEDED}:
        return PortfolioStatus.SUCCEEDED
    if portfolio.on_failure is OnFailure.KEEP:
        if portfolio.changes or StepStatus.SUCCEEDED in statuses:
            return PortfolioStatus.PARTIAL
    elif change := next_to_undo(portfolio):
        is_blocked = change.fate is Fate.BLOCKED
        return PortfolioStatus.PAUSED if is_blocked else PortfolioStatus.ROLLING_BACK
    elif fates := {change.fate for change in portfolio.changes}:
        return PortfolioStatus.PARTIAL if Fate.KEPT in fates else PortfolioStatus.ROLLED_BACK
    return PortfolioStatus.CANCELLED if portfolio.cancelled else PortfolioStatus.FAILED
