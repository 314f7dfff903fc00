"""`host.portfolios`."""

import builtins
import logging
import threading
import time
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Final

import attrs

from jujucore.automation.portfolios.acting import Actor, tree_digest
from jujucore.automation.portfolios.blueprints import Blueprint, checked
from jujucore.automation.portfolios.deciding import concluded, resumed
from jujucore.automation.portfolios.driver import Driver
from jujucore.automation.portfolios.loading import load
from jujucore.automation.portfolios.proposals import Proposal, tried
from jujucore.automation.portfolios.records import Records
from jujucore.automation.portfolios.states import (
    Fate,
    Portfolio,
    PortfolioStatus,
    StepState,
    StepStatus,
)
from jujucore.automation.portfolios.work import Work
from jujucore.automation.reach import Reach
from jujucore.config import Profile, chosen
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs.workspace_fs import PathLike
from jujucore.marks import new_id
from jujucore.policy import OWNER, Operation, Principal
from jujucore.spelling import some_of
from jujucore.store import locks

_log: Final = logging.getLogger("jujucore")

_POLL_SECONDS: Final = 0.03
_WATCH_SECONDS: Final = 0.25


class Choice(StrEnum):
    """The owner's answer to a portfolio that is paused."""

    #: Take things as they stand: a change that cannot be undone, a task that was cut off, or files
    #: that have moved on from a milestone. A stale verification is run again.
    KEEP = "keep"
    #: Run again a task that was cut off.
    REPEAT = "repeat"


