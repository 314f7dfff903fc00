"""A blueprint, tried against its workspaces: what an approval binds, and what the owner reads."""

from collections.abc import Mapping, Sequence
from typing import Final

import attrs

from jujucore.automation.access import Mandate, UnattendedAccess
from jujucore.automation.portfolios.blueprints import (
    Blueprint,
    OnFailure,
    Step,
    StepOp,
    ancestors,
    invalid,
)
from jujucore.automation.tasks import Recipes
from jujucore.edits import Patch
from jujucore.errors import ErrorCode, JujuError
from jujucore.ids import digest_of
from jujucore.jobs import Priority
from jujucore.messages import some_of
from jujucore.policy import Action, Principal
from jujucore.verify import TaskChoice
from jujucore.wire import to_wire
from jujucore.workspace import Workspace

_IF_ONE_FAILS: Final = {
    OnFailure.KEEP: "what has succeeded is kept",
    OnFailure.ROLLBACK: "all of its changesets are rolled back",
}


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


@attrs.frozen
class Pin:
    """What the owner was shown of a step in one workspace, beyond the step's own words."""

    tasks: tuple[TaskChoice, ...] = ()
    launch_files: tuple[str, ...] = ()


@attrs.frozen
class Proposal:
    blueprint: Blueprint
    mandate: Mandate
    #: By step and workspace. None if the owner started it, and so nothing needs to be bound.
    pins: Mapping[str, Mapping[str, Pin]] | None

    @property
    def digest(self) -> str:
        pins = [to_wire(pin) for each in (self.pins or {}).values() for pin in each.values()]
        return digest_of(["portfolio", to_wire(self.blueprint), pins])

    @property
    def places(self) -> set[str]:
        return {place for step in self.blueprint.steps for place in step.places}

    @property
    def launch_files(self) -> list[str]:
        pins = (pin for each in (self.pins or {}).values() for pin in each.values())
        return sorted({path for pin in pins for path in pin.launch_files})

    def step(self, step_id: str) -> Step:
        return next(step for step in self.blueprint.steps if step.id == step_id)

    def tasks(self, step: Step, workspace_id: str) -> tuple[TaskChoice, ...]:
        return _named(step) if self.pins is None else self.pins[step.id][workspace_id].tasks


def tried(
    blueprint: Blueprint, mandate: Mandate, reach: UnattendedAccess, *, binds: bool
) -> tuple[Proposal, str]:
    """Return the proposal and its preview, or refuse now whatever is sure to fail.

    With `binds`, each step is pinned to the recipes and launch files that the preview shows.
    """
    before, pins = ancestors(blueprint.steps), dict[str, dict[str, Pin]]()
    parts = [
        f"Portfolio {blueprint.name!r}. If a step fails, {_IF_ONE_FAILS[blueprint.on_failure]}."
    ]
    for step in blueprint.steps:
        writers = [s for s in blueprint.steps if s.id in before[step.id] and not s.op.is_check]
        for place in step.places:
            earlier = [writer for writer in writers if writer.workspace == place]
            try:
                with reach.enter(mandate, place, action_of(step)) as ws:
                    _check_undoable(ws, step, blueprint.on_failure)
                    # The owner's earlier steps may well make the task, or change its recipe.
                    if binds or not earlier or step.op is StepOp.PATCH:
                        pin, shown = _tried(ws, step, earlier, mandate.principal)
                        pins.setdefault(step.id, {})[place] = pin
                        parts.append(f"{_heading(ws, step)}\n{shown.rstrip()}")
            except JujuError as error:
                error.message = f"Step {step.id}: {error.message}"
                raise
    proposal = Proposal(blueprint, mandate, pins if binds else None)
    parts.append("Whoever can edit these projects can change what their tasks do.")
    if names := ", ".join(map(repr, proposal.launch_files)):
        parts.append(f"warning: it changes {names}, from which editors and clients start programs.")
    return proposal, "\n\n".join(parts) + "\n"


def _tried(ws: Workspace, step: Step, earlier: Sequence[Step], by: Principal) -> tuple[Pin, str]:
    if step.op is StepOp.PATCH:
        return _tried_patch(ws, step, earlier)
    if step.op is StepOp.PLAN:
        plan = (step.plan_id or "", step.plan_hash or "")
        draft = ws.changes.draft_of_plan(*plan, by=by)
        return Pin(launch_files=ws.changes.launch_files_in(draft)), ws.changes.review(draft)
    if step.op is StepOp.TASK:
        command = recipes_for(by, ws, step).command(_named(step)[0], step.args)
        return Pin((TaskChoice(step.task or "", command.recipe[0]),)), command.review()
    selection = recipes_for(by, ws, step).selection(_named(step))
    return Pin(selection.choices), "".join(command.review() for command in selection.commands)


def _tried_patch(ws: Workspace, step: Step, earlier: Sequence[Step]) -> tuple[Pin, str]:
    patches = [each for each in (*earlier, step) if each.patch]
    try:
        draft = ws.changes.draft([Patch(each.patch or "") for each in patches])
    except JujuError:
        if all(each.patch for each in earlier):
            raise
        return Pin(), f"This patch is for files as earlier steps will leave them:\n{step.patch}"
    others = some_of([each.id for each in patches[:-1]])
    shown = (f"Together with {others}:\n" if others else "") + ws.changes.review(draft)
    return Pin(launch_files=ws.changes.launch_files_in(draft)), shown


def _named(step: Step) -> tuple[TaskChoice, ...]:
    return tuple(map(TaskChoice, (step.task,) if step.task else step.tasks))


def _heading(ws: Workspace, step: Step) -> str:
    after = f", after {', '.join(step.after)}" if step.after else ""
    holding = f", holding {', '.join(map(repr, step.resources))}" if step.resources else ""
    return f"== {step.id}: {step.op} in {str(ws.root)!r}{after}{holding}"


def _check_undoable(ws: Workspace, step: Step, on_failure: OnFailure) -> None:
    is_promised = step.op is StepOp.TASK and on_failure is OnFailure.ROLLBACK
    if is_promised and not ws.installation.settings.checkpoints:
        raise invalid("A task cannot be rolled back while the setting `checkpoints` is off.")
