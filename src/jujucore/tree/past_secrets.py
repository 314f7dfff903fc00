"""The values that each secret file has held. Any other file, or its past, may still hold one.

They are stored apart from the files' copies, which may expire or be purged first. The timeline
masks them all. Today's files mask only the newest keys, as a word or a name that was once a
password may well be in everyday use.
"""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Final, Literal, TypeAlias

from jujucore.cipher import Cipher
from jujucore.errors import JujuError
from jujucore.fs.by_path import read_plain
from jujucore.fs.workspace_fs import WorkspaceFS
from jujucore.secrets import Secrets
from jujucore.secrets.masking import values_among
from jujucore.secrets.values import LARGEST_FILE, Labelled, is_distinctive, remembered
from jujucore.store import Store

_Column: TypeAlias = Literal["all_values", "newest_keys"]

_PURPOSE: Final = b"past secrets"
_MOST_GONE_FROM_A_FILE: Final = 20_000
_MOST_GONE_KEYS: Final = 1000


class PastSecrets:
    def __init__(self, store: Store, cipher: Cipher, workspace_id: str) -> None:
        self._store = store
        self._cipher = cipher
        self._workspace_id = workspace_id
        #: The newest row that has been read, each file's values up to that, and all together.
        self._read: dict[_Column, tuple[int, dict[str, Secrets], Secrets]] = {}

    def to_mask(self, column: _Column, fs: WorkspaceFS) -> Secrets:
        """It is the same object until a row changes."""
        newest, by_path, whole = self._read.get(column, (0, {}, Secrets()))
        if rows := self._rows_after(newest, column):
            by_path = by_path | {path: _still_secret(fs, path, values) for _, path, values in rows}
            whole = Secrets.joined(by_path.values())
            self._read[column] = rows[-1][0], by_path, whole
        return whole

    def by_path(self) -> dict[str, list[bytes]]:
        return {path: values for _, path, values in self._rows_after(0, "all_values")}

    def add(self, path: str, values: set[bytes]) -> None:
        sql = "SELECT all_values, newest_keys FROM past_secrets WHERE workspace_id = ? AND path = ?"
        row = self._store.row(sql, self._workspace_id, os.fsencode(path))
        had, had_keys = map(self._open, row) if row else ([], [])
        has = remembered(had, values, _MOST_GONE_FROM_A_FILE)
        has_keys = remembered(had_keys, set(filter(is_distinctive, values)), _MOST_GONE_KEYS)
        if set(has) != set(had) or set(has_keys) != set(had_keys):
            self.replace(path, has, has_keys)

    def replace(self, path: str, values: Iterable[bytes], keys: Iterable[bytes]) -> None:
        """Both come oldest first."""
        self._store.write(
            "INSERT OR REPLACE INTO past_secrets VALUES (NULL, ?, ?, ?, ?)",
            self._workspace_id,
            os.fsencode(path),
            self._seal(keys),
            self._seal(values),
        )

    def drop_all(self) -> None:
        self._store.write("DELETE FROM past_secrets WHERE workspace_id = ?", self._workspace_id)

    def _rows_after(self, newest: int, column: _Column) -> list[tuple[int, str, list[bytes]]]:
        # The `+` keeps SQLite on the ids, so that asking for news reads no old row.
        sql = f"SELECT id, path, {column} FROM past_secrets WHERE +workspace_id = ? AND id > ?"
        rows = self._store.rows(f"{sql} ORDER BY id", self._workspace_id, newest)
        return [(row_id, os.fsdecode(path), self._open(sealed)) for row_id, path, sealed in rows]

    def _seal(self, values: Iterable[bytes]) -> bytes:
        listed = [(v.decode("latin-1"), v.span if isinstance(v, Labelled) else ()) for v in values]
        return self._cipher.seal(_PURPOSE, json.dumps(listed).encode())

    def _open(self, sealed: bytes) -> list[bytes]:
        """A damaged key is no better than a lost one, and must not stop the reading of files."""
        with suppress(JujuError):
            listed = json.loads(self._cipher.open(_PURPOSE, sealed) or "[]")
            values = ((text.encode("latin-1"), span) for text, span in listed)
            return [Labelled.at(value, *span) if span else value for value, span in values]
        return []


def _still_secret(fs: WorkspaceFS, path: str, values: list[bytes]) -> Secrets:
    """Less those that the file shows anyway, now that the rules have made it an ordinary one."""
    if fs.rules.names.is_declared_public(path):
        return Secrets()
    is_shown = fs.rules.allows(path) and not os.path.islink(file := fs.root / path)
    shown = values_among([read_plain(file, LARGEST_FILE)], values) if is_shown else set()
    return Secrets.printed(value for value in values if value not in shown)
