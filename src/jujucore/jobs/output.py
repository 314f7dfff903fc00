"""A job's output: kept on disk, so that any process can read it, and cleaned for its reader.

A stream is a row of equal segments, named by their offsets. Past the cap, the oldest segments go,
all but the first: a log's beginning and end tell the most.
"""

import codecs
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Final

import attrs

from jujucore.errors import ErrorCode, JujuError
from jujucore.process.child import STREAMS

_SEGMENTS: Final = 8

_ESCAPES: Final = re.compile(
    r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|[\]PX^_][^\x07\x1b\n]*+(?:\x07|\x1b\\)?|[ -/]*+[0-~])"
)
# Progress bars also go back to the line's start by moving the cursor.
_TO_FIRST_COLUMN: Final = re.compile(r"\x1b\[[01]?G")
_UNFINISHED_ESCAPE: Final = re.compile(rb"\x1b(?:\[[0-?]*+[ -/]*+|[ -/]*+)\Z")
_REDRAWS: Final = re.compile(rb"[^\r\n]*+\r++[^\n]")
_ERASE_LINE_ABOVE: Final = re.compile(rb"\x1b\[1?A\r?\x1b\[2K")
_LONGEST_LINE: Final = 64 * 1024
_SEARCHED_AT_ONCE: Final = 1024 * 1024
_CONTINUATION_BYTES: Final = bytes(range(0x80, 0xC0))


class SpoolWriter:
    """Writes a stream to disk. After an `error`, such as a full disk, it drops the rest."""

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
        """Read up to `most` bytes, stopping short at a gap."""
        parts, end = [], start + most
        for offset, (path, size) in sorted(self._segments.items()):
            if offset <= start < min(offset + size, end):
                with suppress(FileNotFoundError), open(path, "rb") as file:
                    file.seek(start - offset)
                    parts.append(file.read(min(offset + size, end) - start))
                    start += len(parts[-1])
        return b"".join(parts)

    def ends(self, most: int, *, is_over: bool, start: int = 0) -> tuple[str, bool]:
        """Return up to `most` bytes from `start` and from the end, and whether any is left out."""
        head = self.read(start, most)
        tail_start = max(start + len(head), self.whole_from, self.total - most)
        tail, omitted = self.read(tail_start, most), tail_start - start - len(head)
        tail = tail.lstrip(_CONTINUATION_BYTES) if omitted else head + tail
        text = cleaned(tail if is_over else _whole_units(tail))
        if omitted:
            text = f"{cleaned(_whole_units(head))}\n[… {omitted:,} bytes left out …]\n{text}"
        return text, omitted > 0

    def settled(self, *, is_over: bool) -> int:
        """The offset after the last whole line. A line that is unfinished may still be redrawn."""
        if is_over:
            return self.total
        start = max(self.whole_from, self.total - _LONGEST_LINE)
        line_end = self.read(start, _LONGEST_LINE).rfind(b"\n")
        return 0 if line_end < 0 else start + line_end + 1


@attrs.frozen
class Output:
    text: str
    #: Offsets count the bytes as the job wrote them, and stay the same for its whole life.
    next_offset: int
    #: If not 0, the stream's middle was dropped, and it is whole again from here.
    truncated_before_offset: int
    #: More can be read at once.
    has_more: bool


class Watch:
    """Looks for a text in a job's streams as they grow, without reading anything twice."""

    def __init__(self, folder: Path, text: str) -> None:
        if not text:
            raise JujuError(ErrorCode.INVALID_INPUT, "`until` is empty.")
        self._folder = folder
        self._text = text
        self._offsets = dict.fromkeys(STREAMS, 0)

    def has_come(self) -> bool:
        # Room for the text to span two reads, with colour codes inside it.
        overlap = 1024 + 8 * len(self._text)
        for stream, offset in self._offsets.items():
            spool = Spool(self._folder, stream)
            while offset < spool.total:
                start = max(offset - overlap, 0)
                data = spool.read(start, overlap + _SEARCHED_AT_ONCE)
                if self._text in _without_escapes(data).replace("\r\n", "\n"):
                    return True
                is_in_gap = start + len(data) <= offset
                offset = (
                    max(spool.whole_from, offset + 1) + overlap if is_in_gap else start + len(data)
                )
            self._offsets[stream] = min(offset, spool.total)
        return False


def output_from(spool: Spool, offset: int, most: int, *, is_over: bool, raw: bool) -> Output:
    data = spool.read(offset, most)
    if not data and offset < spool.whole_from:
        offset, data = spool.whole_from, spool.read(spool.whole_from, most)
    end = offset + len(data)
    meets_gap = len(data) < most and end < spool.total
    if not (is_over and end >= spool.total):
        data = _whole_units(data)
        line_start = data.rfind(b"\n") + 1
        # The last line waits if it is cut by the page, or is being redrawn.
        is_redrawn = not raw and b"\r" in data[line_start:]
        if (end < spool.total and line_start) or (is_redrawn and end == spool.total):
            data = data if meets_gap else data[:line_start]
    next_offset = spool.whole_from if meets_gap else offset + len(data)
    data = data.lstrip(_CONTINUATION_BYTES) if offset else data
    text = data.decode(errors="replace") if raw else cleaned(data)
    if offset and not raw and _REDRAWS.match(data) and spool.read(offset - 1, 1) != b"\n":
        text = f"\n{text}"  # The reader has the line's earlier state already.
    return Output(text, next_offset, spool.whole_from, has_more=end < spool.total)


def cleaned(raw: bytes) -> str:
    text = _without_escapes(_without_erased_lines(raw))
    if "\r" in text:
        text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
    return _without_backspaces(text) if "\b" in text else text


def _without_erased_lines(raw: bytes) -> bytes:
    first, *frames = _ERASE_LINE_ABOVE.split(raw)
    kept = bytearray(first)
    for frame in frames:
        kept[kept.rfind(b"\n", 0, max(kept.rfind(b"\n"), 0)) + 1 :] = frame
    return bytes(kept)


def _without_backspaces(text: str) -> str:
    first, *parts = text.split("\b")
    kept = list(first)
    for part in parts:
        if kept and kept[-1] != "\n":
            kept.pop()
        kept += part
    return "".join(kept)


def _without_escapes(raw: bytes) -> str:
    text = raw.decode(errors="replace")
    return _ESCAPES.sub("", _TO_FIRST_COLUMN.sub("\r", text)) if "\x1b" in text else text


def _whole_units(data: bytes) -> bytes:
    """Drop a character or an escape code that the end of the data cuts in two."""
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    decoder.decode(data[-3:])
    data = data[: len(data) - len(decoder.getstate()[0])]
    unfinished = _UNFINISHED_ESCAPE.search(data, max(len(data) - 40, 0))
    return data[: unfinished.start()] if unfinished else data
