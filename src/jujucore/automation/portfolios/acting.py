"""Whom a portfolio acts as, and the commands that it gets."""

from collections.abc import Sequence

import attrs

from jujucore.automation.portfolios.blueprints import Step, StepOp
from jujucore.automation.reach import Mandate, Reach
from jujucore.automation.recipes import selection_of, task_command
from jujucore.changes import Draft
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import Kind
from jujucore.fs.launch_files import LaunchFiles
from jujucore.jobs import Command, Priority
from jujucore.policy import OWNER, Action, Principal
from jujucore.verify import Selection, TaskChoice
from jujucore.workspace import Workspace


@attrs.frozen
class Actor:
    mandate: Mandate = attrs.Factory(lambda: Mandate(OWNER))

    @property
    def principal(self) -> Principal:
        return self.mandate.principal

    def command(self, ws: Workspace, step: Step, choice: TaskChoice) -> Command:
        return self._placed(task_command(ws, choice, step.args, step.timeout_ms))

    def selection(self, ws: Workspace, step: Step, choices: Sequence[TaskChoice]) -> Selection:
        selection = selection_of(ws, choices, step.timeout_ms)
        return attrs.evolve(selection, commands=tuple(map(self._placed, selection.commands)))

    def _placed(self, command: Command) -> Command:
        if not (self.principal.is_owner or command.sandbox.is_full):
            message = "A client's portfolio runs commands only in a full sandbox."
            recovery = "The owner can install bubblewrap, or run the portfolio from a file."
            raise JujuError(ErrorCode.NOT_SUPPORTED, message, recovery=recovery)
        network = command.network and self.principal.is_owner
        return attrs.evolve(command, network=network, priority=Priority.PORTFOLIO)


def tree_digest(reach: Reach, workspace_id: str) -> str:
    with reach.as_owner(workspace_id) as ws:
        return ws.verify.tree_digest()


def action_of(step: Step) -> Action:
    return Action.MUTATE if step.op in (StepOp.PATCH, StepOp.PLAN) else Action.EXECUTE


def launch_files_in(ws: Workspace, draft: Draft) -> tuple[str, ...]:
    known = LaunchFiles(ws.root)
    return tuple(
        step.path
        for step in draft.steps
        if known.includes(step.path, is_link=bool(step.after and step.after.kind is Kind.SYMLINK))
    )
