"""Looking at the changes that were made through JUJU, and settling an interrupted one."""

from collections import Counter
from collections.abc import Iterable

import click

from jujucli import params, render, terminal
from jujucli.base import command, open_workspace, report
from jujucli.render import TERMINAL
from jujucore.history import Interrupted, Settlement
from jujucore.messages import some_of
from jujucore.render.changes import changesets
from jujucore.wire import to_wire


@command("log")
@click.argument("path", required=False, shell_complete=params.files)
@params.limit(20)
def log(path: str | None, limit: int) -> None:
    """List changesets, newest first; with PATH, those that touched it."""
    with open_workspace() as ws:
        found = to_wire(tuple(ws.changes.history(path and ws.fs.relative(path), limit=limit)))
    report(found, changesets({"changesets": found}, TERMINAL), if_empty="No changesets.")


@command("show")
@click.argument("changeset_id", metavar="ID")
def show(changeset_id: str) -> None:
    """Show a changeset's diff."""
    with open_workspace() as ws:
        changeset = to_wire(ws.changes.get(changeset_id))
    report(changeset, changesets({"changesets": [changeset]}, TERMINAL))


@command("recover")
@click.option(
    "--revert", is_flag=True, help="Put the files back as they were before the changeset."
)
@click.option("--finish", is_flag=True, help="Write the rest of the changeset.")
@click.option("--keep", is_flag=True, help="Leave the files as they are.")
def recover(**choices: bool) -> None:
    """Show an interrupted changeset, or revert, finish or keep it.

    Each file is as `before` the changeset, as `after` it, or `foreign`: changed by somebody since.
    A foreign file is never overwritten. The exit status is 1 while a changeset is unsettled.
    """
    chosen = [Settlement(name) for name, is_set in choices.items() if is_set]
    if len(chosen) > 1:
        raise click.UsageError("Choose one of --revert, --finish and --keep.")
    with open_workspace() as ws:
        found = ws.changes.recover(chosen[0]) if chosen else ws.changes.interrupted()
    report(found, _states(found) if found else ["No change is left half-written."])
    if chosen and found and (foreign := [f.path for f in found.files if f.state == "foreign"]):
        terminal.warn(
            "Somebody else has changed these files, so they were left as they are:"
            f" {some_of(foreign, 20)}."
        )
    if found and not chosen:
        terminal.note("Settle it with `juju recover --revert`, `--finish` or `--keep`.")
        if any(file.state == "foreign" for file in found.files):
            terminal.note(
                "Somebody has changed the foreign files since, so each leaves them alone."
            )
        raise click.exceptions.Exit(1)


def _states(changeset: Interrupted) -> Iterable[str]:
    yield f"{changeset.changeset_id}  {changeset.status}"
    files = sorted(changeset.files, key=lambda file: file.state == "foreign")
    rows = [[file.state, file.path] for file in files]
    yield from (f"    {line}" for line in render.table(("state", "path"), rows))
    yield ", ".join(f"{n:,} {state}" for state, n in Counter(f.state for f in files).items())
