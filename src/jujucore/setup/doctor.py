"""`juju doctor`: tries what can be tried, and says how to fix each problem."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial

from jujucore.config import Settings, load_settings, machine
from jujucore.config.settings import MCP_PORT
from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.fs import WorkspaceFS
from jujucore.host import LiveServer
from jujucore.installation import Installation
from jujucore.setup.checks import entries, hooks, programs, projects, servers, state, timeline
from jujucore.setup.findings import CheckResult, Health, Result
from jujucore.workspace import Workspace


def examine(
    root: str | os.PathLike[str] | None = None,
    *,
    allow_unsafe_root: bool = False,
    ports: tuple[int, int] = (MCP_PORT, 0),
) -> Iterator[CheckResult]:
    """Run the checks on `root`, or on the current folder if that can be a workspace.

    A check is left out only if it depends on one that has failed.
    """
    try:
        folder, settings = machine.state_folder(), Settings()
    except JujuError as error:
        yield _fault("state folder", error)
        return
    # Opening it would mend its mode, and hide that it has been open to others.
    yield from (found := list(_run("state folder", partial(state.folder, folder))))
    if any(each.health is Health.FAULT for each in found):
        return  # All else rests on it, and opening another user's would leave our files there.
    try:
        settings = load_settings(folder)
        yield from _run("settings", partial(state.settings, settings, folder))
    except JujuError as error:
        mend = f"{error.recovery} The checks below use the default settings."
        yield CheckResult("settings", Health.FAULT, error.message, mend)

    with ExitStack() as held:
        installation = ws = None
        try:
            installation = held.enter_context(Installation(folder, settings=settings))
            yield from _run("store", partial(state.store, installation))
            yield from _run("signing key", partial(state.signing_key, installation))
            yield from _run("principals", partial(state.principals, installation))
            fs = WorkspaceFS(root or ".", settings=settings, allow_unsafe_root=allow_unsafe_root)
            ws = held.enter_context(Workspace(held.enter_context(fs), installation))
        except JujuError as error:
            if installation and root is None and error.code is ErrorCode.PATH_DENIED:
                yield CheckResult("workspace", Health.OFF, error.message, error.recovery)
            else:
                yield _fault("workspace" if installation else "store", error)
        if ws:
            yield from _run("workspace", partial(projects.workspace, ws))
        if installation:
            yield from _run("recovery", partial(projects.recovery, installation, ws))
        if ws:
            yield from _run("timeline", partial(timeline.history, ws))

        here = ws.root if ws else folder
        yield from _run("sandbox", partial(programs.sandbox, settings))
        yield from _run("git", partial(programs.git, here, settings, ws))
        if ws:
            yield from _run("remotes", partial(projects.remotes, ws))
        yield from _run("language servers", partial(programs.languages, here, settings, folder, ws))
        yield from _run("features", partial(programs.features, settings, folder))
        yield from _run("clients", partial(entries.clients, ws, folder))
        yield from _run("hooks", partial(hooks.clients, ws, folder))
        yield from _run("hooks", partial(hooks.failures, ws, folder))

        live = LiveServer.all(folder)
        yield from _run("servers", partial(servers.running, live))
        yield from _run("ports", partial(servers.ports, ports, folder))
        if installation:
            yield from _run("public URL", partial(servers.public_urls, installation, live))


def _run(name: str, check: Callable[[], Iterable[Result]]) -> Iterator[CheckResult]:
    try:
        with os_errors(f"check the {name}"):
            for result in check():
                yield CheckResult(name, *result)
    except JujuError as error:
        yield _fault(name, error)


def _fault(name: str, error: JujuError) -> CheckResult:
    return CheckResult(name, *Result.of(error))
