"""`ws.verify`."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Final, TypeAlias

import attrs

from jujucore.changes import Changes
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import Tree, WorkspaceFS, paths
from jujucore.git import Git
from jujucore.installation import DAY, Installation
from jujucore.jobs import Command, Jobs, Priority
from jujucore.policy import OWNER, Freeze, Principal
from jujucore.project import Project, Task
from jujucore.spelling import some_of
from jujucore.verify.asking import request_for
from jujucore.verify.choosing import is_test, usual_tests
from jujucore.verify.records import Records, Run, Started
from jujucore.verify.release import Gate, Release, environment_of
from jujucore.verify.results import (
    CANNOT_PROVE,
    Counts,
    Freshness,
    TaskChoice,
    TaskKind,
    TaskResult,
    Verdict,
    Verification,
)
from jujucore.verify.runs import Runs, job_ids_of
from jujucore.verify.sources import Fingerprint
from jujucore.verify.verdicts import verification_of

Tasks: TypeAlias = Sequence[str | TaskChoice]

MOST_TASKS: Final = 4


@attrs.frozen
class Selection:
    """Tasks that have all been checked, and are ready to start."""

    tasks: tuple[Started, ...]
    commands: tuple[Command, ...]
    not_run: tuple[str, ...]
    source_digest: str | None
    #: Why there are no tasks.
    problem: str | None
    warnings: tuple[str, ...]

    def offline(self, priority: Priority = Priority.INTERACTIVE) -> "Selection":
        commands = tuple(attrs.evolve(c, network=False, priority=priority) for c in self.commands)
        return attrs.evolve(self, commands=commands)


class Verify:
    """`tasks` are ids or `TaskChoice`s; by default the test tasks for `files`, or the project's."""

    def __init__(
        self,
        fs: WorkspaceFS,
        tree: Tree,
        changes: Changes,
        jobs: Jobs,
        project: Project,
        git: Git,
        freeze: Freeze,
        installation: Installation,
        workspace_id: str,
        tests_near: Callable[[Sequence[str]], Sequence[str]],
    ) -> None:
        self._fs = fs
        self._jobs = jobs
        self._project = project
        self._tests_near = tests_near
        self._clock = installation.clock
        self._records = Records(installation.store, workspace_id, installation.clock)
        self._runs = Runs(fs, tree, changes, jobs, self._records)
        self._gate = Gate(changes, jobs, git, project, freeze, self._records, self._runs)

    def plan(
        self, tasks: Tasks = (), *, files: Sequence[str] = (), source_digest: str | None = None
    ) -> Verification:
        """What `run` would do, and the tests nearest to `files`. It starts nothing."""
        plan = self._not_run(self.prepare(tasks, files=files, source_digest=source_digest))
        if not (present := [path for path in self._located(files) if self._fs.peek(path)]):
            return plan
        note = " The nearest tests are found by static imports, and are not enough by themselves."
        nearest = tuple(self._tests_near(present))
        return attrs.evolve(plan, nearest_tests=nearest, summary=plan.summary + note)

    def run(
        self,
        tasks: Tasks = (),
        *,
        files: Sequence[str] = (),
        source_digest: str | None = None,
        timeout_ms: int | None = None,
    ) -> Verification:
        """Run to the end. A project without a test task gives `not_run`."""
        chosen = self.prepare(
            tasks, files=files, source_digest=source_digest, timeout_ms=timeout_ms
        )
        if chosen.problem:
            return self._not_run(chosen)
        verification_id = self.launch(chosen)
        try:
            return attrs.evolve(self.wait(verification_id), warnings=chosen.warnings)
        except KeyboardInterrupt:
            self.cancel(verification_id)
            raise

    def report(self, verification_id: str | None = None, *, by: Principal = OWNER) -> Verification:
        """As it stands now; by default the newest."""
        return self.wait(verification_id, 0, by=by)

    def wait(
        self, verification_id: str | None, wait_ms: int | None = None, *, by: Principal = OWNER
    ) -> Verification:
        """Once it has ended, or as it is after `wait_ms`."""
        if verification_id is not None:
            record = self._records.get(verification_id, by)
        elif newest := next(self._records.newest(by), None):
            record = newest
        else:
            raise JujuError(ErrorCode.NOT_FOUND, "Nothing has been verified.", recovery="Run one.")
        return verification_of(*self._runs.checked(self._runs.wait(record, wait_ms)))

    def cancel(self, verification_id: str, *, by: Principal = OWNER) -> Verification:
        record = self._records.get(verification_id, by)
        for job_id in () if record.is_settled else job_ids_of(record):
            self._jobs.cancel(job_id, by=by, most=1)
        return self.report(verification_id, by=by)

    def fingerprint(self) -> Fingerprint:
        """The visible files by their content. Its digest is the one that evidence binds to."""
        return self._runs.sources.now()

    def release_gate(self, tasks: Tasks = (), *, timeout_ms: int | None = None) -> Release:
        """Whether HEAD is fit to release. It runs the tasks if they have not passed on it yet."""
        return self.gate(self.prepare(tasks, timeout_ms=timeout_ms))

    # The same in steps, for whoever asks the owner in between, or comes back later.

    def prepare(
        self,
        tasks: Tasks = (),
        *,
        files: Sequence[str] = (),
        source_digest: str | None = None,
        timeout_ms: int | None = None,
    ) -> Selection:
        located, known = self._located(files), self._project.summary().tasks
        chosen, problem = self._named(tasks) or usual_tests(known, located), None
        if len(chosen) > MOST_TASKS:
            ids = some_of([task.task_id for task in chosen], 10)
            chosen, problem = [], f"There are too many test tasks to run them all: {ids}."
        elif not chosen:
            others = f" It has {some_of([task.task_id for task in known], 10)}." * bool(known)
            problem = f"The project has no test task that JUJU knows.{others}"
        visible = self._files_as(source_digest).files if located or source_digest else {}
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

    def launch(self, selection: Selection, *, by: Principal = OWNER) -> str:
        """Start the jobs, and give the verification's id. Any process can then ask about it."""
        check_has_tasks(selection)
        files = self._files_as(selection.source_digest)
        for task in selection.tasks:
            self._project.task(task.result.task_id, task.result.recipe_digest)
        run = Run(
            tasks=selection.tasks,
            not_run=selection.not_run,
            baseline_digest=files.digest,
            is_whole=files.is_whole,
            commit=self._gate.clean_commit(),
            environment=environment_of(self._project).digest,
        )
        return self._runs.start(run, files, selection.commands, by)

    def gate(
        self,
        selection: Selection,
        wait_ms: int | None = None,
        *,
        by: Principal = OWNER,
        is_frozen: bool = False,
    ) -> Release:
        """If the tasks outlast `wait_ms` they go on, and so does the freeze.

        With `is_frozen`, the caller holds the freeze.
        """
        tasks = [task.result for task in selection.tasks]
        return self._gate.check(
            tasks, selection.problem, lambda: self.launch(selection, by=by), wait_ms, by, is_frozen
        )

    def tree_digest(self) -> str:
        """Of the visible files, as they are now."""
        return self._runs.sources.now().digest

    def close(self) -> None:
        self._runs.close()

    def sweep(self) -> None:
        self._records.sweep(self._clock() - self._fs.limits.receipt_days * DAY)

    def _named(self, tasks: Tasks) -> list[Task]:
        listed = [tasks] if isinstance(tasks, str | TaskChoice) else list(tasks or ())
        choices = [TaskChoice(each) if isinstance(each, str) else each for each in listed]
        if not all(isinstance(choice, TaskChoice) for choice in choices):
            raise JujuError(ErrorCode.INVALID_INPUT, "A task is an id, or a TaskChoice.")
        if len(choices) > MOST_TASKS or len({c.task_id for c in choices}) < len(choices):
            message = f"Name at most {MOST_TASKS} tasks, and each only once."
            raise JujuError(ErrorCode.INVALID_INPUT, message)
        return [self._project.task(choice.task_id, choice.recipe_digest) for choice in choices]

    def _located(self, files: Sequence[str]) -> list[str]:
        """A file that a change has deleted may be named too."""
        listed = [files] if isinstance(files, str) else list(files or ())
        self._fs.limits.check("read_paths", len(listed), "The number of files")
        return [self._fs.locate(path).path for path in listed]

    def _files_as(self, source_digest: str | None) -> Fingerprint:
        files = self._runs.sources.now()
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

    def _not_run(self, selection: Selection) -> Verification:
        files, tasks = self._runs.sources.now(), tuple(task.result for task in selection.tasks)
        ids = [task.task_id for task in tasks]
        return Verification(
            verification_id=None,
            status=Verdict.NOT_RUN,
            summary=selection.problem or f"Nothing was run. A run would start {some_of(ids)}.",
            tasks=tasks,
            not_run=(*ids, *selection.not_run),
            freshness=Freshness(files.digest, files.is_whole, CANNOT_PROVE),
            warnings=selection.warnings,
        )


def check_has_tasks(selection: Selection) -> None:
    if selection.problem:
        recovery = f"Name up to {MOST_TASKS} tasks. The owner can define `test` in .juju.json."
        raise JujuError(ErrorCode.NOT_FOUND, selection.problem, recovery=recovery)
