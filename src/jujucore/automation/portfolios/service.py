"""`host.portfolios`."""

import builtins
import logging
import time
from collections.abc import Callable
from typing import Final

import attrs

from jujucore.automation.access import Mandate, UnattendedAccess
from jujucore.automation.portfolios.blueprints import Blueprint, checked
from jujucore.automation.portfolios.decisions import concluded, resumed, settled
from jujucore.automation.portfolios.driver import PortfolioDriver
from jujucore.automation.portfolios.execution import PortfolioRun
from jujucore.automation.portfolios.proposals import Proposal, tried
from jujucore.automation.portfolios.queries import PortfolioQueries
from jujucore.automation.portfolios.states import (
    Choice,
    Portfolio,
    PortfolioStatus,
    StepState,
    StepStatus,
)
from jujucore.automation.runner import WorkerThreads
from jujucore.config import Profile, chosen
from jujucore.errors import ErrorCode, JujuError
from jujucore.ids import new_id
from jujucore.messages import some_of
from jujucore.policy import OWNER, Operation, Principal
from jujucore.store import locks

_log: Final = logging.getLogger("jujucore")

_POLL_SECONDS: Final = 0.03
_WATCH_SECONDS: Final = 0.25


class Portfolios(PortfolioQueries):
    """All state is in the store. Whichever process holds a portfolio's lock drives it."""

    def __init__(self, reach: UnattendedAccess) -> None:
        super().__init__(reach.installation)
        self._limits = reach.installation.settings.limits
        self._reach = reach
        self._threads = WorkerThreads()

    def preview(self, blueprint: Blueprint) -> str:
        """Show every diff and command, without changing or starting anything."""
        return tried(checked(blueprint, self._limits), Mandate(OWNER), self._reach, binds=False)[1]

    def run(self, blueprint: Blueprint) -> Portfolio:
        """Run a blueprint as the owner, until it has ended or is paused."""
        return self.wait(self.start(blueprint).portfolio_id)

    def start(self, blueprint: Blueprint) -> Portfolio:
        """Start a blueprint as the owner, who needs no approval."""
        blueprint = checked(blueprint, self._limits)
        proposal, _ = tried(blueprint, Mandate(OWNER), self._reach, binds=False)
        home = blueprint.steps[0].places[0]
        with self._installation.store.transaction(durable=True):
            portfolio = self._add(proposal, home, None)
            self._installation.audit.record_decision(home, "portfolio", portfolio.portfolio_id)
        self._drive(portfolio.portfolio_id)
        return portfolio

    def propose(
        self,
        blueprint: Blueprint,
        *,
        by: Principal,
        workspace_id: str | None = None,
        profile: Profile = Profile.BUILDER,
    ) -> Portfolio:
        """Ask the owner, in that workspace or the first step's. It is good for one run.

        To propose what is open already gives that portfolio.
        """
        blueprint, installation = checked(blueprint, self._limits), self._installation
        places = (place for step in blueprint.steps for place in step.places)
        mandate = self._reach.mandate(by, profile, places)
        proposal, preview = tried(blueprint, mandate, self._reach, binds=True)
        home = workspace_id or blueprint.steps[0].places[0]
        reason = "a portfolio runs all of its steps unattended"
        if names := some_of(proposal.launch_files):
            reason += f", and editors and clients start programs from {names}"
        with installation.store.transaction(durable=True):
            for each in self._open_of(by):
                if each.digest == proposal.digest:
                    return each
            operation = Operation(home, by, "portfolio_propose", installation.clock())
            approval = installation.approvals.propose(operation, proposal.digest, reason, preview)
            return self._add(proposal, home, approval.approval_id)

    def wait(
        self,
        portfolio_id: str,
        wait_ms: int | None = None,
        *,
        by: Principal = OWNER,
        on_change: Callable[[Portfolio], object] = lambda _: None,
    ) -> Portfolio:
        """Wait until it ends or pauses, or for `wait_ms`, and drive it if nobody else does."""
        deadline = float("inf") if wait_ms is None else time.monotonic() + wait_ms / 1000
        seen = None
        while True:
            if (portfolio := self.get(portfolio_id, by=by)) != seen:
                on_change(seen := portfolio)
            if portfolio.status.is_moving:
                self._drive(portfolio_id)
            elif portfolio.status is not PortfolioStatus.PROPOSED:
                return portfolio
            left = deadline - time.monotonic()
            if left <= 0 or self._threads.closing.wait(min(left, _POLL_SECONDS)):
                return portfolio
            if not self._reach.is_ready():
                return portfolio

    def watch(self, portfolio_id: str, *, by: Principal = OWNER) -> None:
        """Drive the portfolio whenever it can move, for as long as this host lives."""

        def keep_up() -> None:
            while not (portfolio := self.get(portfolio_id)).status.is_final:
                if portfolio.status.is_moving:
                    self._drive(portfolio_id)
                if self._threads.closing.wait(_WATCH_SECONDS):
                    return

        if not self.get(portfolio_id, by=by).status.is_final:
            self._spawn("watch", portfolio_id, keep_up)

    def cancel(self, portfolio_id: str, *, by: Principal = OWNER) -> Portfolio:
        """End its jobs, and start no more steps. A rollback that it declares follows."""
        self.get(portfolio_id, by=by)
        why = f"It was cancelled by {by.name}."
        with self._installation.store.transaction(durable=True):
            if by.is_owner:
                self._note("cancel", portfolio_id)
            return self._records.update(
                portfolio_id, lambda p: attrs.evolve(p, cancelled=p.cancelled or why)
            )

    def resume(self, portfolio_id: str) -> Portfolio:
        """Have paused steps tried again. Call `wait` or `tick` to continue."""
        return self._records.update(portfolio_id, resumed)

    def settle(self, portfolio_id: str, choice: Choice | str) -> Portfolio:
        """Answer all that waits for the owner. Call `wait` or `tick` to continue."""
        choice, seen = chosen(Choice, choice), self.get(portfolio_id)
        if (answered := settled(seen, choice, self._reach.tree_digest)) == seen:
            message = f"Nothing in {portfolio_id} waits for the answer `{choice}`."
            recovery = f"`juju portfolio show {portfolio_id}` says how it stands."
            raise JujuError(ErrorCode.INVALID_INPUT, message, recovery=recovery)

        def move(portfolio: Portfolio) -> Portfolio:
            if portfolio != seen:
                raise JujuError(ErrorCode.BUSY, f"{portfolio_id} has just changed its state.")
            self._note(choice, portfolio_id)
            return resumed(answered)

        return self._records.update(portfolio_id, move)

    def tick(self) -> None:
        """Start driving each approved or interrupted portfolio that nobody drives, and return."""
        for portfolio_id in self._records.ids(OWNER, only_open=True):
            with self._threads.logging_once(f"{portfolio_id} could not be taken on"):
                status = self.get(portfolio_id).status
                if status.is_final or (status.is_moving and self._is_ours(portfolio_id)):
                    self._drive(portfolio_id)

    def close(self) -> None:
        """End this process's steps. Their portfolios can be resumed."""
        self._threads.close()

    def _is_ours(self, portfolio_id: str) -> bool:
        """Whether this process allows all the steps that the one which took the proposal did."""
        proposal, reach = self._records.proposal(portfolio_id), self._reach
        mandate = proposal.mandate
        if reach.profile not in (None, Profile.BUILDER) and not mandate.principal.is_owner:
            return False
        return not any(reach.is_for_another_server(mandate, each) for each in proposal.places)

    def _add(self, proposal: Proposal, home: str, approval_id: str | None) -> Portfolio:
        blueprint, by = proposal.blueprint, proposal.mandate.principal
        self._records.sweep()
        count = len(self._open_of(by)) + 1
        self._limits.check("open_portfolios", count, "The number of open portfolios")
        steps = (
            StepState(s.id, s.op, StepStatus.PENDING, s.places, s.after) for s in blueprint.steps
        )
        portfolio = Portfolio(
            portfolio_id=new_id("pf"),
            name=blueprint.name,
            principal=by.name,
            digest=proposal.digest,
            status=PortfolioStatus.PROPOSED,
            on_failure=blueprint.on_failure,
            steps=tuple(steps),
            approval_id=approval_id,
            is_approved=approval_id is None,
        )
        self._records.add(portfolio := concluded(portfolio), proposal, home)
        return portfolio

    def _open_of(self, by: Principal) -> builtins.list[Portfolio]:
        found = map(self._records.update, self._records.ids(by, only_open=True))
        return [each for each in found if each.principal == by.name and not each.status.is_final]

    def _note(self, decision: str, portfolio_id: str) -> None:
        home = self._records.home(portfolio_id)
        self._installation.audit.record_decision(home, f"portfolio:{decision}", portfolio_id)

    def _drive(self, portfolio_id: str) -> None:
        """Drive the portfolio on another thread, unless somebody drives it already."""

        def drive() -> None:
            if (lock := locks.try_lock(self._records.lock_of(portfolio_id))) is None:
                return
            with lock:
                proposal, closing = self._records.proposal(portfolio_id), self._threads.closing
                PortfolioDriver(
                    PortfolioRun(portfolio_id, proposal, self._records, self._reach, closing)
                ).run()

        self._spawn("drive", portfolio_id, drive)

    def _spawn(self, role: str, portfolio_id: str, work: Callable[[], None]) -> None:
        def run() -> None:
            try:
                work()
            except Exception as error:
                # A workspace that is closed without its host takes the store with it.
                if getattr(error, "code", None) is not ErrorCode.STALE_WORKSPACE:
                    _log.exception("%s could not go on", portfolio_id)
                    self._threads.closing.wait(self._limits.store_wait_ms / 1000)

        self._threads.start(f"{role} {portfolio_id}", run)
