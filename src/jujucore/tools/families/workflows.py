"""Saved browser and desktop steps."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, Final

import attrs

from jujucore.config import Feature
from jujucore.ids import digest_of
from jujucore.policy import Action
from jujucore.tools.call import Call
from jujucore.tools.catalog import CATALOG
from jujucore.tools.declaration import Arguments, Effectful, Gateway, Paged, Prepared, Tool, tool
from jujucore.tools.paging import page_of_list
from jujucore.wire import Between, Mismatch, from_wire, to_wire
from jujucore.workflows import StepTool, Workflow, WorkflowStep
from jujucore.workspace import Workspace

# The argument by which each tool names what it acts on.
_ACTS_ON: Final = {StepTool.BROWSER: "observationId", StepTool.DESKTOP: "snapshotId"}

_workflow_tool = partial(tool, Gateway.BROWSER, feature=Feature.BROWSER, or_feature=Feature.DESKTOP)


@attrs.frozen(kw_only=True)
class WorkflowSave(Arguments):
    name: str
    steps: Annotated[tuple[WorkflowStep, ...], "Calls as you made them. [] deletes it."]
    description: str = ""


@_workflow_tool(Action.PLAN)
def workflow_save(call: Call, args: WorkflowSave) -> Workflow:
    """Save steps to replay later. {{name}} in an argument is a parameter. Refs are stored as role
    and name, and passwords become parameters."""
    if not args.steps:
        deleted = call.ws.workflows.delete(args.name, by=call.principal)
        return attrs.evolve(deleted, warnings=("The workflow was deleted.",))
    return call.ws.workflows.save(args.name, args.steps, args.description, by=call.principal)


@attrs.frozen(kw_only=True)
class WorkflowSearch(Paged):
    query: Annotated[str, "Words; none lists all."] = ""


@attrs.frozen
class WorkflowList:
    workflows: tuple[Workflow, ...]


@_workflow_tool(Action.READ)
def workflow_search(call: Call, args: WorkflowSearch) -> WorkflowList:
    """Find your saved workflows, with their steps and parameters."""
    return WorkflowList(page_of_list(call, call.ws.workflows.search(args.query, by=call.principal)))


@attrs.frozen(kw_only=True)
class WorkflowReplay(Effectful):
    name: str
    step: Annotated[int, "From 1.", Between(1)]
    observation_id: Annotated[str | None, "The latest, for a browser step."] = None
    snapshot_id: Annotated[str | None, "The latest, for a desktop step."] = None
    parameters: Mapping[str, str] | None = None


@attrs.frozen
class Replayed:
    next_step: int | None
    tool: StepTool
    #: The data that the tool gave.
    result: Mapping[str, Any]


def _check_replay(ws: Workspace, data: Mapping[str, Any]) -> None:
    if check := CATALOG[data["tool"]].check_replay:
        check(ws, data["result"])


@_workflow_tool(Action.EXECUTE, waits=True, has_media=True, check_replay=_check_replay)
def workflow_step(call: Call, args: WorkflowReplay) -> Prepared[Replayed]:
    """Replay one saved step, checked and approved as the tool that it stands for. Look at the
    result before the next."""
    workflow = call.ws.workflows.get(args.name, by=call.principal)
    step = workflow.step(args.step, args.parameters)
    call.ws.installation.settings.require(step.tool.feature)
    stood_for, field = CATALOG[step.tool], _ACTS_ON[step.tool]
    given = {**step.args, field: to_wire(args).get(field)}
    prepared: Prepared[Any] = stood_for.prepare(call, _parsed(stood_for, given))
    next_step = args.step + 1 if args.step < len(workflow.steps) else None

    def preview() -> str:
        masked = call.ws.workflows.masked(args.parameters or {}, by=call.principal)
        text = workflow.step(args.step, masked).args.get("text")
        if text == given.get("text"):
            return prepared.preview()
        shown: Prepared[Any] = stood_for.prepare(call, _parsed(stood_for, given | {"text": text}))
        return shown.preview()

    def commit() -> Replayed:
        with prepared.committing() as result:
            call.warnings += getattr(result, "warnings", ())
            return Replayed(next_step, step.tool, to_wire(result))

    # The workflow may be saved anew between an approval and its use.
    digest = digest_of([step.tool, given, prepared.digest])
    return Prepared(digest, preview, commit, prepared.must_ask, doing=prepared.doing)


def _parsed(stood_for: Tool, given: Mapping[str, Any]) -> Arguments:
    try:
        return from_wire(given, stood_for.arguments, lenient=True)
    except Mismatch as mismatch:
        raise mismatch.as_error() from None
