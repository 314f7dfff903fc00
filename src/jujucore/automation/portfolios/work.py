"""What all that is done for one portfolio shares."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Final, TypeVar

import attrs

from jujucore.automation.portfolios.acting import tree_digest
from jujucore.automation.portfolios.deciding import builds_on, stale
from jujucore.automation.portfolios.proposals import Proposal
from jujucore.automation.portfolios.records import Move, Records
from jujucore.automation.portfolios.states import Portfolio, StepStatus
from jujucore.automation.reach import Reach
from jujucore.errors import ErrorCode, JujuError
from jujucore.installation import Installation
from jujucore.policy import Operation, Phase, Principal
from jujucore.spelling import some_of
from jujucore.workspace import Workspace

T = TypeVar("T")

_WAIT_MS: Final = 100


@attrs.frozen
class Work:
    portfolio_id: str
    proposal: Proposal
    records: Records
    reach: Reach
    installation: Installation
    closing: threading.Event

    @property
    def by(self) -> Principal:
        return self.proposal.actor.principal

    def now(self) -> Portfolio:
        return self.records.get(self.portfolio_id)

    def update(self, move: Move) -> Portfolio:
        return self.records.update(self.portfolio_id, move)

    def mark(self, step_id: str, status: StepStatus | None = None, **fields: Any) -> None:
        self.update(lambda portfolio: portfolio.with_step(step_id, status, **fields))

    def reason_for(self, error: JujuError) -> str:
        """A folder that cannot be opened is named by its path, which no client may learn."""
        message = error.message
        for place in {place for step in self.proposal.blueprint.steps for place in step.places}:
            if not self.by.is_owner and (root := self.installation.root_of(place)):
                message = message.replace(str(root), place)
        return message

    def is_leaving(self, ws: Workspace) -> bool:
        """Whether it is this process that ends the portfolio's jobs, by closing."""
        return self.closing.is_set() or ws.closing.is_set()

    def follow(self, wait: Callable[[int], T | None], cancel: Callable[[], object]) -> T:
        """`wait` gives None until a job has ended, which it is made to when the portfolio stops."""
        while (ended := wait(_WAIT_MS)) is None:
            if self.closing.is_set() or self.now().cancelled:
                cancel()
        return ended

    def pauses(self, step_id: str) -> bool:
        """Pause the step if a milestone that it builds on is stale."""
        while True:
            portfolio = self.now()
            places = {place for _, place in builds_on(portfolio, step_id)}
            digests = {place: tree_digest(self.reach, place) for place in places}
            if not (names := stale(portfolio, step_id, digests)):
                return False
            # A step that has begun or ended during the look may be what changed the files.
            if self.now().steps == portfolio.steps:
                break
        reason = f"The files have changed since the milestone of {some_of(names)}."
        was = portfolio.step(step_id).status
        self.update(
            lambda p: (
                p.with_step(step_id, StepStatus.PAUSED, reason=reason, stale=names)
                if p.step(step_id).status is was
                else p
            )
        )
        return True

    @contextmanager
    def audited(self, workspace_id: str, what: str, step_id: str) -> Iterator[None]:
        audit, subject = self.installation.audit, f"{self.portfolio_id}/{step_id}"
        operation = Operation(workspace_id, self.by, f"portfolio:{what}", self.installation.clock())
        operation.input_digest = self.now().digest
        audit.record(operation, Phase.INTENT, subject=subject)
        try:
            yield
        except JujuError as error:
            is_denial = error.code in (ErrorCode.FORBIDDEN, ErrorCode.WORKSPACE_MISMATCH)
            phase = Phase.DENIED if is_denial else Phase.FAILED
            audit.record(operation, phase, code=error.code, subject=subject)
            raise
        status = self.now().step(step_id).status
        if what == "rollback" or status is StepStatus.SUCCEEDED:
            audit.record(operation, Phase.SUCCEEDED, subject=subject)
        else:
            audit.record(operation, Phase.FAILED, code=status, subject=subject)
