"""The values that each secret file has held. Any other file, or its past, may still hold one.

They are stored apart from the files' copies, which may expire or be purged first.
"""

import json
import os
from collections.abc import Callable, Iterable
from typing import Final, NamedTuple

from jujucore.cipher import Cipher
from jujucore.secrets import Secrets
from jujucore.secrets.values import Labelled, is_distinctive, remembered
from jujucore.store import Store

_PURPOSE: Final = b"past secrets"
_MOST_GONE_FROM_A_FILE: Final = 20_000


class Past(NamedTuple):
    all: Secrets = Secrets()
    #: Without plain words, which today's files may use in their everyday sense.
    distinctive: Secrets = Secrets()


class PastSecrets:
    def __init__(self, store: Store, cipher: Cipher, workspace_id: str) -> None:
        self._store = store
        self._cipher = cipher
        self._workspace_id = workspace_id
        #: The newest row that has been read, each file's values up to that, and all together.
        self._read = 0, dict[str, Past](), Past()

    def to_mask(self, is_public: Callable[[str], bool]) -> Past:
        """It is the same object until a row changes, so `is_public` must not change its mind."""
        newest, by_path, whole = self._read
        if rows := self._rows_after(newest):
            by_path = by_path | {
                path: Past(Secrets.printed(values), Secrets.printed(filter(is_distinctive, values)))
                for _, path, values in rows
                if not is_public(path)
            }
            whole = Past(*map(Secrets.joined, zip(*by_path.values(), strict=True)))
            self._read = rows[-1][0], by_path, whole
        return whole

    def by_path(self) -> dict[str, list[bytes]]:
        return {path: values for _, path, values in self._rows_after(0)}

    def add(self, path: str, values: set[bytes]) -> None:
        sql = "SELECT sealed FROM past_secrets WHERE workspace_id = ? AND path = ?"
        row = self._store.row(sql, self._workspace_id, os.fsencode(path))
        if not values.issubset(known := self._open(row[0]) if row else []):
            self.replace(path, remembered(known, values, _MOST_GONE_FROM_A_FILE))

    def replace(self, path: str, oldest_first: Iterable[bytes]) -> None:
        listed = [
            (value.decode("latin-1"), value.span if isinstance(value, Labelled) else ())
            for value in oldest_first
        ]
        self._store.write(
            "INSERT OR REPLACE INTO past_secrets (workspace_id, path, sealed) VALUES (?, ?, ?)",
            self._workspace_id,
            os.fsencode(path),
            self._cipher.seal(_PURPOSE, json.dumps(listed).encode()),
        )

    def drop_all(self) -> None:
        self._store.write("DELETE FROM past_secrets WHERE workspace_id = ?", self._workspace_id)

    def _rows_after(self, newest: int) -> list[tuple[int, str, list[bytes]]]:
        # The `+` keeps SQLite on the ids, so that asking for news reads no old row.
        sql = "SELECT id, path, sealed FROM past_secrets WHERE +workspace_id = ? AND id > ?"
        rows = self._store.rows(f"{sql} ORDER BY id", self._workspace_id, newest)
        return [(row_id, os.fsdecode(path), self._open(sealed)) for row_id, path, sealed in rows]

    def _open(self, sealed: bytes) -> list[bytes]:
        listed = json.loads(self._cipher.open(_PURPOSE, sealed) or "[]")
        values = ((text.encode("latin-1"), span) for text, span in listed)
        return [Labelled.at(value, *span) if span else value for value, span in values]
