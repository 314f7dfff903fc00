"""Schedules, as the owner handles them."""

import logging
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Final

import click

from jujucli import params, render, terminal
from jujucli.base import Group, command, open_workspace, report
from jujucli.params import Duration
from jujucli.terminal import word
from jujucore import Host
from jujucore.automation.schedules import Run, RunStatus, Schedule, ScheduleSpec, when
from jujucore.wire import to_wire

_TARGET_HEADINGS: Final = ("folder", "next run", "last run")
_ID: Final = click.argument("schedule_id", metavar="ID")


def _milliseconds(context: click.Context, option: click.Parameter, typed: str | None) -> int | None:
    if typed is None:
        return None
    return 0 if typed == "0" else Duration().convert(typed, option, context)


def _duration_option(
    option: str, about: str
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(
        f"--{option}", f"{option}_ms", metavar="TIME", callback=_milliseconds, help=about
    )


@click.group(cls=Group)
def schedule() -> None:
    """Run a task or a verification unattended."""


@command("add", group=schedule)
@click.argument("name")
@click.option("--task", "tasks", multiple=True, metavar="ID", help="The task to run.")
@click.option("--arg", "args", multiple=True, help="Add this argument to the task's command.")
@click.option("--verify", is_flag=True, help="Verify the tasks; by default the project's tests.")
@click.option(
    "--in",
    "folders",
    multiple=True,
    metavar="DIR",
    shell_complete=params.folders,
    help="Run in this folder instead of the current one.",
)
@_duration_option("every", "Run at this interval, such as 15m.")
@click.option("--cron", metavar="FIELDS", help="Run at these times, such as '30 2 * * *'.")
@click.option("--at", "dates", multiple=True, metavar="DATE", help="Run at this ISO 8601 time.")
@click.option(
    "--time-zone", metavar="ZONE", help="The time zone for --cron and --at. The default is UTC."
)
@click.option("--watch", multiple=True, metavar="GLOB", help="Run when these files change.")
@click.option("--on-commit", is_flag=True, help="Run at each new commit.")
@click.option(
    "--after", metavar="ID", help="Run when that schedule, or any `verification`, passes."
)
@_duration_option("cooldown", "The least time between starts.")
@click.option("--daily-budget", type=int, help="The most starts in 24 hours. The default is 100.")
@_duration_option(
    "backoff", "The wait after a failure, which doubles each time. The default is 1m."
)
@click.option(
    "--max-failures", type=int, help="Pause after this many failures in a row. The default is 3."
)
@click.option("--require-clean", is_flag=True, help="Skip while there is uncommitted work.")
@_duration_option("timeout", "For each task; default 30m.")
@click.option("--approve", is_flag=True, help="Approve it at once.")
def add(folders: Sequence[str], approve: bool, **given: Any) -> None:
    """Propose a schedule. With no trigger, it runs only at `juju schedule trigger`."""
    with Host(open_workspace()) as host:
        ids = []
        for folder in folders:
            with host.workspace.beside(folder) as other:
                ids.append(other.workspace_id)
        chosen = {name: value for name, value in given.items() if value is not None}
        made = host.schedules.propose(ScheduleSpec(workspaces=tuple(ids), **chosen))
        terminal.warn(*made.warnings)
        if approve and not made.status.is_active:
            host.installation.approvals.approve(made.approval_id)
        made = host.schedules.get(made.schedule_id)
    report(made, [*_preview(made), _status_line(made)])


@command("list", group=schedule)
def list_() -> None:
    """List the schedules of all workspaces, newest first."""
    with Host(open_workspace()) as host:
        found = host.schedules.list()
        rows = [
            [each.schedule_id, each.spec.name, each.principal, each.status, when(each.spec), *row]
            for each in found
            for row in _targets(host, each)
        ]
    headings = ("schedule", "name", "by", "status", "when", *_TARGET_HEADINGS)
    report(found, render.table(headings, rows), if_empty="There are no schedules.")


@command("show", group=schedule)
@_ID
@click.option(
    "-n", "--limit", type=click.IntRange(1, 10**9), default=20, help="How many runs to list."
)
def show(schedule_id: str, limit: int) -> None:
    """Show what was approved, and how the newest runs ended."""
    with Host(open_workspace()) as host:
        found, runs = host.schedules.get(schedule_id), host.schedules.runs(schedule_id, limit=limit)
        targets = render.table(_TARGET_HEADINGS, [*_targets(host, found)])
        lines = [*_preview(found), _status_line(found), *targets]
        if runs:
            lines += ["", *_runs(host, runs)]
    report({**to_wire(found), "preview": found.preview, "runs": to_wire(tuple(runs))}, lines)


@command("enable", group=schedule)
@_ID
def enable(schedule_id: str) -> None:
    """Let a schedule run. Until then, in shadow mode, it only logs when it would have run."""
    with Host(open_workspace()) as host:
        found = host.schedules.enable(schedule_id)
    report(found, [_status_line(found)])


@command("resume", group=schedule)
@_ID
def resume(schedule_id: str) -> None:
    """Resume a schedule that is paused, or is waiting after a failure."""
    with Host(open_workspace()) as host:
        found = host.schedules.resume(schedule_id)
    terminal.warn(*found.warnings)
    report(found, [_status_line(found)])


@command("trigger", group=schedule)
@_ID
def trigger(schedule_id: str) -> None:
    """Run a schedule now, and wait for it to end. Exits with 1 if it fails or is skipped."""
    with Host(open_workspace()) as host:
        runs = host.schedules.trigger(schedule_id)
        report(runs, _runs(host, runs))
    if any(run.status not in (RunStatus.PASSED, RunStatus.SHADOW) for run in runs):
        raise click.exceptions.Exit(1)


@command("cancel", group=schedule)
@_ID
def cancel(schedule_id: str) -> None:
    """End a schedule for good, and stop its run."""
    with Host(open_workspace()) as host:
        host.schedules.cancel(schedule_id)
    report({"scheduleId": schedule_id}, [f"{word(schedule_id)} has ended."])


@command("findings", group=schedule)
@click.argument("schedule_id", metavar="[ID]", required=False)
def findings(schedule_id: str | None) -> None:
    """List the failures, grouped by kind."""
    with Host(open_workspace()) as host:
        found = host.schedules.findings(schedule_id)
        rows = [
            [
                *(each.finding_id, each.schedule_id, _folder(host, each.workspace_id)),
                *(f"{each.count}x", to_wire(each.last_at), each.todo_id or "", each.summary),
            ]
            for each in found
        ]
    headings = ("finding", "schedule", "folder", "seen", "last", "todo", "summary")
    report(found, render.table(headings, rows), if_empty="There are no findings.")


@command("promote", group=schedule)
@click.argument("finding_id", metavar="FINDING")
def promote(finding_id: str) -> None:
    """Turn a finding into a todo."""
    with Host(open_workspace()) as host:
        found = host.schedules.promote(finding_id)
    report(found, [f"{found.finding_id} is {found.todo_id}."])


@command("run", group=schedule, has_json=False)
def run() -> None:
    """Run all schedules and waiting portfolios until interrupted, as an HTTP server also does."""
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, lambda *_: stopping.set())
    log = logging.getLogger("jujucore.schedules")
    log.setLevel(logging.INFO)
    log.addHandler(_Printer())
    log.propagate = False
    with Host(open_workspace()) as host, host.runner:
        terminal.note("Running schedules. Ctrl-C stops.")
        stopping.wait()


