"""The one timer that moves unattended work along."""

import logging
import threading
from collections.abc import Callable, Sequence
from typing import Final, Self

import attrs

_log: Final = logging.getLogger("jujucore")

TICK_SECONDS: Final = 1.0


@attrs.frozen
class Part:
    #: Sets going whatever is due. It never blocks.
    tick: Callable[[], None]
    #: Cheap, so that nothing is loaded or parsed while there is nothing to do.
    has_work: Callable[[], object] = lambda: True
    #: Ends what the ticks began. Workspaces can still be reached.
    close: Callable[[], None] = lambda: None

    def turn(self) -> None:
        if self.has_work():
            self.tick()


class Runner:
    """One thread, which ticks each part in turn whenever `is_ready` says so."""

    def __init__(
        self, parts: Sequence[Part], is_ready: Callable[[], bool], seconds: float = TICK_SECONDS
    ) -> None:
        self._parts = parts
        self._is_ready = is_ready
        self._seconds = seconds
        self._stopping = threading.Event()
        self._changing = threading.Lock()
        self._thread: threading.Thread | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self) -> None:
        with self._changing:
            if self._thread is None:
                self._stopping.clear()
                self._thread = threading.Thread(target=self._run, name="runner", daemon=True)
                self._thread.start()

    def close(self) -> None:
        with self._changing:
            if self._thread is not None:
                self._stopping.set()
                self._thread.join()
                self._thread = None
                for part in self._parts:
                    _guarded(part.close)

    def _run(self) -> None:
        while not self._stopping.is_set():
            for part in self._parts:
                if self._is_ready():
                    _guarded(part.turn)
            self._stopping.wait(self._seconds)


def _guarded(step: Callable[[], None]) -> None:
    try:
        step()
    except Exception:
        _log.exception("Unattended work could not go on")
