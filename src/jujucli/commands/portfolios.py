"""`juju portfolio`: run steps across several projects, and settle what waits for the owner."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final

import click

from jujucli import render, terminal
from jujucli.base import Group, command, report, wants_json
from jujucli.terminal import word
from jujucore import Host, Installation, Workspace
from jujucore.automation.portfolios import (
    Choice,
    Fate,
    Portfolio,
    PortfolioQueries,
    Portfolios,
    PortfolioStatus,
    StepOp,
    StepState,
    StepStatus,
)

_COLOURS: Final = {"succeeded": "green", "failed": "red", "running": "cyan", "pending": None}


@click.group("portfolio", cls=Group)
def portfolio() -> None:
    """Change, verify and release several projects together. It works from any folder."""


@command("run", group=portfolio, has_root=False)
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--dry-run", is_flag=True, help="Run nothing; show the diffs and commands.")
def run(file: Path, dry_run: bool) -> None:
    """Run a TOML or JSON portfolio. The exit status is 0 only if every step has succeeded."""
    with Installation() as installation:
        blueprint = (queries := PortfolioQueries(installation)).read(file)
        folder = queries.folder_to_serve(blueprint)
    with _portfolios_in(folder) as portfolios:
        if dry_run:
            preview = portfolios.preview(blueprint)
            report({"preview": preview}, render.diff(preview))
        else:
            _follow(portfolios, portfolios.start(blueprint))


@command("list", group=portfolio, has_root=False)
def list_portfolios() -> None:
    """List the portfolios, newest first."""
    with Installation() as installation:
        found = PortfolioQueries(installation).list()
    rows = [(p.portfolio_id, p.status, _done(p), p.principal, p.name) for p in found]
    report(found, render.table(("portfolio", "status", "done", "by", "name"), rows))


@command("show", group=portfolio, has_root=False)
@click.argument("portfolio_id", metavar="ID")
def show(portfolio_id: str) -> None:
    """Show how a portfolio's steps and changes stand."""
    with Installation() as installation:
        found = (queries := PortfolioQueries(installation)).get(portfolio_id)
        is_left = found.status.is_moving and not queries.is_driven(portfolio_id)
    heading = f"{word(found.name, bold=True)}, by {word(found.principal)}"
    report(found, [heading, *_lines(found).values(), *_ending(found)])
    if is_left:
        terminal.warn(
            f"No process is running it. Continue it with `juju portfolio resume {portfolio_id}`."
        )


@command("resume", group=portfolio, has_root=False)
@click.argument("portfolio_id", metavar="ID")
def resume(portfolio_id: str) -> None:
    """Continue an interrupted or paused portfolio. No finished step is repeated."""
    with _portfolios_for(portfolio_id) as portfolios:
        _follow(portfolios, portfolios.resume(portfolio_id))


@command("settle", group=portfolio, has_root=False)
@click.argument("portfolio_id", metavar="ID")
@click.option("--keep", is_flag=True, help="Accept the files and tasks as they are, and continue.")
@click.option("--repeat", is_flag=True, help="Run an interrupted task again.")
def settle(portfolio_id: str, keep: bool, repeat: bool) -> None:
    """Decide how to go on after a blocked rollback, an interrupted task or a stale milestone."""
    if keep == repeat:
        raise click.UsageError("Choose one of --keep and --repeat.")
    with _portfolios_for(portfolio_id) as portfolios:
        _follow(portfolios, portfolios.settle(portfolio_id, Choice.KEEP if keep else Choice.REPEAT))


@command("cancel", group=portfolio, has_root=False)
@click.argument("portfolio_id", metavar="ID")
def cancel(portfolio_id: str) -> None:
    """Stop a portfolio and end its jobs. It is rolled back if it asks for that on failure."""
    with _portfolios_for(portfolio_id) as portfolios:
        _follow(portfolios, portfolios.cancel(portfolio_id), lambda status: status.is_final)


@contextmanager
def _portfolios_in(folder: Path | None) -> Iterator[Portfolios]:
    with Host(Workspace.open(folder or ".")) as host:
        yield host.portfolios


