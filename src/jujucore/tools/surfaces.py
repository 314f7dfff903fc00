"""The ways of listing tools, and the way back from a gateway's call to the tool's."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Final

import attrs

from jujucore.config import Feature, Results, Surface
from jujucore.errors import ErrorCode, JujuError
from jujucore.messages import clipped, did_you_mean, near_names
from jujucore.policy import Action
from jujucore.tools.catalog import CATALOG, core
from jujucore.tools.declaration import DELIVERY, Arguments, Gateway, Paged, Tool
from jujucore.tools.schemas import input_schema, output_schema, signature
from jujucore.wire import Mismatch, from_wire

_PURPOSES: Final[Mapping[Gateway, str]] = {
    Gateway.PROJECT: "Learn about the project and this connection. Start with project_overview.",
    Gateway.READ: "List, find, read and search files.",
    Gateway.HISTORY: "See past changes.",
    Gateway.EDIT: "Change files. Every change can be undone.",
    Gateway.RUN: "Run commands.",
    Gateway.JOBS: "Follow the jobs that commands run as.",
    Gateway.GIT: "Look at the git repository.",
    Gateway.COMMIT: "Commit to git.",
    Gateway.CODE: "Understand code by its symbols.",
    Gateway.REFACTOR: "Change code by its symbols.",
    Gateway.VERIFY: "Find out whether the tests pass.",
    Gateway.NOTES: "Keep notes that outlast this chat.",
    Gateway.AUTOMATION: "Propose work that runs unattended, once the owner approves.",
    Gateway.WEB: "Read web pages.",
    Gateway.BROWSER: "Use a real browser, one observed step at a time.",
    Gateway.MEDIA: "Look at pictures and other media.",
    Gateway.DESKTOP: "See and use the desktop, with the owner's consent.",
}

MORE: Final = "juju_more"
#: The names that stand for other tools.
GATEWAYS: Final = frozenset({*Gateway, MORE})

#: `juju_more` names these without loading them. juju_discover finds the rest.
_MORE_TO_READ: Final = (
    *("read_instructions", "git_status", "git_diff", "git_log", "symbols", "read_symbol"),
    *("definition", "references", "diagnostics", "context_for_task", "timeline_list"),
    *("timeline_diff", "read_image", "job_status", "job_output", "approval_status"),
)
_MORE_TO_CHANGE: Final = (
    *("delete_path", "move_path", "replace_in_files", "preview_rename", "apply_changes"),
    *("rollback_changes", "run_task", "job_input", "job_cancel", "git_commit"),
)
#: The core surface takes these arguments too, but spends no bytes on listing them.
_RARE: Final = frozenset({"idempotencyKey", "maxBytes", "checkpoint", "sourceDigest", "eol"})
_NAMING: Final = frozenset({"workspaceId", "workspaceEpoch"})
#: Optional arguments whose values only a JSON result gives.
_FROM_JSON: Final = frozenset({"expectedHash", "scriptHash", "recipeDigest"})


@attrs.frozen(kw_only=True)
class _GatewayCall(Arguments):
    action: str
    args: Mapping[str, Any] = attrs.Factory(dict)


@attrs.frozen
class Offer:
    """What a caller is offered, which decides how the tools are listed."""

    surface: Surface
    results: Results = Results.JSON
    is_remote: bool = False
    #: For the core surface, what lies behind `juju_more`.
    may_change: bool = True
    features: Sequence[Feature] = ()
    only: Collection[str] | None = None


def listing(tools: Sequence[Tool], offer: Offer) -> list[dict[str, Any]]:
    if offer.surface is Surface.COMPACT:
        groups = {each: [tool for tool in tools if tool.gateway is each] for each in Gateway}
        entries = [_gateway(gateway, members) for gateway, members in groups.items() if members]
        entries += [entry_for(tool) for tool in tools if not tool.gateway]
    else:
        entries = [entry_for(tool) for tool in tools if tool.name != "juju_discover"]
    unlisted = _FROM_JSON if offer.results is Results.TEXT else frozenset()
    if offer.surface is Surface.CORE:
        unlisted |= _RARE if offer.is_remote else _RARE | _NAMING
        if offer.only is None or set(offer.only) - {tool.name for tool in core()}:
            entries.append(_more(offer))
    for entry in entries:
        _leave_out(entry["inputSchema"], unlisted)
        if offer.results is Results.TEXT:
            entry.pop("outputSchema", None)
    return entries if offer.surface is Surface.COMPACT else _each_thing_once(entries)


def _leave_out(schema: dict[str, Any], names: frozenset[str]) -> None:
    for name in names.intersection(schema["properties"]).difference(schema.get("required", ())):
        del schema["properties"][name]
        schema.pop("additionalProperties", None)


def _more(offer: Offer) -> dict[str, Any]:
    names = [*_MORE_TO_READ, *(_MORE_TO_CHANGE if offer.may_change else ())]
    names = names if offer.only is None else sorted({*offer.only} - {t.name for t in core()})
    description = f"Call any other tool, such as {', '.join(names)}."
    if offer.only is None:
        description += " The action juju_discover, with args {query} or {tool}, finds and explains"
        description += f" them, also for {', '.join(['notes', *offer.features])}."
    return {
        "name": MORE,
        "description": description,
        "inputSchema": input_schema(_GatewayCall),
        "annotations": _annotations(Action.EXECUTE if offer.may_change else Action.PLAN),
    }


def _each_thing_once(entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Describe an argument that several tools share only at the first of them."""
    said = set()
    for entry in entries:
        for name, schema in entry["inputSchema"]["properties"].items():
            if (name, schema.get("description")) in said:
                schema.pop("description", None)
            said.add((name, schema.get("description")))
    return entries


