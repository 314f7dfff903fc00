"""The commands that show and change the settings."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

import click

from jujucli import terminal
from jujucli.base import (
    Group,
    command,
    json_option,
    open_workspace,
    report,
    root,
    workspace_options,
)
from jujucli.terminal import word
from jujucore import Installation
from jujucore.config import machine
from jujucore.setup import configuring
from jujucore.setup.configuring import Setting


def _keys(_: click.Context, __: click.Parameter, begun: str) -> list[str]:
    return [key for key in configuring.declared() if key.startswith(begun)]


def _choices(context: click.Context, _: click.Parameter, begun: str) -> list[str]:
    return [each for each in configuring.choices(context.params["key"]) if each.startswith(begun)]


@click.group(cls=Group, shared=[*workspace_options(), json_option()], invoke_without_command=True)
@click.option("--changed", is_flag=True, help="Show only the settings that you have changed.")
@click.pass_context
def config(context: click.Context, changed: bool) -> None:
    """Show every setting that is in force, and where it comes from; or change one."""
    if context.invoked_subcommand is None:
        found = [each for each in _effective() if not (changed and each.source == "default")]
        report(found, _lines(found))


@command("get", group=config)
@click.argument("key", shell_complete=_keys)
def get(key: str) -> None:
    """Print one setting's value."""
    setting = configuring.look_up(_effective(), key)
    plain = setting.value if isinstance(setting.value, str) else _as_text(setting.value)
    report(setting, [word(plain)])


@command("set", group=config)
@click.argument("key", shell_complete=_keys)
@click.argument("values", metavar="VALUE...", nargs=-1, required=True, shell_complete=_choices)
def set_one(key: str, values: tuple[str, ...]) -> None:
    """Change a setting in config.toml, and keep the rest of that file.

    Several values make a list; put -- before them if one begins with a dash. A size may be written
    64MiB, and a time 10m. A new language server is set whole, as JSON.
    """
    setting = configuring.change(machine.state_folder(), key, values)
    _report_change(setting, _lines([setting]))


@command("unset", group=config)
@click.argument("key", shell_complete=_keys)
def unset(key: str) -> None:
    """Take a setting out of config.toml, so that it has its default."""
    key = configuring.reset(machine.state_folder(), key)
    _report_change({"key": key}, iter([f"Unset {word(key)}."]))


@command("preset", group=config)
@click.argument("name", metavar="NAME", type=click.Choice(list(configuring.PRESETS)))
@click.option("--remove", is_flag=True, help="Put the preset's limits back to their defaults.")
def preset(name: str, remove: bool) -> None:
    """Raise several limits at once. NAME is large-inputs: for huge files, patches and commands."""
    changed = configuring.apply_preset(machine.state_folder(), name, remove=remove)
    _report_change(tuple(changed), _lines(changed))


def _effective() -> list[Setting]:
    """The settings in force. Outside any project, these are only the owner's own."""
    with ExitStack() as held:
        if root() == "." and machine.is_broad(machine.real_path(".")):
            return configuring.effective(held.enter_context(Installation()), None)
        ws = held.enter_context(open_workspace())
        return configuring.effective(ws.installation, ws)


def _report_change(value: object, lines: Iterator[str]) -> None:
    report(value, lines)
    terminal.note("Restart any running servers to apply this.")


def _lines(settings: Sequence[Setting]) -> Iterator[str]:
    for each in settings:
        line = word(f"{each.key} = {_as_text(each.value)}").ljust(46)
        yield f"{word(line, bold=each.source != 'default')}  {word(f'# {each.source}', dim=True)}"


def _as_text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
