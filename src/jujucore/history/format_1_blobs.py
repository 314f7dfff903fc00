"""The contents that store format 1 kept, which are read in place until they expire."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Final

from jujucore.errors import os_errors
from jujucore.fs.handles import CHUNK_BYTES
from jujucore.store import Store

# A larger content is a file, and not a row.
_LARGEST_ROW: Final = 1024 * 1024


class Format1Blobs:
    def __init__(self, store: Store, folder: Path, workspace_id: str) -> None:
        self._store = store
        self._folder = folder
        self._workspace_id = workspace_id

    def all(self) -> list[str]:
        sql = "SELECT hash FROM contents WHERE workspace_id = ?"
        return [row[0] for row in self._store.rows(sql, self._workspace_id)]

    def among(self, hashes: Iterable[str]) -> set[str]:
        sql = (
            "SELECT hash FROM contents"
            " WHERE workspace_id = ? AND hash IN (SELECT value FROM json_each(?))"
        )
        rows = self._store.rows(sql, self._workspace_id, json.dumps(list(hashes)))
        return {row[0] for row in rows}

    def chunks(self, content_hash: str) -> Iterator[bytes]:
        """Yield what is stored under the hash, which may be nothing. The caller checks it."""
        sql = (
            "SELECT data FROM contents LEFT JOIN small_contents USING (id)"
            " WHERE workspace_id = ? AND hash = ?"
        )
        row = self._store.row(sql, self._workspace_id, content_hash)
        if row and row["data"] is not None:
            yield row["data"]
        elif row:
            with suppress(FileNotFoundError), self._path(content_hash).open("rb") as file:
                yield from iter(lambda: file.read(CHUNK_BYTES), b"")

    def keep_for_changeset(self, seq: int, hashes: Iterable[str]) -> None:
        if not self._store.row("SELECT 1 FROM contents WHERE workspace_id = ?", self._workspace_id):
            return
        sql = "UPDATE contents SET last_changeset = ? WHERE workspace_id = ? AND hash = ?"
        self._store.write_many(sql, ((seq, self._workspace_id, each) for each in hashes))

    def last_used_by(self, seq: int, now: float) -> list[str]:
        """The hashes that no changeset after `seq`, plan or checkpoint needs, oldest first."""
        sql = (
            "SELECT hash FROM contents c WHERE workspace_id = ?1 AND last_changeset <= ?"
            " AND planned_until <= ? AND NOT EXISTS"
            " (SELECT 1 FROM format_1_baseline b WHERE b.workspace_id = ?1 AND b.hash = c.hash)"
            " ORDER BY last_changeset"
        )
        return [row[0] for row in self._store.rows(sql, self._workspace_id, seq, now)]

    def drop(self, content_hash: str) -> int:
        """Drop a content, and return the bytes that this frees."""
        sql = "DELETE FROM contents WHERE workspace_id = ? AND hash = ? RETURNING size"
        size = sum(row[0] for row in self._store.rows(sql, self._workspace_id, content_hash))
        if size > _LARGEST_ROW:
            with os_errors("drop a stored content"):
                self._path(content_hash).unlink(missing_ok=True)
        return int(size)

    def drop_orphans(self) -> None:
        """Drop the files with no row, which a crash or a server of format 1 has left."""
        with os_errors("drop a stored content"):
            files = self._folder.glob(f"{self._workspace_id}-*")
            by_hash = {f"sha256:{path.name.rpartition('-')[2]}": path for path in files}
            for content_hash in by_hash.keys() - self.among(by_hash):
                by_hash[content_hash].unlink(missing_ok=True)

    def _path(self, content_hash: str) -> Path:
        return self._folder / f"{self._workspace_id}-{content_hash.partition(':')[2]}"
