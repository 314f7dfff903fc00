"""Keeping the values of secret files out of a job's output, before it reaches the disk."""

import os
import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Final

from jujucore.fs.secrets import MASK, Secrets, spans_of

# A prompt may well end in a secret's first letters, and must not be held back for that.
_SHOWN_UNSEEN: Final = 3
_COLOUR: Final = re.compile(rb"\x1b\[[\d;]*+[mK]")
_WATCHED_FILES: Final = 32


class CurrentValues:
    """Those that a job began with, and any that its secret files have been given since."""

    def __init__(self, root: Path, paths: Sequence[str], secrets: Secrets) -> None:
        self._root = root
        self._paths = sorted(paths, key=lambda path: path.count("/"))[:_WATCHED_FILES]
        self._values = secrets.values
        self._stamps = dict.fromkeys(self._paths, 0)

    def __call__(self) -> Collection[bytes]:
        stamps = {path: _stamp(self._root / path) for path in self._paths}
        if changed := [path for path in self._paths if stamps[path] != self._stamps[path]]:
            self._values |= Secrets.read(self._root, changed).values
        self._stamps = stamps
        return self._values


class Masker:
    """Finds a value even if it comes in pieces; then up to three of its bytes may get through."""

    def __init__(
        self, values: Callable[[], Collection[bytes]], write: Callable[[bytes], None]
    ) -> None:
        self._values = values
        self._write = write
        #: The end of the output so far, if it may be the start of a value.
        self._tail = b""
        #: How much of that has been dealt with.
        self._done = 0

    def write(self, data: bytes) -> None:
        values = self._values()
        # `grep --color` would break up the very value that it has found.
        if values and b"\x1b" in data and spans_of(plain := _COLOUR.sub(b"", data), values):
            data = plain
        text, parts, at = self._tail + data, [], self._done
        for start, end in sorted(spans_of(text, values)):
            if end > at:
                parts += [text[at:start], MASK]
                at = end
        kept = min((_open_end(text, value) for value in values), default=len(text))
        upto = max(at, len(text) if len(text) - kept <= _SHOWN_UNSEEN else kept)
        self._tail, self._done = text[kept:], upto - kept
        self._write(b"".join([*parts, text[at:upto]]))

    def flush(self) -> None:
        self._write(self._tail[self._done :])
        self._tail, self._done = b"", 0


def _stamp(path: Path) -> int:
    try:
        return os.stat(path).st_ctime_ns
    except OSError:
        return 0


def _open_end(text: bytes, value: bytes) -> int:
    """From where on the text is an unfinished `value`."""
    at = max(len(text) - len(value) + 1, 0)
    while (at := text.find(value[:1], at)) >= 0:
        if value.startswith(text[at:]):
            return at
        at += 1
    return len(text)