def route(
    name: str, arguments: Mapping[str, Any], own: Mapping[str, Tool]
) -> tuple[Tool, Mapping[str, Any]]:
    """The tool that a call means, and the arguments for it. `own` are tools beside JUJU's."""
    if name not in GATEWAYS:
        if tool := own.get(name) or CATALOG.get(name):
            return tool, _in_own_words(tool, arguments)
        near = did_you_mean(near_names(name, [*CATALOG, *GATEWAYS]))
        message = f"There is no tool {clipped(name)}.{near}"
        raise JujuError(ErrorCode.NOT_FOUND, message, recovery="Use a name from tools/list.")
    try:
        call = from_wire(arguments, _GatewayCall, lenient=True)
    except Mismatch as mismatch:
        is_inner = mismatch.at in DELIVERY and mismatch.problem.startswith("is unknown")
        problem = f"`{mismatch.at}` goes inside `args`." if is_inner else str(mismatch)
        raise _miscalled(name, problem) from None
    meant = own.get(call.action) or CATALOG.get(call.action)
    home = meant.gateway if meant else None
    if not meant or name not in (home, MORE):
        near = did_you_mean(near_names(call.action, _actions_of(name)))
        hint = f" It belongs to {home}." if home else near
        raise _miscalled(name, f"{clipped(call.action)} is not an action of {name}.{hint}")
    beside = {"workspaceId": call.workspace_id, "workspaceEpoch": call.workspace_epoch}
    given = {key: value for key, value in beside.items() if value is not None}
    if any(call.args.get(key) not in (None, value) for key, value in given.items()):
        message = "The workspace fields in `args` differ from those beside it."
        raise JujuError(ErrorCode.INVALID_INPUT, message, recovery="Give them once.")
    return route(call.action, {**call.args, **given}, own)


def _miscalled(gateway: str, problem: str) -> JujuError:
    actions = ", ".join(_actions_of(gateway))
    recovery = f"Call {gateway} as {{action, args: {{...}}}}. Its actions: {actions}."
    if gateway == MORE:
        recovery = f"Call {MORE} as {{action, args: {{...}}}}. The action juju_discover lists all."
    return JujuError(ErrorCode.INVALID_INPUT, problem, recovery=recovery)


def _actions_of(gateway: str) -> list[str]:
    return [tool.name for tool in CATALOG.values() if gateway in (tool.gateway, MORE)]


def _in_own_words(tool: Tool, arguments: Mapping[str, Any]) -> Mapping[str, Any]:
    """Accept `path` and `paths` for the tools that call them `file` and `files`."""
    for usual, own in (("path", "file"), ("paths", "files")):
        if usual in arguments and own not in arguments and own in attrs.fields_dict(tool.arguments):
            arguments = {own if key == usual else key: value for key, value in arguments.items()}
    return arguments


def entry_for(tool: Tool) -> dict[str, Any]:
    return _entry(tool.name, tool.description, input_schema(tool.arguments), [tool], tool.result)


def _gateway(gateway: Gateway, tools: Sequence[Tool]) -> dict[str, Any]:
    lines = [_PURPOSES[gateway], "Actions (untyped arguments are strings):"]
    lines += [f"- {signature(tool.name, tool.arguments)}: {tool.summary}" for tool in tools]
    if any(issubclass(tool.arguments, Paged) for tool in tools):
        lines.append("A nextCursor goes in args.cursor.")
    schema = input_schema(_GatewayCall)
    schema["properties"]["action"]["enum"] = [tool.name for tool in tools]
    return _entry(gateway.value, "\n".join(lines), schema, tools, None)


def _entry(
    name: str, description: str, inputs: dict[str, Any], tools: Sequence[Tool], result: type | None
) -> dict[str, Any]:
    worst = max((tool.action for tool in tools), key=list(Action).index)
    entry = {"name": name, "description": description, "inputSchema": inputs}
    # Some clients drop a picture that comes with structured content.
    outputs = (
        {} if any(tool.has_media for tool in tools) else {"outputSchema": output_schema(result)}
    )
    return {**entry, **outputs, "annotations": _annotations(worst)}


def _annotations(worst: Action) -> dict[str, bool]:
    hints = {"readOnlyHint": worst is Action.READ, "openWorldHint": worst is Action.EXECUTE}
    return hints if worst is Action.READ else {**hints, "destructiveHint": worst.has_effects}
