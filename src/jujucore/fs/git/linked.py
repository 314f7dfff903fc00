"""A git folder that lies outside the root, as that of a linked worktree or a submodule does.

The history reaches it as if it were a folder of the root, by a name that no listing shows and that
the path rules deny to every tool.
"""

from pathlib import Path
from typing import Final, NamedTuple

from jujucore.fs import paths
from jujucore.fs.disk import Disk, Handle, Stat
from jujucore.fs.git.repository import Repository
from jujucore.fs.handles import Folder

_SHARED_PARTS: Final = ("objects", "refs", "packed-refs", "logs/refs")


class LinkedGit(NamedTuple):
    #: The git folder that all of the repository's worktrees share.
    shared: Path
    #: The path of this worktree's own part of it, as the history names it.
    own: str

    @classmethod
    def of(cls, root: Path) -> "LinkedGit | None":
        repository = Repository.at(root)
        if not (repository and repository.is_vouched_for()):
            return None
        own, shared = repository.folders
        if shared.is_relative_to(root):
            return None
        part = "" if own == shared else f"/worktrees/{own.name}"
        return cls(shared, paths.LINKED_GIT + part)

    def is_recorded(self, path: str) -> bool:
        """The rest, such as the main worktree's index, belongs to other folders."""
        parts = (self.own, *(f"{paths.LINKED_GIT}/{name}" for name in _SHARED_PARTS))
        return any(paths.is_within(path, part) or paths.is_within(part, path) for part in parts)


class RootFolder(Folder):
    def __init__(self, disk: Disk, handle: Handle, linked: LinkedGit | None) -> None:
        super().__init__(disk, handle, paths.ROOT)
        self._linked = linked

    def stat(self, name: str) -> Stat | None:
        if not (self._linked and name == paths.LINKED_GIT):
            return super().stat(name)
        try:
            return self.disk.stat_root(self._linked.shared)
        except FileNotFoundError:
            return None

    def folder(self, name: str) -> Folder:
        if self._linked and name == paths.LINKED_GIT:
            return Folder(self.disk, self.disk.open_root(self._linked.shared), name)
        return super().folder(name)

    def reopened(self) -> Folder:
        return RootFolder(self.disk, self.disk.open_dir(self.handle, "."), self._linked)
