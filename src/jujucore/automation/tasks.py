"""A project's tasks as unattended commands, and how their failures are put into words."""

from collections.abc import Sequence
from typing import Final

import attrs

from jujucore.jobs import Command, Job, JobStatus, Priority
from jujucore.messages import some_of
from jujucore.verify import TaskChoice, TaskSelection, Verification
from jujucore.workspace import Workspace

#: How much of each stream `job_failure` needs.
OUTPUT_BYTES: Final = 2000
_LAST_LINES: Final = 2
_LAST_CHARACTERS: Final = 300
_WITHOUT_AN_EXIT: Final = {
    JobStatus.TIMED_OUT: "It ran out of time.",
    JobStatus.FAILED_TO_START: "It could not be started.",
}


@attrs.frozen(kw_only=True)
class Recipes:
    """Prepares the commands of a project's tasks, and starts none."""

    ws: Workspace
    priority: Priority
    is_offline: bool
    timeout_ms: int | None

    def command(self, choice: TaskChoice, args: Sequence[str]) -> Command:
        ws = self.ws
        task = ws.project.task(choice.task_id, choice.recipe_digest)
        command = ws.jobs.prepare(task.command_with(args), cwd=task.cwd, timeout_ms=self.timeout_ms)
        command = attrs.evolve(command, recipe=(task.recipe_digest, task.definition))
        return self._held(command, TaskChoice(task.task_id, task.recipe_digest))

    def selection(self, choices: Sequence[TaskChoice], *, is_bare: bool = False) -> TaskSelection:
        """With `is_bare`, the choices are what a run that named no tasks meant at its approval."""
        selection = self.ws.verify.prepare(
            choices, timeout_ms=self.timeout_ms, must_cover_all=is_bare
        )
        selection.check_has_tasks()
        commands = tuple(map(self._held, selection.commands, selection.choices))
        return attrs.evolve(selection, commands=commands)

    def _held(self, command: Command, choice: TaskChoice) -> Command:
        def recheck() -> None:
            self.ws.policy.check_enabled()
            self.ws.project.task(choice.task_id, choice.recipe_digest)

        network = command.network and not self.is_offline
        # Nobody is there to be asked about a path dependency that a client has named since.
        accepted = self.ws.policy.accepted_dependencies()
        held = attrs.evolve(command, network=network, priority=self.priority, dependencies=accepted)
        return held.with_recheck(recheck)


def how_it_ended(job: Job) -> str:
    if job.status is JobStatus.EXITED:
        return f"It exited with status {job.exit_code}."
    return _WITHOUT_AN_EXIT.get(job.status, f"Its job ended as {job.status}.")


def job_failure(job: Job) -> str:
    said = job.stderr.strip() or job.stdout.strip() or " ".join(job.warnings)
    last_words = " / ".join(said.split("\n")[-_LAST_LINES:])[-_LAST_CHARACTERS:]
    return f"{how_it_ended(job)} {last_words}".rstrip()


def failed_tests(found: Verification) -> list[str]:
    return sorted(failure.name for task in found.tasks for failure in task.failures)


def verification_failure(found: Verification) -> str:
    names = some_of(failed_tests(found))
    return f"{found.summary} Failed: {names}." if names else found.summary
