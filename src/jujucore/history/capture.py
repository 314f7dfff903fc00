"""Copying the files that a look has found changed into the history, within its quota."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from typing import Final

from jujucore.edits.steps import INSTALLED_FOLDER, Meta, Node
from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.fs import Folder, Kind, OpenFile, Stat, WorkspaceFS, paths
from jujucore.fs.secret_names import is_template
from jujucore.history.blobs import CHUNK_BYTES
from jujucore.history.database_copying import LiveDatabase, is_being_written, possible_databases
from jujucore.history.head import Head, HeadEntry
from jujucore.history.large_files import stat_hash
from jujucore.history.live_files import is_main_file, is_wal_index, side_files
from jujucore.history.progress import Progress
from jujucore.history.stored import History
from jujucore.ids import hash_of
from jujucore.tree.areas import Area, Areas
from jujucore.tree.full_tree import (
    INSTALLED_STAMP,
    UNREAD_STAMP,
    Found,
    is_never_recorded,
    stamp_for,
)
from jujucore.tree.snapshot import is_young

_BATCH_BYTES: Final = 4 * 1024 * 1024
_BATCH_FILES: Final = 500
#: How much of the quota today's files may take, so that their past has room too.
_SHARE: Final = 3 / 4
#: Where data has filled that at the first point, new source must still find room.
_SHARE_WITH_SOURCE: Final = 7 / 8
_ABOUT_ONE_FILE: Final = (ErrorCode.IO_ERROR, ErrorCode.PATH_DENIED)


class _NoRoom(Exception):
    pass


class Capture:
    """One look's copying. Small visible files come first, so data cannot crowd out source."""

    def __init__(
        self,
        fs: WorkspaceFS,
        history: History,
        head: Head,
        never_record: tuple[str, ...],
        report: Callable[[Progress], None],
    ) -> None:
        self._fs = fs
        self._history = history
        self._head = head
        self._never_record = never_record
        self._report = report
        self._began_ns = time.time_ns()
        self._entries: dict[str, HeadEntry | None] = {}
        #: The small contents that wait to be stored together, by hash.
        self._batch: dict[str, bytes] = {}
        self._batch_bytes = self._added = self._done = self._total = self._freed = 0
        #: By path, what the copy of a large file has added to the store.
        self._added_for: dict[str, int] = {}
        self._can_free = True

    def of(self, changed: Mapping[str, Found | None]) -> dict[str, HeadEntry | None]:
        """The new entry for each path, with its content stored. None is a path that is gone."""
        due = []
        with Areas(self._fs) as areas:
            for path, found in changed.items():
                if found is None:
                    self._entries[path] = None
                    continue
                is_folder = found.stat.kind is Kind.DIRECTORY
                area, size = (
                    areas.of(path, is_folder=is_folder),
                    0 if is_folder else found.stat.size,
                )
                order = (size if size > CHUNK_BYTES else 0, area is Area.IGNORED, path)
                due.append((order, area, found))
                self._total += size
        with self._fs.neighbours() as reach:
            for (_, _, path), area, found in sorted(due):
                with self._unless_unreadable(path, found, area):
                    self._entries[path] = self._entry(*reach(path), found, area)
            for main in sorted(set(possible_databases(changed))):
                if self._is_database(main):
                    with suppress(OSError):  # Its folder has gone, which the next look finds.
                        self._make_whole(reach(main)[0], main, changed)
        if self._batch:
            self._store_batch()
        self._label_copies_of_secrets()
        return self._entries

    @contextmanager
    def _unless_unreadable(self, path: str, found: Found, area: Area) -> Iterator[None]:
        try:
            yield
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            pass  # It has changed again since, which the next look finds.
        except (OSError, JujuError) as error:
            if isinstance(error, JujuError) and error.code not in _ABOUT_ONE_FILE:
                raise
            # A new permission changes the stamp, but any other failure may simply pass.
            stamp = found.stamp if isinstance(error, PermissionError) else ""
            self._entries[path] = HeadEntry(_unread(found.stat), area, stamp)

    def _is_database(self, path: str) -> bool:
        entry, (parent, name) = self._newest(path), paths.split(path)
        if entry and entry.node.kind is Kind.FILE and entry.node.is_hashed:
            with suppress(OSError, JujuError), self._fs.folder(parent) as folder:
                # A new database has no header until its first commit.
                return is_being_written(folder, name) or is_main_file(folder, name)
        return False

    def _make_whole(self, folder: Folder, main: str, changed: Mapping[str, Found | None]) -> None:
        """Copy a database again if it was written meanwhile, as its pages would not fit."""
        logs = [path for path in side_files(main) if not path.endswith("-shm")]
        logs = [path for path in logs if not is_never_recorded(path, False, self._never_record)]
        database = LiveDatabase(folder, main, logs)
        seen = ((path, changed.get(path, self._head.get(path))) for path in database.files)
        if database.has_rested_since({path: each.stamp if each else None for path, each in seen}):
            return
        is_whole = database.copy_whole(partial(self._copy_if_changed, folder))
        if not is_whole and (found := database.found(main)) and (entry := self._newest(main)):
            self._discard(main)
            self._entries[main] = HeadEntry(_unread(found.stat), entry.area)
        if self._added_for.keys() & database.files:
            self._history.retention.drop_garbage()

    def _copy_if_changed(self, folder: Folder, path: str, found: Found | None) -> None:
        if found and (entry := self._newest(path)) and entry.stamp == found.stamp:
            return
        self._discard(path)
        if found:
            self._total += found.stat.size
            with Areas(self._fs) as areas:
                area = areas.of(path, is_folder=False)
            with self._unless_unreadable(path, found, area):
                self._entries[path] = self._entry(folder, paths.split(path)[1], found, area)

    def _discard(self, path: str) -> None:
        """A copy that is of no use must not take the room of the history's contents."""
        entry, self._entries[path] = self._entries.get(path), None
        if entry and self._added_for.get(path):
            self._added -= self._added_for[path]
            self._added_for[path] = 0
            if all(
                not other or other.node.hash != entry.node.hash for other in self._entries.values()
            ):
                self._history.blobs.release(entry.node.hash)

    def _newest(self, path: str) -> HeadEntry | None:
        return self._entries[path] if path in self._entries else self._head.get(path)

    def _entry(self, folder: Folder, name: str, found: Found, area: Area) -> HeadEntry:
        stat, disk = found.stat, folder.disk
        if found.stamp == INSTALLED_STAMP:
            return HeadEntry(INSTALLED_FOLDER, Area.IGNORED, found.stamp)
        if found.stamp == UNREAD_STAMP:
            return HeadEntry(_unread(stat), area, found.stamp)
        if stat.kind is Kind.DIRECTORY:
            with folder.folder(name) as inner:
                return HeadEntry(
                    Node(stat.kind, meta=Meta.of(disk, inner.handle)), area, found.stamp
                )
        if stat.kind is Kind.SYMLINK:
            target = disk.read_link(folder.handle, name)
            node = Node(stat.kind, hash_of(target), len(target))
            self._history.blobs.put_all({node.hash: target})
            return HeadEntry(node, area, self._stamp(stat))
        with folder.file(name, linked_ok=True) as file:
            with suppress(_NoRoom):
                node = self._stored(file, area)
                # A write through a mapping may leave the stat as it is.
                stamp = "" if is_wal_index(file.path, node) else self._stamp(file.stat)
                return HeadEntry(node, area, stamp)
            return self._linked(folder, name, file, area)

    def _stored(self, file: OpenFile, area: Area) -> Node:
        size, meta = file.stat.size, Meta.of(file.disk, file.handle, file.stat)
        old = self._head.node(file.path)
        if old and old.matches(file.stat) and self._history.large_files.path_of(old):
            raise _NoRoom  # Only its metadata has changed, or JUJU has put it back.
        if size > self._fs.limits.checkpoint_file_bytes:
            raise _NoRoom
        # A new version shares most of its chunks with the old one, so it may fit where that did.
        growth = max(size - (old.size if old and old.is_hashed else 0), 0)
        is_source = size <= CHUNK_BYTES and area is not Area.IGNORED and bool(self._head.stamps)
        share = math.inf if not growth else _SHARE_WITH_SOURCE if is_source else _SHARE
        self._check_room(self._batch_bytes + growth, share)
        if size > CHUNK_BYTES:
            sizes: list[int] = []
            added = self._added
            content_hash = self._history.blobs.put_stream(self._read(file, sizes), self._make_room)
            self._added_for[file.path] = self._added - added
            return Node(Kind.FILE, content_hash, sum(sizes), meta)
        content = file.head
        content = content if len(content) == size else file.read()
        node = Node(Kind.FILE, hash_of(content), len(content), meta)
        self._batch[node.hash] = content
        self._batch_bytes += len(content)
        self._done += size
        if self._batch_bytes > _BATCH_BYTES or len(self._batch) >= _BATCH_FILES:
            self._store_batch()
        return node

    def _read(self, file: OpenFile, sizes: list[int]) -> Iterator[bytes]:
        for chunk in file.chunks():
            sizes.append(len(chunk))
            self._done += len(chunk)
            self._report(Progress("Recording the folder", self._done, self._total))
            yield chunk

    def _linked(self, folder: Folder, name: str, file: OpenFile, area: Area) -> HeadEntry:
        stat = file.stat
        node = Node(Kind.FILE, stat_hash(stat), stat.size, Meta.of(file.disk, file.handle))
        # A link or a clone of a secret would lie in the state folder unencrypted.
        if area is not Area.SECRET:
            self._history.large_files.keep(folder, name, file, node)
        # The link has changed its ctime.
        return HeadEntry(node, area, stamp_for(file.disk.fstat(file.handle)))

    def _store_batch(self) -> None:
        self._report(Progress("Recording the folder", self._done, self._total))
        self._history.blobs.put_all(self._batch, self._make_room_anyway)
        self._batch.clear()
        self._batch_bytes = 0

    def _check_room(self, size: int, share_of_quota: float = _SHARE) -> None:
        most = self._fs.limits.history_bytes * share_of_quota
        needed = self._added + size
        if self._size_at_start + needed > most and self._size_of_head + needed > most:
            raise _NoRoom
        # Small files are most often source, and may use half of what is to stay free.
        free, kept_free = self._disk_space
        share = kept_free if size - self._batch_bytes > CHUNK_BYTES else kept_free // 2
        # A batch lies in SQLite's log as well, until that is copied into the store.
        lacking = needed + min(needed, _BATCH_BYTES) + share - free - self._freed
        if lacking > 0 and self._can_free:
            self._freed += (freed := self._history.retention.give_back(lacking))
            lacking -= freed
            self._can_free = lacking <= 0
        if lacking > 0:
            raise _NoRoom

    def _make_room(self, size: int) -> None:
        self._check_room(self._batch_bytes + size)
        if not self._history.retention.make_room(size):
            raise _NoRoom
        self._added += size

    def _make_room_anyway(self, size: int) -> None:
        """For a batch whose files have each been admitted already."""
        self._history.retention.make_room(size)
        self._added += size

    def _label_copies_of_secrets(self) -> None:
        """A new file with a secret one's content is a secret too, as after `mv .env x`."""
        new = {
            p: e for p, e in self._entries.items() if e and e.node.size and e.area is not Area.GIT
        }
        if not new:
            return
        secrets = [self._head.get(path) for path in self._head.secrets]
        hashes = {e.node.hash for e in (*secrets, *new.values()) if e and e.area is Area.SECRET}
        for path, entry in new.items():
            old = self._head.get(path) if entry.node.hash in hashes else None
            is_new_here = old is None or old.area is Area.SECRET or old.node.hash != entry.node.hash
            if entry.node.hash in hashes and is_new_here and not is_template(path):
                self._entries[path] = entry._replace(area=Area.SECRET)

    def _stamp(self, stat: Stat) -> str:
        return "" if is_young(stat, self._began_ns) else stamp_for(stat)

    @cached_property
    def _size_at_start(self) -> int:
        return self._history.blobs.size - self._added

    @cached_property
    def _size_of_head(self) -> int:
        return self._history.retention.size_of_head()

    @cached_property
    def _disk_space(self) -> tuple[int, int]:
        with os_errors("measure the state folder's disk"):
            return self._history.retention.disk_space()


def _unread(stat: Stat) -> Node:
    if stat.kind is Kind.DIRECTORY:
        return Node(stat.kind, size=1, meta=Meta(stat.mode, stat.uid, stat.gid))
    return Node(Kind.FILE, stat_hash(stat), stat.size)
