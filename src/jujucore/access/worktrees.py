"""Which workspaces are worktrees that JUJU has made, of what and for whom."""

import os
from pathlib import Path

import attrs

from jujucore.policy.workspace_table import WorkspaceTable
from jujucore.store import Store, from_row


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
        self._workspaces = WorkspaceTable(store)

    def find(self, workspace_id: str) -> Worktree | None:
        return next(iter(self._select("workspace_id", workspace_id)), None)

    def of(self, parent_id: str) -> list[Worktree]:
        """The worktrees of a workspace, oldest first."""
        return self._select("parent_id", parent_id)

    def add(self, worktree: Worktree) -> None:
        columns = attrs.asdict(worktree, filter=attrs.filters.exclude("root", "birthmark"))
        with self._store.transaction(durable=True):
            self._store.insert("worktrees", **columns | {"folder": os.fsencode(worktree.folder)})
            self._workspaces.set_parent(worktree.workspace_id, worktree.parent_id)

    def remove(self, workspace_id: str) -> None:
        with self._store.transaction(durable=True):
            self._store.write("DELETE FROM worktrees WHERE workspace_id = ?", workspace_id)
            self._workspaces.set_parent(workspace_id, None)

    def _select(self, column: str, value: str) -> list[Worktree]:
        sql = f"SELECT * FROM worktrees WHERE {column} = ? ORDER BY rowid"
        return [
            from_row(row, Worktree, root=known.root, birthmark=known.birthmark or "")
            for row in self._store.rows(sql, value)
            if (known := self._workspaces.get(row["workspace_id"]))
        ]
