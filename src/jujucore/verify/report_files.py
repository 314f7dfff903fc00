"""Reports that a runner leaves in the project, as Maven and Gradle do. Only new ones count."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Final

import attrs

from jujucore.errors import JujuError
from jujucore.fs import Kind, Stat, WorkspaceFS, paths
from jujucore.fs.git.ignores import INSTALLED
from jujucore.fs.stat_cache import TIMESTAMP_GRAIN_NS
from jujucore.ids import hash_of
from jujucore.tree import Tree
from jujucore.verify.sources import USUAL_REPORT

_REPORT_FOLDERS: Final = frozenset(
    {"build", "target", "out", "reports", "test-reports", "test-results"}
    | {"surefire-reports", "failsafe-reports"}
)
_NAMED_FOR_REPORTS: Final = re.compile(r"(?i)report|result|[jnx]unit|rspec|test[-_]?out|\.trx$")
_SUFFIXES: Final = (".xml", ".tap", ".trx", ".json", ".jsonl")
_OUTPUT: Final = re.compile(
    r"""(?:(?<!>)>|\btee | -o |--[\w-]{0,30}(?:out|xml|destination)[\w-]{0,30}[= ])"""
    r""" *+["']?([\w./-]++)"""
)


def marks_of_reports(fs: WorkspaceFS, tree: Tree, recipes: str) -> list[str]:
    """What tells the reports that lie in the project now from those of a later run."""
    outputs, marks = {paths.split(word)[1] for word in _OUTPUT.findall(recipes)}, []
    for path, stat in _candidates(fs, tree):
        marks.append(_time_mark(path, stat))
        # One that a recipe plainly writes is known by its time alone, as it may come out the same.
        is_output = paths.split(path)[1] in outputs
        if USUAL_REPORT.search(path) and not is_output and (raw := _read(fs, path)):
            marks.append(hash_of(raw))
    return marks


@attrs.frozen(slots=False)
class LeftReports:
    """The reports that were written during a run. Each belongs to the nearest task above it."""

    _fs: WorkspaceFS
    _tree: Tree
    _old_marks: Collection[str]
    _began_ns: int
    _task_folders: Collection[str]

    def new(self, folder: str) -> Iterator[tuple[str, bytes | None]]:
        """The reports that can show a pass. Touching or copying an old one does not make it new."""
        for path in filter(USUAL_REPORT.search, self._written.get(folder, ())):
            if (raw := _read(self._fs, path)) != b"" and not self._is_old(raw):
                yield path, raw

    def others(self, folder: str) -> Iterator[tuple[str, bytes | None]]:
        """The reports that can show only a failure, as they are oddly named or unchanged."""
        for path in self._written.get(folder, ()):
            if (raw := _read(self._fs, path)) and (
                self._is_old(raw) or not USUAL_REPORT.search(path)
            ):
                yield path, raw

    def _is_old(self, raw: bytes | None) -> bool:
        return raw is not None and hash_of(raw) in self._old_marks

    @cached_property
    def _written(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path, stat in _candidates(self._fs, self._tree):
            folder = next((up for up in paths.parents(path) if up in self._task_folders), None)
            is_recent = stat.mtime_ns > self._began_ns - TIMESTAMP_GRAIN_NS
            if folder and is_recent and _time_mark(path, stat) not in self._old_marks:
                found.setdefault(folder, []).append(path)
        return found


def _time_mark(path: str, stat: Stat) -> str:
    return f"{stat.mtime_ns} {stat.size} {path!a}"


def _read(fs: WorkspaceFS, path: str) -> bytes | None:
    """The file's bytes, None if it is past the limit, or no bytes if it cannot be read."""
    with suppress(JujuError), fs.open(path) as file:
        return file.read() if file.stat.size <= fs.limits.report_bytes else None
    return b""


def _candidates(fs: WorkspaceFS, tree: Tree) -> Iterator[tuple[str, Stat]]:
    def is_report_folder(name: str) -> bool:
        return name in _REPORT_FOLDERS or bool(_NAMED_FOR_REPORTS.search(name))

    def may_hold(path: str) -> bool:
        names = path.split("/")
        return names[-1] not in INSTALLED and any(map(is_report_folder, names[-2:]))

    snapshot = tree.snapshot()
    # Any other visible file that a run writes makes it stale.
    found = list(filter(USUAL_REPORT.search, snapshot.ending_in(_SUFFIXES)))
    for top, kind in snapshot.ignored:
        if kind is Kind.FILE:
            found.append(top)
        elif kind is Kind.DIRECTORY and (
            is_report_folder(name := paths.split(top)[1]) or name == "tmp"
        ):
            with suppress(JujuError):
                found += (path for path, _ in tree.walk(top, include_ignored=True, enter=may_hold))
    for path in sorted(path for path in found if path.endswith(_SUFFIXES)):
        if USUAL_REPORT.search(path) or _NAMED_FOR_REPORTS.search(path):
            with suppress(JujuError):
                if (stat := fs.peek(path)) and stat.kind is Kind.FILE:
                    yield path, stat
