"""One schedule in one workspace, taken one step on: end its run, find its slot, claim, start."""

import logging
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Final

import attrs

from jujucore.automation.reach import Reach
from jujucore.automation.schedules import deciding, triggers, work
from jujucore.automation.schedules.deciding import Decision, Progress, skip
from jujucore.automation.schedules.holders import Holder
from jujucore.automation.schedules.records import Record, Records
from jujucore.automation.schedules.results import Reason, Run, RunStatus, ScheduleStatus
from jujucore.automation.schedules.watching import Watcher
from jujucore.automation.schedules.work import Ending, Work
from jujucore.errors import ErrorCode, JujuError
from jujucore.installation import Installation
from jujucore.marks import moment, new_id
from jujucore.policy import Action, Operation, Phase
from jujucore.spelling import counted
from jujucore.workspace import Workspace

_log: Final = logging.getLogger("jujucore")

_NO_ACCESS: Final = (ErrorCode.FORBIDDEN, ErrorCode.WORKSPACE_MISMATCH)
#: The mark while a workspace cannot be watched begins with it, and goes on with the last one seen.
_BLIND: Final = "?"


@attrs.frozen
class _Slot:
    name: str
    #: The turn of the progress that it was found in. None for one that the owner asks for.
    turn: int | None = None
    #: The progress once it is dealt with.
    then: Progress | None = None
    #: The first of the slots before it that nobody took.
    missed: float | None = None


