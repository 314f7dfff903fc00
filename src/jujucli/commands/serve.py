"""Starting a server."""

import gc
import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from jujucli import terminal
from jujucli.base import command, open_workspace
from jujucli.progress import progress
from jujucore import Host, Profile, Surface, Trust
from jujucore.config.settings import CONSOLE_PORT, MCP_PORT

_PORT = click.IntRange(0, 65535)


def _with_modes(function: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.option(
            "--trust",
            type=click.Choice([mode.value for mode in Trust]),
            help="The trust mode for this run; default the saved one.",
        ),
        click.option("--bypass", is_flag=True, help="The same as --trust trusted."),
        click.option("--allow", is_flag=True, help="With --all, the same as --trust trusted."),
        click.option("--all", "everything", is_flag=True, help="Goes with --allow."),
        click.option(
            "--tools",
            type=click.Choice([surface.value for surface in Surface]),
            help="List each tool, or a few gateways.",
        ),
        click.option(
            "--profile",
            type=click.Choice([profile.value for profile in Profile]),
            help="What clients may do at all.",
        ),
    ]
    for option in reversed(options):
        function = option(function)
    return function


def _modes(
    trust: str | None,
    bypass: bool,
    allow: bool,
    everything: bool,
    tools: str | None,
    profile: str | None,
) -> dict[str, Any]:
    if allow != everything:
        raise click.UsageError("--allow and --all go together.")
    if bypass or allow:
        if trust not in (None, Trust.TRUSTED):
            raise click.UsageError(f"--trust {trust} contradicts --bypass and --allow --all.")
        trust = Trust.TRUSTED
    return {"trust": trust, "profile": profile, "surface": tools, "announce": terminal.note}


def _host() -> Host:
    progress.stop()
    host = Host(open_workspace())
    terminal.show(f"Serving {terminal.word(host.workspace.root)}", err=True)
    if problem := host.installation.access.profiles.problem:
        terminal.warn(problem)
    return host


@contextmanager
def _loading_the_sdk() -> Iterator[None]:
    """Pause garbage collection while the SDK loads, since all that it makes is there to stay."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _is_logged() -> bool:
    """Whether stderr is a file. It may lie in the project, where any client could read it."""
    return not (sys.stderr.isatty() or stat.S_ISFIFO(os.fstat(sys.stderr.fileno()).st_mode))


@command("start", has_json=False)
@click.option("--port", type=_PORT, default=MCP_PORT, show_default=True, help="For clients.")
@click.option(
    "--console-port", type=_PORT, default=CONSOLE_PORT, show_default=True, help="For you."
)
@click.option("--public-url", metavar="URL", help="The https address of your tunnel.")
@_with_modes
def start(port: int, console_port: int, public_url: str | None, **chosen: Any) -> None:
    """Serve MCP over HTTP on loopback, with the console. Bare `juju` does this."""
    modes = _modes(**chosen)
    modes["announce_link"] = not _is_logged()
    with _host() as host:
        with _loading_the_sdk():
            from jujuhttp import serve

        serve(host, port=port, console_port=console_port, public_url=public_url, **modes)


@command("stdio", has_json=False)
@_with_modes
def stdio(**chosen: Any) -> None:
    """Serve MCP on standard input and output."""
    modes = _modes(**chosen)
    with _host() as host:
        with _loading_the_sdk():
            from jujustdio import serve

        serve(host, **modes)
