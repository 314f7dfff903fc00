"""JUJU's hooks in the clients' files, when they last fired, and when they failed."""

import shutil
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Final

from jujucore.config import machine
from jujucore.hooks import last_fired, recent_failures
from jujucore.setup.client_documents import HAS_COMMENTS
from jujucore.setup.client_hooks import commands_in, missing_events
from jujucore.setup.clients import CLIENTS, ClientApp, Hooks
from jujucore.setup.findings import Health, Result
from jujucore.setup.installing import installed_if_readable, mentioning_juju
from jujucore.workspace import Workspace

_FAILURES_MATTER_FOR: Final = timedelta(days=7)


def clients(ws: Workspace | None, state: Path) -> Iterator[Result]:
    if ws and not ws.installation.settings.checkpoints:
        detail = "Hooks record nothing, as `checkpoints` is false."
        yield Result(Health.OFF, detail, "Run: juju config unset checkpoints")
        return
    fired = last_fired(ws) if ws else {}
    without = []
    for client in CLIENTS.values():
        if client.hooks and (found := list(_of_client(client, client.hooks, ws, state, fired))):
            yield from found
        elif client.hooks:
            without.append(client.title)
    if without:
        detail = f"Not installed for {', '.join(without)}."
        yield Result(Health.OFF, detail, "`juju install CLIENT` adds them.")


def failures(ws: Workspace | None, state: Path) -> Iterator[Result]:
    """Each client's newest failure in this workspace or, with None, anywhere."""
    since = datetime.now(UTC) - _FAILURES_MATTER_FOR
    recent = [
        failure
        for failure in recent_failures(state)
        if failure.time > since and (not (ws and failure.folder) or _is_in(failure.folder, ws))
    ]
    for key in dict.fromkeys(failure.client for failure in recent):
        newest, *older = (failure for failure in recent if failure.client == key)
        title = CLIENTS[key].title if key in CLIENTS else key or "A client"
        count = f" {len(older) + 1} times, last" if older else ""
        detail = f"{title}: recording failed{count} at {_shown(newest.time)}: {newest.message}"
        yield Result(Health.WARNING, detail, "Fix that cause. `juju timeline` shows the gap.")


def _is_in(folder: str, ws: Workspace) -> bool:
    return machine.real_path(folder).is_relative_to(ws.root)


def _of_client(
    client: ClientApp, hooks: Hooks, ws: Workspace | None, state: Path, fired: dict[str, datetime]
) -> Iterator[Result]:
    scopes = [ws, None] if ws else [None]
    results = [found for scope in scopes if (found := _in_file(client, hooks, scope, state))]
    yield from (result for result in results if result.health is not Health.OK)
    mend = f"juju install {client.key} --hooks-only"
    last = f"one last fired at {_shown(fired[client.key])}" if client.key in fired else None
    if places := " and ".join(each.detail for each in results if each.health is Health.OK):
        detail = f"{client.title}: installed {places}"
        if last or not ws:
            yield Result(Health.OK, f"{detail}; {last}." if last else f"{detail}.")
        else:
            yield Result(Health.OFF, f"{detail}; none has fired here yet.", hooks.next_step)
    elif last and not results:
        # `git clean` deletes a project's file, and the client then says nothing.
        yield Result(Health.OFF, f"{client.title}: no longer installed; {last}.", f"Run: {mend}")
    elif not results and any(installed_if_readable(client, scope) for scope in scopes):
        detail = f"{client.title}: not installed, so its own tools are not recorded."
        yield Result(Health.OFF, detail, f"Run: {mend}")


def _in_file(client: ClientApp, hooks: Hooks, ws: Workspace | None, state: Path) -> Result | None:
    """Check the hooks in a workspace or, with None, those for all projects."""
    document = mentioning_juju(client, ws, hooks.place)
    try:
        if not (document and (commands := commands_in(document, client, hooks))):
            return None
        missing = missing_events(document, client, hooks)
    except ValueError as error:
        path = hooks.place.in_project if ws else hooks.place.user_path
        detail = f"{client.title}: {path} was not checked, as {error}."
        if str(error) == HAS_COMMENTS:
            return Result(Health.OFF, detail)
        return Result(Health.WARNING, detail, "Correct it.")
    mend = f"Run: juju install {client.key} --hooks-only{'' if ws else ' --user'}"
    for program, folder in commands:
        if "$" not in program and not shutil.which(machine.with_home(program)):
            detail = f"{client.title}: its hooks start {program}, which is not there."
            return Result(Health.FAULT, detail, mend)
        if (other := machine.real_path(folder or machine.home_state_folder())) != state:
            detail = f"{client.title}: its hooks record in the state folder {other}."
            return Result(Health.WARNING, detail, mend)
    if missing:
        return Result(Health.WARNING, f"{client.title}: no hook for {', '.join(missing)}.", mend)
    return Result(Health.OK, "in this project" if ws else "for all projects")


def _shown(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M}"
