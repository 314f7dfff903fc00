"""From a ranking to an answer: excerpts and outlines within a budget."""

import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import Final

import attrs

from jujucore.code.categories import Category, category_of
from jujucore.code.context.corpus import Corpus
from jujucore.code.context.goals import Goal
from jujucore.code.context.ranking import Candidate, Opinion, Ranking
from jujucore.code.graph import Graph
from jujucore.code.outlines import Heading
from jujucore.code.sources import Source
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import Snapshot, WorkspaceFS, paths
from jujucore.project import Project, Task
from jujucore.shapes import Warnings, compact_json, to_wire
from jujucore.spelling import clipped, counted

MAX_FILES: Final = 8
_EXCERPT_LINES: Final = 60
_LEAD_LINES: Final = 8
_OUTLINE_ENTRIES: Final = 12
_MOST_REASONS: Final = 6
_MOST_TASKS: Final = 12
#: Less than this shows too little of a file to be worth its place.
_LEAST_BYTES: Final = 700


@attrs.frozen
class OutlineEntry:
    name: str
    kind: str
    line: int


@attrs.frozen
class ContextFile:
    path: str
    hash: str
    start_line: int
    end_line: int
    category: Category
    reasons: tuple[str, ...]
    #: Those lines, whole. It is cut only if its one line is too long.
    excerpt: str
    #: The declarations around the excerpt and nearest to it.
    outline: tuple[OutlineEntry, ...]


@attrs.frozen
class TaskContext:
    #: Best first.
    files: tuple[ContextFile, ...]
    tasks: tuple[Task, ...]
    #: Whether the budget left out files or tasks.
    truncated: bool
    warnings: Warnings = ()


class Finder:
    def __init__(self, fs: WorkspaceFS, project: Project) -> None:
        self._fs = fs
        self._project = project
        self._corpus = Corpus(fs)
        self._lock = threading.Lock()
        self._tasks: tuple[Snapshot, Sequence[Task]] = (Snapshot(), ())

    def find(
        self,
        graph: Graph,
        goal: Goal,
        named: Sequence[str],
        opinions: Iterable[Opinion],
        max_files: int,
        max_bytes: int,
        deadline: float,
    ) -> TaskContext:
        wait = min(max(deadline - time.monotonic(), 0), threading.TIMEOUT_MAX)
        if not self._lock.acquire(timeout=wait):
            raise JujuError(ErrorCode.BUSY, "The text index is still being built.")
        try:
            self._corpus.follow(graph.catalogue, deadline)
            documents, notes = self._corpus.including(named, graph.catalogue), self._corpus.warnings
        finally:
            self._lock.release()
        read = cache(self._read)
        ranking = Ranking(goal, documents, graph, read)
        ranked = ranking.ranked(named, opinions)[:max_files]
        all_tasks = self._tasks_at(graph.catalogue.snapshot)
        tasks = list(all_tasks[:_MOST_TASKS])
        while tasks and _size(tuple(tasks)) > max_bytes // 6:
            tasks.pop()
        room = max_bytes - _size(TaskContext((), tuple(tasks), False))
        files, left_out = [], 0
        for place, candidate in enumerate(ranked):
            if source := read(candidate.path):
                # A file gets twice as much as each of those after it.
                share = min(max(2 * room // (len(ranked) - place + 1), _LEAST_BYTES), room)
                indexed = graph.catalogue.files.get(candidate.path)
                headings = (
                    indexed.outline.headings if indexed and indexed.hash == source.hash else ()
                )
                line = candidate.anchor[1] if candidate.anchor else candidate.line
                line = min(line or ranking.passages.best(source.lines).line, len(source.lines))
                shown = _shown(candidate, source, headings, line, share)
                if _size(shown) > room:
                    left_out = len(ranked) - place
                    break
                files.append(shown)
                room -= _size(shown)
        due = {
            f"maxBytes left out {counted(left_out, 'file')}.": left_out,
            "project_overview has more tasks.": len(tasks) < len(all_tasks),
            "Nothing matches. Give `terms` as the code would spell them.": not ranked,
        }
        notes += (*graph.catalogue.warnings, *(note for note in due if due[note]))
        return TaskContext(
            tuple(files), tuple(tasks), bool(left_out) or len(tasks) < len(all_tasks), notes
        )

    def _read(self, path: str) -> Source | None:
        with suppress(JujuError):
            return Source.read(self._fs, path)
        return None

    def _tasks_at(self, snapshot: Snapshot) -> Sequence[Task]:
        """Finding them is slow, and an edit of source below a project's top changes none."""
        seen, tasks = self._tasks
        tops = {paths.ROOT, *(each.cwd for each in tasks)}
        if not all(
            path in seen.stats
            and path in snapshot.stats
            and category_of(path) is Category.SOURCE
            and paths.split(path)[0] not in tops
            for path in snapshot.changed_since(seen)
        ):
            found = self._project.summary().tasks
            tasks = [attrs.evolve(each, command=clipped(each.command, 300)) for each in found]
        self._tasks = snapshot, tasks
        return tasks


def _shown(
    candidate: Candidate, source: Source, headings: Sequence[Heading], line: int, room: int
) -> ContextFile:
    def distance(heading: Heading) -> tuple[int, int]:
        away = max(heading.line - line, line - heading.end_line, 0)
        return (heading.kind in ("variable", "field") and away > 0), away

    nearest = sorted(headings, key=distance)[: min(_OUTLINE_ENTRIES, room // 300)]
    outline = [OutlineEntry(each.qualified_name, each.kind, each.line) for each in nearest]
    bare = ContextFile(
        source.path,
        source.hash,
        len(source.lines),
        len(source.lines),
        candidate.category,
        tuple(candidate.reasons[:_MOST_REASONS]),
        "",
        tuple(sorted(outline, key=lambda each: each.line)),
    )
    room -= _size(bare)
    lines = source.lines[:-1] if source.text.endswith("\n") else source.lines
    line = min(line, len(lines))
    # From the head of a declaration that holds the line, if that is near.
    heads = [
        each.line
        for each in headings
        if line - _EXCERPT_LINES // 2 < each.line <= line <= each.end_line
    ]
    head = 1 if len(lines) <= _EXCERPT_LINES else min(heads, default=max(line - _LEAD_LINES, 1))
    start, end = line, line
    room -= _size(lines[line - 1])
    lead = room // 2
    while start > head and (size := _size(lines[start - 2])) <= lead:
        start, lead, room = start - 1, lead - size, room - size
    while end < min(len(lines), start + _EXCERPT_LINES - 1) and (size := _size(lines[end])) <= room:
        end, room = end + 1, room - size
    while start > head and (size := _size(lines[start - 2])) <= room:
        start, room = start - 1, room - size
    excerpt = "\n".join(lines[start - 1 : end]) + "\n" * (end < len(source.lines))
    while room < 0 and excerpt:
        shorter = excerpt[: len(excerpt) // 2]
        excerpt, room = shorter, room + _size(excerpt) - _size(shorter)
    return attrs.evolve(bare, start_line=start, end_line=end, excerpt=excerpt)


def _size(value: object) -> int:
    return len(compact_json(to_wire(value)).encode()) + 1
