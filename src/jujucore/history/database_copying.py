"""Copying one whole version of a SQLite database that is in use.

A copy is whole if no file changed meanwhile. It also is if the log was copied after the main file
and did not start over, since the log then makes up for each page that changed. Otherwise the
database is held still by the locks that its readers take, which outside WAL mode stops commits.

The bytes are those of sqlite.org/fileformat2.html, lockingv3.html and walformat.html.
"""

import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from typing import Final, TypeAlias

from jujucore.errors import JujuError
from jujucore.fs import Folder, Kind, OpenFile, paths
from jujucore.fs.descriptors import SMALLEST_PAGE
from jujucore.history.live_files import first_bytes, is_hot_journal, is_open, main_file
from jujucore.tree.full_tree import Found, stamp_for

#: By path, with None for a file that is not there.
Stamps: TypeAlias = Mapping[str, str | None]

#: In the main file, the start and length of what a writer must lock to change it.
_SHARED: Final = (2**30 + 2, 510)
#: In the log's index, the first reader's slot stops checkpoints, and the last a restart of the log.
_READ_SLOTS: Final = (123, 127)
_WAL_SALT: Final = slice(16, 24)
_JOURNAL_NONCE: Final = slice(12, 16)
_WAIT_SECONDS: Final = 0.5


class LiveDatabase:
    def __init__(self, folder: Folder, main: str, logs: Collection[str]) -> None:
        """`logs` are the paths of the log and the journal, if they may be recorded."""
        #: In the order in which to copy them.
        self.files = (main, *logs)
        self._folder = folder
        self._name = paths.split(main)[1]
        self._logs = logs

    def found(self, path: str) -> Found | None:
        stat = self._folder.stat(paths.split(path)[1])
        return Found(stat, stamp_for(stat)) if stat and stat.kind is Kind.FILE else None

    def has_rested_since(self, stamps: Stamps) -> bool:
        # With its journal in memory, a paused transaction shows only by its lock.
        is_half_written = is_being_written(self._folder, self._name) and not self._has_a_log()
        return not is_half_written and self._stamps() == stamps

    def copy_whole(self, copy: Callable[[str, Found | None], None]) -> bool:
        """Have `copy` take each file until they fit together, and return whether they do."""
        # Locks come last, since they hold up its writers.
        return any(self._copy_once(copy, lock) for lock in (False, True, True))

    def _copy_once(self, copy: Callable[[str, Found | None], None], lock: bool) -> bool:
        with self._held_still() if lock else nullcontext(False) as is_held:
            before, log_id, main = self._stamps(), self._log_id(), self.files[0]
            if lock and not (is_held or log_id):
                return False
            for path in self.files:
                copy(path, self.found(path))
            return (
                self.has_rested_since(before)
                or (bool(log_id) and self._log_id() == log_id)
                or (is_held and self._stamps()[main] == before[main])
            )

    def _stamps(self) -> Stamps:
        return {path: found.stamp if (found := self.found(path)) else None for path in self.files}

    def _log_id(self) -> bytes:
        """The random bytes that the log or journal gets each time it starts, if there is one."""
        for path in filter(self.found, self._logs):
            name = paths.split(path)[1]
            with suppress(OSError, JujuError):
                if name.endswith("-wal"):
                    return first_bytes(self._folder, name)[_WAL_SALT]
                if is_hot_journal(self._folder, name):
                    return first_bytes(self._folder, name)[_JOURNAL_NONCE]
        return b""

    @contextmanager
    def _held_still(self) -> Iterator[bool]:
        """Yield whether the locks could be had."""
        is_held, deadline = False, time.monotonic() + _WAIT_SECONDS
        with ExitStack() as files:
            with suppress(OSError, JujuError):
                _lock(files.enter_context(self._open()), *_SHARED, deadline)
                if self._folder.stat(f"{self._name}-shm"):
                    index = files.enter_context(self._open("-shm"))
                    for slot in _READ_SLOTS:
                        _lock(index, slot, 1, deadline)
                is_held = True
            yield is_held

    def _has_a_log(self) -> bool:
        """A journal that no program has open may be left over from another journal mode."""
        with suppress(OSError, JujuError):
            names = [paths.split(path)[1] for path in filter(self.found, self._logs)]
            in_use = (name.endswith("-wal") or is_open(self._folder, name) for name in names)
            return any(in_use) or bool(self._log_id())
        return False

    def _open(self, ending: str = "") -> OpenFile:
        return self._folder.file(self._name + ending, linked_ok=True)


def is_being_written(folder: Folder, name: str) -> bool:
    """Whether SQLite has the file locked for writing. Other makers' databases lock all of it."""
    with suppress(OSError, JujuError), folder.file(name, linked_ok=True) as file:
        is_locked = partial(file.disk.is_write_locked, file.handle)
        return is_locked(*_SHARED) and not is_locked(0, 1)
    return False


def possible_databases(changed: Mapping[str, Found | None]) -> Iterator[str]:
    for path, found in changed.items():
        if found and found.stat.size and not found.stat.size % SMALLEST_PAGE:
            yield path
        if (main := main_file(path)) != path:
            yield main


def _lock(file: OpenFile, start: int, length: int, deadline: float) -> None:
    while True:
        try:
            return file.disk.lock_shared(file.handle, start, length)
        except BlockingIOError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.001)
