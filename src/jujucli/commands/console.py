"""Opening the console, which gets a process of its own where no HTTP server has one."""

import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Final

import click

from jujucli import background, terminal
from jujucli.base import allows_unsafe_root, command, names_root, open_workspace, report, root
from jujucli.terminal import word
from jujucore import ErrorCode, Host, Installation, JujuError, __version__
from jujucore.config import machine
from jujucore.hooks.projects import project_around
from jujucore.host import LiveServer
from jujucore.messages import well_formed

_START_SECONDS: Final = 60


@command("console")
@click.option("--until-idle", is_flag=True, hidden=True)
def console(until_idle: bool) -> None:
    """Print a new link to this project's console.

    Unless an HTTP server serves the project, the console runs in the background, until `juju stop`
    or until no page has been open for half an hour.
    """
    if until_idle:
        _serve()
        return
    here, live = machine.real_path(root()), LiveServer.all()
    servers = _serving(live, here, "http") or _for_project_around(here, live)
    for status in (server.status for server in servers):
        if status and status.root != well_formed(str(here)):
            terminal.note(f"The console of {status.root}:")
    links = [server.console_link() for server in servers]
    report(links, map(word, links))


def _serve() -> None:
    from jujuhttp.serving import serve_console

    with Host(open_workspace()) as host:
        serve_console(host)


def _for_project_around(here: Path, live: Sequence[LiveServer]) -> list[LiveServer]:
    project = here if names_root() else _project_around(here, live)
    if project is None:
        on_http = [each for each in live if each.status and each.status.transport == "http"]
        if len(on_http) == 1:
            return on_http
        project = here
    return _serving(live, project, "http") or _running(project, live) or _started(project)


def _project_around(here: Path, live: Sequence[LiveServer]) -> Path | None:
    """The nearest folder that is served or recorded, or else the repository, if there is any."""
    with Installation() as installation:
        found = project_around(installation, here)
        is_known = found and (installation.is_recorded(found) or os.path.lexists(found / ".git"))
    for folder in (here, *here.parents):
        if _serving(live, folder) or (is_known and folder == found):
            return folder
    return None


def _running(project: Path, live: Sequence[LiveServer]) -> list[LiveServer]:
    for server in _serving(live, project, "console"):
        if server.status and server.status.version == __version__:
            return [server]
        server.stop()
    return []


def _started(project: Path) -> list[LiveServer]:
    # This gives the reason if it cannot be opened, which the background process could not.
    open_workspace(folder=project).close()
    options = ["--allow-unsafe-root"] if allows_unsafe_root() else []
    is_running = background.start("console", project, *options)
    deadline = time.monotonic() + _START_SECONDS
    while True:
        # Ours also ends if another `juju console` was quicker.
        is_last = not is_running() or time.monotonic() > deadline
        if found := _serving(LiveServer.all(seconds=0.5), project, "console"):
            return found[:1]
        if is_last:
            recovery = "`juju console --until-idle` runs it in the foreground, and shows why."
            raise JujuError(ErrorCode.IO_ERROR, "The console did not start.", recovery=recovery)
        time.sleep(0.1)


def _serving(
    live: Sequence[LiveServer], folder: Path, transport: str | None = None
) -> list[LiveServer]:
    return [
        server
        for server in live
        if server.status
        and server.status.root == well_formed(str(folder))
        and transport in (None, server.status.transport)
    ]
