"""The timer that moves unattended work along, and the threads on which that work runs."""

import logging
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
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


class WorkerThreads:
    """Runs at most one thread for each key."""

    def __init__(self) -> None:
        #: Once it is set no thread starts, and those that run should return.
        self.closing = threading.Event()
        self._changing = threading.Lock()
        self._threads: dict[Hashable, threading.Thread] = {}
        self._complaints: dict[str, str] = {}

    def start(self, key: Hashable, work: Callable[[], None]) -> None:
        with self._changing:
            self._threads = {key: each for key, each in self._threads.items() if each.is_alive()}
            if key not in self._threads and not self.closing.is_set():
                thread = threading.Thread(target=work, name=str(key), daemon=True)
                thread.start()
                self._threads[key] = thread

    @contextmanager
    def logging_once(self, complaint: str) -> Iterator[None]:
        """Swallow a failure of work that is tried again each second, and log it only once."""
        try:
            yield
        except Exception as error:
            if self._complaints.get(complaint) != str(error):
                self._complaints[complaint] = str(error)
                _log.exception("%s", complaint)
        else:
            self._complaints.pop(complaint, None)

    def close(self) -> None:
        with self._changing:
            self.closing.set()
        for thread in self._threads.values():
            thread.join()
