"""Syncing many files or folders at once, so that the disk can serve them with one flush."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Final, Self

from jujucore.errors import JujuError, os_errors
from jujucore.fs import Folder
from jujucore.fs.handles import NewFile

# macOS lets a process have only 256 open files by default.
_MOST_OPEN: Final = 96
_THREADS: Final = 24
#: Fewer than this are synced one after the other.
_FEW: Final = 8


class SyncFailed(JujuError):
    """A folder's sync failed. Trying again could succeed after the kernel has dropped the data."""


class SyncBatch:
    """It takes over open handles. All are synced once its block has ended without an error."""

    def __init__(self) -> None:
        self._open = ExitStack()
        self._due: list[Callable[[], None]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        with self._open:
            if kind is None:
                self._flush()

    def add_file(self, file: NewFile, path: str) -> None:
        """Take a file that the caller is about to write. `path` is its name in messages."""
        self._add(file, partial(_sync_file, file, path))

    def add_folder(self, folder: Folder) -> None:
        self._add(folder, partial(sync_folder, folder))

    def _add(self, opened: NewFile | Folder, sync: Callable[[], None]) -> None:
        try:
            if len(self._due) >= _MOST_OPEN:
                self._flush()
        finally:
            self._open.enter_context(opened)
        self._due.append(sync)

    def _flush(self) -> None:
        due, self._due = self._due, []
        if len(due) < _FEW:
            _run_all(due)
        else:
            from concurrent.futures import ThreadPoolExecutor

            with ThreadPoolExecutor(_THREADS) as pool:
                list(pool.map(_run_all, (due[n::_THREADS] for n in range(min(len(due), _THREADS)))))
        self._open.close()


def sync_folder(folder: Folder) -> None:
    try:
        with os_errors(f"sync the folder {folder.path}"):
            folder.sync()
    except JujuError as error:
        raise SyncFailed(error.code, error.message, detail=error.detail) from error


def _sync_file(file: NewFile, path: str) -> None:
    with os_errors(f"write {path}"):
        file.disk.sync_file(file.handle)


def _run_all(syncs: list[Callable[[], None]]) -> None:
    for sync in syncs:
        sync()
