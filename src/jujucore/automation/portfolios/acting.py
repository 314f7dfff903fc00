"""Whom a portfolio acts as, and what that principal may do at this moment."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import attrs

from jujucore.automation.portfolios.blueprints import Step, StepOp
from jujucore.automation.reach import Reach
from jujucore.changes import Draft
from jujucore.config import Profile, stricter
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import Kind
from jujucore.fs.launch_files import LaunchFiles
from jujucore.jobs import Command, Priority
from jujucore.policy import OWNER, Action, Principal
from jujucore.verify import Selection, TaskChoice
from jujucore.verify.service import check_has_tasks
from jujucore.workspace import Workspace


@attrs.frozen
class Actor:
    principal: Principal
    #: The one that it had when it proposed. Today's can only narrow that.
    profile: Profile = Profile.BUILDER

    def command(self, ws: Workspace, step: Step, choice: TaskChoice) -> Command:
        task = ws.project.task(choice.task_id, choice.recipe_digest)
        text = task.command_with(step.args)
        command = ws.jobs.prepare(text, cwd=task.cwd, timeout_ms=step.timeout_ms)
        return self._placed(attrs.evolve(command, recipe=(task.recipe_digest, task.definition)))

    def selection(self, ws: Workspace, step: Step, choices: Sequence[TaskChoice]) -> Selection:
        selection = ws.verify.prepare(choices, timeout_ms=step.timeout_ms)
        check_has_tasks(selection)
        return attrs.evolve(selection, commands=tuple(map(self._placed, selection.commands)))

    def _placed(self, command: Command) -> Command:
        if not (self.principal.is_owner or command.sandbox.is_full):
            message = "A client's portfolio runs commands only in a full sandbox."
            recovery = "The owner can install bubblewrap, or run the portfolio from a file."
            raise JujuError(ErrorCode.NOT_SUPPORTED, message, recovery=recovery)
        network = command.network and self.principal.is_owner
        return attrs.evolve(command, network=network, priority=Priority.PORTFOLIO)


@attrs.frozen
class Doors:
    """What a host hands in."""

    reach: Reach
    standing: Callable[[Principal, Workspace], Principal]
    #: False while the host closes, or switches its folder.
    is_ready: Callable[[], bool]

    @contextmanager
    def enter(self, actor: Actor, workspace_id: str, action: Action) -> Iterator[Workspace]:
        with self.reach(actor.principal, workspace_id) as ws:
            if not actor.principal.is_owner:
                installation, name = ws.installation, actor.principal.name
                profile = stricter(actor.profile, installation.settings.profile)
                profile = stricter(profile, installation.access.profiles.of(name))
                profile = stricter(profile, ws.fs.narrowing.hints.profile)
                if refusal := self.standing(actor.principal, ws).refusal(action, profile):
                    message = f"This is forbidden in {workspace_id}: {refusal}."
                    raise JujuError(ErrorCode.FORBIDDEN, message)
            yield ws

    def tree_digest(self, workspace_id: str) -> str:
        with self.reach(OWNER, workspace_id) as ws:
            return ws.verify.tree_digest()

    def will_pass(self, error: JujuError) -> bool:
        """Whether the same is worth trying again, with nobody's help."""
        return error.code is ErrorCode.BUSY or not self.is_ready()


def action_of(step: Step) -> Action:
    return Action.MUTATE if step.op in (StepOp.PATCH, StepOp.PLAN) else Action.EXECUTE


def launch_files_in(ws: Workspace, draft: Draft) -> tuple[str, ...]:
    known = LaunchFiles(ws.root)
    return tuple(
        step.path
        for step in draft.steps
        if known.includes(step.path, is_link=bool(step.after and step.after.kind is Kind.SYMLINK))
    )
