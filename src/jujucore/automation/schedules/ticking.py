"""A thread for each workspace that has something due, so that none can hold up another."""

import logging
import time
from collections.abc import Sequence
from functools import partial
from typing import Final

from jujucore.automation.crew import Crew
from jujucore.automation.schedules.engine import Engine
from jujucore.automation.schedules.records import Records
from jujucore.automation.schedules.results import Run

#: A line for each slot and each end, which `juju schedule run` prints.
_diary: Final = logging.getLogger("jujucore.schedules")

# Where no watcher helps, a look at the files is a scan. It gets at most a tenth of a core.
_REST_FACTOR: Final = 9
_LONGEST_REST_SECONDS: Final = 30
_SWEEP_SECONDS: Final = 3600


class Ticker:
    def __init__(self, engine: Engine, records: Records) -> None:
        self._engine = engine
        self._records = records
        self._crew = Crew()
        self._sweep_at = 0.0

    def tick(self) -> None:
        for workspace_id, schedule_ids in self._waking().items():
            self._crew.start(
                workspace_id, partial(self._visit_and_rest, workspace_id, schedule_ids)
            )

    def advance(self) -> list[Run]:
        return [run for each in self._waking().items() for run in self._visit(*each)]

    def close(self) -> None:
        """It can tick again afterwards."""
        try:
            self._crew.close()
            self._engine.stop_own()
        finally:
            self._crew.closing.clear()

    def _waking(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for workspace_id, schedule_id in self._records.waking():
            found.setdefault(workspace_id, []).append(schedule_id)
        return found

    def _visit_and_rest(self, workspace_id: str, schedule_ids: Sequence[str]) -> None:
        if not self._visit(workspace_id, schedule_ids):
            self._crew.closing.wait(min(time.thread_time() * _REST_FACTOR, _LONGEST_REST_SECONDS))

    def _visit(self, workspace_id: str, schedule_ids: Sequence[str]) -> list[Run]:
        runs: list[Run] = []
        for schedule_id in schedule_ids:
            if self._crew.closing.is_set():
                break
            with self._crew.logging_once(f"{schedule_id} could not go on in {workspace_id}"):
                for run in self._engine.advance(schedule_id, workspace_id):
                    facts = (schedule_id, workspace_id, run.slot, run.status, run.summary)
                    _diary.info("%s", "  ".join(facts))
                    runs.append(run)
                self._sweep_if_due()
        return runs

    def _sweep_if_due(self) -> None:
        if time.monotonic() >= self._sweep_at:
            self._sweep_at = time.monotonic() + _SWEEP_SECONDS
            self._records.sweep()
