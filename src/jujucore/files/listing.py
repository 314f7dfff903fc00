"""Listing a folder, and finding files by name."""

from collections.abc import Generator
from contextlib import suppress

import attrs

from jujucore.errors import ErrorCode, JujuError
from jujucore.files.scans import Position, Scan, left_out
from jujucore.fs import Entry, Kind, Located, Tree, Walk, WorkspaceFS, paths
from jujucore.fs.globs import Glob
from jujucore.shapes import Warnings


@attrs.frozen
class FileEntry:
    path: str
    type: Kind
    #: In bytes; None for all but a file.
    size: int | None


@attrs.frozen
class Listing:
    entries: tuple[FileEntry, ...]
    warnings: Warnings = ()


@attrs.frozen
class GlobResult:
    paths: tuple[str, ...]
    warnings: Warnings = ()


class PathFilter:
    """A glob, read from a folder."""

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

    def accepts(self, entry: Entry) -> bool:
        """For a folder, whether it could hold a match."""
        if entry.kind is Kind.DIRECTORY:
            return self.enters(entry.path)
        return self._glob.matches(paths.below(entry.path, self._folder))


def scan_entries(
    fs: WorkspaceFS, tree: Tree, at: Located, depth: int, include_ignored: bool, start: Position
) -> Scan[FileEntry]:
    if depth < 1:
        raise JujuError(ErrorCode.INVALID_INPUT, "`depth` must be at least 1.")

    def is_shallow(folder: str) -> bool:
        return paths.below(folder, at.path).count("/") + 1 < depth

    walk = tree.walk(at.path, include_ignored=include_ignored, enter=is_shallow, start=start.key)

    def steps() -> Generator[tuple[Position, FileEntry], None, None]:
        with fs.neighbours() as reach:
            for entry in walk if at.is_folder else [Entry(at.path, Kind.FILE)]:
                size = None
                if entry.kind is Kind.FILE:
                    with suppress(OSError):
                        folder, name = reach(entry.path)
                        size = stat.size if (stat := folder.stat(name)) else None
                yield Position(entry.key), FileEntry(entry.path, entry.kind, size)

    return Scan(steps(), lambda: at.warnings + left_out(walk, walk.ignored))


def scan_paths(
    fs: WorkspaceFS, tree: Tree, at: Located, pattern: str, include_ignored: bool, start: Position
) -> Scan[str]:
    if not at.is_folder:
        raise JujuError(ErrorCode.INVALID_INPUT, f"`path` must be a folder; {at.path} is a file.")
    wanted = PathFilter(fs, at.path, pattern, any_depth=False)
    walk = tree.walk(at.path, include_ignored=include_ignored, enter=wanted.enters, start=start.key)
    found = bool(start.key)

    def steps() -> Generator[tuple[Position, str | None], None, None]:
        nonlocal found
        for entry in walk:
            if entry.kind is Kind.DIRECTORY:
                yield Position(entry.key), None
            elif entry.kind is Kind.FILE and wanted.accepts(entry):
                found = True
                yield Position(entry.key), entry.path

    def warnings() -> tuple[str, ...]:
        hint = f"{pattern} looks in one folder only; **/{pattern} looks below it too."
        return at.warnings + missed(walk, wanted) + (() if found or "/" in pattern else (hint,))

    return Scan(steps(), warnings)


def missed(walk: Walk, wanted: PathFilter | None) -> tuple[str, ...]:
    """Notes on what a walk left out that the filter would have let through."""
    return left_out(walk, [e for e in walk.ignored if wanted is None or wanted.accepts(e)])
