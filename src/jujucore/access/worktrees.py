"""Which workspaces are worktrees that JUJU has made, of what and for whom."""

import os
from pathlib import Path
from typing import Any

import attrs

from jujucore.store import Row, Store


@attrs.frozen
class Worktree:
    workspace_id: str
    parent_id: str
    name: str
    branch: str
    principal: str
    #: The top of the checkout.
    folder: Path
    #: The workspace's root: below `folder` if the parent is a subfolder of its repository.
    root: Path
    #: What tells its root from any other folder at that path.
    birthmark: str = ""


class WorktreeTable:
    def __init__(self, store: Store) -> None:
        self._store = store

    def find(self, workspace_id: str) -> Worktree | None:
        return next(iter(self._select("workspace_id", workspace_id)), None)

    def of(self, parent_id: str) -> list[Worktree]:
        """Oldest first."""
        return self._select("parent_id", parent_id)

    def add(self, worktree: Worktree) -> None:
        columns = attrs.asdict(worktree, filter=attrs.filters.exclude("root", "birthmark"))
        with self._store.transaction(durable=True):
            self._store.insert("worktrees", **columns | {"folder": os.fsencode(worktree.folder)})

    def remove(self, workspace_id: str) -> None:
        with self._store.transaction(durable=True):
            self._store.write("DELETE FROM worktrees WHERE workspace_id = ?", workspace_id)

    def _select(self, column: str, value: str) -> list[Worktree]:
        rows = self._store.rows(
            "SELECT t.*, w.root, coalesce(w.birthmark, '') AS birthmark"
            " FROM worktrees t JOIN workspaces w ON w.id = t.workspace_id"
            f" WHERE t.{column} = ? ORDER BY t.rowid",
            value,
        )
        return [_worktree(row) for row in rows]


def _worktree(row: Row) -> Worktree:
    places: dict[str, Any] = {name: Path(os.fsdecode(row[name])) for name in ("folder", "root")}
    return Worktree(**dict(row) | places)
