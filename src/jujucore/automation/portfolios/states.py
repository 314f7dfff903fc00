"""How a portfolio stands, and the moves that a step may make."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Annotated, Any, Final, Self

import attrs

from jujucore.automation.portfolios.blueprints import OnFailure, StepOp
from jujucore.verify import ReleaseManifest
from jujucore.wire import OFF_WIRE


class StepStatus(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    #: A milestone that it builds on is stale, or its workspace needs the owner.
    PAUSED = "paused"
    #: A task that was cut off. Only the owner can tell whether it did its work.
    UNCERTAIN = "uncertain"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    SKIPPED = "skipped"
    CANCELLED = "cancelled"


_S: Final = StepStatus
TRANSITIONS: Final[Mapping[StepStatus, frozenset[StepStatus]]] = {
    _S.PENDING: frozenset({_S.RUNNING, _S.PAUSED, _S.SKIPPED, _S.CANCELLED}),
    _S.RUNNING: frozenset(_S) - {_S.RUNNING, _S.SKIPPED},
    _S.PAUSED: frozenset({_S.PENDING, _S.SKIPPED, _S.CANCELLED}),
    _S.UNCERTAIN: frozenset({_S.PENDING, _S.SUCCEEDED, _S.FAILED, _S.CANCELLED}),
    # Only a stale check, at the owner's word.
    _S.SUCCEEDED: frozenset({_S.PENDING}),
    _S.FAILED: frozenset(),
    _S.SKIPPED: frozenset(),
    _S.CANCELLED: frozenset(),
}


class PortfolioStatus(StrEnum):
    PROPOSED = "proposed"
    RUNNING = "running"
    ROLLING_BACK = "rolling_back"
    #: Nothing more can happen without the owner.
    PAUSED = "paused"
    SUCCEEDED = "succeeded"
    #: Some of the work stands, but not all.
    PARTIAL = "partial"
    ROLLED_BACK = "rolled_back"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def is_moving(self) -> bool:
        return self in (PortfolioStatus.RUNNING, PortfolioStatus.ROLLING_BACK)

    @property
    def is_final(self) -> bool:
        return not self.is_moving and self not in (PortfolioStatus.PROPOSED, PortfolioStatus.PAUSED)


class Choice(StrEnum):
    """The owner's answer to a portfolio that is paused."""

    #: Take things as they stand: a change that cannot be undone, a task that was cut off, or files
    #: that have moved on from a milestone. A stale verification is run again.
    KEEP = "keep"
    #: Run again a task that was cut off.
    REPEAT = "repeat"


class Fate(StrEnum):
    STANDING = "standing"
    UNDONE = "undone"
    #: Its rollback waits for the owner.
    BLOCKED = "blocked"
    #: The owner has taken it out of the rollback.
    KEPT = "kept"


@attrs.frozen
class Change:
    step: str
    workspace_id: str
    changeset_id: str
    fate: Fate
    reason: str | None = None


@attrs.frozen
class Released:
    name: str
    manifest: ReleaseManifest


@attrs.frozen
class Manifest:
    """It holds no id, time or duration, so the same state always gives the same one."""

    digest: str
    repositories: tuple[Released, ...]


@attrs.frozen
class StepState:
    id: str
    op: StepOp
    status: StepStatus
    workspaces: tuple[str, ...]
    after: tuple[str, ...] = ()
    #: What it waits for, or how it ended.
    reason: str | None = None
    #: Its changeset, job or verification. With `tree_digests`, its milestone.
    evidence: str | None = None
    tree_digests: Mapping[str, str] = attrs.Factory(dict)
    manifest: Manifest | None = None
    #: The steps whose milestones have paused it.
    stale: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    #: Written before its first effect and cleared with its outcome. It identifies that effect.
    begun: Annotated[str | None, OFF_WIRE] = None
    #: Rises in the order in which milestones are reached.
    rank: Annotated[int, OFF_WIRE] = 0


@attrs.frozen
class Portfolio:
    portfolio_id: str
    name: str
    principal: str
    digest: str
    status: PortfolioStatus
    on_failure: OnFailure
    #: Each behind those that it waits for.
    steps: tuple[StepState, ...]
    #: Oldest first.
    changes: tuple[Change, ...] = ()
    #: None for one that the owner started.
    approval_id: str | None = None
    #: Why it was called off, if it was.
    cancelled: str | None = None
    is_approved: Annotated[bool, OFF_WIRE] = False

    def step(self, step_id: str) -> StepState:
        return next(step for step in self.steps if step.id == step_id)

    def with_step(self, step_id: str, status: StepStatus | None = None, **fields: Any) -> Self:
        """Change one step. A new status drops the old one's reason."""
        old = self.step(step_id)
        if status is not None:
            if status not in TRANSITIONS[old.status]:
                raise ValueError(f"A step cannot go from {old.status} to {status}.")
            fields = {"status": status, "reason": None, "stale": (), **fields}
        if "tree_digests" in fields:
            fields["rank"] = 1 + max(step.rank for step in self.steps)
        new = attrs.evolve(old, **fields)
        return attrs.evolve(self, steps=tuple(new if s is old else s for s in self.steps))

    def with_change(self, step_id: str, changeset_id: str | None) -> Self:
        if changeset_id is None or any(c.changeset_id == changeset_id for c in self.changes):
            return self
        change = Change(step_id, self.step(step_id).workspaces[0], changeset_id, Fate.STANDING)
        return attrs.evolve(self, changes=(*self.changes, change))

    def without_change(self, changeset_id: str | None) -> Self:
        left = tuple(each for each in self.changes if each.changeset_id != changeset_id)
        return attrs.evolve(self, changes=left)

    def with_fate(self, changeset_id: str, fate: Fate, reason: str | None = None) -> Self:
        changes = (
            attrs.evolve(c, fate=fate, reason=reason) if c.changeset_id == changeset_id else c
            for c in self.changes
        )
        return attrs.evolve(self, changes=tuple(changes))
