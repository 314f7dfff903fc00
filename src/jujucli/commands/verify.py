"""`juju verify`: a verdict that a person, a hook or a pipeline can act on."""

import shlex

import click

from jujucli import params, terminal
from jujucli.base import (
    command,
    open_workspace,
    refuse_unnamed_subfolder,
    report,
    warn_of_a_subfolder,
)
from jujucli.params import Duration
from jujucli.render import TERMINAL
from jujucore.render import verifying
from jujucore.verify import TaskRequest, Verdict
from jujucore.wire import to_wire


@command("verify")
@click.argument("tasks", metavar="[TASK]...", nargs=-1)
@click.option(
    "--file",
    "files",
    multiple=True,
    metavar="PATH",
    shell_complete=params.files,
    help="A file that has changed.",
)
@click.option(
    "--command", "-c", "commands", multiple=True, metavar="TEXT", help="Verify this shell command."
)
@click.option("--args", "arguments", metavar="TEXT", help="Add these arguments to each TASK.")
@click.option("--plan", is_flag=True, help="Run nothing; show the tasks and the nearest tests.")
@click.option(
    "--last", is_flag=True, help="Run nothing; show whether the newest result still holds."
)
@click.option(
    "--id", "verification_id", metavar="ID", help="Like --last, but for the run with this id."
)
@click.option("--release", is_flag=True, help="Check that HEAD is fit to release.")
@click.option(
    "--timeout",
    "timeout_ms",
    type=Duration(),
    metavar="TIME",
    help="The time limit for each task. The default is 30m.",
)
def verify(
    tasks: tuple[str, ...],
    files: tuple[str, ...],
    commands: tuple[str, ...],
    arguments: str | None,
    plan: bool,
    last: bool,
    verification_id: str | None,
    release: bool,
    timeout_ms: int | None,
) -> None:
    """Run every project's tests, or the TASKs. The exit status is 0 only if they have passed."""
    is_report = last or verification_id is not None
    if plan + is_report + release > 1:
        raise click.UsageError("Choose one of --plan, --release, and --last or --id.")
    if arguments is not None and not tasks:
        raise click.UsageError("--args needs a TASK.")
    try:
        args = tuple(shlex.split(arguments or ""))
    except ValueError as error:
        raise click.UsageError(f"--args cannot be split into words: {error}.") from None
    wanted = [*(TaskRequest(t, args) for t in tasks), *(TaskRequest(command=c) for c in commands)]
    if (is_report and (wanted or files)) or (release and files):
        raise click.UsageError(
            "--last and --id take no TASK, --command or --file, and --release no --file."
        )
    with open_workspace() as ws:
        if not (is_report or plan):
            refuse_unnamed_subfolder(ws)
        warn_of_a_subfolder(ws)
        if release:
            gate = ws.verify.release_gate(wanted, timeout_ms=timeout_ms)
            report(data := to_wire(gate), verifying.release(data, TERMINAL))
            raise click.exceptions.Exit(not gate.release_ready)
        named = [ws.fs.relative(file) for file in files]
        if is_report:
            found = ws.verify.report(verification_id)
        elif plan:
            found = ws.verify.plan(wanted, files=named)
        else:
            found = ws.verify.run(wanted, files=named, timeout_ms=timeout_ms)
    report(data := to_wire(found), verifying.verification(data, TERMINAL))
    terminal.warn(*found.warnings)
    raise click.exceptions.Exit(found.status is not Verdict.PASSED)
