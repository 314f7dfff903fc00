"""One portfolio while it is being driven: what its driver and each of its steps work with."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Final, TypeVar

import attrs

from jujucore.automation.access import NO_ACCESS, UnattendedAccess
from jujucore.automation.portfolios.blueprints import Step
from jujucore.automation.portfolios.decisions import builds_on, stale
from jujucore.automation.portfolios.proposals import Proposal, recipes_for
from jujucore.automation.portfolios.records import Move, PortfolioRecords
from jujucore.automation.portfolios.states import Portfolio, StepStatus
from jujucore.errors import JujuError
from jujucore.jobs import Command
from jujucore.messages import some_of
from jujucore.policy import Operation, Phase, Principal
from jujucore.verify import TaskSelection
from jujucore.workspace import Workspace

T = TypeVar("T")

_WAIT_MS: Final = 100


@attrs.frozen
class PortfolioRun:
    portfolio_id: str
    proposal: Proposal
    records: PortfolioRecords
    reach: UnattendedAccess
    closing: threading.Event

    @property
    def by(self) -> Principal:
        return self.proposal.mandate.principal

    def now(self) -> Portfolio:
        return self.records.get(self.portfolio_id)

    def update(self, move: Move) -> Portfolio:
        return self.records.update(self.portfolio_id, move)

    def mark(self, step_id: str, status: StepStatus | None = None, **fields: Any) -> None:
        self.update(lambda portfolio: portfolio.with_step(step_id, status, **fields))

    def command(self, ws: Workspace, step: Step) -> Command:
        (task,) = self.proposal.tasks(step, ws.workspace_id)
        return recipes_for(self.by, ws, step).command(task, step.args)

    def selection(self, ws: Workspace, step: Step) -> TaskSelection:
        choices = self.proposal.tasks(step, ws.workspace_id)
        return recipes_for(self.by, ws, step).selection(choices, is_bare=not step.tasks)

    def reason_for(self, error: JujuError) -> str:
        """Return the error's message without the workspaces' paths, which no client may learn."""
        message = error.message
        for place in self.proposal.places:
            if not self.by.is_owner and (root := self.reach.installation.root_of(place)):
                message = message.replace(str(root), place)
        return message

    def is_leaving(self, ws: Workspace) -> bool:
        """Whether it is this process that ends the portfolio's jobs, by closing."""
        return self.closing.is_set() or ws.closing.is_set()

    def follow(self, wait: Callable[[int], T | None], cancel: Callable[[], object]) -> T:
        """Call `wait` until it gives something, and `cancel` once the portfolio is to stop."""
        while (ended := wait(_WAIT_MS)) is None:
            if self.closing.is_set() or self.now().cancelled:
                cancel()
        return ended

    def pause_if_stale(self, step_id: str) -> bool:
        """Pause the step if a milestone that it builds on is stale, and return whether it did."""
        while True:
            portfolio = self.now()
            places = {place for _, place in builds_on(portfolio, step_id)}
            digests = {place: self.reach.tree_digest(place) for place in places}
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
        audit, subject = self.reach.installation.audit, f"{self.portfolio_id}/{step_id}"
        operation = Operation(
            workspace_id, self.by, f"portfolio:{what}", self.reach.installation.clock()
        )
        operation.input_digest = self.now().digest
        audit.record(operation, Phase.INTENT, subject=subject)
        try:
            yield
        except JujuError as error:
            phase = Phase.DENIED if error.code in NO_ACCESS else Phase.FAILED
            audit.record(operation, phase, code=error.code, subject=subject)
            raise
        status = self.now().step(step_id).status
        if what == "rollback" or status is StepStatus.SUCCEEDED:
            audit.record(operation, Phase.SUCCEEDED, subject=subject)
        else:
            audit.record(operation, Phase.FAILED, code=status, subject=subject)
