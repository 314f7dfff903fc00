"""Answering the calls that wait for the owner."""

import sys
import termios
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Final, TypedDict

import click

from jujucli import render, terminal
from jujucli.base import command, open_workspace, report, root, wants_json
from jujucli.progress import progress
from jujucli.terminal import show, word
from jujucore import Installation, JujuError, workspace
from jujucore.config import machine
from jujucore.config.durations import milliseconds
from jujucore.messages import counted
from jujucore.policy import Approval
from jujucore.wire import compact_json, to_wire

_POLL_SECONDS: Final = 0.2
_ALWAYS: Final = (
    "If approved for always or for a while, it runs like this without asking.\n"
    "A client that can edit files can change what it does."
)


class _Terms(TypedDict):
    always: bool
    prefix: str | None
    duration: str | None


_ONCE: Final = _Terms(always=False, prefix=None, duration=None)


@command("approve")
@click.argument("approval_id", metavar="[ID]", required=False)
@click.option("--always", is_flag=True, help="Remember this exact command.")
@click.option("--prefix", metavar="TEXT", help="Cover every simple command that begins with this.")
@click.option("--for", "duration", metavar="TIME", help="Remember it for a while, such as 1h.")
@click.option("--watch", is_flag=True, help="Stay open, and ask about each call as it comes.")
def approve(
    approval_id: str | None, always: bool, prefix: str | None, duration: str | None, watch: bool
) -> None:
    """Let a waiting call through once, or apply a change that was held back.

    An ID works from any folder. With none, go through the calls that wait here, in granted
    folders and in their worktrees, showing each diff or command; with --json, only list them.
    """
    if approval_id is None and prefix is not None:
        raise click.UsageError("--prefix needs an ID.")
    if approval_id is not None and watch:
        raise click.UsageError("--watch does not go with an ID.")
    if duration is not None:
        milliseconds(duration)  # A mistake must show before the first answer is given.
    terms = _Terms(always=always, prefix=prefix, duration=duration)
    with Installation() as installation:
        if approval_id is None:
            _review_pending(installation, terms, watch=watch)
            return
        approval = workspace.approve(installation, approval_id, **terms)
        caution = [_ALWAYS] if (always or duration) and approval.can_stand else []
        report(approval, [*_request(installation, approval), *caution, *_approved(approval, terms)])


@command("deny")
@click.argument("approval_id", metavar="ID")
@click.option("--reason", metavar="TEXT", help="Tell the client this reason.")
def deny(approval_id: str, reason: str | None) -> None:
    """Refuse a waiting call, or take back an unused approval."""
    with Installation() as installation:
        approval = installation.approvals.deny(approval_id, reason)
    report(approval, [f"Denied {approval.approval_id}."])


@command("approvals")
@click.option("--drop", "approval_id", metavar="ID", help="Take back this approval.")
def approvals(approval_id: str | None) -> None:
    """List what is approved and can be taken back, and show what is held back."""
    with open_workspace() as ws:
        if approval_id is not None:
            is_unused = any(each.approval_id == approval_id for each in ws.policy.unused())
            dropped = ws.policy.deny(approval_id) if is_unused else ws.policy.drop(approval_id)
            report(dropped, [f"Dropped {word(approval_id)}."])
            return
        standing = ws.policy.standing()
        lines = [line for each in ws.policy.held_back() for line in _request(ws.installation, each)]
        for once in ws.policy.unused():
            heading = f"{word(once.approval_id, fg='yellow')}  {word(once.principal)}  {once.tool}"
            lines += [f"{heading}  once, not yet used", f"│ {word(once.summary)}"]
    for each in standing:
        until = f"  until {each.expires_at.astimezone():%F %R}" if each.expires_at else ""
        heading = f"{word(each.approval_id, fg='yellow')}  {word(each.principal)}  {each.tool}"
        lines += [heading + until, *(f"│ {line}" for line in render.diff(each.preview))]
    report(standing, lines, if_empty="There are no standing approvals.")


