"""Turns the tasks that a caller names, or the default ones, into commands ready to start."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Final

import attrs

from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import WorkspaceFS, paths
from jujucore.git import Git
from jujucore.history import Changes
from jujucore.jobs import Command, Jobs
from jujucore.messages import some_of
from jujucore.project import Project, Task
from jujucore.project.manifests import UNKNOWN, Dependencies
from jujucore.tree import Tree
from jujucore.verify.default_tasks import DefaultTasks, is_test
from jujucore.verify.installed_copies import InstalledCopies
from jujucore.verify.layout import ProjectLayout, name_of, read_or_none, tool_of
from jujucore.verify.named_tasks import COMMAND, MOST_TASKS, Tasks, is_custom, named_tasks
from jujucore.verify.recipe_checks import dry_runs, expected_runs, incremental_options
from jujucore.verify.recipe_steps import Trace
from jujucore.verify.records import Started
from jujucore.verify.report_flags import request_for
from jujucore.verify.results import Counts, TaskChoice, TaskKind, TaskResult, Verdict
from jujucore.verify.sources import Fingerprint, Sources
from jujucore.verify.task_overlap import Overlap, maven_top
from jujucore.verify.watch_mode import may_watch

_MOST_AT_ONCE: Final = 4
_MOST_FOLDERS: Final = 200
_RECENT_CHANGESETS: Final = 200
_WRAPPERS: Final = ("make", "just", "project")


@attrs.frozen
class TaskSelection:
    """Tasks that have all been checked, each with its command."""

    tasks: tuple[Started, ...]
    commands: tuple[Command, ...]
    not_run: tuple[str, ...]
    source_digest: str | None
    #: Why there are no tasks.
    problem: str | None
    warnings: tuple[str, ...]
    #: The tests that it leaves out, as a summary names them.
    left_out: tuple[str, ...] = ()
    #: Sentences about tests that are due and cannot be run. Each keeps a run from passing.
    gaps: tuple[str, ...] = ()
    #: Whether the tasks run one after another.
    in_turn: bool = False

    @property
    def choices(self) -> tuple[TaskChoice, ...]:
        """The project's tasks among them, each pinned to its recipe."""
        own = (t.result for t in self.tasks if not t.result.task_id.startswith(f"{COMMAND}:"))
        return tuple(TaskChoice(each.task_id, each.recipe_digest) for each in own)

    def check_has_tasks(self) -> None:
        if self.problem:
            recovery = f"Name up to {MOST_TASKS} tasks. The owner can define `test` in .juju.json."
            raise JujuError(ErrorCode.NOT_FOUND, self.problem, recovery=recovery)


@attrs.frozen
class Selector:
    _fs: WorkspaceFS
    _tree: Tree
    _changes: Changes
    _jobs: Jobs
    _project: Project
    _git: Git
    _sources: Sources

    def select(
        self,
        tasks: Tasks,
        files: Sequence[str],
        source_digest: str | None,
        *,
        timeout_ms: int | None,
        network: bool | None,
        must_cover_all: bool,
    ) -> TaskSelection:
        located, named = self.located(files), named_tasks(self._project, tasks)
        visible = self._tree.snapshot().revisions
        found = self._project.discover(sorted(visible))
        layout = ProjectLayout(visible, found.tasks, partial(read_or_none, self._fs))
        overlap = Overlap(layout)
        edited: Callable[[], set[str]] = cache(self._edited)
        defaults = DefaultTasks(layout, overlap, found.unread, edited, self._project.has_program)
        usual = defaults.usual(located) if must_cover_all or not named else []
        gaps = defaults.gaps(located) if must_cover_all or not named else []
        chosen, problem = named or usual, None
        if missed := [task.task_id for task in usual if not defaults.is_covered(task, chosen)]:
            gaps.append(f"The approved tasks do not cover {some_of(missed)}. Propose it again.")
        if len(chosen) > MOST_TASKS:
            ids = some_of([task.task_id for task in chosen], 10)
            chosen, problem = [], f"There are more than {MOST_TASKS} test tasks to run: {ids}."
        elif not chosen:
            others = [f"It has {some_of(list(found.tasks), 10)}."] if found.tasks else []
            lead = "The project has no test task that JUJU knows."
            problem = " ".join([lead, *others, *gaps[:3]])
        if source_digest:
            self.checked_fingerprint(source_digest)
        unseen = [p for p in located if p not in visible and not self._fs.locate(p).is_folder]
        note = (
            "These files are missing or ignored, so changes to them are not noticed:"
            f" {some_of(unseen)}."
        )
        notes = dict.fromkeys([note] if unseen else [])
        copies, started, commands = InstalledCopies(self._fs, layout), [], []
        beside = chosen if usual else []
        for task in chosen:
            each, script = _prepare_task(task, beside, layout, overlap, copies)
            is_optional = defaults.may_have_no_tests(task, beside)
            lacking = _missing_for(task, overlap.trace(task), found.dependencies.values())
            notes |= dict.fromkeys(lacking)
            result = attrs.evolve(each.result, hints=lacking)
            started.append(
                attrs.evolve(
                    each, result=result, may_have_no_tests=is_optional, cwd=_reach(task, chosen)
                )
            )
            command = self._jobs.prepare(
                script, cwd=task.cwd, timeout_ms=timeout_ms, network=network
            )
            commands.append(attrs.evolve(command, recipe=(task.recipe_digest, task.definition)))
        chosen_ids = {task.task_id for task in chosen}
        return TaskSelection(
            tasks=tuple(started),
            commands=tuple(commands),
            not_run=tuple(each for each in found.tasks if each not in chosen_ids),
            source_digest=source_digest,
            problem=problem,
            warnings=tuple(notes),
            left_out=tuple(defaults.left_out(chosen)) if chosen else (),
            gaps=tuple(gaps),
            in_turn=len(chosen) > _MOST_AT_ONCE
            or _share_a_build(chosen)
            or (bool(usual) and _may_collide(chosen)),
        )

    def located(self, files: Sequence[str]) -> list[str]:
        """The files' paths as the disk spells them. A deleted file may be named too."""
        listed = [files] if isinstance(files, str) else list(files or ())
        self._fs.limits.check("read_paths", len(listed), "The number of files")
        return [self._fs.locate(path).path for path in listed]

    def checked_fingerprint(self, source_digest: str | None) -> Fingerprint:
        files = self._sources.now(thorough=True)
        if source_digest not in (None, files.digest):
            message = "The files have changed since `sourceDigest` was taken. Nothing was run."
            raise JujuError(ErrorCode.FILE_CHANGED, message, recovery="Plan again.")
        return files

    def _edited(self) -> set[str]:
        """What is not committed; or, with no commit to compare with, what JUJU has changed."""
        with suppress(JujuError):
            if (status := self._git.status()).head:
                return {entry.path.rstrip("/") for entry in status.entries}
        recent = self._changes.history(limit=_RECENT_CHANGESETS)
        return {file.destination or file.path for each in recent for file in each.files}


