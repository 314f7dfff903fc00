"""The contents that changesets need for undo and redo, kept once each, by hash."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Final

from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.fs import Disk, Folder
from jujucore.store import Store

# Up to this size a content is a row, which the journal's own sync makes durable for free.
_LARGEST_ROW: Final = 1024 * 1024


class HashMismatch(Exception):
    pass


class Contents:
    """Writing needs the workspace's lock."""

    def __init__(self, store: Store, disk: Disk, folder: Path, workspace_id: str) -> None:
        self._store = store
        self._disk = disk
        self._folder = folder
        self._workspace_id = workspace_id

    def has(self, content_hash: str) -> bool:
        sql = "SELECT 1 FROM contents WHERE workspace_id = ? AND hash = ?"
        return self._store.row(sql, self._workspace_id, content_hash) is not None

    def put(self, content_hash: str, size: int, chunks: Iterable[bytes]) -> None:
        """Durable with the next durable commit. Raises `HashMismatch` for other bytes."""
        checked, data = _checked(chunks, content_hash), None
        if size <= _LARGEST_ROW:
            data = b"".join(checked)
        else:
            self._write_file(self._name(content_hash), checked)
        sql = "INSERT OR IGNORE INTO contents VALUES (?, ?, ?, ?)"
        self._store.write(sql, self._workspace_id, content_hash, size, data)

    def chunks(self, content_hash: str) -> Iterator[bytes]:
        """Raises before the end if they are not the bytes that were stored."""
        sql = "SELECT data FROM contents WHERE workspace_id = ? AND hash = ?"
        row = self._store.row(sql, self._workspace_id, content_hash)
        try:
            if row is not None and row["data"] is not None:
                yield from _checked([row["data"]], content_hash)
                return
            with (
                self._open() as folder,
                folder.file(self._name(content_hash), linked_ok=True) as file,
            ):
                yield from _checked(file.chunks(), content_hash)
        except (HashMismatch, FileNotFoundError):
            raise JujuError(
                ErrorCode.STORE_ERROR,
                f"The stored content {content_hash} is missing or damaged.",
                recovery="Restore the state folder from a backup, or make the change by hand.",
            ) from None

    def read(self, content_hash: str) -> bytes:
        with os_errors("read a stored content"):
            return b"".join(self.chunks(content_hash))

    def _write_file(self, name: str, chunks: Iterable[bytes]) -> None:
        temporary = f"{self._workspace_id}.partial"
        with os_errors("keep a copy for undo"), self._open() as folder:
            with suppress(FileNotFoundError):
                self._disk.unlink(folder.handle, temporary)
            try:
                with folder.create(temporary, 0o600) as file:
                    file.write(chunks)
                    self._disk.sync_file(file.handle)
                self._disk.rename(folder.handle, temporary, folder.handle, name)
            except BaseException:
                with suppress(OSError):
                    self._disk.unlink(folder.handle, temporary)
                raise
            folder.sync()

    def _open(self) -> Folder:
        return Folder(self._disk, self._disk.open_root(self._folder), self._folder.name)

    def _name(self, content_hash: str) -> str:
        return f"{self._workspace_id}-{content_hash.partition(':')[2]}"


def _checked(chunks: Iterable[bytes], content_hash: str) -> Iterator[bytes]:
    state = hashlib.sha256()
    for chunk in chunks:
        state.update(chunk)
        yield chunk
    if f"sha256:{state.hexdigest()}" != content_hash:
        raise HashMismatch
