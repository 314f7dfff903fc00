"""The ignored paths that the owner has agreed to leave unprotected."""

import os
from collections.abc import Iterable

from jujucore.store import Store


class AcceptedRisks:
    def __init__(self, store: Store, workspace_id: str) -> None:
        self._store = store
        self._workspace_id = workspace_id

    def all(self) -> set[str]:
        sql = "SELECT path FROM accepted_risks WHERE workspace_id = ?"
        return {os.fsdecode(row[0]) for row in self._store.rows(sql, self._workspace_id)}

    def add(self, paths: Iterable[str]) -> None:
        rows = ((self._workspace_id, os.fsencode(path)) for path in paths)
        self._store.write_many("INSERT OR IGNORE INTO accepted_risks VALUES (?, ?)", rows)
