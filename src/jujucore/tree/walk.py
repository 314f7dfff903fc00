"""One pass over the disk, in order, which can stop and be taken up again."""

from collections.abc import Callable, Generator, Iterator
from typing import NamedTuple

from jujucore.errors import JujuError, os_errors
from jujucore.fs import paths
from jujucore.fs.disk import Kind
from jujucore.fs.git.ignores import CACHES, Ignores, is_made_by_a_tool
from jujucore.fs.handles import Folder
from jujucore.fs.paths import ROOT
from jujucore.fs.workspace_fs import WorkspaceFS


class TreeEntry(NamedTuple):
    path: str
    kind: Kind

    @property
    def key(self) -> str:
        """Walks go in the order of this key, which for files is the order of their paths."""
        return f"{self.path}/" if self.kind is Kind.DIRECTORY else self.path


class Walk:
    """One pass over a folder. As it goes, it notes what it left out."""

    def __init__(
        self,
        fs: WorkspaceFS,
        folder: str,
        include_ignored: bool,
        enter: Callable[[str], bool],
        start: str,
    ) -> None:
        #: The topmost of what was ignored, tool caches aside.
        self.ignored: list[TreeEntry] = []
        #: What is secret or protected, which no result may name.
        self.hidden: list[TreeEntry] = []
        #: Folders that could not be read, or lie too deep.
        self.unread: list[str] = []
        self._fs = fs
        self._folder = folder
        self._include_ignored = include_ignored
        self._enter = enter
        self._start = start
        self._rules = fs.rules

    def __iter__(self) -> Generator[TreeEntry, None, None]:
        self._rules.check(self._folder)
        with os_errors(f"list {self._folder}"):
            ignores = None if self._include_ignored else self._inherited()
            with self._fs.folder(self._folder) as folder:
                yield from self._visit(folder, ignores)

    def _inherited(self) -> Ignores | None:
        ignores, path = Ignores.above(self._fs.root), ROOT
        for name in paths.names_of(self._folder):
            with self._fs.folder(path) as folder:
                ignores = self._read(ignores, folder, folder.entries())
                if _is_ignored(ignores, folder, name, Kind.DIRECTORY):
                    return None
            ignores, path = ignores.inside(name), paths.join(path, name)
        return ignores

    def _read(self, ignores: Ignores, folder: Folder, found: dict[str, Kind]) -> Ignores:
        return ignores.reading(folder, found, self._fs.limits.manifest_bytes)

    def _visit(self, folder: Folder, ignores: Ignores | None) -> Iterator[TreeEntry]:
        found = folder.entries()
        ignores = ignores and self._read(ignores, folder, found)
        entries = (
            (TreeEntry(paths.join(folder.path, name), kind), name) for name, kind in found.items()
        )
        for key, entry, name in sorted((entry.key, entry, name) for entry, name in entries):
            is_folder = entry.kind is Kind.DIRECTORY
            is_due = key >= self._start
            if not (is_due or (is_folder and self._start.startswith(key))):
                continue
            if self._rules.hides(entry.path):
                self.hidden.append(entry)
                continue
            if ignores and _is_ignored(ignores, folder, name, entry.kind):
                if name not in CACHES:
                    self.ignored.append(entry)
                continue
            if is_due:
                yield entry
            if is_folder and self._enter(entry.path):
                yield from self._descend(folder, name, ignores and ignores.inside(name))

    def _descend(self, parent: Folder, name: str, ignores: Ignores | None) -> Iterator[TreeEntry]:
        path = paths.join(parent.path, name)
        if path.count("/") + 1 >= self._fs.limits.path_depth:
            self.unread.append(path)
            return
        try:
            with parent.folder(name) as folder:
                yield from self._visit(folder, ignores)
        except FileNotFoundError:
            pass
        except (OSError, JujuError):
            self.unread.append(path)


def _is_ignored(ignores: Ignores, folder: Folder, name: str, kind: Kind) -> bool:
    is_folder = kind is Kind.DIRECTORY
    return ignores.ignores(name, is_folder) or (is_folder and is_made_by_a_tool(folder, name))
