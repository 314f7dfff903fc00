"""The commands that set up a project and its clients."""

import re
import sys
from contextlib import nullcontext
from typing import Final

import click

from jujucli import render, terminal
from jujucli.base import allows_unsafe_root, command, open_workspace, root, wants_json
from jujucli.commands.owner import TRUST_MEANINGS
from jujucli.commands.setup import enable_feature
from jujucli.terminal import show, word
from jujucore import JujuError, Trust, Workspace
from jujucore.config import Feature
from jujucore.setup import configuring
from jujucore.setup.clients import CLIENTS, ClientApp, client_named
from jujucore.setup.installing import NAME, ConfigEdit, plan_install, plan_removal

_MODES: Final = click.Choice([mode.value for mode in Trust])


class _ClientName(click.Choice[str]):
    def __init__(self) -> None:
        super().__init__(list(CLIENTS))

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        try:
            return client_named(value)
        except JujuError as error:
            self.fail(f"{word(error.message)} {error.recovery}", param, ctx)


@command("install")
@click.argument("client_name", metavar="CLIENT", type=_ClientName())
@click.option("--trust", type=_MODES, help="Fix the mode; otherwise `juju trust` sets it.")
@click.option("--user", is_flag=True, help="For all projects, in the client's own settings.")
@click.option("--name", default=NAME, show_default=True, help="Of the server, in the client.")
@click.option("--remove", is_flag=True, help="Take JUJU out again.")
@click.option("--dry-run", is_flag=True, help="Only show the change.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
def install(
    client_name: str,
    trust: str | None,
    user: bool,
    name: str,
    remove: bool,
    dry_run: bool,
    yes: bool,
) -> None:
    """Make a client start JUJU for this project. It shows the change first.

    CLIENT is claude-code, claude-desktop, codex, cursor, vscode or gemini.
    """
    client = CLIENTS[client_name]
    if remove and trust:
        raise click.UsageError("--trust does not go with --remove.")
    if user and client.project_file and root() != ".":
        raise click.UsageError("--root does not go with --user, which is for all projects.")
    is_for_all = user if client.project_file else remove
    with nullcontext() if is_for_all else open_workspace() as ws:
        if remove:
            edit = plan_removal(client, ws, name=name)
        else:
            mode, is_unsafe = Trust(trust) if trust else None, allows_unsafe_root()
            edit = plan_install(client, ws, trust=mode, name=name, allow_unsafe_root=is_unsafe)
        is_written = _confirm_and_apply(edit, yes=yes, dry_run=dry_run)
        if wants_json():
            parts = {"path": str(edit.path), "diff": edit.diff, "snippet": edit.snippet}
            terminal.print_json({**parts, "obstacle": edit.obstacle, "written": is_written})
        if edit.obstacle or (edit.diff and not (is_written or dry_run)):
            raise click.exceptions.Exit(1)
        if is_written and not remove:
            terminal.note(client.next_step)
            if ws and not trust:
                terminal.note(f"{_explained(ws.policy.trust)}. `juju trust MODE` changes that.")


@command("init", has_json=False)
@click.option("--trust", type=_MODES, help="What clients may do here without asking.")
@click.option("--client", "clients", type=_ClientName(), multiple=True, help="One to set up.")
@click.option(
    "--feature",
    "features",
    type=click.Choice([feature.value for feature in Feature]),
    multiple=True,
    help="Optional tools to enable.",
)
@click.option("--public-url", metavar="URL", help="The https address of your tunnel.")
@click.option("-y", "--yes", is_flag=True, help="Ask nothing.")
def init(
    trust: str | None,
    clients: tuple[str, ...],
    features: tuple[str, ...],
    public_url: str | None,
    yes: bool,
) -> None:
    """Set this project up: how far clients are trusted, and which of them start JUJU.

    With no options it asks. It can be run again, and changes only what you name.
    """
    has_flags = bool(trust or clients or features or public_url or yes)
    with open_workspace() as ws:
        terminal.note(f"Setting up {ws.root}")
        if not has_flags:
            trust, clients = _ask_trust(ws), _ask_clients()
        if public_url:
            configuring.change(ws.installation.folder, "publicUrl", [public_url])
        if trust:
            ws.policy.set_trust(trust)
        show(f"{_explained(ws.policy.trust)}.")
        is_agreed = yes or (has_flags and not sys.stdin.isatty())
        are_ready = [_set_up(CLIENTS[name], ws, is_agreed) for name in dict.fromkeys(clients)]
    for feature in features:
        enable_feature(Feature(feature))
    terminal.note("`juju doctor` checks the set-up, and `juju` serves the project over HTTP.")
    raise click.exceptions.Exit(not all(are_ready))


def _set_up(client: ClientApp, ws: Workspace, yes: bool) -> bool:
    edit = plan_install(client, ws, allow_unsafe_root=allows_unsafe_root())
    if is_written := _confirm_and_apply(edit, yes=yes, dry_run=False):
        terminal.note(client.next_step)
    return is_written or not (edit.diff or edit.obstacle)


def _confirm_and_apply(edit: ConfigEdit, *, yes: bool, dry_run: bool) -> bool:
    if edit.obstacle:
        hint = "Add this to it by hand." if edit.snippet else "Take JUJU's entry out by hand."
        terminal.complain(f"{edit.path} was left alone, as {edit.obstacle}.", hint)
        if not wants_json():
            show(terminal.text(edit.snippet), end="")
        return False
    if not edit.diff:
        terminal.note(f"There is nothing to change in {edit.path}.")
        return False
    show("\n".join(render.diff(edit.diff)), err=wants_json())
    if dry_run:
        return False
    if not (yes or terminal.confirm(f"Change {word(edit.path)}?")):
        terminal.note("Nothing was changed. With --yes there is no question.")
        return False
    edit.apply()
    terminal.note(f"Changed {edit.path}.")
    return True


def _explained(trust: Trust) -> str:
    return f"The trust mode is {trust}: {TRUST_MEANINGS[trust]}"


def _ask_trust(ws: Workspace) -> str | None:
    terminal.note("\nWhat may clients do here without asking?")
    for mode, meaning in TRUST_MEANINGS.items():
        terminal.note(f"  {mode:8} {meaning}")
    while answer := terminal.ask(f"Trust mode [{ws.policy.trust}]:"):
        if answer.lower() in list(Trust):
            return answer.lower()
        terminal.note(f"Type one of {', '.join(Trust)}.")
    return None


def _ask_clients() -> tuple[str, ...]:
    terminal.note(f"\nWhich clients should start JUJU here? Any of: {' '.join(CLIENTS)}")
    while answer := terminal.ask("Clients [none]:"):
        try:
            names = re.findall(r"(?i)(?:claude|vs) (?:code|desktop)\b|gemini cli|[^\s,]+", answer)
            return () if answer.lower() == "none" else tuple(map(client_named, names))
        except JujuError as error:
            terminal.note(error.message)
    return ()
