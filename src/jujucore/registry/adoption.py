"""Handing a workspace to another folder, as after a restore from a backup or a move of disks."""

import os
from datetime import datetime
from pathlib import Path

import attrs

from jujucore.access.table import AccessTable
from jujucore.config import machine
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs.folder_identity import birthmark, parts_of
from jujucore.ids import moment
from jujucore.messages import clipped, some_of
from jujucore.policy import Audit
from jujucore.policy.workspace_table import SET_ASIDE, KnownFolder
from jujucore.registry.known_folders import KnownFolders
from jujucore.store import Store


@attrs.frozen
class Predecessor:
    """A workspace that a folder could adopt."""

    workspace_id: str
    root: str
    last_used_at: datetime | None

    def __str__(self) -> str:
        when = f", last used {self.last_used_at.astimezone():%F %R}" if self.last_used_at else ""
        return f"{self.workspace_id} ({self.root}{when})"


@attrs.frozen
class Adopted:
    workspace_id: str
    old_root: str
    #: The workspace that the folder was until now, if that holds anything. It can be adopted back.
    set_aside: str | None


@attrs.frozen
class Adoptions:
    _store: Store
    _folders: KnownFolders
    _table: AccessTable
    _audit: Audit

    def predecessors(self, root: Path) -> list[Predecessor]:
        """The workspaces whose folder is gone and which this one may continue, oldest first.

        Those that lay at the same path come before any that only had its name or its inode.
        """
        own, inode = self._folders.find(root), parts_of(birthmark(root)).inode

        def is_alike(known: KnownFolder) -> bool:
            its = parts_of(known.birthmark)
            has_only_inode = not (its.birth or its.generation)
            return known.root.name == root.name or (has_only_inode and its.inode == inode)

        lost = [
            known
            for known in self._folders.table.all()
            if known.workspace_id != own and known.birthmark != SET_ASIDE and is_alike(known)
            if not self._folders.is_in_place(known)
            if self.holds_something(known.workspace_id)
            or (known.root == root and self.is_recorded(known.workspace_id))
        ]
        return [self._described(known) for known in [k for k in lost if k.root == root] or lost]

    def notice(self, root: Path) -> str | None:
        """A sentence for the owner, if there is something to adopt."""
        if not (found := self.predecessors(root)):
            return None
        return (
            f"JUJU keeps the history, notes and trust of an earlier folder: {some_of(found)}."
            " If this one is that project, restored or moved, `juju adopt` hands them over."
        )

    def holds_something(self, workspace_id: str) -> bool:
        """Whether a workspace has history, notes, or anything that the owner has decided."""
        sql = "SELECT 1 FROM workspaces_with_data WHERE workspace_id = ? LIMIT 1"
        return self._store.row(sql, workspace_id) is not None

    def adopt(self, root: Path, old: str | None) -> Adopted:
        with self._store.transaction(durable=True):
            own = self._folders.find(root)
            chosen = _only(self.predecessors(root) if old is None else self._named(old, own), old)
            mark = self._folders.reassign(chosen.workspace_id, root)
            self._table.follow_folder(chosen.workspace_id, mark)
            self._audit.record_decision(chosen.workspace_id, "adopt", chosen.root)
            set_aside = own if own and self.holds_something(own) else None
            return Adopted(chosen.workspace_id, chosen.root, set_aside)

    def _named(self, typed: str, own: str | None) -> list[Predecessor]:
        if not typed or "\0" in typed:
            raise JujuError(ErrorCode.INVALID_INPUT, "The old folder's path is not a path.")
        places = {Path(os.path.abspath(machine.typed_path(typed))), machine.real_path(typed)}
        others = [known for known in self._folders.table.all() if known.workspace_id != own]
        found = [known for known in others if known.workspace_id == typed or known.root in places]
        # A folder that was merely opened there since must not hide the one that the owner means.
        with_something = [known for known in found if self.holds_something(known.workspace_id)]
        return [self._described(known) for known in with_something or found[-1:]]

    def is_recorded(self, workspace_id: str) -> bool:
        sql = "SELECT 1 FROM recorded_workspaces WHERE workspace_id = ? LIMIT 1"
        return self._store.row(sql, workspace_id) is not None

    def _described(self, known: KnownFolder) -> Predecessor:
        newest = self._audit.newest_time(known.workspace_id)
        return Predecessor(known.workspace_id, str(known.root), moment(newest) if newest else None)


def _only(found: list[Predecessor], typed: str | None) -> Predecessor:
    if len(found) > 1:
        raise JujuError(
            ErrorCode.INVALID_INPUT,
            f"There are several earlier folders to adopt: {some_of(found[::-1], 10)}.",
            recovery="Name one by its id, as in `juju adopt ID`.",
        )
    if not found:
        where = "that this one could continue" if typed is None else f"at {clipped(typed, 300)}"
        raise JujuError(
            ErrorCode.NOT_FOUND,
            f"JUJU knows no other folder {where}.",
            recovery=(
                "Give the path that the project had. A folder that was only renamed does not need"
                " to be adopted."
            ),
        )
    return found[0]
