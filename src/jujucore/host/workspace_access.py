"""Which workspaces a principal may enter from a served one. It opens none, and keeps nothing."""

from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import attrs

from jujucore.fs.folder_identity import birthmark, parts_of
from jujucore.installation import Installation
from jujucore.policy import Principal, Scope
from jujucore.workspace import Workspace


@attrs.frozen
class ReachableWorkspace:
    """A workspace that a principal may enter, and with which scopes until when."""

    workspace_id: str
    name: str
    root: Path
    epoch: str
    scopes: frozenset[Scope]
    expires_at: datetime | None = None
    #: Set for a worktree.
    parent_id: str | None = None


class _Given(NamedTuple):
    scopes: frozenset[Scope]
    expires_at: datetime | None


@attrs.frozen
class WorkspaceAccess:
    _installation: Installation
    _served: Workspace
    #: The host's. An epoch is made from it, and so outlasts the closing of an idle workspace.
    _salt: str

    def all(self, principal: Principal) -> list[ReachableWorkspace]:
        """The workspaces that the principal may enter, with the served one first."""
        access, here = self._installation.access, self._served.workspace_id
        if principal.is_owner:
            known = access.grants.around(here)
        else:
            known = [here, *access.table.workspaces(principal.name)]
            known += [w.workspace_id for parent in known for w in access.worktrees.of(parent)]
        return [
            reachable for each in dict.fromkeys(known) if (reachable := self.to(principal, each))
        ]

    def to(self, principal: Principal, workspace_id: str) -> ReachableWorkspace | None:
        """The workspace, or None. It gives no reason, so that ids cannot be probed."""
        served, installation = self._served, self._installation
        if not (workspace_id.isascii() and (given := self._given(principal, workspace_id))):
            return None
        if workspace_id == served.workspace_id:
            return ReachableWorkspace(
                workspace_id, served.root.name, served.root, served.epoch, *given
            )
        worktree = installation.access.worktrees.find(workspace_id)
        root = self._root_in_place(workspace_id)
        if root is None or (worktree and not self._root_in_place(worktree.parent_id)):
            return None
        name, parent_id = (worktree.name, worktree.parent_id) if worktree else (root.name, None)
        return ReachableWorkspace(
            workspace_id, name, root, self.epoch(workspace_id, root), *given, parent_id
        )

    def epoch(self, workspace_id: str, root: Path) -> str:
        """The workspace's epoch, which changes when it moves or another folder adopts it."""
        message = f"{self._salt} {workspace_id} {parts_of(birthmark(root)).inode} {root!a}"
        return f"ep_{self._installation.sign('epoch', message.encode())[:12]}"

    def _root_in_place(self, workspace_id: str) -> Path | None:
        known_folders = self._installation.known_folders
        known = known_folders.table.get(workspace_id)
        return known.root if known and known_folders.is_in_place(known) else None

    def _given(self, principal: Principal, workspace_id: str) -> _Given | None:
        if given := self._given_directly(principal, workspace_id):
            return given
        worktree = self._installation.access.worktrees.find(workspace_id)
        if worktree and worktree.principal == principal.name:
            return self._given_directly(principal, worktree.parent_id)
        return None

    def _given_directly(self, principal: Principal, workspace_id: str) -> _Given | None:
        is_served = workspace_id == self._served.workspace_id
        if principal.is_owner or (is_served and not principal.is_remote):
            return _Given(frozenset(Scope), None)
        entry = self._installation.access.table.live(principal.name, workspace_id)
        # A login lets a client into a folder only while that is the one being served.
        if entry and (is_served or entry.is_grant or not principal.is_remote):
            return _Given(frozenset(entry.scopes), entry.expires_at)
        return None