class _Printer(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        terminal.show(word(record.getMessage()))


def _preview(found: Schedule) -> Iterable[str]:
    return (f"│ {terminal.text(line)}" for line in found.preview.rstrip("\n").split("\n"))


def _status_line(found: Schedule) -> str:
    then = {
        "proposed": (
            f" `juju approve {found.approval_id}` starts it in shadow mode, in which it only logs"
            " when it would run."
        ),
        "shadow": f" `juju schedule enable {found.schedule_id}` lets it run.",
        "enabled": " It runs while `juju start` or `juju schedule run` is up.",
    }
    status = "in shadow mode" if found.status == "shadow" else found.status
    return f"{word(found.schedule_id, fg='yellow')} is {status}.{then.get(found.status, '')}"


def _folder(host: Host, workspace_id: str) -> str:
    root = host.installation.root_of(workspace_id)
    return root.name if root else workspace_id


def _targets(host: Host, found: Schedule) -> Iterator[list[str]]:
    for target in found.targets:
        coming = f"next {to_wire(target.next_at)}" if target.next_at else ""
        yield [
            _folder(host, target.workspace_id),
            f"paused: {target.paused}" if target.paused else coming,
            f"last {target.last_run.status}" if target.last_run else "",
        ]


def _runs(host: Host, runs: Sequence[Run]) -> Iterator[str]:
    return render.table(
        ("time", "folder", "status", "detail", "summary"),
        [
            [
                *(to_wire(each.at), _folder(host, each.workspace_id), each.status),
                *(each.reason or each.job_id or each.verification_id or "", each.summary),
            ]
            for each in runs
        ],
    )
