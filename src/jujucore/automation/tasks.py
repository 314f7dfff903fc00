"""A project's tasks as commands that are held to their recipes, however long they are queued."""

from collections.abc import Sequence

import attrs

from jujucore.jobs import Command, Priority
from jujucore.verify import Selection, TaskChoice
from jujucore.workspace import Workspace


@attrs.frozen(kw_only=True)
class Recipes:
    """It prepares commands, and starts none."""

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

    def selection(self, choices: Sequence[TaskChoice], *, is_bare: bool = False) -> Selection:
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
        return attrs.evolve(command, network=network, priority=self.priority, recheck=recheck)
