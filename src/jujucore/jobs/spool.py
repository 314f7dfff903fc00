"""A job's output on disk, so that memory stays flat and any process can read it.

A stream is a row of equal segments, named by their offsets. Past the cap, the oldest segments go,
all but the first: a log's beginning and end tell the most.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import Final

import attrs

_SEGMENTS: Final = 8


class SpoolWriter:
    """It never fails. After an `error`, such as a full disk, it drops the rest."""

    def __init__(self, folder: Path, stream: str, cap: int) -> None:
        self.error: OSError | None = None
        self._folder = folder
        self._stream = stream
        self._segment_size = cap // _SEGMENTS
        self._written = 0

    @property
    def size(self) -> int:
        return min(self._written, self._segment_size * _SEGMENTS)

    def write(self, data: bytes) -> None:
        try:
            while data and not self.error:
                number, used = divmod(self._written, self._segment_size)
                if not used and number >= _SEGMENTS:
                    self._segment(number - _SEGMENTS + 1).unlink(missing_ok=True)
                part, data = data[: self._segment_size - used], data[self._segment_size - used :]
                with self._segment(number).open("ab") as file:
                    file.write(part)
                self._written += len(part)
        except OSError as error:
            self.error = error

    def _segment(self, number: int) -> Path:
        return self._folder / f"{self._stream}.{number * self._segment_size}"


@attrs.frozen
class Ends:
    """The start and end of a stream. With nothing `omitted` between them, `head` is all of it."""

    head: bytes
    omitted: int = 0
    tail: bytes = b""


class Spool:
    """A stream as it stood when this was made."""

    def __init__(self, folder: Path, stream: str) -> None:
        self._segments: dict[int, tuple[str, int]] = {}
        with suppress(FileNotFoundError), os.scandir(folder) as entries:
            for entry in entries:
                name, _, suffix = entry.name.partition(".")
                if name == stream:
                    with suppress(FileNotFoundError):
                        self._segments[int(suffix)] = entry.path, entry.stat().st_size
        ends = [offset + size for offset, (_, size) in self._segments.items()]
        self.total = max(ends, default=0)
        #: From here on nothing is missing.
        self.whole_from = self.total
        for offset, (_, size) in sorted(self._segments.items(), reverse=True):
            if offset + size == self.whole_from:
                self.whole_from = offset

    def read(self, start: int, most: int) -> bytes:
        """It stops short at a gap."""
        parts, end = [], start + most
        for offset, (path, size) in sorted(self._segments.items()):
            if offset <= start < min(offset + size, end):
                with suppress(FileNotFoundError), open(path, "rb") as file:
                    file.seek(start - offset)
                    parts.append(file.read(min(offset + size, end) - start))
                    start += len(parts[-1])
        return b"".join(parts)

    def ends(self, most: int) -> Ends:
        """Up to `most` bytes from each."""
        head = self.read(0, most)
        tail_start = max(len(head), self.whole_from, self.total - most)
        tail, omitted = self.read(tail_start, most), tail_start - len(head)
        return Ends(head, omitted, tail) if omitted else Ends(head + tail)
