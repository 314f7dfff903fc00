"""JUJU's entries in the clients' files."""

import os
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jujucore.config import Trust
from jujucore.setup.client_documents import HAS_COMMENTS
from jujucore.setup.client_hooks import commands_in
from jujucore.setup.clients import CLIENTS, ClientApp, Hooks, option_of, root_of, state_folder_of
from jujucore.setup.findings import Health, Result
from jujucore.setup.installing import NAME, installed, mentioning_juju
from jujucore.workspace import Workspace


def clients(ws: Workspace | None, state: Path) -> Iterator[Result]:
    found = [
        result
        for key, client in CLIENTS.items()
        for scope in ([ws, None] if ws and client.servers.in_project else [None])
        for result in _in_file(key, scope, ws, state)
    ]
    yield from (result for result in found if result.health is not Health.OK)
    if working := [result.detail for result in found if result.health is Health.OK]:
        yield Result(Health.OK, ", ".join(dict.fromkeys(working)))
    elif not found:
        yield Result(
            Health.OFF, "No client starts JUJU here.", "`juju install CLIENT` sets one up."
        )


def _in_file(
    key: str, scope: Workspace | None, ws: Workspace | None, state: Path
) -> Iterator[Result]:
    """Check a client's file in `scope` or, with None, its file for all projects."""
    client = CLIENTS[key]
    try:
        entries = installed(client, scope)
    except ValueError as error:
        path = client.servers.in_project if scope else client.servers.user_path
        detail = f"{path} was not checked, as {error}."
        is_allowed = str(error) == HAS_COMMENTS
        yield (
            Result(Health.OFF, detail)
            if is_allowed
            else Result(Health.WARNING, detail, "Correct it.")
        )
        return
    for name, entry in entries.items():
        command, root = entry["command"], root_of(entry)
        is_elsewhere = ws and root and root != ws.root
        again = _command(key, name, entry, is_for_all=bool(client.servers.in_project and not scope))
        if client.hooks and not _has_hooks(client, client.hooks, scope):
            again += " --no-hooks"
        mend = f"In {root if root and not scope else 'the project'}, run: {again}"
        if root and not os.path.isdir(root):
            detail = f"{client.title} is set to use the folder {root}, which is not there."
            mend = f"Take it out with --remove, or in the folder's new place run: {again}"
            yield Result(Health.FAULT, detail, mend)
        elif "$" not in command and not shutil.which(command):
            detail = f"{client.title} is set to use the program {command}, which is not there."
            yield Result(Health.FAULT, detail, mend)
        elif is_elsewhere and scope:
            # As in a copy of a project, whose client would edit the original.
            yield Result(Health.WARNING, f"{client.title} here is set to work on {root}.", mend)
        elif is_elsewhere:
            continue
        elif (other := state_folder_of(entry)) and other != state:
            detail = (
                f"{client.title} uses the state folder {other}, so `juju approve` does not see its"
                " requests."
            )
            yield Result(Health.WARNING, detail, mend)
        else:
            yield Result(Health.OK, client.title)


def _has_hooks(client: ClientApp, hooks: Hooks, scope: Workspace | None) -> bool:
    document = mentioning_juju(client, scope, hooks.place)
    try:
        return bool(document and commands_in(document, client, hooks))
    except ValueError:
        return False


def _command(key: str, name: str, entry: dict[str, Any], *, is_for_all: bool) -> str:
    """The command that renews the entry and keeps its trust mode."""
    argv = ["juju", "install", key, *(["--user"] if is_for_all else [])]
    argv += ["--name", name] if name != NAME else []
    if (trust := option_of(entry, "--trust")) and trust in list(Trust):
        argv += ["--trust", trust]
    return shlex.join(argv)
