"""A thread for each workspace that has something due, so that none can hold up another."""

import logging
import threading
import time
from collections.abc import Sequence
from typing import Final

from jujucore.automation.schedules.engine import Engine
from jujucore.automation.schedules.records import Records
from jujucore.automation.schedules.results import Run

_log: Final = logging.getLogger("jujucore")
_diary: Final = logging.getLogger("jujucore.schedules")

# Where no watcher helps, a look at the files is a scan. It gets at most a tenth of a core.
_REST_FACTOR: Final = 9
_LONGEST_REST_SECONDS: Final = 30
_SWEEP_SECONDS: Final = 3600


class Ticker:
    def __init__(self, engine: Engine, records: Records) -> None:
        self._engine = engine
        self._records = records
        self._visits: dict[str, threading.Thread] = {}
        self._closing = threading.Event()
        self._complaints: dict[tuple[str, str], str] = {}
        self._sweep_at = 0.0

    def tick(self) -> None:
        self._visits = {key: visit for key, visit in self._visits.items() if visit.is_alive()}
        for workspace_id, schedule_ids in self._waking().items():
            if workspace_id not in self._visits:
                work = (workspace_id, schedule_ids)
                visit = threading.Thread(target=self._visit_and_rest, args=work, daemon=True)
                visit.start()
                self._visits[workspace_id] = visit

    def advance(self) -> list[Run]:
        return [run for each in self._waking().items() for run in self._visit(*each)]

    def close(self) -> None:
        self._closing.set()
        try:
            for visit in self._visits.values():
                visit.join()
            self._engine.stop_own()
        finally:
            self._closing.clear()

    def _waking(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for workspace_id, schedule_id in self._records.waking():
            found.setdefault(workspace_id, []).append(schedule_id)
        return found

    def _visit_and_rest(self, workspace_id: str, schedule_ids: Sequence[str]) -> None:
        if not self._visit(workspace_id, schedule_ids):
            self._closing.wait(min(time.thread_time() * _REST_FACTOR, _LONGEST_REST_SECONDS))

    def _visit(self, workspace_id: str, schedule_ids: Sequence[str]) -> list[Run]:
        runs: list[Run] = []
        for schedule_id in schedule_ids:
            if self._closing.is_set():
                break
            key = (schedule_id, workspace_id)
            try:
                for run in self._engine.advance(*key):
                    _diary.info("%s  %s  %s  %s  %s", *key, run.slot, run.status, run.summary)
                    runs.append(run)
                self._sweep_if_due()
                self._complaints.pop(key, None)
            except Exception as error:
                # It is tried again each second, and said once.
                if self._complaints.get(key) != str(error):
                    self._complaints[key] = str(error)
                    _log.exception("%s could not go on in %s", *key)
        return runs

    def _sweep_if_due(self) -> None:
        if time.monotonic() >= self._sweep_at:
            self._sweep_at = time.monotonic() + _SWEEP_SECONDS
            self._records.sweep()