class Portfolios:
    """All state is in the store. Whichever process holds a portfolio's lock drives it."""

    def __init__(self, reach: Reach) -> None:
        self._installation = installation = reach.installation
        self._limits = installation.settings.limits
        self._reach = reach
        self._records = Records(installation)
        self._closing = threading.Event()
        self._guard = threading.Lock()
        self._troubled: set[str] = set()
        self._threads: dict[tuple[str, str], threading.Thread] = {}

    def read(self, file: PathLike) -> Blueprint:
        """From TOML, or JSON if its name says so. The folders that it names become workspaces."""
        return load(Path(file), self._installation)

    def preview(self, blueprint: Blueprint) -> str:
        """Every diff and command. Nothing is changed or started."""
        return tried(checked(blueprint, self._limits), Actor(), self._reach, binds=False)[1]

    def run(self, blueprint: Blueprint) -> Portfolio:
        """As the owner, until it has ended or is paused."""
        return self.wait(self.start(blueprint).portfolio_id)

    def start(self, blueprint: Blueprint) -> Portfolio:
        """As the owner, who needs no approval."""
        blueprint = checked(blueprint, self._limits)
        proposal, _ = tried(blueprint, Actor(), self._reach, binds=False)
        home = blueprint.steps[0].places[0]
        with self._installation.store.transaction(durable=True):
            portfolio = self._add(proposal, home, None)
            self._installation.audit.record_decision(home, "portfolio", portfolio.portfolio_id)
        self._advance(portfolio.portfolio_id)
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
        actor = Actor(self._reach.mandate(by, profile, places))
        proposal, preview = tried(blueprint, actor, self._reach, binds=True)
        home = workspace_id or blueprint.steps[0].places[0]
        reason = "a portfolio runs all of its steps with nobody there"
        if names := some_of(proposal.launch_files):
            reason += f", and editors and clients start programs from {names}"
        with installation.store.transaction(durable=True):
            for each in self._open_of(by):
                if each.digest == proposal.digest:
                    return each
            operation = Operation(home, by, "portfolio_propose", installation.clock())
            approval = installation.approvals.propose(operation, proposal.digest, reason, preview)
            return self._add(proposal, home, approval.approval_id)

    def get(self, portfolio_id: str, *, by: Principal = OWNER) -> Portfolio:
        return self._records.get(portfolio_id, by)

    def list(self, *, by: Principal = OWNER) -> builtins.list[Portfolio]:
        """Newest first."""
        return [self.get(each) for each in self._records.ids(by)]

    def wait(
        self,
        portfolio_id: str,
        wait_ms: int | None = None,
        *,
        by: Principal = OWNER,
        on_change: Callable[[Portfolio], object] = lambda _: None,
    ) -> Portfolio:
        """Once it has ended or is paused, or after `wait_ms`. It drives it if nobody else does."""
        deadline = float("inf") if wait_ms is None else time.monotonic() + wait_ms / 1000
        seen = None
        while True:
            if (portfolio := self.get(portfolio_id, by=by)) != seen:
                on_change(seen := portfolio)
            if portfolio.status.is_moving:
                self._advance(portfolio_id)
            elif portfolio.status is not PortfolioStatus.PROPOSED:
                return portfolio
            left = deadline - time.monotonic()
            if left <= 0 or self._closing.wait(min(left, _POLL_SECONDS)):
                return portfolio
            if not self._reach.is_ready():
                return portfolio

    def watch(self, portfolio_id: str, *, by: Principal = OWNER) -> None:
        """For as long as this host lives, drive it whenever it can move."""

        def keep_up() -> None:
            while not (portfolio := self.get(portfolio_id)).status.is_final:
                if portfolio.status.is_moving:
                    self._advance(portfolio_id)
                if self._closing.wait(_WATCH_SECONDS):
                    return

        if not self.get(portfolio_id, by=by).status.is_final:
            self._spawn("watch", portfolio_id, keep_up)

    def cancel(self, portfolio_id: str, *, by: Principal = OWNER) -> Portfolio:
        """Its jobs are ended and no step starts. A rollback that it declares follows."""
        self.get(portfolio_id, by=by)
        why = f"It was cancelled by {by.name}."
        with self._installation.store.transaction(durable=True):
            if by.is_owner:
                self._note("cancel", portfolio_id)
            return self._records.update(
                portfolio_id, lambda p: attrs.evolve(p, cancelled=p.cancelled or why)
            )

    def resume(self, portfolio_id: str) -> Portfolio:
        """Have what is paused looked at again. `wait` or `tick` then takes it on."""
        return self._records.update(portfolio_id, resumed)

    def settle(self, portfolio_id: str, choice: Choice | str) -> Portfolio:
        """Answer all that waits for the owner. `wait` or `tick` then takes it on."""
        choice, seen = chosen(Choice, choice), self.get(portfolio_id)
        uncertain = [step for step in seen.steps if step.status is StepStatus.UNCERTAIN]
        settled = seen
        if choice is Choice.REPEAT:
            for step in uncertain:
                settled = settled.with_step(step.id, StepStatus.PENDING)
        else:
            settled = self._kept(seen, uncertain)
        if settled == seen:
            message = f"Nothing in {portfolio_id} waits for the answer `{choice}`."
            recovery = f"`juju portfolio show {portfolio_id}` says how it stands."
            raise JujuError(ErrorCode.INVALID_INPUT, message, recovery=recovery)

        def move(portfolio: Portfolio) -> Portfolio:
            if portfolio != seen:
                raise JujuError(ErrorCode.BUSY, f"{portfolio_id} has just moved on.")
            self._note(choice, portfolio_id)
            return resumed(settled)

        return self._records.update(portfolio_id, move)

    def tick(self) -> None:
        """Take on each approved or interrupted portfolio that nobody drives. It does not wait."""
        for portfolio_id in self._records.ids(OWNER, only_open=True):
            try:
                status = self.get(portfolio_id).status
                if status.is_final or (status.is_moving and self._is_ours(portfolio_id)):
                    self._advance(portfolio_id)
            except Exception:
                if portfolio_id not in self._troubled:
                    self._troubled.add(portfolio_id)
                    _log.exception("%s could not be taken on", portfolio_id)

    def close(self) -> None:
        """End this process's steps. Their portfolios can be resumed."""
        with self._guard:
            self._closing.set()
        for thread in self._threads.values():
            thread.join()

    def _is_ours(self, portfolio_id: str) -> bool:
        """Not if this process would refuse steps that the one which took the proposal allows."""
        proposal, reach = self._records.proposal(portfolio_id), self._reach
        mandate = proposal.actor.mandate
        places = {place for step in proposal.blueprint.steps for place in step.places}
        is_held_back = (
            reach.profile not in (None, Profile.BUILDER) and not mandate.principal.is_owner
        )
        return not (is_held_back or any(reach.is_for_another(mandate, each) for each in places))

    def _add(self, proposal: Proposal, home: str, approval_id: str | None) -> Portfolio:
        blueprint, by = proposal.blueprint, proposal.actor.principal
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

    def _kept(self, portfolio: Portfolio, uncertain: builtins.list[StepState]) -> Portfolio:
        def digests(step: StepState) -> dict[str, str]:
            return {place: tree_digest(self._reach, place) for place in step.workspaces}

        for change in portfolio.changes:
            if change.fate is Fate.BLOCKED:
                portfolio = portfolio.with_fate(change.changeset_id, Fate.KEPT, change.reason)
        for step in uncertain:
            fields = {"reason": "The owner counts it as done.", "tree_digests": digests(step)}
            portfolio = portfolio.with_step(step.id, StepStatus.SUCCEEDED, **fields)
        for step in map(
            portfolio.step, sorted({name for s in portfolio.steps for name in s.stale})
        ):
            if not step.op.is_check:
                portfolio = portfolio.with_step(step.id, tree_digests=digests(step))
            elif step.status is StepStatus.SUCCEEDED:
                portfolio = portfolio.with_step(step.id, StepStatus.PENDING, manifest=None)
        return portfolio

    def _note(self, decision: str, portfolio_id: str) -> None:
        home = self.get(portfolio_id).steps[0].workspaces[0]
        self._installation.audit.record_decision(home, f"portfolio:{decision}", portfolio_id)

    def _advance(self, portfolio_id: str) -> None:
        def drive() -> None:
            if (lock := locks.try_lock(self._records.lock_of(portfolio_id))) is None:
                return
            try:
                shared = (self._records, self._reach, self._installation, self._closing)
                Driver(Work(portfolio_id, self._records.proposal(portfolio_id), *shared)).run()
            finally:
                locks.release(lock)

        self._spawn("drive", portfolio_id, drive)

    def _spawn(self, role: str, portfolio_id: str, work: Callable[[], None]) -> None:
        def run() -> None:
            try:
                work()
            except Exception as error:
                # A workspace that is closed without its host takes the store with it.
                if getattr(error, "code", None) is not ErrorCode.STALE_WORKSPACE:
                    _log.exception("%s could not go on", portfolio_id)
                    self._closing.wait(self._limits.store_wait_ms / 1000)

        with self._guard:
            if self._closing.is_set():
                return
            self._threads = {key: each for key, each in self._threads.items() if each.is_alive()}
            if (role, portfolio_id) not in self._threads:
                thread = threading.Thread(target=run, name=f"{role} {portfolio_id}", daemon=True)
                self._threads[role, portfolio_id] = thread
                thread.start()
