"""The files that a glob or a search has to look at."""

from collections.abc import Iterator

from jujucore.errors import ErrorCode, JujuError
from jujucore.files.scans import left_out
from jujucore.fs import Kind, Located, WorkspaceFS, paths
from jujucore.fs.globs import Glob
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


class Candidates:
    """The files below a folder that pass a filter: from memory if they can be, or by a walk."""

    def __init__(
        self, tree: Tree, at: Located, wanted: PathFilter | None, include_ignored: bool, start: str
    ) -> None:
        may_use_snapshot = at.is_folder and not include_ignored
        self.snapshot = tree.snapshot_with(at.path) if may_use_snapshot else None
        self._at, self._wanted, self._start = at, wanted, start
        enter = wanted.enters if wanted else lambda _: True
        self._walk = tree.walk(at.path, include_ignored=include_ignored, enter=enter, start=start)

    def __iter__(self) -> Iterator[str]:
        """A walk also gives its folders, ending in a slash, so that a caller can stop on time."""
        if self.snapshot:
            found = self.snapshot.files_in(self._at.path, self._start)
            return iter(self._wanted.select(found) if self._wanted else found)
        entries = self._walk if self._at.is_folder else [TreeEntry(self._at.path, Kind.FILE)]
        return (
            entry.key
            for entry in entries
            if entry.kind is Kind.DIRECTORY or (entry.kind is Kind.FILE and self._accepts(entry))
        )

    def warnings(self) -> tuple[str, ...]:
        """Warnings about ignored or unreadable entries that the filter would have accepted."""
        source = self.snapshot or self._walk
        unread = [TreeEntry(path, Kind.DIRECTORY) for path in source.unread]
        unread, ignored = (
            [e for e in found if paths.is_within(e.path, self._at.path) and self._accepts(e)]
            for found in (unread, source.ignored)
        )
        return self._at.warnings + left_out([entry.path for entry in unread], ignored)

    def _accepts(self, entry: TreeEntry) -> bool:
        return self._wanted is None or self._wanted.accepts(entry)
