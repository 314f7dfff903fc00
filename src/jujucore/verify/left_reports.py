"""Reports that a runner leaves in the project, as Maven and Gradle do. Only new ones count."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Final

from jujucore.errors import JujuError
from jujucore.fs import Kind, Tree, WorkspaceFS, paths
from jujucore.marks import hash_of
from jujucore.verify.sources import USUAL_REPORT

_HOLDERS: Final = frozenset(
    {"build", "target", "out", "reports", "test-reports", "test-results"}
    | {"surefire-reports", "failsafe-reports"}
)
_OUTPUT: Final = re.compile(
    r"""(?:(?<!>)>|\btee | -o |--[\w-]{0,30}(?:out|xml|destination)[\w-]{0,30}[= ])"""
    r""" *+["']?([\w./-]++)"""
)
# File systems round a time down, and the kernel's clock for files lags.
_GRAIN_NS: Final = 2 * 10**9


def marks_of_reports(fs: WorkspaceFS, tree: Tree, recipes: str) -> list[str]:
    """One that a recipe plainly writes is known by its time too, as it may come out the same."""
    outputs = {paths.split(word)[1] for word in _OUTPUT.findall(recipes)}
    return [
        _marks(raw, mtime_ns)[paths.split(path)[1] in outputs]
        for path, raw, mtime_ns in _reports(fs, tree, paths.ROOT)
        if raw
    ]


def new_reports(
    fs: WorkspaceFS, tree: Tree, folder: str, old: Collection[str], began_ns: int
) -> Iterator[tuple[str, bytes | None]]:
    """Neither touching nor copying an old report makes it new."""
    for path, raw, mtime_ns in _reports(fs, tree, folder):
        if mtime_ns > began_ns - _GRAIN_NS and (
            raw is None or (raw and not any(mark in old for mark in _marks(raw, mtime_ns)))
        ):
            yield path, raw


def _marks(raw: bytes, mtime_ns: int) -> tuple[str, str]:
    return (content := hash_of(raw)), f"{content} {mtime_ns}"


def _reports(fs: WorkspaceFS, tree: Tree, folder: str) -> Iterator[tuple[str, bytes | None, int]]:
    def may_hold(path: str) -> bool:
        return not _HOLDERS.isdisjoint(path.split("/")[-2:])

    snapshot = tree.snapshot()
    found = [*snapshot.files, *(path for path, kind in snapshot.ignored if kind is Kind.FILE)]
    for top, kind in snapshot.ignored:
        if kind is Kind.DIRECTORY and paths.split(top)[1] in _HOLDERS:
            with suppress(JujuError):
                found += (path for path, _ in tree.walk(top, include_ignored=True, enter=may_hold))
    for path in found:
        if path.endswith((".xml", ".tap")) and USUAL_REPORT.search(path):
            with suppress(JujuError), fs.open(path) as file:
                is_small = file.stat.size <= fs.limits.report_bytes
                if paths.is_within(path, folder):
                    yield path, file.read() if is_small else None, file.stat.mtime_ns
