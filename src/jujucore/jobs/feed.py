"""A job's input. It goes through a file, so any process can send it, and no sender ever blocks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Final

_END_OF_FILE_KEY: Final = b"\x04"


class Feed:
    def __init__(self, folder: Path) -> None:
        self._text, self._end = folder / "input", folder / "input-closed"
        self._descriptor: int | None = None
        self._is_terminal = False
        self._offset = 0
        self._last = b"\n"
        #: The job is not taking its input as fast as it comes.
        self.is_backed_up = False

    @property
    def is_closed(self) -> bool:
        return self._end.exists()

    @property
    def size(self) -> int:
        return self._text.stat().st_size if self._text.exists() else 0

    def send(self, data: bytes, *, close: bool) -> None:
        with self._text.open("ab") as file:
            file.write(data)
        if close:
            self._end.touch()

    @contextmanager
    def into(self, descriptor: int, *, is_terminal: bool) -> Iterator[None]:
        """Takes over the descriptor."""
        self._descriptor, self._is_terminal = descriptor, is_terminal
        os.set_blocking(descriptor, False)
        try:
            yield
        finally:
            self._close()
            self.discard()

    def discard(self) -> None:
        """What was sent may be a password, and is not kept."""
        self._text.unlink(missing_ok=True)

    def pump(self) -> None:
        if self._descriptor is None:
            return
        is_last, data, self.is_backed_up = self.is_closed, b"", False
        with suppress(FileNotFoundError), self._text.open("rb") as file:
            data = os.pread(file.fileno(), 64 * 1024, self._offset)
        try:
            if data:
                written = os.write(self._descriptor, data)
                self._offset, self._last = self._offset + written, data[written - 1 : written]
                self.is_backed_up = True
            elif is_last:
                # In the middle of a line, the first of these only sends what has been typed.
                keys = _END_OF_FILE_KEY * (1 if self._last == b"\n" else 2)
                os.write(self._descriptor, keys if self._is_terminal else b"")
                self._close()
        except BlockingIOError:
            pass
        except OSError:
            self._close()

    def _close(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            os.close(descriptor)
