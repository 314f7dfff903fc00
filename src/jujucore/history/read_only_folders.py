"""Writing inside read-only folders. Their modes are journaled, so a crash leaves none open."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Final

from jujucore.errors import JujuError, os_errors
from jujucore.fs import Kind, Stat, WorkspaceFS, paths
from jujucore.fs.cursor import Cursor
from jujucore.history.syncing import SyncBatch
from jujucore.store import Store

_WRITE_AND_ENTER: Final = 0o300


class ReadOnlyFolders:
    """Those that one changeset writes in."""

    def __init__(self, fs: WorkspaceFS, store: Store, changeset_id: str) -> None:
        #: The folders that this object has made writable, or tried to.
        self.opened: set[str] = set()
        self._fs = fs
        self._store = store
        self._changeset_id = changeset_id

    @contextmanager
    def made_writable(self, folders: Iterable[str]) -> Iterator[None]:
        """Let the owner write in those of the folders that are read-only, for the block."""
        if not (modes := self._read_only(folders)):
            yield
            return
        with self._store.transaction(durable=True):
            self._store.write_many(
                "INSERT OR IGNORE INTO opened_folders VALUES (?, ?, ?)",
                ((self._changeset_id, os.fsencode(path), mode) for path, mode in modes.items()),
            )
        self.opened.update(modes)
        try:
            with Cursor(self._fs) as cursor:
                for path, mode in modes.items():
                    # In somebody else's folder, the write that follows fails and names the file.
                    with (
                        os_errors(f"write in {path}"),
                        suppress(PermissionError),
                        cursor.folder(path) as folder,
                    ):
                        cursor.disk.set_mode(folder.handle, mode | _WRITE_AND_ENTER)
            yield
        except BaseException:
            with suppress(JujuError):  # The recovery that follows tries again.
                self.restore_modes()
            raise
        self.restore_modes()

    def restore_modes(self) -> None:
        """Give the folders their modes back, whichever process made them writable."""
        where = "FROM opened_folders WHERE changeset_id = ?"
        rows = self._store.rows(f"SELECT path, mode {where} ORDER BY path DESC", self._changeset_id)
        if not rows:
            return
        with Cursor(self._fs) as cursor, SyncBatch() as batch:
            for path, mode in ((os.fsdecode(raw), mode) for raw, mode in rows):
                # If it is gone, a power cut must not bring it back once its mode is forgotten.
                nearest, stat = _nearest_folder(cursor, path)
                with os_errors(f"restore {path}"):
                    batch.add_folder(folder := cursor.folder(nearest))
                    # Any other mode is one that somebody has chosen since.
                    if nearest == path and stat.mode == mode | _WRITE_AND_ENTER:
                        cursor.disk.set_mode(folder.handle, mode)
        self._store.write(f"DELETE {where}", self._changeset_id)

    def _read_only(self, folders: Iterable[str]) -> dict[str, int]:
        modes = {}
        with Cursor(self._fs) as cursor:
            for path in sorted(folders):
                stat = cursor.peek(path)
                if stat and stat.kind is Kind.DIRECTORY and ~stat.mode & _WRITE_AND_ENTER:
                    modes[path] = stat.mode
        return modes


def _nearest_folder(cursor: Cursor, path: str) -> tuple[str, Stat]:
    while (stat := cursor.peek(path)) is None or stat.kind is not Kind.DIRECTORY:
        path = paths.split(path)[0]
    return path, stat
