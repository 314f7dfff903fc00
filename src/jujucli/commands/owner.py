"""The owner's controls: trust, adoption and the audit trail."""

from collections.abc import Mapping
from typing import Final

import click

from jujucli import params, terminal
from jujucli.base import (
    allows_unsafe_root,
    command,
    open_workspace,
    report,
    root,
    warn_of_a_subfolder,
)
from jujucli.render import TERMINAL
from jujucli.terminal import word
from jujucore import Installation, Trust
from jujucore.config import stricter
from jujucore.config.hints import strictest
from jujucore.fs.narrowing import described
from jujucore.render import changes
from jujucore.wire import to_wire

TRUST_MEANINGS: Final[Mapping[Trust, str]] = {
    Trust.INSPECT: "clients read freely, and ask before changing files or running commands",
    Trust.EDIT: "clients change files freely, and ask before running commands",
    Trust.AUTO: "clients ask only about what cannot be taken back, such as using the network",
    Trust.TRUSTED: "clients change files and run commands without asking",
}


@command("trust")
@click.argument("mode", type=click.Choice([mode.value for mode in Trust]), required=False)
@click.option("--accept", is_flag=True, help="Accept .juju.json as it is now, or its absence.")
def trust(mode: str | None, accept: bool) -> None:
    """Show or set what clients may do here without asking.

    It takes effect at once, also for running servers, unless they were started with --trust. When
    .juju.json comes to allow more, what it said before holds until you accept the change.
    """
    with open_workspace(with_notices=False) as ws:
        if accept:
            ws.policy.accept_narrowing()
        if mode:
            ws.policy.set_trust(mode)
        saved, limits = ws.policy.trust, strictest(ws.fs.narrowing.hints)
        in_force = stricter(saved, limits.trust)
        lines = [f"{in_force}: {TRUST_MEANINGS[in_force]}"]
        if accept or described(limits):
            lines.append(f"Limits from .juju.json: {word(described(limits) or 'none')}")
        report({"trustMode": saved.value, "narrowing": to_wire(limits)}, lines)
        terminal.warn(*ws.notices())
        warn_of_a_subfolder(ws)
    if in_force is not saved:
        terminal.warn(
            f"You chose {saved}, but this project's .juju.json limits clients to {in_force}."
        )


@command("adopt")
@click.argument("old_path", required=False, shell_complete=params.folders)
def adopt(old_path: str | None) -> None:
    """Give this folder the history, notes and trust of one that was moved, copied or replaced.

    OLD_PATH is where that folder was, or its workspace's id. With none, it is the one whose place
    this folder has taken. A folder that was only renamed needs no adoption.
    """
    with Installation() as installation:
        adopted = installation.adopt(root(), old_path, allow_unsafe_root=allows_unsafe_root())
        mode = installation.policy(adopted.workspace_id).trust
    lines = [
        f"Adopted the history, notes, clients and schedules of {word(adopted.old_root)}.",
        f"{mode}: {TRUST_MEANINGS[mode]}",
    ]
    if adopted.set_aside:
        lines.append(
            f"What JUJU had kept for this folder is set aside; `juju adopt {adopted.set_aside}`"
            " brings it back."
        )
    report(to_wire(adopted) | {"trustMode": mode.value}, lines)
    terminal.note("Restart any server that is running on either folder.")


@command("audit")
@click.argument("operation_id", metavar="[OPERATION_ID]", required=False)
@params.limit(100)
def audit(operation_id: str | None, limit: int) -> None:
    """List what was asked here and how it ended, newest first."""
    with open_workspace() as ws:
        events = to_wire(tuple(ws.policy.audit(operation_id, limit=limit)))
    report(events, changes.events({"events": events}, TERMINAL))
