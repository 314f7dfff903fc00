"""The folder as the newest point has it, with one row for each path.

Each process keeps the rows in memory, and reads again only those that later points have changed.
Its caller holds the workspace's lock.
"""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Final, NamedTuple

from jujucore.cipher import Cipher
from jujucore.edits.steps import Node, node_from_json, node_to_text
from jujucore.fs import paths
from jujucore.store import Store
from jujucore.tree.areas import Area

_COLUMNS: Final = "path, node, area, stamp"
_SECRET: Final = Area.SECRET.value


class HeadEntry(NamedTuple):
    node: Node
    area: Area
    #: Of its stat. It is empty if an equal stat would not prove that the file is unchanged.
    stamp: str = ""


class Head:
    def __init__(self, store: Store, cipher: Cipher, workspace_id: str) -> None:
        #: For each folder, the stamps of its entries by name.
        self.stamps: dict[str, dict[str, str]] = {}
        #: The paths whose content is not in the store, as they are too large or unreadable.
        self.by_stat: set[str] = set()
        self.secrets: set[str] = set()
        self.secret_links: set[str] = set()
        self._store = store
        self._cipher = cipher
        self._workspace_id = workspace_id
        # A node is parsed only when it is needed, as most never are.
        self._rows: dict[str, tuple[str, str]] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __contains__(self, path: str) -> bool:
        return path in self._rows

    def get(self, path: str) -> HeadEntry | None:
        if (row := self._rows.get(path)) is None:
            return None
        node = node_from_json(json.loads(row[0]), self._cipher.open_hash)
        assert node
        parent, name = paths.split(path)
        return HeadEntry(node, Area(row[1]), self.stamps[parent][name])

    def node(self, path: str) -> Node | None:
        return entry.node if (entry := self.get(path)) else None

    def stored_node(self, path: str) -> Node | None:
        """Read one node from the store. This needs neither the lock nor the rows in memory."""
        sql = "SELECT node FROM heads WHERE workspace_id = ? AND path = ?"
        row = self._store.row(sql, self._workspace_id, os.fsencode(path))
        return node_from_json(json.loads(row[0]), self._cipher.open_hash) if row else None

    def in_area(self, area: Area) -> list[str]:
        return [path for path, row in self._rows.items() if row[1] == area.value]

    def load(self, only: Iterable[str] | None = None) -> None:
        """Read these paths from the store again, or all of them."""
        sql = f"SELECT {_COLUMNS} FROM heads WHERE workspace_id = ?"
        if only is None:
            self.stamps.clear()
            self.by_stat.clear()
            self.secrets.clear()
            self.secret_links.clear()
            self._rows.clear()
            for raw, *row in self._store.rows(sql, self._workspace_id):
                self._remember(os.fsdecode(raw), *row)
            self._check_key()
            return
        for path in only:
            found = self._store.row(f"{sql} AND path = ?", self._workspace_id, os.fsencode(path))
            if found:
                self._remember(path, *found[1:])
            else:
                self._forget(path)

    def write(self, updates: Mapping[str, HeadEntry | None]) -> None:
        """Change rows, and the memory. If the transaction then fails, call `load`."""
        kept, gone = [], []
        for path, entry in updates.items():
            if entry is None:
                gone.append((self._workspace_id, os.fsencode(path)))
                self._forget(path)
                continue
            node, is_secret = entry.node, entry.area is Area.SECRET
            text = node_to_text(node, self._cipher.seal_hash if is_secret else str)
            row = (text, entry.area.value, entry.stamp)
            blob = self._cipher.blob_key(node.hash) if node.is_hashed else None
            kept.append((self._workspace_id, os.fsencode(path), *row, blob))
            self._remember(path, *row)
        if gone:
            self._store.write_many("DELETE FROM heads WHERE workspace_id = ? AND path = ?", gone)
        if kept:
            self._store.write_many(
                "INSERT OR REPLACE INTO heads VALUES (?, ?, ?, ?, ?, ?)", sorted(kept)
            )

    def distrust(self, doubtful: Iterable[str]) -> None:
        """Have the next look read and store these files again."""
        entries = ((path, self.get(path)) for path in list(doubtful))
        self.write({path: entry._replace(stamp="") for path, entry in entries if entry})

    def _check_key(self) -> None:
        """After the key was lost, no stored copy can be found, so all files are read again."""
        sql = "SELECT path, blob FROM heads WHERE workspace_id = ? AND blob NOT NULL LIMIT 1"
        if (row := self._store.row(sql, self._workspace_id)) is None:
            return
        node = self.node(os.fsdecode(row["path"]))
        if node and self._cipher.blob_key(node.hash) != row["blob"]:
            self.stamps.update({f: dict.fromkeys(names, "") for f, names in self.stamps.items()})

    def _remember(self, path: str, node: str, area: str, stamp: str) -> None:
        parent, name = paths.split(path)
        self._rows[path] = node, area
        self.stamps.setdefault(parent, {})[name] = stamp
        self.secret_links.discard(path)
        if area == _SECRET:
            self.secrets.add(path)
            if node.startswith('["symlink"'):
                self.secret_links.add(path)
        else:
            self.secrets.discard(path)
        if '"stat:' in node:
            self.by_stat.add(path)
        else:
            self.by_stat.discard(path)

    def _forget(self, path: str) -> None:
        if self._rows.pop(path, None):
            parent, name = paths.split(path)
            del self.stamps[parent][name]
            if not self.stamps[parent]:
                del self.stamps[parent]
            self.secrets.discard(path)
            self.secret_links.discard(path)
            self.by_stat.discard(path)
