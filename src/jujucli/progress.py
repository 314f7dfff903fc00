"""A spinner on the terminal, shown once a command has been silent for a while."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Final

if TYPE_CHECKING:
    from rich.live import Live

_DELAY_SECONDS: Final = 1.5


class _Progress:
    def __init__(self) -> None:
        #: This must be our own text, never a client's.
        self.label = "Working"
        self.detail: Callable[[], str | None] = lambda: None
        self._lock = threading.RLock()
        self._last_output = 0.0
        self._live: Live | None = None
        #: A prompt, or a job's unfinished line, has the cursor.
        self._is_mid_line = False
        self._stopped = threading.Event()

    @contextmanager
    def running(self) -> Iterator[None]:
        self._stopped.clear()
        self._last_output = time.monotonic()
        threading.Thread(target=self._spin, args=[self._last_output], daemon=True).start()
        try:
            yield
        finally:
            self.stop()

    def stop(self) -> None:
        with self.paused(ends_line=True):
            self._stopped.set()

    @contextmanager
    def paused(self, *, ends_line: bool) -> Iterator[None]:
        with self._lock:
            if self._live:
                with suppress(OSError):
                    self._live.stop()
            self._live, self._is_mid_line = None, not ends_line
            yield
            self._last_output = time.monotonic()

    @contextmanager
    def hidden(self) -> Iterator[None]:
        """Leave the terminal to another program."""
        with self.paused(ends_line=False):
            pass
        try:
            yield
        finally:
            with self.paused(ends_line=True):
                pass

    def _spin(self, began: float) -> None:
        while not self._stopped.wait(0.1):
            with self._lock, suppress(OSError):
                now = time.monotonic()
                is_due = now - self._last_output >= _DELAY_SECONDS
                if is_due and not (self._is_mid_line or self._stopped.is_set()):
                    self._draw(f"{self.detail() or self.label} ({now - began:.0f} s)", now)

    def _draw(self, text: str, now: float) -> None:
        from rich.console import Console
        from rich.live import Live
        from rich.spinner import Spinner
        from rich.text import Text

        if self._live is None:
            self._live = Live(
                console=Console(stderr=True),
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._live.start()
            # A process that is killed or suspended could not bring a hidden cursor back.
            self._live.console.show_cursor()
        spinner = Spinner("line", Text(text), style="cyan")
        spinner.start_time = 0
        self._live.update(spinner.render(now), refresh=True)


progress: Final = _Progress()
