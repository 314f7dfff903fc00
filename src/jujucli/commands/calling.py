"""`juju tools` and `juju call`, both made from the tools' own declarations."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, Final, get_args

import attrs
import click

from jujucli import render, terminal
from jujucli.base import (
    Command,
    Group,
    fail,
    json_option,
    open_workspace,
    wants_json,
    workspace_options,
)
from jujucli.terminal import show, text, word
from jujucore import Envelope, Surface, Toolbox
from jujucore.config.documents import parse_json
from jujucore.policy import OWNER
from jujucore.shapes import Field, alternatives, fields_of, is_list
from jujucore.spelling import did_you_mean, near_names
from jujucore.tools.catalog import CATALOG
from jujucore.tools.declaration import Bounded, Gateway, Tool
from jujucore.tools.schemas import type_name
from jujucore.tools.surfaces import entry_for, listing

_AS_LARGE_AS_ALLOWED: Final = 2**40


def _find(name: str) -> Tool:
    if tool := CATALOG.get(name.replace("-", "_")):
        return tool
    near = did_you_mean(near_names(name, CATALOG))
    raise click.UsageError(f"There is no tool {word(name)}.{near} `juju tools` lists them.")


@click.command(cls=Command, shared=[*workspace_options(), json_option()])
@click.argument("name", metavar="[TOOL]", required=False)
def tools(name: str | None) -> None:
    """List the tools or a gateway's, or explain one."""
    gateway = name if name in list(Gateway) else None
    tool = None if name is None or gateway else _find(name)
    listed = [each for each in CATALOG.values() if gateway in (None, each.gateway)]
    if wants_json():
        terminal.print_json(entry_for(tool) if tool else listing(listed, Surface.FULL))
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
        need = ", required" * field.required
        yield f"  {word(field.wire_name, bold=True)}: {type_name(field.type)}{need}"
        if field.doc:
            yield f"      {field.doc}"
    yield f"\nReturns: {', '.join(field.wire_name for field in fields_of(tool.result))}"


class _ToolGroup(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(CATALOG)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        tool = _find(cmd_name)
        whole = click.Option(
            ["--args", "as_json"],
            metavar="JSON|@FILE|-",
            help="The arguments as one JSON object; options go on top.",
        )
        return Command(
            tool.name,
            callback=partial(_call, tool),
            params=[*map(_option, fields_of(tool.arguments)), whole],
            shared=[*workspace_options(), json_option()],
            help=tool.description,
            short_help=tool.summary,
        )


@click.group(
    cls=_ToolGroup, shared=[*workspace_options(), json_option()], subcommand_metavar="TOOL ..."
)
def call() -> None:
    """Call a tool as the owner.

    \b
      juju call search_code --query TODO --glob '*.py'
      juju call edit_file --path a.py --find 'x = 1' --replace 'x = 2'
    """


def _option(field: Field) -> click.Option:
    (kind,) = alternatives(field.type)
    names = [f"--{field.name.replace('_', '-')}"]
    about: dict[str, Any] = {"default": None, "help": field.doc + " [required]" * field.required}
    if kind is bool:
        return click.Option(names, type=bool, is_flag=False, flag_value=True, metavar="", **about)
    if is_list(kind) and get_args(kind)[0] is str:
        return click.Option(names, multiple=True, metavar="TEXT...", **about)
    if kind in (int, str):
        return click.Option(names, type=kind, **about)
    return click.Option(names, metavar="JSON", **about)


def _call(tool: Tool, as_json: str | None, **options: Any) -> None:
    arguments = _arguments(tool, as_json, options)
    if issubclass(tool.arguments, Bounded) and not wants_json():
        arguments.setdefault("maxBytes", _AS_LARGE_AS_ALLOWED)
    with open_workspace() as ws:
        toolbox = Toolbox(ws, principal=OWNER)
        envelope = toolbox.call(tool.name, arguments)
        started_job = envelope.ok and tool.action == "execute" and "jobId" in envelope.data
        # The job would end with this process.
        while started_job and envelope.ok and envelope.data["status"] == "running":
            follow = {"jobId": envelope.data["jobId"], "maxBytes": arguments.get("maxBytes")}
            envelope = toolbox.call("job_wait", follow)
    if not envelope.ok:
        fail(envelope)
    if wants_json():
        terminal.print_json(envelope.to_dict())
    elif arguments.get("filesOnly") is True:
        _print(
            attrs.evolve(envelope, data={"paths": [m["path"] for m in envelope.data["matches"]]})
        )
    else:
        _print(envelope)
    if started_job and (envelope.data["status"], envelope.data["exitCode"]) != ("exited", 0):
        raise click.exceptions.Exit(1)


def _arguments(tool: Tool, as_json: str | None, options: dict[str, Any]) -> dict[str, Any]:
    arguments = {} if as_json is None else _read_json(as_json)
    for field in fields_of(tool.arguments):
        value = options[field.name]
        if isinstance(value, tuple):
            # Left as a string, a single value may also be a JSON list.
            value = value[0] if len(value) == 1 else list(value) or None
        if value is not None:
            arguments[field.wire_name] = value
        elif field.required and as_json is None:
            raise click.UsageError(f"Missing option '--{field.name.replace('_', '-')}'.")
    return arguments


def _read_json(source: str) -> dict[str, Any]:
    try:
        if source == "-":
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
    data = envelope.data
    if "jobId" in data:
        show(text(data["stdout"]), end="")
        show(text(data["stderr"]), err=True, end="")
        if (data["status"], data["exitCode"]) != ("exited", 0):
            code = "" if data["exitCode"] is None else f" with status {data['exitCode']}"
            terminal.note(f"{data['jobId']}: {data['status']}{code}")
    else:
        show("".join(f"{line}\n" for line in render.result(data)), end="")
    for warning in envelope.warnings:
        terminal.warn(warning)
    if envelope.next_cursor:
        terminal.note(f"There is more. Add: --cursor {envelope.next_cursor}")


COMMANDS = [tools, call]
