"""Remote clients and their logins."""

from collections.abc import Iterator

import click

from jujucli import render, terminal
from jujucli.base import Group, command, open_workspace, report, root
from jujucli.terminal import word
from jujucore import Installation
from jujucore.access import ClientKind, ClientSummary, LoginRequest
from jujucore.access.logins import named_scopes
from jujucore.config import machine
from jujucore.host.login_approval import approve_login, unserved
from jujucore.messages import counted
from jujucore.policy.audit import EVERYWHERE
from jujucore.wire import to_wire

_scopes = click.option(
    "--scopes", "--scope", multiple=True, metavar="NAMES", help="Any of read, write and exec."
)


@click.group(cls=Group)
def auth() -> None:
    """Answer logins, and manage remote clients."""


@command("pending", group=auth)
def pending() -> None:
    """List the logins that wait for you. Approve only one whose phrase your browser shows."""
    with Installation() as installation:
        waiting = installation.access.consent.pending()
        roots = [str(installation.root_of(each.workspace_id)) for each in waiting]
        problems = unserved(installation, waiting)
    listed = [to_wire(each) | {"root": at} for each, at in zip(waiting, roots, strict=True)]
    lines = (line for pair in zip(waiting, roots, strict=True) for line in _request(*pair))
    report(listed, lines, if_empty="No login is waiting.")
    terminal.warn(*(f"{request_id}: {problem}" for request_id, problem in problems.items()))


@command("approve", group=auth)
@click.argument("request_id", metavar="ID")
@_scopes
def approve(request_id: str, scopes: tuple[str, ...]) -> None:
    """Approve a client's login to its workspace. With --scopes, give less than it asked for."""
    with Installation() as installation:
        request = approve_login(installation, request_id, named_scopes(scopes) if scopes else None)
        at = str(installation.root_of(request.workspace_id))
    report(request, [*_request(request, at), "Approved."])


@command("deny", group=auth)
@click.argument("request_id", metavar="ID")
def deny(request_id: str) -> None:
    """Refuse a login."""
    with Installation() as installation:
        request = installation.access.consent.deny(request_id)
    report(request, [f"Denied {request.id}."])


@command("add-client", group=auth)
@click.option("--name", default="", help="The client's name.")
@click.option(
    "--redirect-uri",
    "uris",
    multiple=True,
    required=True,
    help="The client's callback address. It can be repeated.",
)
@click.option("--secret", is_flag=True, help="Give the client a secret, which is shown only once.")
def add_client(name: str, uris: tuple[str, ...], secret: bool) -> None:
    """Register a client that cannot register itself. It must still log in."""
    with Installation() as installation:
        client, made = installation.access.clients.add(name, uris, with_secret=secret)
    lines = [f"Client id:     {client.client_id}", *([f"Client secret: {made}"] if made else [])]
    report(to_wire(client) | {"clientSecret": made}, lines)


@command("clients", group=auth)
@click.option("--all", "everywhere", is_flag=True, help="Also list clients with no access here.")
def clients(everywhere: bool) -> None:
    """List the clients that have access to this workspace."""
    with Installation() as installation:
        found = installation.access.summaries(_here(installation))
    _report_clients([each for each in found if everywhere or each.scopes])


@command("access", group=auth)
@click.argument("client_id", required=False)
@_scopes
@click.option("--remove", is_flag=True, help="Take its access to this workspace away.")
def access(client_id: str | None, scopes: tuple[str, ...], remove: bool) -> None:
    """Show or set a client's access to this workspace. Its login's scopes still limit it."""
    if (scopes or remove) and (client_id is None or (scopes and remove)):
        raise click.UsageError("Name a client, and either --scopes or --remove.")
    if scopes and not named_scopes(scopes):
        raise click.UsageError("--scopes names no scope. To take access away, use --remove.")
    with open_workspace() as ws:
        table = ws.installation.access
        if client_id and (scopes or remove):
            table.allow(client_id, ws.workspace_id, named_scopes(scopes))
        everyone = [each for each in table.summaries(ws.workspace_id) if each.scopes]
        shown = [table.summary(client_id, ws.workspace_id)] if client_id else everyone
        _report_clients(shown)
        for each in shown:
            notes = table.in_force(each.client_id, each.scopes).notes
            terminal.warn(*(f"{each.client_id}: {note}" for note in notes))


@command("revoke", group=auth)
@click.argument("client_id")
def revoke(client_id: str) -> None:
    """End a client's logins, at once."""
    with Installation() as installation:
        ended = installation.access.revoke(client_id, _here(installation))
    report({"logins": ended}, [f"Ended {counted(ended, 'login')}."])


@command("delete-client", group=auth)
@click.argument("client_id")
def delete_client(client_id: str) -> None:
    """Forget a client, with its logins and its access to every workspace."""
    with Installation() as installation:
        summary = installation.access.summary(client_id, here := _here(installation))
        installation.access.delete(client_id, here)
    had = f"{counted(summary.logins, 'login')} and {counted(summary.workspaces, 'workspace')}"
    report(summary, [f"Deleted {word(summary.name)}, which had {had}."])


@command("new-key", group=auth)
def new_key() -> None:
    """Replace the key that signs access tokens. Clients refresh theirs once servers restart."""
    with Installation() as installation:
        key_id, _ = installation.access.signing_key(anew=True)
    report({"keyId": key_id}, [f"The signing key is now {key_id}. Restart running servers."])


def _here(installation: Installation) -> str:
    return installation.known_folders.find(machine.real_path(root())) or EVERYWHERE


def _request(request: LoginRequest, at: str) -> Iterator[str]:
    claim = "" if request.client_kind is ClientKind.STATIC else " (the name is its own claim)"
    yield f"{word(request.id, fg='yellow')}  {word(request.phrase, bold=True)}"
    yield f"    client     {word(request.client_name)}{claim}, {word(request.client_id)}"
    yield f"    callback   {word(request.redirect_uri)}"
    yield f"    scopes     {' '.join(request.scopes)}"
    yield f"    workspace  {word(at)}"


def _report_clients(found: list[ClientSummary]) -> None:
    rows = [
        [
            each.client_id,
            each.kind,
            " ".join(each.scopes) or "no access",
            counted(each.logins, "login"),
            each.name,
        ]
        for each in found
    ]
    report(
        found,
        render.table(("client", "kind", "scopes", "logins", "name"), rows),
        if_empty="No clients.",
    )
