"""From a goal to an answer: the best files, which share a budget of bytes."""

import threading
from collections.abc import Sequence
from functools import cache, partial
from typing import Final

import attrs

from jujucore.code.categories import Category, category_of
from jujucore.code.context.corpus import Corpus
from jujucore.code.context.excerpts import ContextFile, excerpt_of
from jujucore.code.context.goals import Goal
from jujucore.code.context.ranking import Ranking
from jujucore.code.graph import Graph
from jujucore.code.index import holding
from jujucore.code.sources import SourceFile
from jujucore.fs import WorkspaceFS, paths
from jujucore.messages import clipped, counted
from jujucore.project import Project, Task
from jujucore.tree import TreeSnapshot
from jujucore.wire import Warnings, size_of

MAX_FILES: Final = 8
_MOST_TASKS: Final = 12
#: Less than this shows too little of a file to be worth its place.
_LEAST_BYTES: Final = 700


@attrs.frozen
class TaskContext:
    #: The files, best first.
    files: tuple[ContextFile, ...]
    tasks: tuple[Task, ...]
    #: Whether the budget left out files or tasks.
    truncated: bool
    warnings: Warnings = ()


class ContextFinder:
    def __init__(self, fs: WorkspaceFS, project: Project) -> None:
        self._fs = fs
        self._project = project
        self._corpus = Corpus(fs)
        self._lock = threading.Lock()
        self._tasks: tuple[TreeSnapshot, Sequence[Task]] = (TreeSnapshot(), ())

    def find(
        self,
        graph: Graph,
        goal: Goal,
        named: Sequence[str],
        folders: Sequence[str],
        max_files: int,
        max_bytes: int,
        deadline: float,
    ) -> TaskContext:
        with holding(self._lock, deadline, "The text index is still being built."):
            self._corpus.follow(graph.catalogue, deadline)
            documents, notes = self._corpus.including(named, graph.catalogue), self._corpus.warnings
        read = cache(partial(SourceFile.read_optional, self._fs))
        ranking = Ranking(goal, documents, graph, read)
        ranked = ranking.ranked(named, folders)[:max_files]
        all_tasks = self._tasks_at(graph.catalogue.snapshot)
        tasks = list(all_tasks[:_MOST_TASKS])
        while tasks and size_of(tuple(tasks)) > max_bytes // 6:
            tasks.pop()
        room = max_bytes - size_of(TaskContext((), tuple(tasks), False))
        files, left_out = [], 0
        for place, candidate in enumerate(ranked):
            if explanation := ranking.explained(candidate):
                # A file gets twice as much as each of those after it, if that leaves them enough.
                later = len(ranked) - place - 1
                share = min(2 * room // (later + 2), room - later * _LEAST_BYTES)
                share = min(max(share, _LEAST_BYTES), room)
                shown = excerpt_of(candidate.category, explanation, share)
                if size_of(shown) > room:
                    left_out = len(ranked) - place
                    break
                files.append(shown)
                room -= size_of(shown)
        notes += graph.catalogue.warnings
        if left_out:
            notes += (f"maxBytes left out {counted(left_out, 'file')}.",)
        if has_more_tasks := len(tasks) < len(all_tasks):
            notes += ("project_overview has more tasks.",)
        if not ranked:
            notes += ("Nothing matches. Give `terms` as the code would spell them.",)
        return TaskContext(tuple(files), tuple(tasks), bool(left_out) or has_more_tasks, notes)

    def _tasks_at(self, snapshot: TreeSnapshot) -> Sequence[Task]:
        """The project's tasks, cached until something other than source below a top changes."""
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
