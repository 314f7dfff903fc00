"""Commands that are held to their recipes, however long they wait in the queue."""

from collections.abc import Sequence

import attrs

from jujucore.jobs import Command
from jujucore.verify import Selection, TaskChoice
from jujucore.verify.service import check_has_tasks
from jujucore.workspace import Workspace


def task_command(
    ws: Workspace, choice: TaskChoice, args: Sequence[str], timeout_ms: int | None
) -> Command:
    task = ws.project.task(choice.task_id, choice.recipe_digest)
    command = ws.jobs.prepare(task.command_with(args), cwd=task.cwd, timeout_ms=timeout_ms)
    command = attrs.evolve(command, recipe=(task.recipe_digest, task.definition))
    return _held(ws, command, task.task_id, task.recipe_digest)


def selection_of(ws: Workspace, choices: Sequence[TaskChoice], timeout_ms: int | None) -> Selection:
    selection = ws.verify.prepare(choices, timeout_ms=timeout_ms)
    check_has_tasks(selection)
    commands = (
        _held(ws, command, task.result.task_id, task.result.recipe_digest)
        for task, command in zip(selection.tasks, selection.commands, strict=True)
    )
    return attrs.evolve(selection, commands=tuple(commands))


def _held(ws: Workspace, command: Command, task_id: str, recipe_digest: str) -> Command:
    def recheck() -> None:
        ws.policy.check_enabled()
        ws.project.task(task_id, recipe_digest)

    return attrs.evolve(command, recheck=recheck)
