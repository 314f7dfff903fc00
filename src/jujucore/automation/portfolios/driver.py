"""Takes one portfolio as far as it can go. Its caller holds the portfolio's lock."""

import logging
import threading
import time
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, Final

from jujucore.automation.portfolios import change_steps, check_steps, task_steps
from jujucore.automation.portfolios.blueprints import Step, StepOp
from jujucore.automation.portfolios.decisions import next_to_undo, restarted, startable
from jujucore.automation.portfolios.execution import PortfolioRun
from jujucore.automation.portfolios.proposals import action_of
from jujucore.automation.portfolios.states import Portfolio, PortfolioStatus, StepStatus
from jujucore.errors import ErrorCode, JujuError
from jujucore.ids import digest_of
from jujucore.store import locks

_log: Final = logging.getLogger("jujucore")

_POLL_SECONDS: Final = 0.1
_RETRY_SECONDS: Final = 1.0


class PortfolioDriver:
    """Each running step has a thread, which holds the step's resources and leases."""

    def __init__(self, work: PortfolioRun) -> None:
        self._work = work
        self._threads: dict[str, threading.Thread] = {}
        self._not_before: dict[str, float] = {}
        self._stirred = threading.Event()

    def run(self) -> None:
        work = self._work
        try:
            work.update(restarted)
            while not work.closing.is_set() and work.reach.is_ready():
                self._stirred.clear()
                self._threads = {name: t for name, t in self._threads.items() if t.is_alive()}
                if not (portfolio := work.now()).status.is_moving:
                    break
                if portfolio.status is PortfolioStatus.ROLLING_BACK:
                    self._undo_one(portfolio)
                else:
                    self._start_due(portfolio)
                    self._stirred.wait(_POLL_SECONDS)
        finally:
            for thread in self._threads.values():
                thread.join()
        work.records.update(work.portfolio_id)  # Stores an end that only its approval has brought.

    def _undo_one(self, portfolio: Portfolio) -> None:
        try:
            if change := next_to_undo(portfolio):
                change_steps.undo(self._work, change)
        except JujuError:
            self._work.closing.wait(_RETRY_SECONDS)

    def _start_due(self, portfolio: Portfolio) -> None:
        cut_off = [step for step in portfolio.steps if step.status is StepStatus.RUNNING]
        cleared = []
        for state in (*cut_off, *startable(portfolio)):
            if state.id in self._threads or time.monotonic() < self._not_before.get(state.id, 0):
                continue
            step = self._work.proposal.step(state.id)
            with ExitStack() as held:
                # One that has begun is only looked into, and has itself changed the files.
                if state.begun or self._is_clear(step, held):
                    cleared.append((step, held.pop_all()))
        # All are cleared before any starts, so that none sees the work of another.
        with ExitStack() as unstarted:
            for _, held in cleared:
                unstarted.push(held)
            for step, held in cleared:
                if self._mark_waiting(step, StepStatus.RUNNING):
                    thread = threading.Thread(
                        target=self._run_step, args=(step, held.pop_all()), daemon=True
                    )
                    self._threads[step.id] = thread
                    thread.start()

    def _is_clear(self, step: Step, held: ExitStack) -> bool:
        """Whether the step can start. `held` then has the locks on its resources."""
        work, lock_folder = self._work, self._work.reach.installation.folder / "locks"
        try:
            for place in step.places:
                if work.reach.is_for_another_server(work.proposal.mandate, place):
                    message = f"Its client's login counts only while {place} is being served."
                    raise JujuError(ErrorCode.FORBIDDEN, message)
                with work.reach.as_owner(place) as ws:
                    ws.policy.check_enabled()
                    if ws.freeze.is_held:
                        return self._waits(step, "It waits for a release freeze to end.")
            for name in sorted(set(step.resources)):
                file = f"resource-{digest_of(name).removeprefix('sha256:')}.lock"
                if (lock := locks.try_lock(lock_folder / file)) is None:
                    return self._waits(step, f"It waits for the resource {name!r}.")
                held.enter_context(lock)
            return not work.pause_if_stale(step.id)
        except JujuError as error:
            if not work.reach.will_pass(error):
                self._mark_waiting(step, StepStatus.PAUSED, reason=work.reason_for(error))
            return False

    def _waits(self, step: Step, reason: str) -> bool:
        if self._work.now().step(step.id).reason != reason:
            self._mark_waiting(step, None, reason=reason)
        return False

    def _mark_waiting(self, step: Step, status: StepStatus | None, **fields: Any) -> bool:
        """Change a waiting step, unless a failure or a cancellation has closed it meanwhile."""

        def move(portfolio: Portfolio) -> Portfolio:
            is_waiting = portfolio.step(step.id).status is StepStatus.PENDING
            return portfolio.with_step(step.id, status, **fields) if is_waiting else portfolio

        return self._work.update(move).step(step.id).status is status

    def _run_step(self, step: Step, held: ExitStack) -> None:
        work = self._work
        # If not even the failure can be stored, the step stays running, and is looked into.
        with suppress(JujuError), held:
            try:
                if work.now().step(step.id).begun:
                    self._look_into(step)
                else:
                    self._perform(step)
            except JujuError as error:
                self._stumble(step, error)
            except Exception as error:
                _log.exception("%s of %s failed", step.id, work.portfolio_id)
                message = f"JUJU failed unexpectedly, with {type(error).__name__}."
                self._stumble(step, JujuError(ErrorCode.INTERNAL_ERROR, message))
        self._stirred.set()

    def _perform(self, step: Step) -> None:
        work = self._work
        enter = partial(work.reach.enter, work.proposal.mandate, action=action_of(step))
        with ExitStack() as held:
            for place in step.places:
                held.enter_context(work.audited(place, step.op, step.id))
            places = [held.enter_context(enter(place)) for place in step.places]
            match step.op:
                case StepOp.PATCH | StepOp.PLAN:
                    change_steps.apply(work, step, *places)
                case StepOp.TASK:
                    task_steps.run(work, step, *places)
                case StepOp.VERIFY:
                    check_steps.verify(work, step, *places)
                case StepOp.RELEASE:
                    check_steps.release(work, step, *places)

    def _look_into(self, step: Step) -> None:
        """Examine a step as the owner, since its outcome must be known even if access has ended."""
        work, (place,) = self._work, step.places
        look_into = task_steps.look_into if step.op is StepOp.TASK else change_steps.look_into
        with work.audited(place, "resume", step.id), work.reach.as_owner(place) as ws:
            look_into(work, work.now().step(step.id), ws)

    def _stumble(self, step: Step, error: JujuError) -> None:
        work, state = self._work, self._work.now().step(step.id)
        if state.status is not StepStatus.RUNNING:
            return
        if work.reach.will_pass(error):
            self._not_before[step.id] = time.monotonic() + _RETRY_SECONDS
            status = None if state.begun else StepStatus.PENDING
        elif state.begun or error.code is ErrorCode.RECOVERY_REQUIRED:
            status = StepStatus.PAUSED
        else:
            status = StepStatus.FAILED
        work.mark(step.id, status, reason=work.reason_for(error))
