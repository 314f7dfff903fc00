"""A job's input. It goes through a file, so any process can send it, and no sender ever blocks."""

import os
import termios
from contextlib import suppress
from pathlib import Path
from typing import IO, Final

_END_OF_FILE_KEY: Final = b"\x04"
# A terminal that edits lines drops what is typed past 1,023 bytes on macOS, and 4,095 on Linux.
_LONGEST_LINE: Final = 1000


class JobInput:
    def __init__(self, folder: Path) -> None:
        self._text, self._end = folder / "input", folder / "input-closed"
        self._stdin: IO[bytes] | None = None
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

    def attach(self, stdin: IO[bytes], *, is_terminal: bool) -> None:
        """Have `pump` write to a child's input, and close that once the sender has."""
        self._stdin, self._is_terminal = stdin, is_terminal

    def discard(self) -> None:
        """Delete what was sent, since it may be a password."""
        self._text.unlink(missing_ok=True)

    def pump(self) -> None:
        if self._stdin is None or self._stdin.closed:
            return
        descriptor = self._stdin.fileno()
        is_last, data, self.is_backed_up = self.is_closed, b"", False
        with suppress(FileNotFoundError), self._text.open("rb") as file:
            data = os.pread(file.fileno(), 64 * 1024, self._offset)
        try:
            if data and self._pending >= _LONGEST_LINE and self._edits_lines(descriptor):
                # In the middle of a line, this key only passes on what has been typed.
                os.write(descriptor, _END_OF_FILE_KEY)
                self._pending, self.is_backed_up = 0, True
            elif data:
                self._type(descriptor, data)
            elif is_last:
                keys = _END_OF_FILE_KEY * (2 if self._pending else 1)
                os.write(descriptor, keys if self._is_terminal else b"")
                self._stdin.close()
        except BlockingIOError:
            pass
        except (OSError, termios.error):
            self._stdin.close()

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
