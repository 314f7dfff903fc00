"""One schedule in one workspace, taken one step on: find its slot, decide, and claim it."""

import logging
import threading
from collections import defaultdict
from contextlib import ExitStack
from typing import Final

import attrs

from jujucore.automation.access import NO_ACCESS, Reach
from jujucore.automation.schedules import decisions, triggers, work
from jujucore.automation.schedules.decisions import Decision, Progress, skip
from jujucore.automation.schedules.records import Record, Records
from jujucore.automation.schedules.results import Reason, Run, RunStatus, ScheduleStatus
from jujucore.automation.schedules.run_history import History
from jujucore.automation.schedules.runs import Runs
from jujucore.automation.schedules.watching import Watcher
from jujucore.automation.schedules.work import Work
from jujucore.errors import JujuError
from jujucore.ids import new_id
from jujucore.policy import Action

_log: Final = logging.getLogger("jujucore")

#: It is put before the last mark while a workspace cannot be watched, so that this is said once.
_BLIND: Final = "?"


@attrs.frozen
class _Slot:
    #: Empty if there is nothing to run, and only the progress moves.
    name: str
    #: Of the progress that it was found in: a claim is void once another has moved that on.
    #: None for a slot that the owner asks for.
    turn: int | None = None
    #: The progress once it is dealt with.
    then: Progress | None = None
    #: The first of the slots before it that nobody took.
    missed: float | None = None


class Engine:
    def __init__(self, records: Records, history: History, watcher: Watcher, reach: Reach) -> None:
        installation = reach.installation
        self._store, self._clock = installation.store, installation.clock
        self._limits = installation.settings.limits
        self._records = records
        self._history = history
        self._watcher = watcher
        self._reach = reach
        self._runs = Runs(records, history, watcher, reach)
        # Held from a claim until its job is on record, so that no thread takes it for lost.
        self._locks = defaultdict[str, threading.Lock](threading.Lock)
        self._unsettled_marks: dict[tuple[str, str], str] = {}

    def advance(self, schedule_id: str, workspace_id: str) -> list[Run]:
        """Gives the runs that it has recorded or ended."""
        with self._locks[workspace_id]:
            record = self._records.current(schedule_id)
            runs = self._runs.follow(record, workspace_id, stop=record.status.is_final)
            progress, turn = self._records.progress(schedule_id, workspace_id)
            if not record.status.is_active or progress.paused:
                return runs
            if self._reach.is_for_another_server(record.terms.mandate, workspace_id):
                return runs
            if record.terms.spec.is_watching:
                return runs + self._watch(record, workspace_id, progress, turn)
            return runs + self._keep_time(record, workspace_id, progress, turn)

    def fire(self, record: Record, workspace_id: str) -> list[Run]:
        """A slot now, whatever its trigger."""
        with self._locks[workspace_id]:
            self._runs.follow(record, workspace_id)
            return self._take(record, workspace_id, _Slot(new_id("manual")))

    def follow(self, schedule_id: str, workspace_id: str, *, stop: bool = False) -> list[Run]:
        with self._locks[workspace_id]:
            record = self._records.current(schedule_id)
            return self._runs.follow(record, workspace_id, stop=stop or record.status.is_final)

    def stop_own(self) -> None:
        for schedule_id, workspace_id in self._runs.own():
            try:
                self.follow(schedule_id, workspace_id, stop=True)
            except JujuError as error:
                _log.warning("A run of %s could not be stopped: %s", schedule_id, error)
        self._runs.let_go()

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
                mark = self._watcher.mark(ws, record.terms, last)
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

    def _take(self, record: Record, workspace_id: str, slot: _Slot) -> list[Run]:
        """Get the work ready, claim the slot, and start the work if the claim says so."""
        terms = record.terms
        with ExitStack() as held:
            try:
                ws = held.enter_context(
                    self._reach.enter(terms.mandate, workspace_id, Action.EXECUTE)
                )
                ready = work.ready(ws, terms.spec, terms.places[workspace_id])
                is_due = isinstance(ready, Work) and slot.turn is not None
                if is_due and self._watcher.is_stale(ws, terms):
                    ready = skip(Reason.STALE_MILESTONE, "Files have changed since that run.")
            except JujuError as error:
                ready = _refused(error)
            if not isinstance(ready, Work):
                return self._claim(record, workspace_id, slot, ready)
            runs = self._claim(record, workspace_id, slot)
            if runs and runs[-1].status is RunStatus.RUNNING:
                runs[-1] = self._runs.start(record, ws, ready, runs[-1])
            return runs

    def _claim(
        self, record: Record, workspace_id: str, slot: _Slot, obstacle: Decision | None = None
    ) -> list[Run]:
        """Decide, and commit that durably. Nothing, if another has been there first."""
        schedule_id, decided = record.schedule_id, list[tuple[str, Decision]]()
        with self._store.transaction(durable=True):
            record, now = self._records.current(schedule_id), self._clock()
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
                decision = decisions.decide(
                    record.terms.spec,
                    progress,
                    now,
                    obstacle=obstacle,
                    is_running=self._history.running(schedule_id, workspace_id) is not None,
                    is_shadow=record.status is ScheduleStatus.SHADOW,
                )
                progress = decisions.after_decision(progress, decision, now)
                decided.append((slot.name, decision))
            self._records.save(record, workspace_id, progress)
            return [self._runs.add(record, workspace_id, *each) for each in decided]


def _refused(error: JujuError) -> Decision:
    return skip(Reason.NO_ACCESS if error.code in NO_ACCESS else Reason.UNAVAILABLE, error.message)
