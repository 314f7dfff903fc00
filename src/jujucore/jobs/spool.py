"""A job's output on disk, so that memory stays flat and any process can read it.

A stream is a row of equal segments, numbered by their offsets. Past the cap, the oldest segments
go, all but the first: a log's beginning and end tell the most.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import Final

import attrs

_SEGMENTS: Final = 8


class SpoolWriter:
    def __init__(self, folder: Path, stream: str, cap: int) -> None:
        self._folder = folder
        self._stream = stream
        self._segment_size = cap // _SEGMENTS
        self._written = 0

    def write(self, data: bytes) -> None:
        while data:
            number, used = divmod(self._written, self._segment_size)
            if not used and number >= _SEGMENTS:
                self._segment(number - _SEGMENTS + 1).unlink(missing_ok=True)
            part, data = data[: self._segment_size - used], data[self._segment_size - used :]
            with self._segment(number).open("ab") as file:
                file.write(part)
            self._written += len(part)

    def _segment(self, number: int) -> Path:
        return self._folder / f"{self._stream}.{number * self._segment_size}"


@attrs.frozen
class Ends:
    """The start and end of a stream. With nothing `omitted` between them, `head` is all of it."""

    head: bytes
    omitted: int = 0
    tail: bytes = b""


def read_ends(folder: Path, stream: str, most: int) -> Ends:
    """Up to `most` bytes from each end."""
    segments: dict[int, int] = {}
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            name, _, suffix = entry.name.partition(".")
            if name == stream:
                with suppress(FileNotFoundError):
                    segments[int(suffix)] = entry.stat().st_size

    def run(start: int, end: int) -> bytes:
        """The bytes from `start`, up to `end` or the first gap."""
        parts = []
        for offset, size in sorted(segments.items()):
            if offset <= start < min(offset + size, end):
                with (
                    suppress(FileNotFoundError),
                    (folder / f"{stream}.{offset}").open("rb") as file,
                ):
                    file.seek(start - offset)
                    parts.append(file.read(min(offset + size, end) - start))
                    start += len(parts[-1])
        return b"".join(parts)

    total = max((offset + size for offset, size in segments.items()), default=0)
    after_last_gap = total
    for offset, size in sorted(segments.items(), reverse=True):
        if offset + size == after_last_gap:
            after_last_gap = offset
    head = run(0, most)
    tail_start = max(len(head), after_last_gap, total - most)
    tail = run(tail_start, total)
    omitted = tail_start - len(head)
    return Ends(head, omitted, tail) if omitted else Ends(head + tail)
