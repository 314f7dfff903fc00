"""The owner's consent to the desktop."""

from typing import Final

import click

from jujucli import terminal
from jujucli.base import Group, command, open_workspace, report
from jujucli.params import Duration
from jujucore import Workspace
from jujucore.config import Feature
from jujucore.desktop import ConsentMode

_USUAL_MS: Final = 10 * 60_000
_MEANINGS: Final = {
    ConsentMode.OFF: "clients can neither see nor control the desktop",
    ConsentMode.VIEW: "clients may see the desktop",
    ConsentMode.CONTROL: "clients may see and control the desktop",
}
_SEEING: Final = (
    "This workspace's clients will see all that is on your screen, in every program:\n"
    "also secrets, and the console's link."
)
_CONTROLLING: Final = (
    "They will use your mouse and keyboard as you, with no sandbox and no undo.\n"
    "Whoever controls the desktop can also click Approve, or type in your terminal."
)


@click.group(cls=Group)
def desktop() -> None:
    """Let this workspace's clients see or control your desktop, or stop them."""


@command("allow", group=desktop)
@click.option("--view-only", is_flag=True, help="Let clients see the desktop, but not control it.")
@click.option(
    "--for", "for_ms", type=Duration(), help="How long the consent lasts. The default is 10m."
)
@click.option("--persist", is_flag=True, help="Keep the consent until you revoke it.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask on a terminal.")
def allow(view_only: bool, for_ms: int | None, persist: bool, yes: bool) -> None:
    """Give your consent, in place of any earlier one. The trust mode still applies."""
    if persist and for_ms:
        raise click.UsageError("Choose one of --for and --persist.")
    with open_workspace() as ws:
        terminal.note(_SEEING if view_only else f"{_SEEING}\n{_CONTROLLING}")
        if terminal.can_ask() and not (yes or terminal.confirm("Allow it?")):
            raise click.Abort
        length = None if persist else for_ms or _USUAL_MS
        ws.desktop.consent.allow(for_ms=length, view_only=view_only)
        _report(ws)


@command("revoke", group=desktop)
def revoke() -> None:
    """End your consent at once, also for running servers."""
    with open_workspace() as ws:
        ws.desktop.consent.revoke()
        _report(ws)


@command("status", group=desktop)
def status() -> None:
    """Show the consent that is in force."""
    with open_workspace() as ws:
        _report(ws)


def _report(ws: Workspace) -> None:
    found = ws.desktop.status()
    line = f"{found.consent}: {_MEANINGS[found.consent]}"
    if found.consent is not ConsentMode.OFF:
        end = found.expires_at
        line += f" until {end.astimezone():%Y-%m-%d %H:%M:%S}" if end else " until you revoke it"
        if Feature.DESKTOP not in ws.installation.settings.features:
            terminal.warn("The desktop tools are off until you run `juju setup desktop`.")
        elif found.problem:
            terminal.warn(found.problem)
    report(found, [line])
