"""Listing a folder, and finding files by name."""

from collections.abc import Generator
from contextlib import suppress

import attrs

from jujucore.errors import ErrorCode, JujuError
from jujucore.files.candidates import Candidates, PathFilter, through_links
from jujucore.files.scans import Position, Scan, left_out
from jujucore.fs import Kind, Located, WorkspaceFS, paths
from jujucore.tree import Tree, TreeEntry
from jujucore.wire import Warnings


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
            for entry in walk if at.is_folder else [TreeEntry(at.path, Kind.FILE)]:
                size = None
                if entry.kind is Kind.FILE:
                    with suppress(OSError):
                        folder, name = reach(entry.path)
                        size = stat.size if (stat := folder.stat(name)) else None
                yield Position(entry.key), FileEntry(entry.path, entry.kind, size)

    return Scan(steps(), lambda: at.warnings + left_out(walk.unread, walk.ignored))


def scan_paths(
    fs: WorkspaceFS, tree: Tree, at: Located, pattern: str, include_ignored: bool, start: Position
) -> Scan[str]:
    if not at.is_folder:
        raise JujuError(ErrorCode.INVALID_INPUT, f"`path` must be a folder; {at.path} is a file.")
    at, pattern = through_links(fs, at, pattern)
    wanted = PathFilter(fs, at.path, pattern, any_depth=False)
    candidates = Candidates(fs, tree, at, wanted, include_ignored, start.key)
    found = bool(start.key)

    def steps() -> Generator[tuple[Position, str | None], None, None]:
        nonlocal found
        for key in candidates:
            found |= (is_file := not key.endswith("/"))
            yield Position(key), key if is_file else None

    def warnings() -> tuple[str, ...]:
        hint = f"{pattern} looks in one folder only; **/{pattern} looks below it too."
        return candidates.warnings() + (() if found or "/" in pattern else (hint,))

    return Scan(steps(), warnings)
