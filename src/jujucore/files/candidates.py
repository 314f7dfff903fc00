"""The files that a glob or a search has to look at."""

from collections.abc import Iterator
from contextlib import suppress
from heapq import merge
from itertools import takewhile

from jujucore.errors import ErrorCode, JujuError
from jujucore.files.scans import left_out
from jujucore.fs import Kind, Located, WorkspaceFS, paths
from jujucore.fs.globs import Glob
from jujucore.fs.rules import IGNORE_FILE
from jujucore.messages import some_of
from jujucore.tree import Tree, TreeEntry


class PathFilter:
    """A glob that is relative to a folder."""

    def __init__(self, fs: WorkspaceFS, folder: str, pattern: str, *, any_depth: bool) -> None:
        fs.limits.check("path_length", len(pattern), "The glob's length")
        if not pattern:
            raise JujuError(ErrorCode.INVALID_INPUT, "The glob is empty.")
        if pattern.startswith(("/", "~/")) or ".." in pattern.split("/"):
            raise paths.denied(pattern, paths.Denial.OUTSIDE)
        self._folder = folder
        self._glob = Glob(pattern, any_depth=any_depth)

    def enters(self, folder: str) -> bool:
        return self._glob.reaches(paths.below(folder, self._folder))

    def select(self, found: list[str]) -> list[str]:
        return self._glob.select(found, 0 if self._folder == paths.ROOT else len(self._folder) + 1)

    def accepts(self, entry: TreeEntry) -> bool:
        """Whether a file matches, or a folder could hold a match."""
        if entry.kind is Kind.DIRECTORY:
            return self.enters(entry.path)
        return self._glob.matches(paths.below(entry.path, self._folder))


def through_links(fs: WorkspaceFS, at: Located, pattern: str) -> tuple[Located, str]:
    """Where a glob's first names lead through a link, and the rest of the glob."""
    names = pattern.split("/")
    plain = list(takewhile(set("*?[{\\").isdisjoint, names[:-1]))
    if at.is_folder and plain and plain[0]:
        with suppress(JujuError):
            inner = fs.locate("/".join([at.path, *plain]))
            if inner.aliases and inner.is_folder:
                return inner, "/".join([".", *names[len(plain) :]])
    return at, pattern


class Candidates:
    """The files below a folder that pass a filter: from memory if they can be, or by a walk.

    A link stands for its file, unless that is ignored or is a candidate by another name.
    """

    def __init__(
        self,
        fs: WorkspaceFS,
        tree: Tree,
        at: Located,
        wanted: PathFilter | None,
        include_ignored: bool,
        start: str,
    ) -> None:
        self._fs, self._tree, self._include_ignored = fs, tree, include_ignored
        #: The file behind each link that was given so far.
        self.targets: dict[str, str] = {}
        self._linked_files: set[str] = set()
        self._not_entered: list[str] = []
        may_use_snapshot = at.is_folder and not include_ignored
        self.snapshot = tree.snapshot_with(at.path) if may_use_snapshot else None
        self._at, self._wanted, self._start = at, wanted, start
        enter = wanted.enters if wanted else lambda _: True
        self._walk = tree.walk(at.path, include_ignored=include_ignored, enter=enter, start=start)

    def __iter__(self) -> Iterator[str]:
        """A walk also gives its folders, ending in a slash, so that a caller can stop on time."""
        if self.snapshot:
            found = self.snapshot.files_in(self._at.path, self._start)
            found = self._wanted.select(found) if self._wanted else found
            inside = (p for p in self.snapshot.links if paths.is_within(p, self._at.path))
            links = [p for p in inside if p >= self._start and self._takes_link(p)]
            return merge(found, links) if links else iter(found)
        entries = self._walk if self._at.is_folder else [TreeEntry(self._at.path, Kind.FILE)]
        return (
            entry.key
            for entry in entries
            if entry.kind is Kind.DIRECTORY
            or (entry.kind is Kind.FILE and self._accepts(entry))
            or (entry.kind is Kind.SYMLINK and self._takes_link(entry.path))
        )

    def _takes_link(self, link: str) -> bool:
        as_file, as_folder = (
            self._accepts(TreeEntry(link, k)) for k in (Kind.FILE, Kind.DIRECTORY)
        )
        is_everything = self._at.path == paths.ROOT and self._wanted is None
        if is_everything or not (as_file or as_folder):
            return False
        try:
            target = self._fs.locate(link)
            is_inside = paths.is_within(target.path, self._at.path)
            if target.is_folder and as_folder and not is_inside:
                self._not_entered.append(link)
            if target.is_folder or not (target.stat and as_file):
                return False
            is_covered = is_inside and self._accepts(TreeEntry(target.path, Kind.FILE))
            if is_covered or target.path in self._linked_files or self._is_left_out(target.path):
                return False
        except JujuError:
            return False
        self.targets[link] = target.path
        self._linked_files.add(target.path)
        return True

    def _is_left_out(self, file: str) -> bool:
        if self.snapshot:
            return file not in self.snapshot.stats
        return not self._include_ignored and self._tree.is_ignored(file)

    def warnings(self) -> tuple[str, ...]:
        """Warnings about ignored or unreadable entries that the filter would have accepted."""
        source = self.snapshot or self._walk
        unread = [TreeEntry(path, Kind.DIRECTORY) for path in source.unread]
        unread, ignored = (
            [e for e in found if paths.is_within(e.path, self._at.path) and self._accepts(e)]
            for found in (unread, source.ignored)
        )
        notes = self._at.warnings + left_out([entry.path for entry in unread], ignored)
        if links := self._not_entered:
            notes += (
                "These links to folders were not followed; give one as `path` to look inside:"
                f" {some_of(links)}.",
            )
        if links := self._unread_ignore_files():
            notes += (
                f"The rules of {some_of(links)} do NOT hold: the link is broken, leaves the"
                " workspace or leads to a secret. Ask the owner to put a copy in its place.",
            )
        return notes

    def _unread_ignore_files(self) -> list[str]:
        if self._include_ignored:
            return []
        above = (paths.join(folder, IGNORE_FILE) for folder in paths.parents(self._at.path))
        links = {p for p in above if (stat := self._fs.peek(p)) and stat.kind is Kind.SYMLINK}
        if self.snapshot:
            ignored = (path for path, kind in self.snapshot.ignored if kind is Kind.SYMLINK)
            named = (p for p in (*self.snapshot.links, *ignored) if p.endswith(IGNORE_FILE))
            links.update(p for p in named if paths.is_within(p, self._at.path))
        return sorted(link for link in links if not self._fs.file_behind(link))

    def _accepts(self, entry: TreeEntry) -> bool:
        return self._wanted is None or self._wanted.accepts(entry)
