"""The commands that set up a project and its clients."""

import re
from collections.abc import Iterable
from contextlib import nullcontext
from typing import Final

import attrs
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
from jujucore.setup.installing import NAME, ClientEdit, FileEdit, plan_install, plan_removal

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
@click.option(
    "--trust", type=_MODES, help="Always start in this trust mode, whatever `juju trust` sets."
)
@click.option(
    "--user", is_flag=True, help="Install for all projects, in the client's own settings."
)
@click.option("--name", default=NAME, show_default=True, help="The server's name in the client.")
@click.option(
    "--hooks-only", is_flag=True, help="Install only the hooks that record the client's own tools."
)
@click.option("--no-hooks", is_flag=True, help="Install only the server.")
@click.option(
    "--allow-tools", is_flag=True, help="Let the client call JUJU's tools without its own prompt."
)
@click.option("--remove", is_flag=True, help="Remove JUJU from the client.")
@click.option("--dry-run", is_flag=True, help="Only show the change.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
def install(
    client_name: str,
    trust: str | None,
    user: bool,
    name: str,
    hooks_only: bool,
    no_hooks: bool,
    allow_tools: bool,
    remove: bool,
    dry_run: bool,
    yes: bool,
) -> None:
    """Make a client start JUJU for this project, and record its turns. It shows the change first.

    CLIENT is claude-code, claude-desktop, codex, cursor, vscode, gemini or opencode.
    """
    client, server, hooks = CLIENTS[client_name], not hooks_only, not no_hooks
    for option, is_given in {"--trust": trust, "--allow-tools": allow_tools}.items():
        if is_given and (remove or hooks_only):
            other = "--remove" if remove else "--hooks-only"
            raise click.UsageError(f"{option} does not go with {other}.")
    if hooks_only and no_hooks:
        raise click.UsageError("--hooks-only does not go with --no-hooks.")
    if hooks_only and not client.hooks:
        raise click.UsageError(f"{client.title} has no hooks.")
    if user and client.servers.in_project and root() != ".":
        raise click.UsageError("--root does not go with --user, which is for all projects.")
    is_for_all = user if client.servers.in_project else remove
    with nullcontext() if is_for_all else open_workspace() as ws:
        if remove:
            edit = plan_removal(client, ws, name=name, server=server, hooks=hooks)
        else:
            edit = plan_install(
                client,
                ws,
                trust=Trust(trust) if trust else None,
                name=name,
                allow_unsafe_root=allows_unsafe_root(),
                server=server,
                hooks=hooks,
                allow_tools=allow_tools,
            )
        is_written = _confirm_and_apply(edit, yes=yes, dry_run=dry_run)
        steps = [] if remove else _next_steps(client, edit, ws, server=server, hooks=hooks)
        if allow_tools and not (client.allowing or client.permissions):
            terminal.note(f"JUJU cannot allow its tools in {client.title}. Do that when it asks.")
        if wants_json():
            terminal.print_json(_as_json(edit, is_written, steps))
        if is_written and not remove:
            for step in steps:
                terminal.note(step)
            follows_saved_mode = server and not (trust or edit.kept_trust)
            if ws and follows_saved_mode:
                terminal.note(f"{_explained(ws.policy.trust)}. `juju trust MODE` changes that.")
            if follows_saved_mode:
                _recommend_auto(ws.policy.trust if ws else None)
        if not _is_complete(edit, is_written or dry_run):
            raise click.exceptions.Exit(1)


@command("init", has_json=False)
@click.option("--trust", type=_MODES, help="What clients may do here without asking.")
@click.option("--client", "clients", type=_ClientName(), multiple=True, help="A client to set up.")
@click.option(
    "--feature",
    "features",
    type=click.Choice([feature.value for feature in Feature]),
    multiple=True,
    help="Optional tools to enable.",
)
@click.option("--public-url", metavar="URL", help="The https address of your tunnel.")
@click.option("--no-hooks", is_flag=True, help="Do not record the clients' own tools.")
@click.option("-y", "--yes", is_flag=True, help="Ask nothing.")
def init(
    trust: str | None,
    clients: tuple[str, ...],
    features: tuple[str, ...],
    public_url: str | None,
    no_hooks: bool,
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
        if not trust:
            _recommend_auto(ws.policy.trust)
        is_agreed = yes or (has_flags and not terminal.can_ask())
        are_ready = [
            _set_up(CLIENTS[name], ws, yes=is_agreed, hooks=not no_hooks)
            for name in dict.fromkeys(clients)
        ]
    for feature in features:
        enable_feature(Feature(feature))
    terminal.note("`juju doctor` checks the set-up, and `juju` serves the project over HTTP.")
    raise click.exceptions.Exit(not all(are_ready))


def _set_up(client: ClientApp, ws: Workspace, *, yes: bool, hooks: bool) -> bool:
    edit = plan_install(client, ws, allow_unsafe_root=allows_unsafe_root(), hooks=hooks)
    if is_written := _confirm_and_apply(edit, yes=yes, dry_run=False):
        for step in _next_steps(client, edit, ws, server=True, hooks=hooks):
            terminal.note(step)
    return _is_complete(edit, is_written)


def _next_steps(
    client: ClientApp, edit: ClientEdit, ws: Workspace | None, *, server: bool, hooks: bool
) -> list[str]:
    steps = [client.next_step] if server else []
    if ws and any(file.path.is_relative_to(ws.root) for file in edit.files):
        steps.insert(0, "What was added names paths on this machine, so keep it out of commits.")
    if edit.kept_trust:
        steps.append(
            f"{client.title} keeps the trust mode {edit.kept_trust}, which its entry fixes."
            " To change that, install with --trust, or with --remove first."
        )
    if server and not client.shows_forms:
        steps.append(
            f"{client.title} cannot show JUJU's questions, so a call that needs you waits."
            " Keep `juju approve --watch` open in a terminal."
        )
    return [*steps, client.hooks.next_step] if hooks and client.hooks else steps


def _is_complete(edit: ClientEdit, is_written: bool) -> bool:
    return not any(file.obstacle or (file.diff and not is_written) for file in edit.files)


def _as_json(edit: ClientEdit, is_written: bool, steps: list[str]) -> dict[str, object]:
    """The result. `path`, `obstacle` and `snippet` are of the first file that needs the owner."""
    first = next((file for file in edit.files if file.obstacle), edit.files[0])
    files = [attrs.asdict(file) | {"path": str(file.path)} for file in (first, *edit.files)]
    whole = {"diff": "".join(file.diff for file in edit.files), "written": is_written}
    return files[0] | whole | {"files": files[1:], "nextSteps": steps}


def _confirm_and_apply(edit: ClientEdit, *, yes: bool, dry_run: bool) -> bool:
    blocked = [file for file in edit.files if file.obstacle]
    for file in blocked:
        hint = "Add this to it by hand." if file.snippet else "Take JUJU out of it by hand."
        terminal.complain(f"{file.path} was left alone, as {file.obstacle}.", hint)
        if not wants_json():
            show(terminal.text(file.snippet), end="")
    if not (changed := [file for file in edit.files if file.diff]):
        if not blocked:
            terminal.note(f"There is nothing to change in {_paths(edit.files)}.")
        return False
    for file in changed:
        # Beside a snippet, standard output holds only what is to be pasted.
        show("\n".join(render.diff(file.diff)), err=wants_json() or bool(blocked))
    if dry_run:
        return False
    if not (yes or terminal.confirm(f"Change {_paths(changed)}?")):
        terminal.note("Nothing was changed. Add --yes to go ahead without being asked.")
        return False
    edit.apply()
    terminal.note(f"Changed {_paths(changed)}.")
    return True


def _paths(files: Iterable[FileEdit]) -> str:
    return " and ".join(word(file.path) for file in files)


def _explained(trust: Trust) -> str:
    return f"The trust mode is {trust}: {TRUST_MEANINGS[trust]}"


def _recommend_auto(now: Trust | None) -> None:
    if now is not Trust.AUTO:
        terminal.note(f"Recommended: `juju trust auto`, in which {TRUST_MEANINGS[Trust.AUTO]}.")


def _ask_trust(ws: Workspace) -> str | None:
    terminal.note("\nWhat may clients do here without asking?")
    for mode, meaning in TRUST_MEANINGS.items():
        terminal.note(f"  {mode:8} {meaning}{' (recommended)' if mode is Trust.AUTO else ''}")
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
