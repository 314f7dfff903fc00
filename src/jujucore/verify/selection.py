"""From the tasks that a caller names, or the usual ones, to commands that are ready to start."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Final, Self, TypeAlias

import attrs

from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import WorkspaceFS, paths
from jujucore.jobs import Command, Jobs
from jujucore.project import Project, Task
from jujucore.spelling import some_of
from jujucore.verify.asking import request_for
from jujucore.verify.choosing import is_test, usual_tests
from jujucore.verify.records import Started
from jujucore.verify.results import Counts, TaskChoice, TaskKind, TaskResult, Verdict
from jujucore.verify.sources import Fingerprint, Sources

Tasks: TypeAlias = Sequence[str | TaskChoice]

MOST_TASKS: Final = 4


@attrs.frozen
class Selection:
    """Tasks that have all been checked, each with its command."""

    tasks: tuple[Started, ...]
    commands: tuple[Command, ...]
    not_run: tuple[str, ...]
    source_digest: str | None
    #: Why there are no tasks.
    problem: str | None
    warnings: tuple[str, ...]

    @property
    def choices(self) -> tuple[TaskChoice, ...]:
        """What would select the same tasks again, and only with the same recipes."""
        return tuple(TaskChoice(t.result.task_id, t.result.recipe_digest) for t in self.tasks)

    def check_has_tasks(self) -> None:
        if self.problem:
            recovery = f"Name up to {MOST_TASKS} tasks. The owner can define `test` in .juju.json."
            raise JujuError(ErrorCode.NOT_FOUND, self.problem, recovery=recovery)

    def offline(self) -> Self:
        commands = tuple(attrs.evolve(command, network=False) for command in self.commands)
        return attrs.evolve(self, commands=commands)


@attrs.frozen
class Selector:
    _fs: WorkspaceFS
    _jobs: Jobs
    _project: Project
    _sources: Sources

    def select(
        self, tasks: Tasks, files: Sequence[str], source_digest: str | None, timeout_ms: int | None
    ) -> Selection:
        located, known = self.located(files), self._project.summary().tasks
        chosen, problem = self._named(tasks) or usual_tests(known, located), None
        if len(chosen) > MOST_TASKS:
            ids = some_of([task.task_id for task in chosen], 10)
            chosen, problem = [], f"There are too many test tasks to run them all: {ids}."
        elif not chosen:
            others = f" It has {some_of([task.task_id for task in known], 10)}." * bool(known)
            problem = f"The project has no test task that JUJU knows.{others}"
        visible = self.files_as(source_digest).files if located or source_digest else {}
        unseen = [p for p in located if p not in visible and not self._fs.locate(p).is_folder]
        note = f"Missing, or ignored and so not watched: {some_of(unseen)}."
        pairs, ids_run = [self._ready(task, timeout_ms) for task in chosen], {*chosen}
        return Selection(
            tasks=tuple(task for task, _ in pairs),
            commands=tuple(command for _, command in pairs),
            not_run=tuple(task.task_id for task in known if task not in ids_run),
            source_digest=source_digest,
            problem=problem,
            warnings=(note,) * bool(unseen),
        )

    def _named(self, tasks: Tasks) -> list[Task]:
        listed = [tasks] if isinstance(tasks, str | TaskChoice) else list(tasks or ())
        choices = [TaskChoice(each) if isinstance(each, str) else each for each in listed]
        if not all(isinstance(choice, TaskChoice) for choice in choices):
            raise JujuError(ErrorCode.INVALID_INPUT, "A task is an id, or a TaskChoice.")
        if len(choices) > MOST_TASKS or len({c.task_id for c in choices}) < len(choices):
            message = f"Name at most {MOST_TASKS} tasks, and each only once."
            raise JujuError(ErrorCode.INVALID_INPUT, message)
        return [self._project.task(choice.task_id, choice.recipe_digest) for choice in choices]

    def located(self, files: Sequence[str]) -> list[str]:
        """A file that a change has deleted may be named too."""
        listed = [files] if isinstance(files, str) else list(files or ())
        self._fs.limits.check("read_paths", len(listed), "The number of files")
        return [self._fs.locate(path).path for path in listed]

    def files_as(self, source_digest: str | None) -> Fingerprint:
        files = self._sources.now()
        if source_digest not in (None, files.digest):
            message = "The files are no longer as `sourceDigest` has them. Nothing was run."
            raise JujuError(ErrorCode.FILE_CHANGED, message, recovery="Plan again.")
        return files

    def _ready(self, task: Task, timeout_ms: int | None) -> tuple[Started, Command]:
        def read(name: str) -> bytes | None:
            with suppress(JujuError):
                return self._fs.read_optional(paths.join(task.cwd, name))
            return None

        request = request_for(task, read)
        command = self._jobs.prepare(request.script, cwd=task.cwd, timeout_ms=timeout_ms)
        result = TaskResult(
            task_id=task.task_id,
            command=task.command,
            recipe_digest=task.recipe_digest,
            kind=TaskKind.TEST if request.runner or is_test(task) else TaskKind.COMMAND,
            status=Verdict.NOT_RUN,
            job_id=None,
            exit_code=None,
            tests=Counts(0, 0, 0),
            failures=(),
        )
        started = Started(result, task.cwd, request.runner, request.is_alone)
        return started, attrs.evolve(command, recipe=(task.recipe_digest, task.definition))
