"""The values that secret files have held, since an old diff of any other file may show one.

They are stored apart from the files' copies, which may expire or be purged before that diff.
"""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Final

from jujucore.cipher import Cipher
from jujucore.edits.steps import Node
from jujucore.errors import JujuError
from jujucore.fs import Kind
from jujucore.fs.by_path import read_plain
from jujucore.history.blobs import Blobs
from jujucore.history.head import Head, HeadEntry
from jujucore.secrets import Secrets
from jujucore.secrets.masking import values_among
from jujucore.secrets.values import LARGEST_FILE, Labelled, bare_values, remembered
from jujucore.store import Store
from jujucore.tree.areas import Area

_PURPOSE: Final = b"past secrets"
_MOST_GONE_FROM_A_FILE: Final = 20_000


class PastSecrets:
    def __init__(self, store: Store, cipher: Cipher, blobs: Blobs, workspace_id: str) -> None:
        self._store = store
        self._cipher = cipher
        self._blobs = blobs
        self._workspace_id = workspace_id
        #: The newest row that has been read, and each file's secrets up to that.
        self._read = 0, dict[str, Secrets]()

    def all_but(self, is_public: Callable[[str], bool]) -> Secrets:
        newest, known = self._read
        if rows := self._rows_after(newest):
            known = known | {path: Secrets.printed(values) for _, path, values in rows}
            self._read = rows[-1][0], known
        return Secrets.joined(known[path] for path in known if not is_public(path))

    def note(self, root: Path, head: Head, updates: Mapping[str, HeadEntry | None]) -> None:
        """Store the values of the secret files that a look has found changed, before its point."""
        links = set(head.secret_links)
        for path, new in updates.items():
            is_secret = new is not None and new.area is Area.SECRET
            if not (is_secret or path in head.secrets):
                continue
            nodes = head.node(path), new.node if new and is_secret else None
            if nodes[0] != nodes[1] or path not in head.secrets:
                self._add(path, {value for node in nodes for value in self._values_of(root, node)})
            if nodes[1] and nodes[1].kind is Kind.SYMLINK:
                links.add(path)
        # What a link leads to may lie outside, and change with no step.
        for path in links:
            self._add(path, bare_values(read_plain(root / path, LARGEST_FILE), root.name))

    def purge(self, root: Path, head: Head, texts: Iterable[bytes]) -> list[str]:
        """Drop each value that none of the texts holds, and name the files whose old ones stay."""
        rows = [
            (path, values, set(values) - self._values_of(root, head.node(path)))
            for _, path, values in self._rows_after(0)
        ]
        doubtful = Secrets.printed(value for _, _, old in rows for value in old).values
        held = values_among(texts, doubtful) if doubtful else set()
        kept = {
            # A copy may hold a value only in part, or encoded.
            path: [*held & Secrets.printed(unheld).values, *(v for v in values if v not in unheld)]
            for path, values, old in rows
            if (unheld := old - held)
        }
        if kept:
            with self._store.erasing():
                for path, values in kept.items():
                    self._write(path, values)
        return [path for path, _, old in rows if old & held]

    def drop_all(self) -> None:
        self._store.write("DELETE FROM past_secrets WHERE workspace_id = ?", self._workspace_id)

    def _values_of(self, root: Path, node: Node | None) -> set[bytes]:
        if node and node.kind is Kind.FILE and node.is_hashed and node.size <= LARGEST_FILE:
            with suppress(JujuError):
                return bare_values(self._blobs.read(node.hash), root.name)
        return set()

    def _add(self, path: str, values: set[bytes]) -> None:
        sql = "SELECT sealed FROM past_secrets WHERE workspace_id = ? AND path = ?"
        row = self._store.row(sql, self._workspace_id, os.fsencode(path))
        if not values.issubset(known := self._open(row[0]) if row else []):
            self._write(path, remembered(known, values, _MOST_GONE_FROM_A_FILE))

    def _rows_after(self, newest: int) -> list[tuple[int, str, list[bytes]]]:
        sql = "SELECT id, path, sealed FROM past_secrets WHERE workspace_id = ? AND id > ?"
        rows = self._store.rows(f"{sql} ORDER BY id", self._workspace_id, newest)
        return [(row_id, os.fsdecode(path), self._open(sealed)) for row_id, path, sealed in rows]

    def _write(self, path: str, oldest_first: Iterable[bytes]) -> None:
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

    def _open(self, sealed: bytes) -> list[bytes]:
        listed = json.loads(self._cipher.open(_PURPOSE, sealed) or "[]")
        values = ((text.encode("latin-1"), span) for text, span in listed)
        return [Labelled.at(value, *span) if span else value for value, span in values]
