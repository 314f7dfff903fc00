"""A host's schedules and portfolios, each loaded on first use, and the runner that ticks them."""

import threading
from functools import partial
from typing import TYPE_CHECKING

from jujucore.automation.access import UnattendedAccess
from jujucore.automation.rows import has_open_portfolios, has_schedules
from jujucore.automation.runner import Part, Runner

if TYPE_CHECKING:
    from jujucore.automation.portfolios import Portfolios
    from jujucore.automation.schedules import Schedules


class Automation:
    def __init__(self, access: UnattendedAccess) -> None:
        self._access = access
        self._loading = threading.RLock()
        self._schedules: Schedules | None = None
        self._portfolios: Portfolios | None = None
        store = access.installation.store
        parts = [
            Part(
                lambda: self.schedules.tick(), partial(has_schedules, store), self._close_schedules
            ),
            Part(lambda: self.portfolios.tick(), partial(has_open_portfolios, store)),
        ]
        self.runner = Runner(parts, access.is_ready)

    @property
    def schedules(self) -> "Schedules":
        from jujucore.automation.schedules import Schedules

        with self._loading:
            self._schedules = self._schedules or Schedules(self._access)
            return self._schedules

    @property
    def portfolios(self) -> "Portfolios":
        from jujucore.automation.portfolios import Portfolios

        with self._loading:
            self._portfolios = self._portfolios or Portfolios(self._access)
            return self._portfolios

    def stop(self) -> None:
        """Start no more, and end the schedules' runs. The host must still give leases."""
        self.runner.close()
        self._close_schedules()

    def close(self) -> None:
        """Close the portfolios. The host is drained first, which ends the jobs that they await."""
        if self._portfolios:
            self._portfolios.close()

    def _close_schedules(self) -> None:
        if self._schedules:
            self._schedules.close()
