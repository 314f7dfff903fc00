"""How long a recorder or a console without a server lives, as nobody thinks of ending one."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Final, Self

from jujucore.config.settings import SETTINGS_FILE
from jujucore.errors import ErrorCode, JujuError
from jujucore.host.control import ControlSocket, FrontEnd
from jujucore.host.host import Host
from jujucore.store import locks

_IDLE_SECONDS: Final = 30 * 60
# The one before may still be closing, as after an upgrade.
_SUCCESSION_SECONDS: Final = 3


class Lifetime(ExitStack):
    """Holds the control socket, and stops the front-end once its folder or store is gone.

    A resident one is the folder's only one of its kind. It also stops when the settings change,
    and when it is idle: `last_used` is on the monotonic clock, and by default a hook's last event.
    """

    def __init__(
        self, host: Host, front_end: FrontEnd, last_used: Callable[[], float] | None = None
    ) -> None:
        super().__init__()
        self._host = host
        self._front_end = front_end
        self._socket = ControlSocket(host, front_end)
        self._last_used = last_used or (lambda: self._socket.last_event_at)
        self._ended = threading.Event()

    def __enter__(self) -> Self:
        ws, kind = self._host.workspace, self._front_end.transport
        if self._front_end.is_resident:
            path = ws.installation.folder / "locks" / f"{kind}-{ws.workspace_id}"
            if (lock := locks.wait_for_lock(path, time.monotonic() + _SUCCESSION_SECONDS)) is None:
                raise JujuError(ErrorCode.BUSY, f"A {kind} is already running for this folder.")
            self.enter_context(lock)
        settings = self._settings_stamp()
        self.enter_context(self._socket)
        self.callback(self._ended.set)
        threading.Thread(target=self._stop_when_useless, args=[settings], daemon=True).start()
        return self

    def _stop_when_useless(self, settings: int | None) -> None:
        host, is_resident = self._host, self._front_end.is_resident
        while not self._ended.wait(1):
            is_idle = time.monotonic() - self._last_used() > _IDLE_SECONDS
            # The next hook, or the next `juju console`, starts one with the new settings.
            is_done = is_resident and (is_idle or self._settings_stamp() != settings)
            if is_done or host.installation.store.is_gone or not host.has_root:
                self._front_end.stop()

    def _settings_stamp(self) -> int | None:
        with suppress(OSError):
            return (self._host.installation.folder / SETTINGS_FILE).stat().st_mtime_ns
        return None
