"""A line on a terminal that shows that a command is still at work, once it has long been silent."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import cycle
from typing import Final

_PATIENCE_SECONDS: Final = 1.5
_ERASE: Final = "\r\x1b[K"


class _Line:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._doing = "Working"
        self._spoke_at = 0.0
        self._is_shown = False
        #: A prompt, or a job's unfinished line, has the cursor.
        self._is_taken = False
        self._ended = threading.Event()

    @contextmanager
    def meanwhile(self) -> Iterator[None]:
        self._ended.clear()
        self._spoke_at = time.monotonic()
        threading.Thread(target=self._turn, args=[self._spoke_at], daemon=True).start()
        try:
            yield
        finally:
            self.end()

    def say(self, doing: str) -> None:
        """Our own words, never a client's."""
        self._doing = doing

    def end(self) -> None:
        with self.aside(ends_line=True):
            self._ended.set()

    @contextmanager
    def aside(self, *, ends_line: bool) -> Iterator[None]:
        with self._lock:
            if self._is_shown:
                self._write(_ERASE)
            self._is_shown, self._is_taken = False, not ends_line
            yield
            self._spoke_at = time.monotonic()

    def _turn(self, began: float) -> None:
        marks = cycle("|/-\\")
        while not self._ended.wait(0.2):
            with self._lock:
                now = time.monotonic()
                is_due = now - self._spoke_at >= _PATIENCE_SECONDS
                if is_due and not (self._is_taken or self._ended.is_set()):
                    self._write(f"{_ERASE}{next(marks)} {self._doing} ({now - began:.0f} s)")
                    self._is_shown = True

    def _write(self, text: str) -> None:
        with suppress(OSError):
            sys.stderr.write(text)
            sys.stderr.flush()


progress: Final = _Line()
