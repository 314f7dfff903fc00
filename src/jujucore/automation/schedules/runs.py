"""A run's life: it is put on record, started, and seen to its end by the process that holds it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Final

import attrs

from jujucore.automation.access import UnattendedAccess
from jujucore.automation.schedules import decisions, work
from jujucore.automation.schedules.decisions import SlotDecision
from jujucore.automation.schedules.records import ScheduleRecord, ScheduleRecords
from jujucore.automation.schedules.results import Reason, Run, RunStatus
from jujucore.automation.schedules.run_history import RunHistory
from jujucore.automation.schedules.watching import TriggerWatcher
from jujucore.automation.schedules.work import RunOutcome, ScheduledWork
from jujucore.errors import ErrorCode, JujuError
from jujucore.ids import moment, new_id
from jujucore.messages import counted
from jujucore.policy import Operation, Phase
from jujucore.store import locks
from jujucore.workspace import Workspace

_log: Final = logging.getLogger("jujucore")


class ScheduleRuns:
    def __init__(
        self,
        records: ScheduleRecords,
        history: RunHistory,
        watcher: TriggerWatcher,
        reach: UnattendedAccess,
    ) -> None:
        installation = reach.installation
        self._store, self._audit = installation.store, installation.audit
        self._clock = installation.clock
        self._records = records
        self._history = history
        self._watcher = watcher
        self._reach = reach
        self._lock_folder = installation.folder / "locks"
        #: By a run's `holder`, which names its lock file: its schedule and workspace, and the lock.
        self._own: dict[str, tuple[tuple[str, str], locks.HeldLock]] = {}

    def own(self) -> list[tuple[str, str]]:
        """The schedule and workspace of each run that this process holds."""
        return [place for place, _ in self._own.copy().values()]

    def let_go(self) -> None:
        """Release this process's runs. Any that has not ended then counts as uncertain."""
        for holder in list(self._own):
            self._release(holder)

    def add(
        self, record: ScheduleRecord, workspace_id: str, slot: str, decision: SlotDecision
    ) -> Run:
        """Record a run, inside the transaction that claims its slot."""
        starts = decision.status is RunStatus.RUNNING
        run = Run(
            run_id=new_id("run"),
            workspace_id=workspace_id,
            slot=slot,
            at=moment(self._clock()),
            status=decision.status,
            summary=decision.summary,
            reason=decision.reason,
            holder=new_id("holder") if starts else None,
        )
        self._history.claim(record.schedule_id, run)
        if run.holder:
            place = record.schedule_id, workspace_id
            for earlier, (where, _) in self._own.copy().items():
                if where == place:  # Runs never overlap, so its claim was rolled back.
                    self._release(earlier)
            self._own[run.holder] = place, locks.hold(self._lock_folder / run.holder)
            self._audit_run(record, run, Phase.INTENT, record.schedule_id)
        elif decision.reason in (Reason.NO_ACCESS, Reason.RECIPE_CHANGED):
            self._audit_run(record, run, Phase.DENIED, record.schedule_id, decision.reason)
        return run

    def start(self, record: ScheduleRecord, ws: Workspace, ready: ScheduledWork, run: Run) -> Run:
        try:
            run = work.start(ws, ready, run, record.terms.principal)
        except JujuError as error:
            if error.code is ErrorCode.BUSY:  # A freeze or a full queue, which is not its fault.
                ending = RunOutcome(RunStatus.SKIPPED, error.message, reason=Reason.UNAVAILABLE)
            else:
                ending = RunOutcome(
                    RunStatus.FAILED, f"It did not start. {error.message}", error.code
                )
            return self._end(record, run, ending) or run
        self._history.update(run)
        return run

    def follow(self, record: ScheduleRecord, workspace_id: str, *, stop: bool = False) -> list[Run]:
        """Look at the run that is under way, and return it if it has now ended."""
        run = self._history.running(record.schedule_id, workspace_id)
        if run is None or run.holder is None:
            return []
        mark, ending = None, None
        if run.holder in self._own:
            with self._ending_if_lost(record, run), self._reach.as_owner(workspace_id) as ws:
                if stop:
                    work.stop(ws, run)
                if (ending := work.ending(ws, run)) and record.terms.spec.watch:
                    # What a run has written must not start the next.
                    mark = self._watcher.mark(ws, record.terms) or None
        elif not locks.is_taken(self._lock_folder / run.holder):
            ending = work.uncertain()
        ended = self._end(record, run, ending, mark) if ending else None
        return [ended] if ended else []

    @contextmanager
    def _ending_if_lost(self, record: ScheduleRecord, run: Run) -> Iterator[None]:
        """End a run whose workspace or job is gone, or it would hold up its schedule for ever."""
        try:
            yield
        except JujuError as error:
            if error.code not in (ErrorCode.BUSY, ErrorCode.STORE_ERROR):
                summary = f"How it ended is unknown. {error.message}"
                self._end(record, run, RunOutcome(RunStatus.UNCERTAIN, summary, error.code))
            raise

    def _end(
        self, record: ScheduleRecord, run: Run, ending: RunOutcome, mark: str | None = None
    ) -> Run | None:
        schedule_id, workspace_id, status = record.schedule_id, run.workspace_id, ending.status
        run = attrs.evolve(
            run,
            status=status,
            summary=ending.summary,
            reason=ending.reason,
            tree_digest=ending.tree_digest,
        )
        with self._store.transaction(durable=True):
            if not self._history.update(run):
                self._release(run.holder)
                return None
            before, _ = self._records.progress(schedule_id, workspace_id)
            after = decisions.after_end(record.terms.spec, before, status, self._clock())
            milestone = (run.run_id, run.tree_digest) if run.tree_digest else after.milestone
            after = attrs.evolve(after, milestone=milestone, mark=mark or after.mark)
            self._records.save(self._records.get(schedule_id), workspace_id, after)
            subject = run.job_id or run.verification_id or schedule_id
            if status is RunStatus.PASSED:
                self._audit_run(record, run, Phase.SUCCEEDED, subject)
            else:
                self._audit_run(record, run, Phase.FAILED, subject, status)
            finding_id = status.is_failure and self._history.note_failure(
                schedule_id, run, ending.kind
            )
        self._release(run.holder)
        if finding_id and after.paused is Reason.BREAKER:
            self._hand_off(record, run, after.failures, finding_id)
        return run

    def _release(self, holder: str | None) -> None:
        """Remove the lock file of a run that is over, and release it if this process holds it."""
        if holder:
            with suppress(OSError):
                (self._lock_folder / holder).unlink()
            if own := self._own.pop(holder, None):
                own[1].release()

    def _hand_off(self, record: ScheduleRecord, run: Run, failures: int, finding_id: str) -> None:
        name, schedule_id = record.terms.spec.name, record.schedule_id
        so_many = counted(failures, "failure")
        try:
            with self._reach.as_owner(run.workspace_id) as ws:
                ws.notes.handoffs.write(
                    f"The schedule {name!r} has paused after {so_many} in a row.",
                    blockers=[run.summary],
                    next_steps=[
                        f"Fix the cause. `juju schedule promote {finding_id}` makes it a todo.",
                        f"The owner can then run `juju schedule resume {schedule_id}`.",
                    ],
                    by=record.terms.principal,
                )
        except JujuError as error:
            _log.warning("%s has paused, and could leave no handoff: %s", schedule_id, error)

    def _audit_run(
        self, record: ScheduleRecord, run: Run, phase: Phase, subject: str, code: str | None = None
    ) -> None:
        operation = Operation(
            *(run.workspace_id, record.terms.principal, "schedule_run", run.at.timestamp()),
            input_digest=record.digest,
            operation_id=run.run_id,
        )
        self._audit.record(operation, phase, subject=subject, code=code and str(code))
