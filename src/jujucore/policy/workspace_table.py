"""The row of each workspace, as the packages above policy read and write it."""

import os
from pathlib import Path
from typing import Final

import attrs

from jujucore.config import Trust
from jujucore.store import Store

#: The birthmark of a workspace whose folder has adopted another.
SET_ASIDE: Final = ""


@attrs.frozen
class KnownFolder:
    workspace_id: str
    #: Where it was last seen.
    root: Path
    #: None for a workspace of store format 1 whose folder has not been seen since.
    birthmark: str | None


class WorkspaceTable:
    def __init__(self, store: Store) -> None:
        self._store = store

    def get(self, workspace_id: str) -> KnownFolder | None:
        return next(iter(self._select("id = ?", workspace_id)), None)

    def all(self) -> list[KnownFolder]:
        """Every workspace that was ever opened, oldest first."""
        return self._select("TRUE")

    def with_root_or_inode(self, root: Path, inode: str | None) -> list[KnownFolder]:
        return self._select("root = ? OR birthmark LIKE ?", os.fsencode(root), f"{inode}:%")

    def add(self, root: Path, birthmark: str, now: float) -> str:
        workspace_id = f"ws_{os.urandom(8).hex()}"
        self._store.insert(
            "workspaces",
            id=workspace_id,
            root=os.fsencode(root),
            birthmark=birthmark,
            trust=Trust.INSPECT.value,
            policy_version=1,
            swept_at=now,
            is_disabled=0,
        )
        return workspace_id

    def set_folder(self, workspace_id: str, root: Path, birthmark: str | None) -> None:
        sql = "UPDATE workspaces SET root = ?, birthmark = ? WHERE id = ?"
        self._store.write(sql, os.fsencode(root), birthmark, workspace_id)

    def set_parent(self, workspace_id: str, parent_id: str | None) -> None:
        sql = "UPDATE workspaces SET parent_id = ? WHERE id = ?"
        self._store.write(sql, parent_id, workspace_id)

    def expire_approvals(self, workspace_id: str) -> None:
        """Make the open approvals of a workspace and its worktrees expire."""
        sql = "UPDATE workspaces SET policy_version = policy_version + 1 WHERE ? IN (id, parent_id)"
        self._store.write(sql, workspace_id)

    def claim_sweep(self, workspace_id: str, now: float, interval: float) -> bool:
        due, values = "WHERE id = ?1 AND abs(swept_at - ?2) >= ?3", (workspace_id, now, interval)
        # Look before writing, so that the usual answer waits for no lock.
        return bool(
            self._store.row(f"SELECT 1 FROM workspaces {due}", *values)
            and self._store.write(f"UPDATE workspaces SET swept_at = ?2 {due}", *values)
        )

    def _select(self, where: str, *parameters: object) -> list[KnownFolder]:
        sql = f"SELECT id, root, birthmark FROM workspaces WHERE {where} ORDER BY rowid"
        rows = self._store.rows(sql, *parameters)
        return [KnownFolder(row[0], Path(os.fsdecode(row[1])), row[2]) for row in rows]
