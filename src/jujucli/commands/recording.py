"""Recording the project: once, around a program, or for as long as it runs."""

import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from shlex import join

import click

from jujucli import hook as hook_program
from jujucli import terminal
from jujucli.base import command, open_project, report, wants_json, warn_of_a_subfolder
from jujucli.progress import progress
from jujucli.render import TERMINAL
from jujucli.terminal import word
from jujucore import ErrorCode, Host, JujuError, Workspace
from jujucore.host import FrontEnd
from jujucore.host.lifetime import Lifetime
from jujucore.render import Data
from jujucore.render import timeline as rendered
from jujucore.wire import compact_json, to_wire


@command("mark")
@click.argument("name", required=False)
def mark(name: str | None) -> None:
    """Record the project now, and give the point a NAME to compare with or rewind to."""
    with open_project() as ws:
        before, point = name and ws.timeline.marked(name), ws.timeline.mark(name)
        if before and before != point.point_id:
            terminal.warn(f"The name has moved from {before}, which no longer has it.")
        _warn_of_risks(ws)
    named = f" as {word(name, fg='cyan')}" if name else ""
    report(point, [f"Marked {word(point.point_id, fg='yellow')}{named}."])


@command("run", context_settings={"allow_interspersed_args": False})
@click.argument("argv", metavar="-- CMD...", nargs=-1, required=True)
@click.option(
    "-y", "--yes", is_flag=True, help="Do not ask if something could not be brought back."
)
def run(argv: Sequence[str], yes: bool) -> None:
    """Run any program as one turn, which `juju diff` shows and `juju rewind` takes back.

    It runs as you, with your terminal and environment, in no sandbox. The exit status is its own.
    """
    with open_project() as ws, ExitStack() as recording:
        turn = recording.enter_context(ws.timeline.turn(join(argv)))
        _warn_of_risks(ws)
        if not yes and ws.timeline.recorder.risks():
            recording.close()  # What you save while it asks is not the program's work.
            _ask_to_run()
            turn = recording.enter_context(ws.timeline.turn(join(argv)))
        with progress.hidden():
            status = _run_in_foreground(argv)
        try:
            recording.close()
        except JujuError as error:
            terminal.warn(f"What it did is not recorded yet. {error.message}")
            terminal.note("The point before it is kept: `juju rewind` goes back to that.")
        else:
            if terminal.is_interactive() and ws.timeline.changes_of(turn.turn_id):
                terminal.note(f"Recorded as {turn.turn_id}. See `juju diff`, and `juju rewind`.")
    if wants_json():
        terminal.print_json({"turnId": turn.turn_id, "exitCode": status})
    raise click.exceptions.Exit(status)


@command("watch")
@click.option("--until-idle", is_flag=True, help="End once no hook has fired for half an hour.")
def watch(until_idle: bool) -> None:
    """Record the project whenever files stop changing or a hook fires, until Ctrl-C."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with Host(open_project()) as host:
        ws = host.workspace
        front_end = FrontEnd("recorder", stop.set, lambda: ws.policy.trust, is_resident=until_idle)
        with Lifetime(host, front_end):
            if not until_idle:
                ws.timeline.mark()
                progress.stop()
                _warn_of_risks(ws)
                terminal.note(f"Recording {ws.root}. Ctrl-C ends it.")
            for point in ws.timeline.watch(stop):
                if not until_idle:
                    _show_point(ws, to_wire(point))


@command("hook", has_root=False, has_json=False)
@click.argument("client")
def hook(client: str) -> None:
    """Record one event of a coding agent, given on standard input. `juju install` sets this up."""
    raise click.exceptions.Exit(hook_program.run([client]))


def _show_point(ws: Workspace, point: Data) -> None:
    lines = rendered.story([point], lambda each: to_wire(ws.timeline.changes_of(each)), TERMINAL)
    terminal.show(terminal.text(compact_json(point)) if wants_json() else "\n".join(lines))


def _warn_of_risks(ws: Workspace) -> None:
    warn_of_a_subfolder(ws)
    if risks := ws.timeline.recorder.risks():
        terminal.warn(risks[0].sentence(risks))


def _ask_to_run() -> None:
    if not (terminal.can_ask() and sys.stderr.isatty()):
        message = "A rewind could not bring everything back, so nothing was run."
        raise JujuError(ErrorCode.APPROVAL_REQUIRED, message, recovery="Add --yes before the --.")
    if not terminal.confirm("Run it, although a rewind could not bring that back?"):
        raise click.Abort


def _run_in_foreground(argv: Sequence[str]) -> int:
    """Return the exit status as a shell gives it."""
    try:
        child = subprocess.Popen(argv, close_fds=False)
    except OSError as error:
        hint = "Check the program's name, and PATH."
        if " " in argv[0]:
            hint = f"For a shell line, use: juju run -- {join(['sh', '-c', argv[0]])}"
        terminal.complain(f"{argv[0]}: {error.strerror}.", hint)
        return 127 if isinstance(error, FileNotFoundError) else 126
    # The terminal sends the first two to the program as well. The others come only to us.
    handlers = {
        each: signal.signal(each, signal.SIG_IGN) for each in (signal.SIGINT, signal.SIGQUIT)
    }
    for each in (signal.SIGTERM, signal.SIGHUP):
        handlers[each] = signal.signal(each, lambda number, _: child.send_signal(number))
    status = child.wait()
    for each, handler in handlers.items():
        signal.signal(each, handler)
    return status if status >= 0 else 128 - status
