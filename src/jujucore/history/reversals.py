"""The steps that take the folder back, as far as they can without a loss. Nothing writes here."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Final, TypeAlias

import attrs

from jujucore.edits import ChangeSource, Draft
from jujucore.edits.on_disk import whatever_at
from jujucore.edits.steps import INSTALLED_FOLDER, FileStep, Node, same_content
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import Kind, WorkspaceFS, paths
from jujucore.fs.cursor import Cursor
from jujucore.history import git_files, live_files
from jujucore.history.activities import Cause
from jujucore.history.git_sparing import Sparing
from jujucore.history.journal import ChangesetRecord, ChangesetStatus
from jujucore.history.restoring import inverse, restore
from jujucore.history.results import NotRestored
from jujucore.history.skipping import skippable_among
from jujucore.history.stored import History
from jujucore.messages import clipped, some_of
from jujucore.tree.areas import Area

Paths: TypeAlias = Iterable[str | os.PathLike[str]] | str
_Authors: TypeAlias = dict[object, ChangesetRecord]

NOT_STORED: Final = "the history has no copy of it as it was"
DAMAGED: Final = "its stored copy is damaged"
_ONLY_COPY: Final = "the history has no copy of what is there now, so that was left"
IN_THE_WAY: Final = "something that the history does not hold is in its place"
_UNREAD: Final = "its folder could not be read; rewind again once it can"
_INSTALLED: Final = "installed packages are not recorded; install them again"
_NEVER_READ: Final = "what this folder held was never recorded"
_UNREADABLE: Final = "what is there now cannot be read; `chmod u+r` it, or stop its program"
_BUSY: Final = "a program is using it; stop that, and rewind to the same point again"
_PART_OF_DATABASE: Final = "another file of the same database cannot come back"


@attrs.frozen(kw_only=True)
class Reversal(Draft):
    """A draft that takes the folder back."""

    label: str = ""
    #: The changeset, turn or point that was asked for, or that a bare undo has picked.
    named: str = ""
    #: The changesets that no longer stand afterwards, newest first.
    targets: tuple[ChangesetRecord, ...] = ()
    #: For a rewind of the whole folder, the `seq` of the point that it goes back to.
    rewinds_to: int | None = None
    not_restored: tuple[NotRestored, ...] = ()
    #: The paths that are skipped if others change them meanwhile. Any other then fails it all.
    skippable: frozenset[str] = frozenset()
    #: Once it is written, the paths that were skipped.
    skipped: tuple[str, ...] = ()
    #: The paths that a program has open for writing.
    held_open: tuple[str, ...] = ()
    #: For each path, the changesets whose work on it is taken back.
    authors: Mapping[str, Sequence[ChangesetRecord]] = attrs.Factory(dict)

    def without(self, skipped: Collection[str]) -> "Reversal":
        """What is left of it once the writer has skipped these paths."""
        held_open = tuple(path for path in self.held_open if path not in skipped)
        outdated = live_files.restart_notes(self.held_open)
        named = tuple(s.path for s in self.steps if s.path in skipped and s.area is not Area.GIT)
        return attrs.evolve(
            self,
            steps=tuple(step for step in self.steps if step.path not in skipped),
            not_restored=(*self.not_restored, *(NotRestored(path, _BUSY) for path in named)),
            skipped=named,
            held_open=held_open,
            warnings=(
                *(each for each in self.warnings if each not in outdated),
                *live_files.restart_notes(held_open),
            ),
        )

    @property
    def may_hold_a_persons_work(self) -> bool:
        """Whether it takes back what changed while a program ran, when anybody could save."""
        origins = {r.origin for records in self.authors.values() for r in records}
        return any(o and o.cause in (Cause.COMMAND, Cause.TOOL, Cause.BACKGROUND) for o in origins)


def net_steps(steps: Iterable[FileStep]) -> list[FileStep]:
    """One step for each path, from before the first of its steps to after the last."""
    net: dict[str, FileStep] = {}
    for step in steps:
        first = net.get(step.path, step)
        area = Area.SECRET if first.area is Area.SECRET else step.area
        net[step.path] = FileStep(
            step.path, _recorded(first.before), step.after, carried=step.carried, area=area
        )
    return [net[path] for path in sorted(net) if not is_idle(net[path])]


def _recorded(node: Node | None) -> Node | None:
    """A pipe or a socket that a restore has replaced is no part of any point."""
    return None if node and node.kind is Kind.SPECIAL else node


def is_idle(step: FileStep) -> bool:
    before, after = step.before, step.after
    if before and after and before.meta and after.meta:
        return before == after
    return same_content(before, after)


def chosen_paths(fs: WorkspaceFS, given: Paths) -> list[str]:
    typed = [given] if isinstance(given, str | os.PathLike) else given
    return [paths.normalize(fs.relative(os.fspath(each)), fs.limits) for each in typed]


def behind_links(fs: WorkspaceFS, path: str) -> str:
    """Where a path leads now, or the path itself if that is refused."""
    with suppress(JujuError):
        if (at := fs.locate(path)).aliases:
            return at.path
    return path


def recorded_names(fs: WorkspaceFS, history: History, chosen: Iterable[str]) -> list[str]:
    """Edits through a link are recorded at its target. A link that has changed means itself."""
    return [
        path
        if (real := behind_links(fs, path)) == path or history.journal.has_steps_on(path)
        else real
        for path in chosen
    ]


def check_known(fs: WorkspaceFS, history: History, chosen: Iterable[str]) -> None:
    """Refuse a mistyped path, of which "nothing has changed" would be a misleading answer."""
    for path in chosen:
        if not (fs.peek(path) or history.journal.has_steps_on(path)):
            message = f"Neither the folder nor its history has the path {clipped(path)!r}."
            raise JujuError(ErrorCode.NOT_FOUND, message, recovery="Check the path.")


def is_chosen(path: str, chosen: Collection[str]) -> bool:
    if paths.is_within(path, paths.LINKED_GIT):
        path = ".git"
    # The newest rows of a database may all be in its side files.
    return not chosen or any(
        paths.is_within(path, each) or live_files.is_same_database(path, each) for each in chosen
    )


def plan_rewind(
    fs: WorkspaceFS,
    history: History,
    point: ChangesetRecord,
    chosen: Collection[str],
    unread: Collection[str],
    busy: Collection[str],
    keep: Collection[str] = (),
) -> Reversal:
    """Plan the way back to a point, from the newest one, which was recorded just now.

    `unread` has the paths that this look could not read, and `busy` those that keep changing.
    The paths to `keep` stay as they are.
    """
    head, later = history.head()[0], history.journal.points_after(point.seq)
    by_seq = {record.seq: record for record in later}
    done = [(by_seq[seq], step) for seq, step in history.journal.steps_between(point.seq)]
    steps = [
        step
        for _, step in done
        if is_chosen(step.path, chosen) and not (keep and is_chosen(step.path, keep))
    ]
    authors = _authors(done, {step.path for step in steps})
    goals, closed = [], []
    with Cursor(fs) as cursor:
        for goal in inverse(net_steps(steps)):
            if unread and any(up in unread for up in paths.parents(goal.path)):
                closed.append(NotRestored(goal.path, _UNREAD))
                continue
            now = head.node(goal.path)
            # What is not in the newest point may be there all the same, unrecorded.
            if now is None and cursor.peek(goal.path):
                now = whatever_at(cursor, goal.path, like=[goal.before, goal.after])
                is_ours = same_content(now, goal.before) or (now and now.kind is Kind.SPECIAL)
                if goal.after is None or not is_ours:
                    continue
            goals.append(attrs.evolve(goal, before=now))
    reversal = feasible(fs, history, [goal for goal in goals if not is_idle(goal)], {}, busy)
    reversal = attrs.evolve(
        reversal,
        not_restored=(*reversal.not_restored, *closed),
        skippable=skippable_among(reversal.steps, lambda step: step.area is not Area.GIT),
    )
    if chosen or keep:
        return attrs.evolve(reversal, authors=authors)
    # Once all that came after a point is undone, that point stands. So each has its turn.
    return attrs.evolve(reversal, authors=authors, targets=tuple(later), rewinds_to=point.seq)


def _authors(
    done: Iterable[tuple[ChangesetRecord, FileStep]], wanted: Collection[str]
) -> dict[str, list[ChangesetRecord]]:
    """For each wanted path, whose work it holds after these steps, which come oldest first."""
    # One record stands for all of the same author and cause, so that these stay small.
    of_path, of_file, of_content = (defaultdict[str, _Authors](dict) for _ in range(3))
    firsts: dict[str, FileStep] = {}
    for record, step in done:
        path, new = step.path, step.after
        has_content = new and new.kind is Kind.FILE and new.size and step.area is not Area.GIT
        # What is moved, copied or brought back is still the work of all who had a hand in it.
        same = of_content[new.hash] if new and has_content else {}
        was = of_file[step.moved_from] if step.moved_from else of_file[path] if step.before else {}
        who = record.principal, record.cause, record.origin and record.origin.author
        of_file[path] = was | same | {who: record}
        of_path[path] |= of_file[path]
        first = firsts.setdefault(path, step)
        # Only an undo or a rewind ends that work. What `git stash` takes away comes back.
        stands = record.status is ChangesetStatus.COMMITTED
        if record.source is ChangeSource.ROLLBACK and stands and not net_steps([first, step]):
            of_path[path], of_file[path] = {}, {}
        if not same:
            same |= of_file[path]
    return {path: list(own.values()) for path, own in of_path.items() if own and path in wanted}


def feasible(
    fs: WorkspaceFS,
    history: History,
    goals: Sequence[FileStep],
    contents: Mapping[str, bytes],
    busy: Collection[str] = (),
) -> Reversal:
    """Leave out the goals that cannot be reached without a loss, and say why."""
    wanted, missed, sparing = [], {}, Sparing(fs, history)
    goals = list(sparing.of([attrs.evolve(each, after=_recorded(each.after)) for each in goals]))
    contents, head = {**contents, **sparing.contents}, history.head()[0]
    of_venvs = _holding_venvs_together(goals)
    for goal in goals:
        now, then = goal.before, goal.after
        if then and then.is_unread_folder:
            if not (now and now.is_folder):
                missed[goal.path] = _NEVER_READ
            wanted.append(attrs.evolve(goal, after=attrs.evolve(then, size=0)))
        elif then is None and goal.path in of_venvs:
            continue
        elif INSTALLED_FOLDER in (now, then):
            if now is None:
                missed[goal.path] = _INSTALLED
        elif goal.path in busy:
            missed[goal.path] = _BUSY
        elif same_content(now, then):
            wanted.append(goal)
        elif then and then.hash not in contents and not history.has(then):
            is_damaged = then.is_hashed and not history.blobs.missing([then.hash])
            missed[goal.path] = DAMAGED if is_damaged else NOT_STORED
        elif now and now.is_known_by_stat and not history.has(now):
            missed[goal.path] = _ONLY_COPY if now.meta else _UNREADABLE
        else:
            wanted.append(goal)
    named = {goal.path for goal in goals}
    left = {f for path in (*missed, *busy) for f in live_files.database_files(path, head, named)}
    missed |= {goal.path: _PART_OF_DATABASE for goal in wanted if goal.path in left}
    wanted = [goal for goal in wanted if goal.path not in left]
    restoration = restore(fs, _with_moves(wanted), {goal.path: goal.before for goal in wanted})
    missed |= dict.fromkeys(restoration.blocked, IN_THE_WAY)
    kept = [path for path in restoration.kept_folders if not all(git_files.split(path))]
    notes = [f"These folders stay, as they now hold other files: {some_of(kept)}."] if kept else []
    steps = (*restoration.steps, *live_files.rest_of_databases(fs, head, restoration.steps))
    in_use = {*live_files.open_for_writing(fs, steps), *live_files.open_though_deleted(fs, steps)}
    held_open = tuple(sorted(in_use))
    return Reversal(
        tuple(sorted(steps, key=lambda step: step.path)),
        ChangeSource.ROLLBACK,
        contents,
        (*notes, *live_files.restart_notes(held_open)),
        held_open=held_open,
        not_restored=tuple(NotRestored(path, missed[path]) for path in sorted(missed)),
    )


def _holding_venvs_together(goals: Sequence[FileStep]) -> set[str]:
    """What a new environment, which stays, needs among the recorded files of its folder."""
    new = (goal.path for goal in goals if goal.before == INSTALLED_FOLDER and not goal.after)
    folders = [parent for parent, name in map(paths.split, new) if name == "lib"]
    return {paths.join(folder, name) for folder in folders for name in ("pyvenv.cfg", "lib64")}


def _with_moves(goals: Sequence[FileStep]) -> list[FileStep]:
    """A file past the quota that was only moved goes back by a rename, and is not copied."""
    leaving = {
        g.before: g.path for g in goals if g.before and g.before.is_known_by_stat and not g.after
    }
    return [
        attrs.evolve(goal, moved_from=leaving.pop(goal.after))
        if goal.adds and goal.after in leaving and goal.after
        else goal
        for goal in goals
    ]
