"""A job's input. It goes through a file, so any process can send it, and no sender ever blocks."""

import os
import termios
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Final

_END_OF_FILE_KEY: Final = b"\x04"
# A terminal that edits lines drops what is typed past 1,023 bytes on macOS, and 4,095 on Linux.
_LONGEST_LINE: Final = 1000


class JobInput:
    def __init__(self, folder: Path) -> None:
        self._text, self._end = folder / "input", folder / "input-closed"
        self._descriptor: int | None = None
        self._is_terminal = False
        self._offset = 0
        #: The bytes typed since the terminal last passed a line on.
        self._pending = 0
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
            if data and self._pending >= _LONGEST_LINE and self._edits_lines(self._descriptor):
                # In the middle of a line, this key only passes on what has been typed.
                os.write(self._descriptor, _END_OF_FILE_KEY)
                self._pending, self.is_backed_up = 0, True
            elif data:
                self._type(self._descriptor, data)
            elif is_last:
                keys = _END_OF_FILE_KEY * (2 if self._pending else 1)
                os.write(self._descriptor, keys if self._is_terminal else b"")
                self._close()
        except BlockingIOError:
            pass
        except (OSError, termios.error):
            self._close()

    def _type(self, descriptor: int, data: bytes) -> None:
        if self._edits_lines(descriptor):
            data = data[: max(_LONGEST_LINE - self._pending, 1)]
        else:
            self._pending = 0
        typed = data[: os.write(descriptor, data)]
        _, line_end, rest = typed.replace(b"\r", b"\n").rpartition(b"\n")
        self._pending = len(rest) if line_end else self._pending + len(rest)
        self._offset, self.is_backed_up = self._offset + len(typed), True

    def _edits_lines(self, descriptor: int) -> bool:
        return self._is_terminal and bool(termios.tcgetattr(descriptor)[3] & termios.ICANON)

    def _close(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            os.close(descriptor)
