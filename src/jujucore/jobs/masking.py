"""Keeping the values of secret files out of a job's output, before it reaches the disk."""

from collections.abc import Callable, Collection
from typing import Final

MASK: Final = b"[secret]"

# A prompt may well end in a secret's first letters, and must not be held back for that.
_SHOWN_UNSEEN: Final = 3


class Masker:
    """Finds a value even if it comes in pieces; then up to three of its bytes may get through."""

    def __init__(self, values: Collection[bytes], write: Callable[[bytes], None]) -> None:
        self._values = values
        self._write = write
        #: The end of the output so far, if it may be the start of a value.
        self._tail = b""
        #: How much of that has been dealt with.
        self._done = 0

    def write(self, data: bytes) -> None:
        text, parts, at = self._tail + data, [], self._done
        for start, end in sorted(self._spans(text)):
            if end > at:
                parts += [text[at:start], MASK]
                at = end
        kept = min((_open_end(text, value) for value in self._values), default=len(text))
        upto = max(at, len(text) if len(text) - kept <= _SHOWN_UNSEEN else kept)
        self._tail, self._done = text[kept:], upto - kept
        self._write(b"".join([*parts, text[at:upto]]))

    def flush(self) -> None:
        self._write(self._tail[self._done :])
        self._tail, self._done = b"", 0

    def _spans(self, text: bytes) -> list[tuple[int, int]]:
        spans = []
        for value in self._values:
            at = 0
            while (at := text.find(value, at)) >= 0:
                spans.append((at, at := at + len(value)))
        return spans


def _open_end(text: bytes, value: bytes) -> int:
    """From where on the text is an unfinished `value`."""
    at = max(len(text) - len(value) + 1, 0)
    while (at := text.find(value[:1], at)) >= 0:
        if value.startswith(text[at:]):
            return at
        at += 1
    return len(text)
