"""Taking each schedule one step on: find its slot, decide, and claim it.

Each workspace that has something due gets a thread, so that none can hold up another.
"""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Final

import attrs

from jujucore.automation.access import NO_ACCESS, UnattendedAccess
from jujucore.automation.runner import WorkerThreads
from jujucore.automation.schedules import decisions, triggers, work
from jujucore.automation.schedules.decisions import Progress, SlotDecision, skip
from jujucore.automation.schedules.records import ScheduleRecord, ScheduleRecords
from jujucore.automation.schedules.results import Reason, Run, RunStatus, ScheduleStatus
from jujucore.automation.schedules.run_history import RunHistory
from jujucore.automation.schedules.runs import ScheduleRuns
from jujucore.automation.schedules.watching import TriggerWatcher
from jujucore.automation.schedules.work import ScheduledWork
from jujucore.errors import JujuError
from jujucore.ids import new_id
from jujucore.policy import Action

_log: Final = logging.getLogger("jujucore")

#: It is put before the last mark while a workspace cannot be watched, so that this is said once.
_BLIND: Final = "?"

#: A line for each slot and each end, which `juju schedule run` prints.
_run_log: Final = logging.getLogger("jujucore.schedules")
# Where no watcher helps, a look at the files is a scan. It gets at most a tenth of a core.
_REST_FACTOR: Final = 9
_LONGEST_REST_SECONDS: Final = 30
_SWEEP_SECONDS: Final = 3600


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
    def __init__(
        self,
        records: ScheduleRecords,
        history: RunHistory,
        watcher: TriggerWatcher,
        reach: UnattendedAccess,
    ) -> None:
        installation = reach.installation
        self._store, self._clock = installation.store, installation.clock
        self._limits = installation.settings.limits
        self._records = records
        self._history = history
        self._watcher = watcher
        self._reach = reach
        self._runs = ScheduleRuns(records, history, watcher, reach)
        # Held from a claim until its job is on record, so that no thread takes it for lost.
        self._locks = defaultdict[str, threading.Lock](threading.Lock)
        self._unsettled_marks: dict[tuple[str, str], str] = {}
        self._threads = WorkerThreads()
        self._sweep_at = 0.0

    def advance(self, schedule_id: str, workspace_id: str) -> list[Run]:
        """Take a schedule one step on, and return the runs that it has recorded or ended."""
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

    def fire(self, record: ScheduleRecord, workspace_id: str) -> list[Run]:
        """Take a slot now, whatever the schedule's trigger."""
        with self._locks[workspace_id]:
            self._runs.follow(record, workspace_id)
            return self._take(record, workspace_id, _Slot(new_id("manual")))

    def follow(self, schedule_id: str, workspace_id: str, *, stop: bool = False) -> list[Run]:
        with self._locks[workspace_id]:
            record = self._records.current(schedule_id)
            return self._runs.follow(record, workspace_id, stop=stop or record.status.is_final)

    def tick(self) -> None:
        for workspace_id, schedule_ids in self._waking().items():
            self._threads.start(
                workspace_id, partial(self._visit_and_rest, workspace_id, schedule_ids)
            )

    def advance_all(self) -> list[Run]:
        return [run for each in self._waking().items() for run in self._visit(*each)]

    def close(self) -> None:
        """Stop the threads and this process's runs. It can tick again afterwards."""
        try:
            self._threads.close()
            for schedule_id, workspace_id in self._runs.own():
                try:
                    self.follow(schedule_id, workspace_id, stop=True)
                except JujuError as error:
                    _log.warning("A run of %s could not be stopped: %s", schedule_id, error)
            self._runs.let_go()
        finally:
            self._threads.closing.clear()

    def _waking(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for workspace_id, schedule_id in self._records.waking():
            found.setdefault(workspace_id, []).append(schedule_id)
        return found

    def _visit_and_rest(self, workspace_id: str, schedule_ids: Sequence[str]) -> None:
        if not self._visit(workspace_id, schedule_ids):
            self._threads.closing.wait(
                min(time.thread_time() * _REST_FACTOR, _LONGEST_REST_SECONDS)
            )

    def _visit(self, workspace_id: str, schedule_ids: Sequence[str]) -> list[Run]:
        runs: list[Run] = []
        for schedule_id in schedule_ids:
            if self._threads.closing.is_set():
                break
            with self._threads.logging_once(f"{schedule_id} could not go on in {workspace_id}"):
                for run in self.advance(schedule_id, workspace_id):
                    facts = (schedule_id, workspace_id, run.slot, run.status, run.summary)
                    _run_log.info("%s", "  ".join(facts))
                    runs.append(run)
                self._sweep_if_due()
        return runs

    def _sweep_if_due(self) -> None:
        if time.monotonic() >= self._sweep_at:
            self._sweep_at = time.monotonic() + _SWEEP_SECONDS
            self._records.sweep()

    def _keep_time(
        self, record: ScheduleRecord, workspace_id: str, progress: Progress, turn: int
    ) -> list[Run]:
        if progress.next_at is None or progress.next_at > (now := self._clock()):
            return []
        grace = self._limits.schedule_late_ms / 1000
        due = triggers.due(record.terms.spec, record.began, progress.next_at, now, grace)
        name = "" if due.slot is None else triggers.time_name(due.slot)
        slot = _Slot(name, turn, attrs.evolve(progress, next_at=due.next_at), due.missed)
        return (self._take if name else self._claim)(record, workspace_id, slot)

    def _watch(
        self, record: ScheduleRecord, workspace_id: str, progress: Progress, turn: int
    ) -> list[Run]:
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

    def _take(self, record: ScheduleRecord, workspace_id: str, slot: _Slot) -> list[Run]:
        """Get the work ready, claim the slot, and start the work if the claim says so."""
        terms = record.terms
        with ExitStack() as held:
            try:
                ws = held.enter_context(
                    self._reach.enter(terms.mandate, workspace_id, Action.EXECUTE)
                )
                ready = work.ready(ws, terms.spec, terms.places[workspace_id])
                is_due = isinstance(ready, ScheduledWork) and slot.turn is not None
                if is_due and self._watcher.is_stale(ws, terms):
                    ready = skip(Reason.STALE_MILESTONE, "Files have changed since that run.")
            except JujuError as error:
                ready = _refused(error)
            if not isinstance(ready, ScheduledWork):
                return self._claim(record, workspace_id, slot, ready)
            runs = self._claim(record, workspace_id, slot)
            if runs and runs[-1].status is RunStatus.RUNNING:
                runs[-1] = self._runs.start(record, ws, ready, runs[-1])
            return runs

    def _claim(
        self,
        record: ScheduleRecord,
        workspace_id: str,
        slot: _Slot,
        obstacle: SlotDecision | None = None,
    ) -> list[Run]:
        """Decide on a slot and commit that durably, unless another process has been there first."""
        schedule_id, decided = record.schedule_id, list[tuple[str, SlotDecision]]()
        with self._store.transaction(durable=True):
            record, now = self._records.current(schedule_id), self._clock()
            progress, turn = self._records.progress(schedule_id, workspace_id)
            if not record.status.is_active or slot.turn not in (None, turn):
                return []
            progress = slot.then or progress
            if slot.missed is not None:
                summary = (
                    "No scheduler started this run in time, nor any other run before"
                    f" {triggers.time_name(now)}."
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


def _refused(error: JujuError) -> SlotDecision:
    return skip(Reason.NO_ACCESS if error.code in NO_ACCESS else Reason.UNAVAILABLE, error.message)
