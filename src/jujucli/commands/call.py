"""`juju tools` and `juju call`, both made from the tools' own declarations."""

import os
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, Final, get_args

import attrs
import click

from jujucli import terminal
from jujucli.base import (
    Group,
    JujuCommand,
    fail,
    json_option,
    open_workspace,
    refuse_unnamed_subfolder,
    wants_json,
    workspace_options,
)
from jujucli.following import Streamer, cancelling, forward_input, say_how_it_ended
from jujucli.progress import progress
from jujucli.render import TERMINAL
from jujucli.terminal import show, word
from jujucore import Envelope, Host, Surface, Toolbox, Workspace, render
from jujucore.config.documents import parse_json
from jujucore.errors import os_errors
from jujucore.messages import did_you_mean, near_names
from jujucore.policy import OWNER, Action
from jujucore.tools.catalog import CATALOG
from jujucore.tools.declaration import Bounded, Gateway, Tool
from jujucore.tools.schemas import type_name
from jujucore.tools.surfaces import Offer, entry_for, listing
from jujucore.wire import Field, alternatives, fields_of, is_enum, is_list

_AS_LARGE_AS_ALLOWED: Final = 2**40


def _tool_names(_: click.Context, __: click.Parameter, begun: str) -> list[str]:
    return [name for name in CATALOG if name.startswith(begun)]


def _find(name: str) -> Tool:
    if tool := CATALOG.get(name.replace("-", "_")):
        return tool
    near = did_you_mean(near_names(name, CATALOG))
    raise click.UsageError(f"There is no tool {word(name)}.{near} `juju tools` lists them.")


@click.command(cls=JujuCommand, shared=[*workspace_options(), json_option()])
@click.argument("name", metavar="[TOOL]", required=False, shell_complete=_tool_names)
def tools(name: str | None) -> None:
    """List the tools or a gateway's, or explain one."""
    gateway = name if name in list(Gateway) else None
    tool = None if name is None or gateway else _find(name)
    listed = [each for each in CATALOG.values() if gateway in (None, each.gateway)]
    if wants_json():
        terminal.print_json(entry_for(tool) if tool else listing(listed, Offer(Surface.FULL)))
    else:
        show("\n".join(_explanation(tool) if tool else _overview(listed)))


def _overview(listed: list[Tool]) -> Iterator[str]:
    gateway, width = None, max(map(len, CATALOG))
    for tool in listed:
        if tool.gateway != gateway:
            gateway = tool.gateway
            yield word(gateway or "compact surface only", bold=True)
        yield f"  {tool.name:{width}}  {tool.summary}"


def _explanation(tool: Tool) -> Iterator[str]:
    yield f"{word(tool.name, bold=True)} ({tool.action})"
    yield click.wrap_text(tool.description)
    yield ""
    for field in fields_of(tool.arguments):
        need = ", required" if field.required else ""
        yield f"  {word(field.wire_name, bold=True)}: {type_name(field.type)}{need}"
        if field.doc:
            yield f"      {field.doc}"
    yield f"\nReturns: {', '.join(field.wire_name for field in fields_of(tool.result))}"


