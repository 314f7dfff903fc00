"""The threads on which schedules and portfolios move, so that a tick never waits."""

import logging
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Final

_log: Final = logging.getLogger("jujucore")


class Crew:
    """At most one thread for each key."""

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
        """For what is tried again each second: a failure goes no further, and is logged once."""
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
