"""Decides which entries of a folder are visible, and walks the disk in order by that rule."""

from collections.abc import Callable, Generator, Iterator
from typing import NamedTuple

import attrs

from jujucore.errors import JujuError, os_errors
from jujucore.fs import paths
from jujucore.fs.disk import Kind
from jujucore.fs.git.ignores import CACHES, Ignores, is_made_by_a_tool
from jujucore.fs.handles import Folder
from jujucore.fs.paths import ROOT
from jujucore.fs.rules import PathRules
from jujucore.fs.workspace_fs import WorkspaceFS


class TreeEntry(NamedTuple):
    path: str
    kind: Kind

    @property
    def key(self) -> str:
        """Walks go in the order of this key, which for files is the order of their paths."""
        return f"{self.path}/" if self.kind is Kind.DIRECTORY else self.path


class Classified(NamedTuple):
    """The entries of one folder, by name. Ignored tool caches are in none of the three groups."""

    visible: dict[str, Kind]
    ignored: set[str]
    #: Secret or protected entries, which no result may name.
    hidden: set[str]


def classify(
    folder: str, found: dict[str, Kind], rules: PathRules, ignores: Ignores | None
) -> Classified:
    """Sort a folder's entries into visible, ignored and hidden. Without `ignores`, none is ignored.

    A visible subfolder may still turn out to be ignored, if it holds a tool's marker.
    """
    hidden = set(rules.hidden_among(folder, found))
    ignored = ignores.ignored_among(found) - hidden if ignores else set()
    if left_out := hidden | ignored:
        found = {name: kind for name, kind in found.items() if name not in left_out}
    return Classified(found, ignored - CACHES, hidden)


@attrs.define(eq=False, repr=False)
class Walk:
    """One pass over a folder, which can stop and resume. It records what it leaves out."""

    _fs: WorkspaceFS
    _rules: PathRules
    _folder: str
    _include_ignored: bool
    _enter: Callable[[str], bool]
    _start: str
    #: These three have the same meaning as in a `TreeSnapshot`.
    ignored: list[TreeEntry] = attrs.Factory(list)
    hidden: list[TreeEntry] = attrs.Factory(list)
    unread: list[str] = attrs.Factory(list)

    def __iter__(self) -> Generator[TreeEntry, None, None]:
        self._rules.check(self._folder)
        with os_errors(f"list {self._folder}"):
            ignores = None if self._include_ignored else self._inherited()[0]
            with self._fs.folder(self._folder) as folder:
                yield from self._visit(folder, ignores)

    def _inherited(self) -> tuple[Ignores | None, bool]:
        """The rules from above the starting folder, or None if that folder is itself ignored.

        The second value says whether the folder, or one above it, is ignored.
        """
        ignores: Ignores | None = Ignores.above(self._fs.root)
        path, in_ignored = ROOT, False
        for name in paths.names_of(self._folder):
            with self._fs.folder(path) as folder:
                ignores = self._rules_in(folder, folder.entries(), ignores)
                if ignores and (ignores.ignores(name, True) or is_made_by_a_tool(folder, name)):
                    ignores, in_ignored = None, True
            ignores, path = ignores and ignores.inside(name), paths.join(path, name)
        return ignores, in_ignored

    def leaves_out(self, name: str) -> bool:
        """Whether a walk from the root would leave out this file of the starting folder."""
        with os_errors(f"list {self._folder}"), self._fs.folder(self._folder) as folder:
            inherited, in_ignored = self._inherited()
            ignores = self._rules_in(folder, folder.entries(), inherited)
        return in_ignored or ignores is None or ignores.ignores(name, False)

    def _rules_in(
        self, folder: Folder, found: dict[str, Kind], inherited: Ignores | None
    ) -> Ignores | None:
        """A repository inside an ignored folder follows its own rules."""
        if inherited is None and ".git" in found and not self._include_ignored:
            inherited = Ignores.fresh(self._fs.root / folder.path)
        return inherited and inherited.reading(self._fs, folder, found)

    def _visit(self, folder: Folder, ignores: Ignores | None) -> Iterator[TreeEntry]:
        found, start = folder.entries(), self._start
        ignores = self._rules_in(folder, found, ignores)
        entries = ((TreeEntry(paths.join(folder.path, n), kind), n) for n, kind in found.items())
        remaining = sorted(
            (key, entry, name)
            for entry, name in entries
            if (key := entry.key) >= start or (key.endswith("/") and start.startswith(key))
        )
        if len(remaining) < len(found):
            found = {name: entry.kind for _, entry, name in remaining}
        visible, ignored, hidden = classify(folder.path, found, self._rules, ignores)
        for key, entry, name in remaining:
            is_folder = entry.kind is Kind.DIRECTORY
            if name not in visible:
                if name in hidden:
                    self.hidden.append(entry)
                elif name in ignored:
                    self.ignored.append(entry)
            elif ignores and is_folder and is_made_by_a_tool(folder, name):
                self.ignored.append(entry)
            else:
                if key >= start:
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
