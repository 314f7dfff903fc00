"""Keeping Python from running a source file's old bytecode.

Python takes a cached `.pyc` for current if the source's size, and its mtime in whole seconds, are
as recorded. A same-sized edit within the second passes that test, unless its mtime is moved on.
"""

import struct
from contextlib import suppress
from typing import Final

from jujucore.errors import JujuError
from jujucore.fs import Stat, paths
from jujucore.fs.cursor import Cursor

_SECOND_NS: Final = 10**9
_LOW_32_BITS: Final = 0xFFFFFFFF


class Bytecode:
    """A view of Python's caches. It lists each once, so make a new one for each changeset."""

    def __init__(self, fs: Cursor) -> None:
        self._fs = fs
        self._caches: dict[str, dict[str, list[str]]] = {}

    def safe_mtime(self, path: str, new: Stat) -> int | None:
        """A later mtime for the file that is to be `path`, if its own would be mistaken."""
        if not path.endswith(".py"):
            return None
        taken = self._recorded(path)
        # A cache elsewhere, or a compiler that is running now, would record the old file.
        if old := self._fs.peek(path):
            taken.add(_stamp(old.mtime_ns, old.size))
        mtime_ns = new.mtime_ns
        while _stamp(mtime_ns, new.size) in taken:
            mtime_ns = (mtime_ns // _SECOND_NS + 1) * _SECOND_NS
        return None if mtime_ns == new.mtime_ns else mtime_ns

    def _recorded(self, path: str) -> set[tuple[int, ...]]:
        """Read the source's stamps from the caches of every interpreter, and of pytest."""
        parent, name = paths.split(path)
        cache = paths.join(parent, "__pycache__")
        stamps = set()
        for cached in self._listing(cache).get(name.partition(".")[0], ()):
            with (
                suppress(OSError, JujuError, struct.error),
                self._fs.folder(cache) as folder,
                folder.file(cached, linked_ok=True) as file,
            ):
                stamps.add(struct.unpack_from("<II", file.head, 8))
        return stamps

    def _listing(self, cache: str) -> dict[str, list[str]]:
        if cache not in self._caches:
            by_module = self._caches[cache] = {}
            with suppress(OSError, JujuError), self._fs.folder(cache) as folder:
                for name in folder.entries():
                    by_module.setdefault(name.partition(".")[0], []).append(name)
        return self._caches[cache]


def _stamp(mtime_ns: int, size: int) -> tuple[int, ...]:
    return mtime_ns // _SECOND_NS & _LOW_32_BITS, size & _LOW_32_BITS
