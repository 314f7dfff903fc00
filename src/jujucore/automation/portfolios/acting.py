"""What a step needs leave for, and the terms on which its commands run."""

from jujucore.automation.portfolios.blueprints import Step, StepOp
from jujucore.automation.tasks import Recipes
from jujucore.edits import Draft
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import Kind
from jujucore.jobs import Priority
from jujucore.policy import Action, Principal
from jujucore.policy.launch_files import LaunchFiles
from jujucore.workspace import Workspace


def recipes_for(by: Principal, ws: Workspace, step: Step) -> Recipes:
    """A client's commands need a full sandbox, and get no network."""
    if not (by.is_owner or ws.jobs.sandbox.backend.is_full):
        message = "A client's portfolio runs commands only in a full sandbox."
        recovery = "The owner can install bubblewrap, or run the portfolio from a file."
        raise JujuError(ErrorCode.NOT_SUPPORTED, message, recovery=recovery)
    return Recipes(
        ws=ws, priority=Priority.PORTFOLIO, is_offline=not by.is_owner, timeout_ms=step.timeout_ms
    )


def action_of(step: Step) -> Action:
    return Action.MUTATE if step.op in (StepOp.PATCH, StepOp.PLAN) else Action.EXECUTE


def launch_files_in(ws: Workspace, draft: Draft) -> tuple[str, ...]:
    known = LaunchFiles(ws.root)
    return tuple(
        step.path
        for step in draft.steps
        if known.includes(step.path, is_link=bool(step.after and step.after.kind is Kind.SYMLINK))
    )
