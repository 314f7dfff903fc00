"""The bytes of text files, kept for as long as the tree says that they are unchanged."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Final

from jujucore.errors import JujuError
from jujucore.files.editorconfig import EDITORCONFIG, Charsets
from jujucore.fs import OpenFile, WorkspaceFS
from jujucore.fs.handles import CHUNK_BYTES
from jujucore.text.encodings import detect, is_padded_text
from jujucore.tree import TreeSnapshot

#: Stands for a file that holds nothing to find.
NO_TEXT: Final = b""


class TextCache:
    """A cache with no eviction, which would not help, since searches always go in one order."""

    def __init__(self, most_bytes: int) -> None:
        #: By revision, which no two files or versions share.
        self.contents: dict[int, bytes] = {}
        self._room = most_bytes
        self._snapshot = TreeSnapshot()
        self._lock = threading.Lock()

    def follow(self, snapshot: TreeSnapshot) -> None:
        with self._lock:
            old, self._snapshot = self._snapshot, snapshot
            changed = snapshot.changed_since(old) if self.contents else ()
            drops_all = any(path.endswith(EDITORCONFIG) for path in changed)
            for revision in list(self.contents) if drops_all else map(old.revisions.get, changed):
                self._room += len(self.contents.pop(revision or 0, b""))

    def fill(self, fs: WorkspaceFS, snapshot: TreeSnapshot, goes_on: Callable[[], bool]) -> None:
        if not can_cache(snapshot):
            return
        self.follow(snapshot)
        charsets = Charsets(fs, snapshot.stats)
        with fs.neighbours() as reach:
            for path in snapshot.files:
                is_due = snapshot.revisions[path] not in self.contents
                if is_due and snapshot.stats[path].size <= min(self._room, CHUNK_BYTES):
                    if not goes_on():
                        return
                    with suppress(OSError, JujuError):
                        folder, name = reach(path)
                        with folder.file(name) as file:
                            self.add(file, snapshot, charsets)

    def add(self, file: OpenFile, snapshot: TreeSnapshot, charsets: Charsets) -> None:
        """Cache a small ASCII-compatible file, or the fact that a file is binary."""
        # Another file may have this path for a moment, while folders are moved.
        if file.stat != snapshot.stats.get(file.path):
            return
        data, revision = file.head, snapshot.revisions[file.path]
        if b"\0" in data or data.startswith((b"\xff\xfe", b"\xfe\xff")):
            if is_padded_text(data) or not _is_binary(file, charsets):
                return
            data = NO_TEXT
        elif len(data) != file.stat.size or len(data) > self._room:
            return
        with self._lock:
            # Whether a file is binary depends on .editorconfig too, so that needs the same tree.
            is_current = snapshot is self._snapshot or (
                data and self._snapshot.revisions.get(file.path) == revision
            )
            if is_current and revision not in self.contents:
                self.contents[revision] = data
                self._room -= len(data)


def can_cache(snapshot: TreeSnapshot) -> bool:
    """An .editorconfig may decide what bytes mean, and an ignored one is not watched."""
    return not any(path.endswith(EDITORCONFIG) for path, _ in snapshot.ignored)


def _is_binary(file: OpenFile, charsets: Charsets) -> bool:
    try:
        detect(file.path, file.chunks, configured=charsets.of(file.path))
    except JujuError as error:
        return bool(error.detail.get("binary"))
    return False
