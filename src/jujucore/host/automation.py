"""A host's schedules and portfolios, each loaded on first use, and the runner that ticks them."""

import threading
from functools import partial
from typing import TYPE_CHECKING

from jujucore.automation.access import UnattendedAccess
from jujucore.automation.runner import Part, Runner

if TYPE_CHECKING:
    from jujucore.automation.portfolios import Portfolios
    from jujucore.automation.schedules import Schedules


class Automation:
    def __init__(self, reach: UnattendedAccess) -> None:
        self._reach = reach
        self._loading = threading.RLock()
        self._schedules: Schedules | None = None
        self._portfolios: Portfolios | None = None
        any_schedule = partial(self._has_rows, "schedules")
        any_portfolio = partial(self._has_rows, "portfolios WHERE ended_at IS NULL")
        parts = [
            Part(lambda: self.schedules.tick(), any_schedule, self._close_schedules),
            Part(lambda: self.portfolios.tick(), any_portfolio),
        ]
        self.runner = Runner(parts, reach.is_ready)

    @property
    def schedules(self) -> "Schedules":
        from jujucore.automation.schedules import Schedules

        with self._loading:
            self._schedules = self._schedules or Schedules(self._reach)
            return self._schedules

    @property
    def portfolios(self) -> "Portfolios":
        from jujucore.automation.portfolios import Portfolios

        with self._loading:
            self._portfolios = self._portfolios or Portfolios(self._reach)
            return self._portfolios

    def stop(self) -> None:
        """Start no more, and end the schedules' runs. The host must still give leases."""
        self.runner.close()
        self._close_schedules()

    def close(self) -> None:
        """After the host is drained, which has ended the jobs that portfolios' steps wait for."""
        if self._portfolios:
            self._portfolios.close()

    def _close_schedules(self) -> None:
        if self._schedules:
            self._schedules.close()

    def _has_rows(self, rows: str) -> bool:
        store = self._reach.installation.store
        return not store.is_gone and store.row(f"SELECT 1 FROM {rows} LIMIT 1") is not None