@contextmanager
def _portfolios_for(portfolio_id: str) -> Iterator[Portfolios]:
    with Installation() as installation:
        folder = PortfolioQueries(installation).folder_to_serve(portfolio_id)
    with _portfolios_in(folder) as portfolios:
        yield portfolios


def _follow(
    portfolios: Portfolios,
    found: Portfolio,
    is_wanted: Callable[[PortfolioStatus], bool] = lambda s: s is PortfolioStatus.SUCCEEDED,
) -> None:
    """Print a line whenever a step or a change moves; with --json, on stderr."""
    shown, portfolio_id = dict[str, str](), found.portfolio_id

    def tell(now: Portfolio) -> None:
        quiet = {step.id for step in now.steps if not _is_worth_printing(step)}
        quiet |= {c.changeset_id for c in now.changes if c.fate is Fate.STANDING}
        for key, line in _lines(now).items():
            if key not in quiet and shown.get(key) != line:
                shown[key] = line
                terminal.show(line, err=wants_json())

    terminal.show(f"{word(found.name, bold=True)} ({portfolio_id})", err=wants_json())
    try:
        if found.status is not PortfolioStatus.PROPOSED:
            found = portfolios.wait(portfolio_id, on_change=tell)
    except KeyboardInterrupt:
        terminal.note(
            f"Interrupted. `juju portfolio resume {portfolio_id}` goes on from here, and so does a"
            f" running server. `juju portfolio cancel {portfolio_id}` stops it for good."
        )
        raise
    report(found, _ending(found))
    raise click.exceptions.Exit(not is_wanted(found.status))


def _is_worth_printing(step: StepState) -> bool:
    """A step that has just started will have its job or changeset in a moment."""
    if step.status is StepStatus.RUNNING:
        return bool(step.evidence) or step.op is StepOp.RELEASE
    return step.status is not StepStatus.PENDING or bool(step.reason)


def _lines(found: Portfolio) -> dict[str, str]:
    """A line for each step, then for each changeset in the order of a rollback."""
    width = max(len(step.id) for step in found.steps)

    def line(status: str, name: str, *details: str | None) -> str:
        label = word(f"{status:9}", fg=_COLOURS.get(status, "yellow"))
        detail = " ".join(" ".join(filter(None, details)).split())
        return f"  {label} {word(name.ljust(width))}  {word(detail)}".rstrip()

    return {
        **{s.id: line(s.status, s.id, s.evidence, s.reason, *s.notes) for s in found.steps},
        **{
            c.changeset_id: line(c.fate, c.step, c.changeset_id, c.reason)
            for c in found.changes[::-1]
        },
    }


def _ending(found: Portfolio) -> Iterator[str]:
    for manifest in (step.manifest for step in found.steps if step.manifest):
        yield f"Release manifest {manifest.digest}"
        rows = [("", each.name, each.manifest.commit) for each in manifest.repositories]
        yield from (f"  {row}" for row in render.table(("", "repository", "commit"), rows))
    status = word(found.status, fg=_COLOURS.get(found.status, "yellow"), bold=True)
    yield f"{status}: {_done(found)} succeeded. {word(found.cancelled or '')}".rstrip()
    settle = f"juju portfolio settle {found.portfolio_id}"
    if found.status is PortfolioStatus.PROPOSED:
        yield f"It starts after `juju approve {found.approval_id}`."
    if found.status is not PortfolioStatus.PAUSED:
        return
    if any(step.status is StepStatus.UNCERTAIN for step in found.steps):
        yield f"`{settle} --repeat` runs the task again, and `--keep` counts it as done."
    if any(change.fate is Fate.BLOCKED for change in found.changes):
        yield f"`{settle} --keep` leaves that change in place, and rolls back the rest."
    if any(step.stale for step in found.steps):
        yield f"`{settle} --keep` goes on from the files as they are, and verifies them again."
    yield f"Fix the cause, then run `juju portfolio resume {found.portfolio_id}`."


def _done(found: Portfolio) -> str:
    return f"{sum(s.status is StepStatus.SUCCEEDED for s in found.steps)}/{len(found.steps)} steps"