def _review_pending(installation: Installation, terms: _Terms, *, watch: bool) -> None:
    if watch:
        progress.stop()
        terminal.note("Waiting for calls. Ctrl-C ends it.")
    waiting = installation.approvals.pending()
    ours = _near(installation, waiting)
    if wants_json() and not watch:
        terminal.print_json(to_wire(tuple(ours)))
        return
    for approval in _as_they_come(installation) if watch else ours:
        if wants_json():
            show(terminal.text(compact_json(to_wire(approval))))
        elif not _review(installation, approval, terms):
            return
    if not ours:
        terminal.note("Nothing is waiting here.")
    for other, number in Counter(a.workspace_id for a in waiting if a not in ours).items():
        place = word(installation.root_of(other))
        show(f"{counted(number, 'call')} waiting in {place}; name it with --root.", err=True)


def _near(installation: Installation, waiting: list[Approval]) -> list[Approval]:
    here = installation.known_folders.find(machine.real_path(root()))
    near = installation.access.grants.around(here) if waiting else ()
    return [approval for approval in waiting if approval.workspace_id in near]


def _as_they_come(installation: Installation) -> Iterator[Approval]:
    seen = set[str]()
    while True:
        waiting = _near(installation, installation.approvals.pending())
        if (approval := next((a for a in waiting if a.approval_id not in seen), None)) is None:
            time.sleep(_POLL_SECONDS)
            continue
        seen.add(approval.approval_id)
        # What was typed before the question was there must not answer it.
        with suppress(termios.error):
            termios.tcflush(sys.stdin, termios.TCIFLUSH)
        if terminal.is_interactive():
            show("\a", err=True, end="")
        yield approval


def _review(installation: Installation, approval: Approval, terms: _Terms) -> bool:
    """Show one request and take the answer. False means that the owner wants to stop."""
    show("\n".join([*_request(installation, approval), *([_ALWAYS] if approval.can_stand else [])]))
    answer, reason = _ask(approval.can_stand)
    if answer == "a":
        terms = _Terms(always=True, prefix=None, duration=None)
    elif not (approval.can_last if terms["duration"] else approval.can_stand):
        terms = _ONCE
    try:
        if answer == "n":
            show(f"Denied {installation.approvals.deny(approval.approval_id, reason).approval_id}.")
        elif answer in ("y", "a"):
            workspace.approve(installation, approval.approval_id, **terms)
            show("\n".join(_approved(approval, terms)))
    except JujuError as error:
        terminal.warn(error.message)
    return answer != "q"


def _approved(approval: Approval, terms: _Terms) -> Iterator[str]:
    """Say what was granted, where that is more than the call that was shown."""
    duration, prefix = terms["duration"], terms["prefix"]
    if prefix:
        yield f"This covers every simple command that begins with `{word(prefix)}`."
    elif duration and not approval.can_stand:
        yield "This covers every change of files here by this client, except those that always ask."
    lasting = f" for {word(duration)}" if duration else " for always" if terms["always"] else ""
    if approval.held_back:
        yield "The change is applied."
    yield f"Approved {approval.approval_id}{lasting}."


def _ask(can_stand: bool) -> tuple[str, str]:
    """Enter alone skips, and the end of the input quits: neither ever approves."""
    answers = ["yes", "no", "skip", "quit", *(["always"] if can_stand else [])]
    offer = "[a]lways, " if can_stand else ""
    while True:
        typed = terminal.ask(f"Approve? [y]es, {offer}[n]o and why, [S]kip, [q]uit:")
        first, _, reason = ("q" if typed is None else typed or "s").partition(" ")
        answer = first.lower().rstrip(",:")
        if any(answer in (each, each[0]) for each in answers) and (answer[0] == "n" or not reason):
            return answer[0], reason.strip()


def _request(installation: Installation, approval: Approval) -> list[str]:
    asker, tool = word(approval.principal, bold=True), word(approval.tool, bold=True)
    place = word(installation.root_of(approval.workspace_id))
    what = f"{asker} asks for {tool}"
    if approval.held_back:
        what = f"A change was held back from a command of {asker}"
    return [
        f"{word(approval.approval_id, fg='yellow')}  {what} in {place}",
        f"It needs your approval, as {word(approval.reason)}.",
        # Behind the bar, nothing that a client wrote can pass for our own words.
        *(f"│ {line}" for line in render.diff(approval.preview)),
    ]
