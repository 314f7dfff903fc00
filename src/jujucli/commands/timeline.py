"""Seeing whatever happened to the project, and taking it back."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from jujucli import params, render, terminal
from jujucli.base import command, names_root, open_project, report, wants_json
from jujucli.render import TERMINAL
from jujucore import ErrorCode, JujuError, Workspace
from jujucore.messages import counted, some_of
from jujucore.render import timeline as rendered
from jujucore.render.changes import recorded, with_diffs
from jujucore.wire import to_wire

if TYPE_CHECKING:
    from jujucore.history.reversals import Reversal

_paths = click.option(
    "--path",
    "paths",
    multiple=True,
    metavar="PATH",
    help="Only this file or folder. It can be repeated.",
    shell_complete=params.files,
)
_dry_run = click.option("--dry-run", is_flag=True, help="Only show what it would do.")
_yes = click.option("-y", "--yes", is_flag=True, help="Do not ask.")


@command("timeline")
@click.argument("path", required=False, shell_complete=params.files)
@params.limit(50)
def timeline(path: str | None, limit: int) -> None:
    """Show what happened to the project, newest first; with PATH, to that file or folder."""
    with _open_project([path] if path else ()) as (ws, paths):

        @cache
        def changes_of(target: str) -> Any:
            return to_wire(ws.timeline.changes_of(target, paths=paths))

        found = to_wire(tuple(ws.timeline.points(*paths, limit=limit)))
        nothing = "Nothing is recorded yet. `juju mark` records the project now."
        if path:
            nothing = f"No recorded file or folder is named {path}."
        elif not found and ws.changes.newest_id():
            nothing += " `juju log` lists the changes from before the timeline."
        report(found, rendered.story(found, changes_of, TERMINAL), if_empty=nothing)


@command("diff")
@click.argument("from_point", metavar="[FROM]", required=False)
@click.argument("to_point", metavar="[TO]", required=False)
@_paths
@click.option("--stat", is_flag=True, help="List the paths, with no patch.")
def diff(from_point: str | None, to_point: str | None, paths: Sequence[str], stat: bool) -> None:
    """Show what changed from one point to another, or to now, as a patch that `git apply` takes.

    A point is named by its id, a mark, a turn's id, or a time such as 20m or 14:05. With none, or
    with one turn, it shows the newest turn's or that turn's own changes.
    """
    with _open_project(paths) as (ws, paths):
        found = ws.timeline.diff(from_point, to_point, paths=paths, whole=not stat)
    if stat or wants_json() or sys.stdout.isatty():
        lines = rendered.stat(to_wire(found.files), TERMINAL) if stat else render.diff(found.patch)
        report(found, lines)
    else:
        # No terminal reads this, and `git apply` needs the exact bytes.
        click.echo(found.patch.encode(errors="surrogateescape"), nl=False)
    if not (found.files or wants_json()):
        terminal.note("No changes." if from_point else "No turn has changes to show.")
    terminal.warn(*found.warnings)


@command("rewind")
@click.argument("target", required=False)
@_paths
@_dry_run
@_yes
def rewind(target: str | None, paths: Sequence[str], dry_run: bool, yes: bool) -> None:
    """Restore the project to an earlier point, with its ignored files, secrets and git's state.

    TARGET is a point's id, a mark, a turn's id, or a time such as 20m or 14:05. By default it is
    the start of the newest turn, and each run goes one further back. The exit status is 1 if
    something could not come back.
    """
    with _open_project(paths) as (ws, paths):
        was_empty = not os.listdir(ws.root)
        done = ws.timeline.rewind(target, paths=paths, dry_run=dry_run or not yes)
        lines = list(rendered.rewound(to_wire(done), TERMINAL))
        if done.files and not (dry_run or yes):
            _show_and_ask(lines, done.warnings, f"Rewind to {done.point_id}?")
            done = ws.timeline.rewind(done.point_id, paths=paths)
            lines = list(rendered.rewound({**to_wire(done), "files": []}, TERMINAL))
    report(done, lines or ["The folder is already as it was at that point."])
    terminal.warn(*done.warnings)
    if was_empty and done.changeset_id and not os.stat(".").st_nlink:
        terminal.note("Your shell is still in the deleted folder. Enter the new one with: cd $PWD")
    raise click.exceptions.Exit(bool(done.not_restored))


@command("undo")
@click.argument("target", metavar="[ID]", required=False)
@click.option("--merge", is_flag=True, help="Keep later changes to other lines of the same files.")
@_paths
@_dry_run
@_yes
def undo(target: str | None, merge: bool, paths: Sequence[str], dry_run: bool, yes: bool) -> None:
    """Take back one changeset, point or turn, and keep what came later.

    By default it is the newest edit or command that still stands, so each run goes one further
    back. An undo is a changeset too: give its ID to redo.
    """
    asks = terminal.can_ask() and not (yes or dry_run)
    with _open_project(paths) as (ws, paths):
        keep: Sequence[str] = ()
        if asks:
            merge, reversal = _planned_with_merge_offered(ws, target, merge, paths)
            keep = _unticked(ws, reversal) if reversal.may_hold_a_persons_work else ()
            target = reversal.named
        changeset = ws.timeline.undo(target, merge=merge, paths=paths, keep=keep, dry_run=dry_run)
        if changeset.changeset_id:
            files = ws.timeline.changes_of(changeset.changeset_id)
        else:
            files = ws.timeline.changes_in(ws.timeline.plan_undo(target, merge=merge, paths=paths))
    data, undone = to_wire(changeset), target or changeset.undoes or "a part of the newest change"
    told = f"{'Would undo' if dry_run else 'Undid'} {terminal.word(undone)}."
    # A changeset lists no file of git's.
    in_git = rendered.restores([file for file in to_wire(files) if file["kind"] == "git"], TERMINAL)
    lines = [told, *in_git, *with_diffs(data["files"], TERMINAL)]
    report(data, [*lines, recorded(data, TERMINAL)] if changeset.changeset_id else lines)
    terminal.warn(*changeset.warnings)


@command("forget")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, shell_complete=params.files)
@_yes
def forget(paths: Sequence[str], yes: bool) -> None:
    """Purge the past contents of files or folders from the history, for good.

    What they hold now stays recorded, so delete or change a file first.
    """
    with _open_project(paths) as (ws, paths):
        if not yes:
            _show_and_ask([], (), f"Forget the past of {terminal.word(some_of(paths))} for good?")
        done = ws.timeline.forget(paths)
    told = f"Forgot {counted(done.contents, 'past version')} of {counted(len(done.paths), 'path')}."
    report(done, [told])
    terminal.warn(*done.warnings)


@contextmanager
def _open_project(paths: Sequence[str]) -> Iterator[tuple[Workspace, Sequence[str]]]:
    """The paths were typed in this folder, and come back as the project names them."""
    with open_project(may_be_deleted=True) as ws:
        with suppress(FileNotFoundError):  # The shell's folder may be deleted.
            if not names_root() and Path.cwd() != ws.root:
                paths = [os.path.normpath(Path.cwd() / path) for path in paths]
        yield ws, paths


def _show_and_ask(lines: Iterable[str], warnings: Sequence[str], question: str) -> None:
    for line in lines:
        terminal.show(line, err=wants_json())
    terminal.warn(*warnings)
    if not terminal.can_ask():
        message = "There is no terminal to ask at, so nothing was done."
        raise JujuError(ErrorCode.APPROVAL_REQUIRED, message, recovery="Add --yes.")
    if not terminal.confirm(question):
        _decline()


def _decline() -> None:
    terminal.note("Nothing was done.")
    raise click.exceptions.Exit(1)


def _planned_with_merge_offered(
    ws: Workspace, target: str | None, merge: bool, paths: Sequence[str]
) -> tuple[bool, "Reversal"]:
    plan = ws.timeline.plan_undo
    try:
        return merge, plan(target, merge=merge, paths=paths)
    except JujuError as error:
        if merge or error.detail.get("merged") is not False:
            raise
        reversal = plan(target, merge=True, paths=paths)
        terminal.note(
            f"These files have changed since, but in other lines: {some_of(error.detail['paths'])}."
        )
    if not terminal.confirm("Undo, and keep those later changes?"):
        _decline()
    return True, reversal


def _unticked(ws: Workspace, reversal: "Reversal") -> list[str]:
    """A person may have saved a file while the command ran, so they see the files first."""
    files = ws.timeline.changes_in(reversal)
    terminal.note(f"Undoing {reversal.named} does this:")
    for line in rendered.restores(to_wire(files), TERMINAL, numbered=True):
        terminal.show(line, err=True)
    while True:
        answer = (terminal.ask("Undo? [y/N, or the numbers of files to leave alone]") or "").lower()
        if answer in ("y", "yes"):
            return []
        if answer in ("", "n", "no"):
            _decline()
        numbers = re.split(r"[,\s]+", answer)
        if all(each.isdecimal() and 0 < int(each[:9]) <= len(files) for each in numbers):
            return [files[int(each) - 1].path for each in numbers]
        terminal.note(f"Answer y, n, or numbers from 1 to {len(files)}.")
