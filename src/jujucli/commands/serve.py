"""Starting a server."""

import gc
import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import click

from jujucli import terminal
from jujucli.base import allows_unsafe_root, command, open_workspace, root
from jujucli.progress import progress
from jujucore import Host, Installation, JujuError, Profile, Settings, Surface, Trust, Workspace
from jujucore.config import Ask, Results, load_settings, machine
from jujucore.config.settings import MCP_PORT
from jujucore.hooks.projects import project_around

if TYPE_CHECKING:
    from jujustdio.roots import Unopened

_PORT = click.IntRange(0, 65535)


def _with_modes(function: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.option(
            "--trust",
            type=click.Choice([mode.value for mode in Trust]),
            help="Use this trust mode instead of the saved one.",
        ),
        click.option("--bypass", is_flag=True, help="The same as --trust trusted."),
        click.option("--allow", is_flag=True, help="With --all, the same as --trust trusted."),
        click.option("--all", "everything", is_flag=True, help="Goes with --allow."),
        click.option(
            "--tools",
            type=click.Choice([surface.value for surface in Surface]),
            help="List each tool, a few gateways, or the everyday tools and juju_more.",
        ),
        click.option(
            "--results",
            type=click.Choice([each.value for each in Results]),
            default=Results.JSON.value,
            help="Answer with full JSON, or with short text for a model.",
        ),
        click.option(
            "--ask",
            type=click.Choice([each.value for each in Ask]),
            default=Ask.OWNER.value,
            help="When a call needs approval: fail at once, wait for you, or ask in the client.",
        ),
        click.option(
            "--profile",
            type=click.Choice([profile.value for profile in Profile]),
            help="The most that clients may do, whatever the trust mode.",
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
    ask: str,
    results: str,
) -> dict[str, Any]:
    if allow != everything:
        raise click.UsageError("--allow and --all go together.")
    if bypass or allow:
        if trust not in (None, Trust.TRUSTED):
            raise click.UsageError(f"--trust {trust} contradicts --bypass and --allow --all.")
        trust = Trust.TRUSTED
    return {
        "trust": trust,
        "profile": profile,
        "surface": tools,
        "results": results,
        "ask": ask,
        "announce": terminal.note,
    }


def _host(ws: Workspace) -> Host:
    progress.stop()
    host = Host(ws)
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
@click.option(
    "--port", type=_PORT, default=MCP_PORT, show_default=True, help="The port for clients."
)
@click.option(
    "--console-port",
    type=_PORT,
    default=0,
    help="A fixed port for the console. By default it takes any free one.",
)
@click.option("--public-url", metavar="URL", help="The https address of your tunnel.")
@_with_modes
def start(port: int, console_port: int, public_url: str | None, **chosen: Any) -> None:
    """Serve MCP over HTTP on loopback, with the console. Bare `juju` does this."""
    modes = _modes(**chosen)
    modes["announce_link"] = not _is_logged()
    with _host(open_workspace()) as host:
        with _loading_the_sdk():
            from jujuhttp import serve

        serve(host, port=port, console_port=console_port, public_url=public_url, **modes)


@command("stdio", has_json=False)
@click.option(
    "--find-root",
    is_flag=True,
    help="Serve the project around this folder, or else the one that the client has open.",
)
@_with_modes
def stdio(find_root: bool, **chosen: Any) -> None:
    """Serve MCP on standard input and output."""
    modes = _modes(**chosen)
    with ExitStack() as opened:
        host = _found_host(opened) if find_root else opened.enter_context(_host(open_workspace()))
        with _loading_the_sdk():
            from jujustdio import serve

        serve(host, **modes)


def _found_host(opened: ExitStack) -> "Host | Unopened":
    """It fails only in its answers, as Codex does not start at all if its server does not."""
    is_unsafe_allowed = allows_unsafe_root()

    def open_host(folder: str) -> Host:
        # The same project as the client's hooks find, or the two would keep separate timelines.
        with Installation() as installation:
            project = project_around(installation, machine.real_path(folder))
        ws = Workspace.open(project or folder, allow_unsafe_root=is_unsafe_allowed)
        terminal.warn(*ws.notices())
        return opened.enter_context(_host(ws))

    settings = Settings()
    try:
        settings = load_settings(machine.state_folder())
        return open_host(root())
    except JujuError as problem:
        terminal.warn(f"{problem.message} The client will be asked for its folder.")
        with _loading_the_sdk():
            from jujustdio.roots import Unopened

        return Unopened(open_host, problem, settings)
