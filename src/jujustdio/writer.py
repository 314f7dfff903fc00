"""The lines that go out on standard output. A client that stops reading cannot keep us alive."""

import math
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

import anyio

_PATIENCE_SECONDS: Final = 2


@contextmanager
def private_stdout() -> Iterator[int]:
    """Standard output under another descriptor, so that stray prints go to standard error."""
    sys.stdout.flush()
    wire = os.dup(1)
    os.dup2(2, 1)
    was_blocking, mode = os.get_blocking(wire), os.fstat(wire).st_mode
    # A terminal's mode is shared with the shell, and a file never blocks.
    os.set_blocking(wire, not (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)))
    try:
        yield wire
    finally:
        sys.stdout.flush()
        os.set_blocking(wire, was_blocking)
        os.dup2(wire, 1)
        os.close(wire)


class LineWriter:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._patience = math.inf
        self._waiting = anyio.CancelScope()

    def hurry(self) -> None:
        """From now on, give up on a client that takes nothing for a while."""
        self._patience = _PATIENCE_SECONDS
        self._waiting.deadline = min(self._waiting.deadline, anyio.current_time() + self._patience)

    async def write(self, text: str) -> None:
        rest = memoryview(text.encode())
        while rest:
            try:
                rest = rest[os.write(self._descriptor, rest) :]
            except BlockingIOError:
                with anyio.move_on_after(self._patience) as self._waiting:
                    await anyio.wait_writable(self._descriptor)
                if self._waiting.cancelled_caught:
                    raise BrokenPipeError from None

    async def flush(self) -> None:
        """Nothing is ever held back."""
