"""`juju watch`, and the resident recorder that a hook starts. They are the same process."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Final, Self

from jujucore.config.settings import SETTINGS_FILE
from jujucore.errors import ErrorCode, JujuError
from jujucore.host.control import ControlSocket, FrontEnd
from jujucore.host.host import Host
from jujucore.store import locks

if TYPE_CHECKING:
    from jujucore.history import Point

_IDLE_SECONDS: Final = 30 * 60
# The one before may still be closing, as after an upgrade.
_SUCCESSION_SECONDS: Final = 3


class Watching(ExitStack):
    def __init__(self, host: Host, stop: threading.Event, *, is_resident: bool) -> None:
        super().__init__()
        self._host = host
        self._stop = stop
        self._is_resident = is_resident
        ws = host.workspace
        front_end = FrontEnd("recorder", stop.set, lambda: ws.policy.trust, is_resident=is_resident)
        self._socket = ControlSocket(host, front_end)

    def __enter__(self) -> Self:
        ws = self._host.workspace
        if self._is_resident:
            path = ws.installation.folder / "locks" / f"recorder-{ws.workspace_id}"
            if (lock := locks.wait_for_lock(path, time.monotonic() + _SUCCESSION_SECONDS)) is None:
                raise JujuError(ErrorCode.BUSY, "This folder has a resident recorder already.")
            self.enter_context(lock)
        self.enter_context(self._socket)
        threading.Thread(target=self._stop_when_useless, daemon=True).start()
        return self

    def points(self) -> Iterator["Point"]:
        """Record after each quiet moment until it is stopped, and yield each new point."""
        return self._host.workspace.timeline.watch(self._stop)

    def _stop_when_useless(self) -> None:
        host, settings = self._host, self._settings_stamp()
        while not self._stop.wait(1):
            is_idle = time.monotonic() - self._socket.last_event_at > _IDLE_SECONDS
            # Nobody thinks of restarting a resident recorder, and the next hook does it.
            is_done = self._is_resident and (is_idle or self._settings_stamp() != settings)
            if is_done or host.installation.store.is_gone or not host.has_root:
                self._stop.set()

    def _settings_stamp(self) -> int | None:
        with suppress(OSError):
            return (self._host.installation.folder / SETTINGS_FILE).stat().st_mtime_ns
        return None