class Engine:
    def __init__(self, installation: Installation, records: Records, reach: Reach) -> None:
        self.watcher = Watcher(records, reach)
        self._store, self._audit = installation.store, installation.audit
        self._clock, self._limits = installation.clock, installation.settings.limits
        self._records = records
        self._reach = reach
        self._holder = Holder(installation.folder / "locks")
        # Held from a claim until its job is on record, so that no thread takes it for lost.
        self._turns = defaultdict[str, threading.Lock](threading.Lock)
        self._unsettled_marks: dict[tuple[str, str], str] = {}
        self._own: set[tuple[str, str]] = set()

    def current(self, schedule_id: str) -> Record:
        """Brought up to date with the owner's answer, which is a row of the approvals."""
        record = self._records.get(schedule_id)
        if self._status_by_approval(record) is record.status:
            return record
        with self._store.transaction(durable=True):
            record = self._records.get(schedule_id)
            if (status := self._status_by_approval(record)) is not record.status:
                self._records.set_status(schedule_id, status, self._records.approved_at(record))
                record = self._records.get(schedule_id)
                for workspace_id in record.terms.places:
                    progress, _ = self._records.progress(schedule_id, workspace_id)
                    first = triggers.slot_after(record.terms.spec, record.began, record.began)
                    self._records.save(record, workspace_id, attrs.evolve(progress, next_at=first))
        return record

    def advance(self, schedule_id: str, workspace_id: str) -> list[Run]:
        """Gives the runs that it has recorded or ended."""
        with self._turns[workspace_id]:
            record = self.current(schedule_id)
            runs = self._follow(record, workspace_id, stop=record.status.is_final)
            progress, turn = self._records.progress(schedule_id, workspace_id)
            if not record.status.is_active or progress.paused:
                return runs
            if self._reach.is_for_another(record.terms.mandate, workspace_id):
                return runs
            if record.terms.spec.is_watching:
                return runs + self._watch(record, workspace_id, progress, turn)
            return runs + self._keep_time(record, workspace_id, progress, turn)

    def fire(self, record: Record, workspace_id: str) -> list[Run]:
        """A slot out of turn."""
        with self._turns[workspace_id]:
            self._follow(record, workspace_id)
            return self._take(record, workspace_id, _Slot(new_id("manual")))

    def follow(self, schedule_id: str, workspace_id: str, *, stop: bool = False) -> list[Run]:
        with self._turns[workspace_id]:
            record = self.current(schedule_id)
            return self._follow(record, workspace_id, stop=stop or record.status.is_final)

    def stop_own(self) -> None:
        for schedule_id, workspace_id in list(self._own):
            try:
                self.follow(schedule_id, workspace_id, stop=True)
            except JujuError as error:
                _log.warning("A run of %s could not be stopped: %s", schedule_id, error)
        self._own.clear()
        self._holder.release()

    def _status_by_approval(self, record: Record) -> ScheduleStatus:
        if record.status.is_final:
            return record.status
        is_new = record.status is ScheduleStatus.PROPOSED
        if self._records.approved_at(record) is not None:
            return ScheduleStatus.SHADOW if is_new else record.status
        is_waiting = is_new and self._records.is_asking(record)
        return record.status if is_waiting else ScheduleStatus.LAPSED

    # Finding a slot.

    def _keep_time(
        self, record: Record, workspace_id: str, progress: Progress, turn: int
    ) -> list[Run]:
        if progress.next_at is None or progress.next_at > (now := self._clock()):
            return []
        grace = self._limits.schedule_late_ms / 1000
        due = triggers.due(record.terms.spec, record.began, progress.next_at, now, grace)
        name = "" if due.slot is None else triggers.time_name(due.slot)
        slot = _Slot(name, turn, attrs.evolve(progress, next_at=due.next_at), due.missed)
        return (self._take if name else self._claim)(record, workspace_id, slot)

    def _watch(self, record: Record, workspace_id: str, progress: Progress, turn: int) -> list[Run]:
        name, last = f"event-{turn}", progress.mark.removeprefix(_BLIND)
        try:
            with self._reach.enter(record.terms.mandate, workspace_id, Action.EXECUTE) as ws:
                mark = self.watcher.mark(ws, record.terms, last)
        except JujuError as error:
            if progress.mark != last:
                return []
            slot = _Slot(name, turn, attrs.evolve(progress, mark=_BLIND + last))
            return self._claim(record, workspace_id, slot, _refused(error))
        then, key = attrs.evolve(progress, mark=mark), (record.schedule_id, workspace_id)
        seen_before = self._unsettled_marks.pop(key, None)
        if mark == progress.mark:
            return []
        if mark == last:
            return self._claim(record, workspace_id, _Slot("", turn, then))
        if record.terms.spec.watch and mark != seen_before:
            # Somebody may still be writing.
            self._unsettled_marks[key] = mark
            return []
        return self._take(record, workspace_id, _Slot(name, turn, then))

    # Taking it.

    def _take(self, record: Record, workspace_id: str, slot: _Slot) -> list[Run]:
        terms = record.terms
        with ExitStack() as held:
            try:
                ws = held.enter_context(
                    self._reach.enter(terms.mandate, workspace_id, Action.EXECUTE)
                )
                ready = work.ready(ws, terms.spec, terms.places[workspace_id].recipes)
                is_due = isinstance(ready, Work) and slot.turn is not None
                if is_due and self.watcher.is_stale(ws, terms):
                    ready = skip(Reason.STALE_MILESTONE, "Files have changed since that run.")
            except JujuError as error:
                ready = _refused(error)
            if not isinstance(ready, Work):
                return self._claim(record, workspace_id, slot, ready)
            runs = self._claim(record, workspace_id, slot)
            if runs and runs[-1].status is RunStatus.RUNNING:
                runs[-1] = self._start(record, ws, ready, runs[-1])
            return runs

    def _claim(
        self, record: Record, workspace_id: str, slot: _Slot, obstacle: Decision | None = None
    ) -> list[Run]:
        """Decide, and commit that durably. Nothing, if another has been there first."""
        schedule_id, decided = record.schedule_id, list[tuple[str, Decision]]()
        with self._store.transaction(durable=True):
            record, now = self.current(schedule_id), self._clock()
            progress, turn = self._records.progress(schedule_id, workspace_id)
            if not record.status.is_active or slot.turn not in (None, turn):
                return []
            progress = slot.then or progress
            if slot.missed is not None:
                summary = (
                    f"Nothing took it in time, nor any other before {triggers.time_name(now)}."
                )
                decided.append((triggers.time_name(slot.missed), skip(Reason.MISSED, summary)))
            if slot.name:
                decision = deciding.decide(
                    record.terms.spec,
                    progress,
                    now,
                    obstacle=obstacle,
                    is_running=self._records.running(schedule_id, workspace_id) is not None,
                    is_shadow=record.status is ScheduleStatus.SHADOW,
                )
                progress = deciding.after_decision(progress, decision, now)
                decided.append((slot.name, decision))
            self._records.save(record, workspace_id, progress)
            return [self._write(record, workspace_id, *each) for each in decided]

    def _write(self, record: Record, workspace_id: str, slot: str, decision: Decision) -> Run:
        starts = decision.status is RunStatus.RUNNING
        run = Run(
            *(new_id("run"), workspace_id, slot, moment(self._clock())),
            *(decision.status, decision.summary, decision.reason),
            holder=self._holder.hold() if starts else None,
        )
        self._records.claim(record.schedule_id, run)
        if starts:
            self._own.add((record.schedule_id, workspace_id))
            self._note(record, run, Phase.INTENT, record.schedule_id)
        elif decision.reason in (Reason.NO_ACCESS, Reason.RECIPE_CHANGED):
            self._note(record, run, Phase.DENIED, record.schedule_id, decision.reason)
        return run

    def _start(self, record: Record, ws: Workspace, ready: Work, run: Run) -> Run:
        try:
            run = work.start(ws, ready, run, record.terms.actor)
        except JujuError as error:
            if error.code is ErrorCode.BUSY:  # A freeze or a full queue, which is not its fault.
                ending = Ending(RunStatus.SKIPPED, error.message, reason=Reason.UNAVAILABLE)
            else:
                ending = Ending(RunStatus.FAILED, f"It did not start. {error.message}", error.code)
            return self._end(record, run, ending) or run
        self._records.update(run)
        return run

    # Seeing it to its end.

    def _follow(self, record: Record, workspace_id: str, *, stop: bool = False) -> list[Run]:
        run = self._records.running(record.schedule_id, workspace_id)
        if run is None or run.holder is None:
            return []
        mark, ending = None, None
        if run.holder == self._holder.name:
            with self._losing(record, run), self._reach.as_owner(workspace_id) as ws:
                if stop:
                    work.stop(ws, run)
                if (ending := work.ending(ws, run)) and record.terms.spec.watch:
                    # What a run has written must not start the next.
                    mark = self.watcher.mark(ws, record.terms) or None
        elif not self._holder.is_alive(run.holder):
            ending = work.uncertain()
        ended = self._end(record, run, ending, mark) if ending else None
        return [ended] if ended else []

    @contextmanager
    def _losing(self, record: Record, run: Run) -> Iterator[None]:
        """A run whose workspace or job is gone would otherwise hold up its schedule for ever."""
        try:
            yield
        except JujuError as error:
            if error.code not in (ErrorCode.BUSY, ErrorCode.STORE_ERROR):
                summary = f"Its end could not be seen. {error.message}"
                self._end(record, run, Ending(RunStatus.UNCERTAIN, summary, error.code))
            raise

    def _end(self, record: Record, run: Run, ending: Ending, mark: str | None = None) -> Run | None:
        schedule_id, workspace_id, status = record.schedule_id, run.workspace_id, ending.status
        run = attrs.evolve(
            run,
            status=status,
            summary=ending.summary,
            reason=ending.reason,
            tree_digest=ending.tree_digest,
        )
        with self._store.transaction(durable=True):
            if not self._records.update(run):
                return None
            before, _ = self._records.progress(schedule_id, workspace_id)
            after = deciding.after_end(record.terms.spec, before, status, self._clock())
            milestone = (run.run_id, run.tree_digest) if run.tree_digest else after.milestone
            after = attrs.evolve(after, milestone=milestone, mark=mark or after.mark)
            self._records.save(self._records.get(schedule_id), workspace_id, after)
            subject = run.job_id or run.verification_id or schedule_id
            if status is RunStatus.PASSED:
                self._note(record, run, Phase.SUCCEEDED, subject)
            else:
                self._note(record, run, Phase.FAILED, subject, status)
            finding_id = status.is_failure and self._records.note_failure(
                schedule_id, run, ending.kind
            )
        self._own.discard((schedule_id, workspace_id))
        if finding_id and after.paused is Reason.BREAKER:
            self._hand_off(record, run, after.failures, finding_id)
        return run

    def _hand_off(self, record: Record, run: Run, failures: int, finding_id: str) -> None:
        name, schedule_id = record.terms.spec.name, record.schedule_id
        so_many = counted(failures, "failure")
        try:
            with self._reach.as_owner(run.workspace_id) as ws:
                ws.notes.handoffs.write(
                    f"The schedule {name!r} has paused after {so_many} in a row.",
                    blockers=[run.summary],
                    next_steps=[
                        f"Mend the cause. `juju schedule promote {finding_id}` makes it a todo.",
                        f"The owner can then run `juju schedule resume {schedule_id}`.",
                    ],
                    by=record.terms.actor,
                )
        except JujuError as error:
            _log.warning("%s has paused, and could leave no handoff: %s", schedule_id, error)

    def _note(
        self, record: Record, run: Run, phase: Phase, subject: str, code: str | None = None
    ) -> None:
        operation = Operation(
            *(run.workspace_id, record.terms.actor, "schedule_run", run.at.timestamp()),
            input_digest=record.digest,
            operation_id=run.run_id,
        )
        self._audit.record(operation, phase, subject=subject, code=code and str(code))


def _refused(error: JujuError) -> Decision:
    return skip(Reason.NO_ACCESS if error.code in _NO_ACCESS else Reason.UNAVAILABLE, error.message)
