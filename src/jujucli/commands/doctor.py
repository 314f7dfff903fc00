"""The command that checks the set-up."""

from collections import Counter
from typing import Final

import click

from jujucli import terminal
from jujucli.base import allows_unsafe_root, command, open_workspace, root, wants_json
from jujucli.terminal import show, word
from jujucore.config.settings import MCP_PORT
from jujucore.messages import counted
from jujucore.setup.doctor import examine
from jujucore.setup.findings import CheckResult, Health
from jujucore.wire import to_wire

_COLOURS: Final = {Health.OK: "green", Health.WARNING: "yellow", Health.FAULT: "red"}
_PORT: Final = click.IntRange(1, 65535)


@command("doctor")
@click.option(
    "--port", type=_PORT, default=MCP_PORT, show_default=True, help="The port for clients."
)
@click.option(
    "--console-port",
    type=click.IntRange(0, 65535),
    default=0,
    help="The port for the console, if you give it a fixed one.",
)
@click.option("--accept-remotes", is_flag=True, help="Accept git's remotes as they are now.")
def doctor(port: int, console_port: int, accept_remotes: bool) -> None:
    """Check the set-up, and say how to mend what is wrong. The exit status is 1 on a fault."""
    if accept_remotes:
        with open_workspace() as ws:
            ws.installation.remotes.accept(ws.workspace_id, ws.root)
    findings, named = [], None if root() == "." else root()
    for each in examine(named, allow_unsafe_root=allows_unsafe_root(), ports=(port, console_port)):
        findings.append(each)
        if not wants_json():
            _print(each)
    counts = Counter(each.health for each in findings)
    faults, warnings = counts[Health.FAULT], counts[Health.WARNING]
    if wants_json():
        terminal.print_json({"ok": not faults, "findings": to_wire(tuple(findings))})
    else:
        show(f"\n{counted(faults, 'fault')}, {counted(warnings, 'warning')}.")
    raise click.exceptions.Exit(bool(faults))


def _print(finding: CheckResult) -> None:
    health = word(f"{finding.health:7}", fg=_COLOURS.get(finding.health), bold=True)
    show(f"{health}  {finding.check:16}  {word(finding.detail)}")
    if finding.mend:
        show(f"{'':27}{word(finding.mend, fg='cyan')}")
