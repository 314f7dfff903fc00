"""The tasks that a caller names: the project's own, those with arguments, and any commands."""

from collections.abc import Sequence
from itertools import count
from typing import Final, TypeAlias

import attrs

from jujucore.errors import ErrorCode, JujuError
from jujucore.ids import digest_of
from jujucore.project import Project, Task
from jujucore.verify.results import TaskChoice, TaskRequest

Tasks: TypeAlias = Sequence[str | TaskRequest | TaskChoice]

MOST_TASKS: Final = 64
#: The ids of a caller's commands are `command:1`, `command:2` and so on.
COMMAND: Final = "command"


def named_tasks(project: Project, tasks: Tasks) -> list[Task]:
    listed = [tasks] if isinstance(tasks, str | TaskChoice | TaskRequest) else list(tasks or ())
    requests, numbers = list(map(_request, listed)), count(1)
    distinct = {(each.task_id, each.args, each.command) for each in requests}
    if len(requests) > MOST_TASKS or len(distinct) < len(requests):
        message = f"Name at most {MOST_TASKS} tasks, and each only once."
        raise JujuError(ErrorCode.INVALID_INPUT, message)
    return [
        attrs.evolve(project.task(each.task_id or "", each.recipe_digest), args=each.args)
        if each.command is None
        else Task(f"{COMMAND}:{next(numbers)}", each.command, digest_of([each.command]))
        for each in requests
    ]


def is_custom(task: Task) -> bool:
    """Whether the caller, and not the project, has decided what it runs."""
    return bool(task.args) or task.task_id.startswith(f"{COMMAND}:")


def _request(named: object) -> TaskRequest:
    match named:
        case str():
            return TaskRequest(named)
        case TaskChoice():
            return TaskRequest(named.task_id, recipe_digest=named.recipe_digest)
        case TaskRequest(task_id=str(), command=None, args=[*args]):
            if all(isinstance(each, str) for each in args):
                return attrs.evolve(named, args=tuple(args))
        case TaskRequest(task_id=None, command=str(text), args=[], recipe_digest=None):
            if text.strip():
                return TaskRequest(command=text)
    message = "A task has either a `taskId`, with any `args` as a list, or a `command` alone."
    raise JujuError(ErrorCode.INVALID_INPUT, message)