class _ToolGroup(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(CATALOG)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if ctx.resilient_parsing and cmd_name not in CATALOG:
            return None
        tool = _find(cmd_name)
        whole = click.Option(
            ["--args", "as_json"],
            metavar="JSON|@FILE|-",
            help="Give the arguments as one JSON object. Options override it.",
        )
        output = click.Option(
            ["--output", "save_as"],
            type=click.Path(dir_okay=False, writable=True, path_type=Path),
            metavar="FILE",
            help="Save the picture or sound to this file.",
        )
        extras = [whole, output] if tool.has_media else [whole]
        return JujuCommand(
            tool.name,
            callback=partial(_call, tool),
            params=[*map(_option, fields_of(tool.arguments)), *extras],
            shared=[*workspace_options(), json_option()],
            help=tool.description,
            short_help=tool.summary,
        )


@click.group(
    cls=_ToolGroup, shared=[*workspace_options(), json_option()], subcommand_metavar="TOOL ..."
)
def call() -> None:
    """Call a tool as the owner."""


def _option(field: Field) -> click.Option:
    kind = alternatives(field.type)[0]
    # --args holds all the arguments, so a tool's own `args` is given one by one, as --arg.
    names = [f"--{field.name.replace('_', '-')}"] if field.name != "args" else ["--arg", "args"]
    doc = f"{field.doc} [required]" if field.required else field.doc
    about: dict[str, Any] = {"default": None, "help": doc}
    if kind is bool:
        return click.Option(names, type=bool, is_flag=False, flag_value=True, metavar="", **about)
    if is_list(kind) and get_args(kind)[0] is str:
        return click.Option(names, multiple=True, metavar="TEXT...", **about)
    if is_enum(kind):
        return click.Option(names, type=click.Choice([each.value for each in kind]), **about)
    if kind in (int, str):
        return click.Option(names, type=kind, **about)
    return click.Option(names, metavar="JSON", **about)


def _call(tool: Tool, as_json: str | None, save_as: Path | None = None, **options: Any) -> None:
    arguments = _arguments(tool, as_json, options)
    progress.label = f"Running {tool.name}"
    if issubclass(tool.arguments, Bounded) and not wants_json():
        arguments.setdefault("maxBytes", _AS_LARGE_AS_ALLOWED)
    named = arguments.get("workspaceId")
    with (
        Host(open_workspace()) as host,
        host.lease(OWNER, named if isinstance(named, str) else None) as ws,
        ws.jobs.attending() if tool.action is Action.EXECUTE else nullcontext(),
    ):
        if tool.action in (Action.MUTATE, Action.EXECUTE) and not named:
            refuse_unnamed_subfolder(ws)
        toolbox = Toolbox(ws, principal=OWNER)
        if save_as:
            _check_output(save_as, ws.root / str(arguments.get("path", "")))
        if tool.starts_jobs:
            return _run_to_end(ws, toolbox, tool, arguments)
        envelope = toolbox.call(tool.name, arguments)
        # A job that is still at work would end with this process.
        is_unfinished = envelope.ok and tool.is_unfinished and tool.is_unfinished(envelope.data)
        if is_unfinished and (job_ids := ws.jobs.own()):
            return _follow(ws, job_ids)
    if not envelope.ok:
        fail(envelope)
    if save_as:
        _save(envelope, save_as)
    elif envelope.media and not wants_json():
        terminal.note(f"To save the {envelope.media.mime_type}, add: --output FILE")
    if wants_json():
        terminal.print_json(envelope.to_dict())
    else:
        _print(envelope)
    if tool.has_failed and tool.has_failed(arguments, envelope.data):
        raise click.exceptions.Exit(1)
    return None


def _check_output(file: Path, source: Path) -> None:
    if not file.parent.is_dir():
        raise click.BadParameter("its folder does not exist", param_hint="--output")
    if os.path.realpath(file) == os.path.realpath(source):
        raise click.BadParameter("it is the file that is being read", param_hint="--output")


def _save(envelope: Envelope, file: Path) -> None:
    if not (media := envelope.media):
        return terminal.warn("The call gave no picture or sound, so nothing was saved.")
    with os_errors(f"write {file}"):
        file.write_bytes(media.data)
    return terminal.note(f"Saved {word(file)} ({media.mime_type}).")


def _run_to_end(ws: Workspace, toolbox: Toolbox, tool: Tool, arguments: dict[str, Any]) -> None:
    envelope = toolbox.call(tool.name, {**arguments, "waitMs": 0})
    if not envelope.ok:
        fail(envelope)
    job_ids = [job["jobId"] for job in envelope.data.get("jobs", [envelope.data])]
    if arguments.get("stdin") not in (None, "closed"):
        forward_input(ws, job_ids[0])
    if not wants_json():
        return _follow(ws, job_ids)
    with cancelling(ws, job_ids):
        for job_id in job_ids:
            ws.jobs.wait_for_status(job_id)
    most = arguments.get("maxBytes")
    ends = [toolbox.call("job_status", {"jobId": job_id, "maxBytes": most}) for job_id in job_ids]
    whole = attrs.evolve(
        envelope,
        data={"jobs": [end.data for end in ends]} if "jobs" in envelope.data else ends[0].data,
        warnings=tuple(warning for end in ends for warning in end.warnings),
        truncated=any(end.truncated for end in ends),
    )
    terminal.print_json(whole.to_dict())
    return _exit_as(ws, job_ids)


def _follow(ws: Workspace, job_ids: list[str]) -> None:
    waiting = {job_id: Streamer(ws, job_id) for job_id in job_ids}

    def print_the_rest() -> None:
        for job_id, streamer in list(waiting.items()):
            say_how_it_ended(streamer.to_end())
            del waiting[job_id]

    with cancelling(ws, job_ids):
        print_the_rest()
    print_the_rest()
    _exit_as(ws, job_ids)


def _exit_as(ws: Workspace, job_ids: list[str]) -> None:
    if not all(ws.jobs.status(job_id).succeeded for job_id in job_ids):
        raise click.exceptions.Exit(1)


def _arguments(tool: Tool, as_json: str | None, options: dict[str, Any]) -> dict[str, Any]:
    arguments = {} if as_json is None else _read_json(as_json)
    for field in fields_of(tool.arguments):
        value = options[field.name]
        if isinstance(value, tuple):
            # Left as a string, a single value may also be a JSON list.
            is_lone = len(value) == 1 and field.name != "args"
            value = value[0] if is_lone else list(value) or None
        if value is not None:
            arguments[field.wire_name] = value
        elif field.required and as_json is None:
            raise click.UsageError(f"Missing option '--{field.name.replace('_', '-')}'.")
    return arguments


def _read_json(source: str) -> dict[str, Any]:
    try:
        if source == "-":
            with progress.paused(ends_line=True):
                raw = sys.stdin.buffer.read()
        elif source.startswith("@"):
            raw = Path(source[1:]).read_bytes()
        else:
            raw = source.encode(errors="surrogateescape")
        arguments = parse_json(raw)
    except (OSError, ValueError) as error:
        raise click.BadParameter(word(error), param_hint="--args") from None
    if not isinstance(arguments, dict):
        raise click.BadParameter("it must be a JSON object", param_hint="--args")
    return arguments


def _print(envelope: Envelope) -> None:
    if text := render.result(envelope.data, envelope.result_type, TERMINAL):
        show(text.removesuffix("\n"))
    terminal.warn(*envelope.warnings)
    if envelope.next_cursor:
        terminal.note(f"There is more. Add: --cursor {envelope.next_cursor}")
    elif envelope.has_untold_cut:
        terminal.note("This answer is incomplete.")
