"""Opening more folders to a client, for a while."""

from collections.abc import Iterator, Sequence

import click

from jujucli import params, render, terminal
from jujucli.base import Group, command, report
from jujucli.terminal import word
from jujucore import Installation, Workspace
from jujucore.access import AccessEntry
from jujucore.access.grants import LOCAL
from jujucore.access.table import Validity
from jujucore.config import machine
from jujucore.host import LiveServer
from jujucore.policy import Scope

_folder = click.argument("folder", metavar="DIR", shell_complete=params.folders)


@click.group(cls=Group)
def grant() -> None:
    """Open more folders to a client, for a while."""


@command("add", group=grant, has_root=False)
@_folder
@click.option(
    "--client", required=True, metavar="ID", help="The client's id. A stdio client's is `local`."
)
@click.option(
    "--read-only", is_flag=True, help="Let the client read, but not write or run commands."
)
@click.option(
    "--for",
    "duration",
    metavar="TIME",
    help="How long it lasts, such as 30m or 7d. The default is 8h.",
)
@click.option("--reason", default="", help="A note for yourself.")
def add(folder: str, client: str, read_only: bool, duration: str | None, reason: str) -> None:
    """Open DIR to a client. It takes effect at once, also for running servers.

    DIR keeps its own trust mode: see `juju trust --root DIR`.
    """
    with Installation() as installation:
        access = installation.access
        made = access.grants.add(
            folder, client, read_only=read_only, duration=duration, reason=reason
        )
        report(made, _lines(installation, [made]))
        _warn_of_limits(installation, [made])
        if client != LOCAL and not access.clients.find(client):
            terminal.warn(
                f"No client has the id {client}, so this is for a script of that name."
                " `juju auth clients --all` lists the ids."
            )


@command("list", group=grant, has_root=False)
def list_() -> None:
    """List the grants of every folder, with those that have lapsed."""
    with Installation() as installation:
        grants = installation.access.grants.all()
        report(grants, _lines(installation, grants), if_empty="Nothing is granted.")
        _warn_of_limits(installation, [each for each in grants if each.status is Validity.LIVE])


@command("revoke", group=grant, has_root=False)
@_folder
@click.option("--client", metavar="ID", help="End only this client's grant.")
def revoke(folder: str, client: str | None) -> None:
    """End the grants of DIR, and with them the access to its worktrees."""
    with Installation() as installation:
        ended = installation.access.grants.revoke(folder, client)
    lines = []
    for each in ended:
        lines.append(f"Revoked {word(each.root)} from {word(each.principal)}.")
        if each.lasting_scopes:
            lines.append(f"It keeps what it had there before: {' '.join(each.lasting_scopes)}.")
    report(ended, lines)


@command("disable", group=grant, has_root=False)
@_folder
def disable(folder: str) -> None:
    """Stop new plans, changes and jobs in DIR. Its files and history stay readable."""
    _set_disabled(folder, True)


@command("enable", group=grant, has_root=False)
@_folder
def enable(folder: str) -> None:
    """Allow new work in DIR again."""
    _set_disabled(folder, False)


def _set_disabled(folder: str, is_disabled: bool) -> None:
    with Workspace.open(folder) as ws:
        ws.policy.set_disabled(is_disabled)
        now = ws.policy.is_disabled
    state = "takes no new work from tools" if now else "takes new work"
    report({"workspaceId": ws.workspace_id, "disabled": now}, [f"{word(ws.root)} {state}."])
    if now != is_disabled:
        terminal.warn("It is a worktree, and its parent is disabled.")


def _warn_of_limits(installation: Installation, grants: Sequence[AccessEntry]) -> None:
    """Say where a grant gives less than it reads, or takes nothing away."""
    servers = LiveServer.all(installation.folder) if grants else []
    served = {server.status.root for server in servers if server.status}
    served.add(str(machine.even_if_deleted(".")))
    for each in grants:
        held = installation.access.in_force(
            each.principal, each.scopes, is_served=each.root in served
        )
        terminal.warn(*(f"{each.principal} in {each.root}: {note}" for note in held.notes))


def _lines(installation: Installation, grants: Sequence[AccessEntry]) -> Iterator[str]:
    def row(each: AccessEntry) -> list[object]:
        policy = installation.policy(each.workspace_id)
        how = "read-only" if each.scopes == (Scope.READ,) else f"trust {policy.trust}"
        until = f"until {each.expires_at.astimezone():%F %R}" if each.expires_at else ""
        status = f"{each.status}, disabled" if policy.is_disabled else each.status
        return [each.workspace_id, each.root, each.principal, how, status, until, each.reason]

    headings = ("workspace", "folder", "client", "access", "status", "ends", "reason")
    return render.table(headings, [row(each) for each in grants])