def _prepare_task(
    task: Task,
    beside: Sequence[Task],
    layout: ProjectLayout,
    overlap: Overlap,
    copies: InstalledCopies,
) -> tuple[Started, str]:
    """The task as it will be judged, and its script. `beside` are the tasks of a bare run."""
    trace = overlap.trace(task)
    # pytest would also collect the tests of the projects below, which have their own runs.
    below = {t.cwd for t in beside if tool_of(t) == "python" and paths.is_within(t.cwd, task.cwd)}
    ignored = sorted(below - {task.cwd}) if name_of(task) == "python:pytest" else []
    request = request_for(
        task,
        lambda name: layout.read(paths.join(task.cwd, name)),
        trace.text,
        [f"--ignore={paths.below(folder, task.cwd)}" for folder in ignored],
    )
    imports = copies.imports_for(task, trace, request.runner if request.is_alone else None)
    result = TaskResult(
        task_id=task.task_id,
        command=task.command_with(),
        recipe_digest=task.recipe_digest,
        kind=TaskKind.TEST if request.runner or is_test(task) else TaskKind.COMMAND,
        status=Verdict.NOT_RUN,
        job_id=None,
        exit_code=None,
        tests=Counts(0, 0, 0),
        failures=(),
    )
    # Where mocha is asked for a report, it is also told to run its tests after all.
    pretended = () if request.runner == "mocha" else dry_runs(task, layout, overlap)
    started = Started(
        result,
        task.cwd,
        request.runner,
        request.is_alone,
        expected_runs=() if request.is_alone else tuple(expected_runs(trace)),
        doubts=(*incremental_options(task, layout, overlap), *pretended, *imports.doubts),
        copies=imports.copies,
        is_custom=is_custom(task),
        watches=may_watch(trace) and not request.runs_once,
        folders=tuple(sorted({step.cwd for step in trace.leaves} - {UNKNOWN})[:_MOST_FOLDERS]),
    )
    return started, imports.script + request.script


def _missing_for(task: Task, trace: Trace, needed: Iterable[Dependencies]) -> tuple[str, ...]:
    """A sentence for each folder of packages that the task may need, and that is not there."""
    is_wrapper = tool_of(task) in (*_WRAPPERS, COMMAND)
    folders = {task.cwd, *(step.cwd for step in trace.leaves)}
    return tuple(
        each.advice
        for each in needed
        if not each.is_installed
        and (is_wrapper or tool_of(task) in each.tools)
        and any(paths.is_within(folder, paths.split(each.path)[0]) for folder in folders)
    )


def _reach(task: Task, chosen: Sequence[Task]) -> str:
    """The folder that holds its reports. A Maven module also builds and tests its siblings."""
    return (maven_top(task) if len(chosen) == 1 else None) or task.cwd


def _share_a_build(tasks: Sequence[Task]) -> bool:
    """Two of these may write the same build output at once."""
    tools = [tool_of(task) for task in tasks]
    return any(tools.count(tool) > 1 for tool in ("maven", "dotnet", "cmake"))


def _may_collide(tasks: Sequence[Task]) -> bool:
    """A wrapper may build or run the same things as another task in or below its folder."""
    wrappers = (task for task in tasks if tool_of(task) in _WRAPPERS)
    return any(t != w and paths.is_within(t.cwd, w.cwd) for w in wrappers for t in tasks)
