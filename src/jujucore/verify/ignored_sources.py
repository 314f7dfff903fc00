"""Source files that are ignored, such as `local_settings.py` or generated code.

A run may write them, and they are no part of the digest. A change after the run makes it stale.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Final

import attrs

from jujucore.errors import JujuError
from jujucore.fs import Kind, Stat, WorkspaceFS, paths
from jujucore.fs.git.ignores import TOOL_FOLDERS, is_made_by_a_tool
from jujucore.ids import digest_of
from jujucore.project.languages import language_of
from jujucore.tree import Tree
from jujucore.tree.service import stamp_of
from jujucore.verify.sources import is_by_product

_BUILD_OUTPUT: Final = {"build", "_build", "dist", "out", "target", "obj", "site"}
_NO_SOURCES: Final = _BUILD_OUTPUT | TOOL_FOLDERS | {"coverage", "htmlcov", "tmp", "logs"}
# The kernel's clock for files lags by a tick.
_LAG_NS: Final = 20 * 10**6


@attrs.frozen
class IgnoredSources:
    digest: str
    seen_ns: int


def ignored_sources(fs: WorkspaceFS, tree: Tree) -> IgnoredSources:
    seen_ns = time.time_ns()
    return IgnoredSources(_digest(_stats(fs, tree)), seen_ns)


def changed_ignored_sources(fs: WorkspaceFS, tree: Tree, then: IgnoredSources) -> list[str]:
    if _digest(stats := _stats(fs, tree)) == then.digest:
        return []
    written = [path for path, stat in stats.items() if stat.ctime_ns > then.seen_ns - _LAG_NS]
    return written or ["(an ignored source file that is gone)"]


def _digest(stats: dict[str, Stat]) -> str:
    return digest_of([ascii((path, stamp_of(stat))) for path, stat in stats.items()])


def _stats(fs: WorkspaceFS, tree: Tree) -> dict[str, Stat]:
    sources = (path for path in _ignored_files(fs, tree) if language_of(path) not in (None, "html"))
    return tree.stat_all(path for path in sources if not is_by_product(path))


def _ignored_files(fs: WorkspaceFS, tree: Tree) -> Iterator[str]:
    def may_hold_sources(folder: str) -> bool:
        parent, name = paths.split(folder)
        if name.startswith(".") or name in _NO_SOURCES:
            return False
        with suppress(OSError), fs.folder(parent) as above:
            return not is_made_by_a_tool(above, name)
        return False

    for top, kind in tree.snapshot().ignored:
        with suppress(JujuError):
            if kind is Kind.FILE:
                yield top
            elif kind is Kind.DIRECTORY and may_hold_sources(top):
                walk = tree.walk(top, include_ignored=True, enter=may_hold_sources)
                yield from (entry.path for entry in walk if entry.kind is Kind.FILE)
