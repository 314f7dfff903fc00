"""The owner's controls: trust, adoption, approvals and the audit trail."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import Final

import click

from jujucli import params, render, terminal
from jujucli.base import (
    allows_unsafe_root,
    command,
    open_workspace,
    report,
    root,
    wants_json,
)
from jujucli.terminal import show, word
from jujucore import Installation, JujuError, Trust
from jujucore.config import machine, stricter
from jujucore.config.hints import strictest
from jujucore.fs.narrowing import described
from jujucore.messages import counted
from jujucore.policy import Approval
from jujucore.wire import to_wire

TRUST_MEANINGS: Final[Mapping[Trust, str]] = {
    Trust.INSPECT: "clients read freely, and ask before changing files or running commands",
    Trust.EDIT: "clients change files freely, and ask before running commands",
    Trust.TRUSTED: "clients change files and run commands without asking",
}
_ALWAYS: Final = (
    "Approved for always, it runs without asking, in the sandbox and without the network.\n"
    "A client that can edit files can change what it does."
)


@command("trust")
@click.argument("mode", type=click.Choice([mode.value for mode in Trust]), required=False)
@click.option("--accept", is_flag=True, help="Accept .juju.json as it is now, or its absence.")
def trust(mode: str | None, accept: bool) -> None:
    """Show or set what clients may do here without asking.

    It counts at once, also for running servers, unless they were started with --trust. When
    .juju.json comes to allow more, what it said before holds until you accept the change.
    """
    with open_workspace(with_notices=False) as ws:
        if accept:
            ws.policy.accept_narrowing()
        if mode:
            ws.policy.set_trust(mode)
        saved, limits = ws.policy.trust, strictest(ws.fs.narrowing.hints)
        lines = [f"{saved}: {TRUST_MEANINGS[saved]}"]
        if accept or described(limits):
            lines.append(f"Limits from .juju.json: {word(described(limits) or 'none')}")
        report({"trustMode": saved.value, "narrowing": to_wire(limits)}, lines)
        terminal.warn(*ws.notices())
    if stricter(saved, limits.trust) is not saved:
        terminal.warn(f"This project's .juju.json holds clients to {limits.trust}.")


@command("adopt")
@click.argument("old_path", required=False, shell_complete=params.folders)
def adopt(old_path: str | None) -> None:
    """Give this folder the history, notes and trust of one that was moved, copied or replaced.

    OLD_PATH is where that one lay, or its workspace's id. With none, it is the one whose place this
    folder has taken. A folder that was only renamed needs no adoption.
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


@command("approve")
@click.argument("approval_id", metavar="[ID]", required=False)
@click.option("--always", is_flag=True, help="Remember this exact command; it gets no network.")
def approve(approval_id: str | None, always: bool) -> None:
    """Let a waiting call through, once.

    An ID works from any folder. With none, go through the calls that wait here, in granted
    folders and in their worktrees, showing each diff or command; with --json, only list them.
    """
    with Installation() as installation:
        if approval_id is None:
            _review_pending(installation, always)
        else:
            approval = installation.approvals.approve(approval_id, always=always)
            done = f"Approved {approval.approval_id}"
            ending = [_ALWAYS, f"{done} for always."] if always else [f"{done}."]
            report(approval, [*_request(installation, approval), *ending])


@command("deny")
@click.argument("approval_id", metavar="ID")
def deny(approval_id: str) -> None:
    """Refuse a waiting call, or take back an unused approval."""
    with Installation() as installation:
        approval = installation.approvals.deny(approval_id)
    report(approval, [f"Denied {approval.approval_id}."])


@command("approvals")
@click.option("--drop", "approval_id", metavar="ID", help="Take this one back.")
def approvals(approval_id: str | None) -> None:
    """List the commands that were approved for always."""
    with open_workspace() as ws:
        if approval_id is not None:
            report(ws.policy.drop(approval_id), [f"Dropped {word(approval_id)}."])
            return
        standing = ws.policy.standing()
    lines = []
    for each in standing:
        lines.append(f"{word(each.approval_id, fg='yellow')}  {word(each.principal)}  {each.tool}")
        lines += (f"│ {line}" for line in render.diff(each.preview))
    report(standing, lines, if_empty="Nothing is approved for always.")


@command("audit")
@click.argument("operation_id", metavar="[OPERATION_ID]", required=False)
@params.limit(100)
def audit(operation_id: str | None, limit: int) -> None:
    """List what was asked here and how it ended, newest first."""
    with open_workspace() as ws:
        events = to_wire(tuple(ws.policy.audit(operation_id, limit=limit)))
    report(events, render.events({"events": events}))


def _review_pending(installation: Installation, always: bool) -> None:
    here = installation.known_folders.find(machine.real_path(root()))
    waiting = installation.approvals.pending()
    near = installation.access.grants.around(here)
    ours = [approval for approval in waiting if approval.workspace_id in near]
    if wants_json():
        terminal.print_json(to_wire(tuple(ours)))
        return
    for approval in ours:
        show("\n".join(_request(installation, approval)))
        if approval.can_stand:
            show(_ALWAYS)
        if (answer := _ask(approval.can_stand)) == "q":
            return
        if answer != "s":
            stands = answer == "a" or (always and approval.can_stand)
            approve = partial(installation.approvals.approve, always=stands)
            decide = installation.approvals.deny if answer == "n" else approve
            try:
                show(f"{decide(approval.approval_id).status.capitalize()} {approval.approval_id}.")
            except JujuError as error:
                terminal.warn(error.message)
    if not ours:
        terminal.note("Nothing is waiting here.")
    for other, number in Counter(a.workspace_id for a in waiting if a not in ours).items():
        place = word(installation.root_of(other))
        show(f"{counted(number, 'call')} waiting in {place}; name it with --root.", err=True)


def _ask(can_stand: bool) -> str:
    """Enter alone skips, and the end of the input quits: neither ever approves."""
    answers = ["yes", "no", "skip", "quit", *(["always"] if can_stand else [])]
    offer = "[a]lways, " if can_stand else ""
    while True:
        typed = terminal.ask(f"Approve? [y]es, {offer}[n]o, [S]kip, [q]uit:")
        answer = "q" if typed is None else typed.lower() or "s"
        if any(answer in (each, each[0]) for each in answers):
            return answer[0]


def _request(installation: Installation, approval: Approval) -> list[str]:
    asker, tool = word(approval.principal, bold=True), word(approval.tool, bold=True)
    place = word(installation.root_of(approval.workspace_id))
    return [
        f"{word(approval.approval_id, fg='yellow')}  {asker} asks for {tool} in {place}",
        f"It needs you, as {word(approval.reason)}.",
        # Behind the bar, nothing that a client wrote can pass for our own words.
        *(f"│ {line}" for line in render.diff(approval.preview)),
    ]
