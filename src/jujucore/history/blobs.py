"""The contents that changesets need for undo and redo, kept once each, by hash."""

import hashlib
import json
import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import Final

from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.fs import Disk, Folder
from jujucore.store import Store

# Up to this size a content is a row, which the journal's own sync makes durable for free.
_LARGEST_ROW: Final = 1024 * 1024
_DROPPED_AT_ONCE: Final = 200


class HashMismatch(Exception):
    pass


class Blobs:
    """A workspace's stored contents. Writing and dropping need the workspace's lock."""

    def __init__(self, store: Store, disk: Disk, folder: Path, workspace_id: str) -> None:
        self._store = store
        self._disk = disk
        self._folder = folder
        self._workspace_id = workspace_id

    @property
    def size(self) -> int:
        sql = "SELECT total(size) FROM content_totals WHERE workspace_id = ?"
        return int(self._store.rows(sql, self._workspace_id)[0][0])

    def missing(self, hashes: Iterable[str]) -> set[str]:
        sql = (
            "SELECT value FROM json_each(?)"
            " WHERE NOT EXISTS (SELECT 1 FROM contents WHERE workspace_id = ? AND hash = value)"
        )
        rows = self._store.rows(sql, json.dumps(list(hashes)), self._workspace_id)
        return {row[0] for row in rows}

    def put(self, content_hash: str, size: int, chunks: Iterable[bytes]) -> None:
        """Store a missing content, or raise `HashMismatch`. The next durable commit syncs it."""
        self._add(content_hash, size, _checked(chunks, content_hash))

    def _add(self, content_hash: str, size: int, chunks: Iterable[bytes]) -> None:
        data = None
        if size <= _LARGEST_ROW:
            data = b"".join(chunks)
        else:
            self._write_file(self._name(content_hash), chunks)
        store = self._store
        with store.transaction(durable=False):
            row = store.insert(
                "contents", workspace_id=self._workspace_id, hash=content_hash, size=size
            )
            if data is not None:
                store.insert("small_contents", id=row, data=data)
            self._count(size)

    def put_all(self, contents: Mapping[str, bytes]) -> bool:
        """Store those that are missing, and tell whether there were any."""
        new = {key: contents[key] for key in sorted(self.missing(contents))}
        small = {key: content for key, content in new.items() if len(content) <= _LARGEST_ROW}
        # Files are written outside the transaction, which holds up every other process.
        for key in sorted(new.keys() - small.keys()):
            self._add(key, len(new[key]), [new[key]])
        if small:
            with self._store.transaction(durable=False):
                for key, content in small.items():
                    self._add(key, len(content), [content])
        return bool(new)

    def keep_for_changeset(self, hashes: Iterable[str], seq: int, now: float) -> None:
        self._update(hashes, "last_changeset = ?, last_used_at = ?", seq, now)

    def keep_for_plan(self, hashes: Iterable[str], until: float) -> None:
        self._update(hashes, "planned_until = max(planned_until, ?)", until)

    def size_in_plans_alone(self) -> int:
        sql = "SELECT total(size) FROM contents WHERE workspace_id = ? AND last_changeset = 0"
        return int(self._store.rows(sql, self._workspace_id)[0][0])

    def drop(self, condition: str, *parameters: object, most_bytes: float = math.inf) -> None:
        """Drop those that meet the SQL `condition`, longest unused first, up to `most_bytes`.

        What a checkpoint may need stays.
        """
        sql = (
            f"SELECT id, hash, size FROM contents c WHERE workspace_id = ? AND {condition}"
            " AND NOT EXISTS (SELECT 1 FROM baseline b"
            "   WHERE b.workspace_id = c.workspace_id AND b.hash = c.hash)"
            f" ORDER BY last_changeset LIMIT {_DROPPED_AT_ONCE}"
        )
        while most_bytes > 0 and (found := self._store.rows(sql, self._workspace_id, *parameters)):
            freed = list(accumulate(row["size"] for row in found))
            rows = found[: bisect_left(freed, most_bytes) + 1]
            files = [self._name(row["hash"]) for row in rows if row["size"] > _LARGEST_ROW]
            # A row that outlived its file would let a later change go without a backup.
            with self._store.transaction(durable=bool(files)):
                for row in rows:
                    self._store.write("DELETE FROM contents WHERE id = ?", row["id"])
                self._count(-freed[len(rows) - 1])
            self._unlink(files)
            most_bytes -= freed[len(rows) - 1]

    def drop_orphans(self) -> None:
        """Remove the files that a crash has left without a row."""
        with os_errors("list the stored contents"), self._open() as folder:
            names = {name for name in folder.entries() if name.startswith(f"{self._workspace_id}-")}
        by_hash = {f"sha256:{name.rpartition('-')[2]}": name for name in names}
        self._unlink([by_hash[content_hash] for content_hash in self.missing(by_hash)])

    def chunks(self, content_hash: str) -> Iterator[bytes]:
        """Yield a content's bytes. If they are damaged, it raises before the end."""
        sql = (
            "SELECT data FROM contents LEFT JOIN small_contents USING (id)"
            " WHERE workspace_id = ? AND hash = ?"
        )
        row = self._store.row(sql, self._workspace_id, content_hash)
        try:
            if row is None:
                raise FileNotFoundError
            if row["data"] is not None:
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

    def _update(self, hashes: Iterable[str], assignments: str, *values: object) -> None:
        self._store.write(
            f"UPDATE contents SET {assignments}"
            " WHERE workspace_id = ? AND hash IN (SELECT value FROM json_each(?))",
            *(*values, self._workspace_id, json.dumps(list(hashes))),
        )

    def _count(self, size: int) -> None:
        sql = (
            "INSERT INTO content_totals VALUES (?2, ?1) ON CONFLICT DO UPDATE SET size = size + ?1"
        )
        self._store.write(sql, size, self._workspace_id)

    def _unlink(self, names: list[str]) -> None:
        for name in names:
            with (
                os_errors("drop a stored content"),
                self._open() as folder,
                suppress(FileNotFoundError),
            ):
                self._disk.unlink(folder.handle, name)

    def _write_file(self, name: str, chunks: Iterable[bytes]) -> None:
        temporary = f"{self._workspace_id}-partial"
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
