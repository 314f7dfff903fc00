"""Planning an undo or a rewind. Both are steps for the one applier, and neither writes here."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Final, TypeAlias

import attrs

from jujucore.edits import ChangeSource, Draft
from jujucore.edits.installed_folders import check_rules
from jujucore.edits.on_disk import drifted, whatever_at
from jujucore.edits.steps import INSTALLED_FOLDER, FileStep, Node, same_content
from jujucore.errors import ErrorCode, JujuError
from jujucore.files.editorconfig import Charsets
from jujucore.fs import Kind, WorkspaceFS, paths
from jujucore.fs.cursor import Cursor
from jujucore.history import git_files, live_files
from jujucore.history.activities import Cause
from jujucore.history.git_sparing import Sparing
from jujucore.history.journal import AFTER_ALL, ChangesetRecord
from jujucore.history.restoring import inverse, is_as_left, restore, with_current_meta
from jujucore.history.results import NotRestored
from jujucore.history.stored import History
from jujucore.ids import hash_of
from jujucore.messages import clipped, some_of
from jujucore.text.encodings import form_of
from jujucore.text.merge import merged
from jujucore.tree.areas import Area

Paths: TypeAlias = Iterable[str | os.PathLike[str]] | str

_NOT_STORED: Final = "the history has no copy of it as it was"
_DAMAGED: Final = "its stored copy is damaged"
_ONLY_COPY: Final = "the history has no copy of what is there now, so that was left"
_IN_THE_WAY: Final = "something that the history does not hold is in its place"
_UNREAD: Final = "its folder could not be read; rewind again once it can"
_INSTALLED: Final = "installed packages are not recorded; install them again"
_NEVER_READ: Final = "what this folder held was never recorded"
_UNREADABLE: Final = "what is there now cannot be read, so it was left; `chmod u+r` it first"
_BUSY: Final = "a program is writing to it; stop that, and rewind to the same point again"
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
    #: For each path, the changesets whose work on it is taken back.
    authors: Mapping[str, Sequence[ChangesetRecord]] = attrs.Factory(dict)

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


def check_known(fs: WorkspaceFS, history: History, chosen: Iterable[str]) -> None:
    """Refuse a mistyped path, of which "nothing has changed" would be a misleading answer."""
    for path in chosen:
        if not (fs.peek(path) or history.journal.has_steps_on(path)):
            message = f"Neither the folder nor its history has the path {clipped(path)!r}."
            raise JujuError(ErrorCode.NOT_FOUND, message, recovery="Check the path.")


def is_chosen(path: str, chosen: Collection[str]) -> bool:
    if paths.is_within(path, paths.LINKED_GIT):
        path = ".git"
    return not chosen or any(paths.is_within(path, each) for each in chosen)


def plan_rewind(
    fs: WorkspaceFS,
    history: History,
    point: ChangesetRecord,
    chosen: Collection[str],
    unread: Collection[str],
    busy: Collection[str],
) -> Reversal:
    """Plan the way back to a point, from the newest one, which was recorded just now.

    `unread` has the paths that this look could not read, and `busy` those that keep changing.
    """
    head, later = history.head()[0], history.journal.points_after(point.seq)
    by_seq, authors = {record.seq: record for record in later}, dict[str, list[ChangesetRecord]]()
    steps = []
    for seq, step in history.journal.steps_between(point.seq, AFTER_ALL):
        if is_chosen(step.path, chosen):
            steps.append(step)
            authors.setdefault(step.path, []).append(by_seq[seq])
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
    reversal = _feasible(fs, history, [goal for goal in goals if not is_idle(goal)], {}, busy)
    reversal = attrs.evolve(reversal, not_restored=(*reversal.not_restored, *closed))
    if chosen:
        return attrs.evolve(reversal, authors=authors)
    targets = tuple(history.journal.standing_among(later))
    return attrs.evolve(reversal, authors=authors, targets=targets, rewinds_to=point.seq)


def plan_undo(
    fs: WorkspaceFS,
    history: History,
    targets: Sequence[ChangesetRecord],
    chosen: Collection[str] = (),
    *,
    merge: bool = False,
    keep: Collection[str] = (),
) -> Reversal:
    """Plan the undo of changesets, given newest first. It raises if a file has changed since.

    The paths to `keep` count as no part of them.
    """
    done = [history.journal.steps(record) for record in targets]
    if keep:
        done = [[step for step in steps if not is_chosen(step.path, keep)] for steps in done]
    logs = _written_by_servers(fs, history, targets, done).difference(chosen)
    done = [[step for step in steps if step.path not in logs] for steps in done]
    wanted = [[step for step in steps if is_chosen(step.path, chosen)] for steps in done]
    are_edits = all(each.cause is Cause.EDIT for each in targets)
    if are_edits:
        check_rules(fs.rules, (step for steps in wanted for step in steps))
    if moved := _branches_moved_since(history, targets[0], wanted):
        raise drifted(moved, targets[0].changeset_id, "Undo the later commits first, or rewind.")
    undoing = _Undoing(fs, history, [inverse(steps) for steps in wanted], merge=merge)
    reversal = _feasible(fs, history, undoing.goals(targets[0].changeset_id), undoing.merged)
    # An edit is all or nothing, and so is its undo.
    damaged = [each.path for each in reversal.not_restored if each.reason == _DAMAGED]
    if damaged and (are_edits or not reversal.steps):
        raise JujuError(
            ErrorCode.STORE_ERROR,
            f"The stored copy of {some_of(damaged)} is damaged. Nothing was written.",
            recovery="Run `juju doctor`. Restore the state folder from a backup if you can.",
        )
    lost = [each for each in reversal.not_restored if each.reason == _NOT_STORED]
    if lost and (are_edits or not reversal.steps):
        raise JujuError(
            ErrorCode.NOT_FOUND,
            f"{targets[0].changeset_id} can no longer be undone: what it replaced is kept only"
            " within the limits historyDays and historyBytes.",
            recovery="Make the change by hand, or take the files from version control.",
            detail={"reason": "pruned", "paths": [each.path for each in lost[:200]]},
        )
    if blocked := [each.path for each in reversal.not_restored if each.reason == _IN_THE_WAY]:
        raise drifted(blocked, targets[0].changeset_id, _LATER_FIRST)
    authors: dict[str, list[ChangesetRecord]] = {}
    for record, steps in zip(targets, wanted, strict=True):
        for step in steps:
            authors.setdefault(step.path, []).append(record)
    is_whole = wanted == done
    note = f"Left alone, as a running program writes there: {some_of(sorted(logs))}."
    return attrs.evolve(
        reversal,
        warnings=(*reversal.warnings, note) if logs else reversal.warnings,
        targets=tuple(targets) if is_whole else (),
        undoes=targets[0].changeset_id if is_whole else None,
        authors=authors,
    )


def _branches_moved_since(
    history: History, newest: ChangesetRecord, wanted: Sequence[Sequence[FileStep]]
) -> list[str]:
    """The branches that a switch left or reached, and that have got other commits since.

    To turn HEAD back would then leave one commit's files and index under another.
    """
    branches = {b for steps in wanted for s in steps for b in git_files.switched(history, s)}
    return [
        path
        for path in sorted(branches)
        if any(
            step.after
            for step in net_steps(
                s for _, s in history.journal.steps_between(newest.seq, path=path)
            )
        )
    ]


def _written_by_servers(
    fs: WorkspaceFS,
    history: History,
    targets: Sequence[ChangesetRecord],
    done: Sequence[Sequence[FileStep]],
) -> set[str]:
    """The ignored files that changed during these commands, and that a server has changed since.

    A dev server's log changes during every command, and would refuse the undo of each. A server
    is a background job, or any program that still has the file open.
    """
    output, other = set[str](), set[str]()
    for record, steps in zip(targets, done, strict=True):
        is_command = record.cause in (Cause.COMMAND, Cause.TOOL)
        for step in steps:
            is_output = is_command and step.area is Area.IGNORED and not step.removes
            (output if is_output else other).add(step.path)
    if not (output := output - other):
        return output
    since: dict[str, FileStep] = {}
    written = set[str]()
    for record in history.journal.points_after(targets[-1].seq):
        if record.is_background or record.cause is Cause.OUTSIDE:
            steps = [step for step in history.journal.steps(record) if step.path in output]
            since |= {step.path: step for step in steps}
            written.update(step.path for step in steps if record.is_background)
    written.update(live_files.open_for_writing(fs, list(since.values())))
    head = history.head()[0]
    return written.union(*(live_files.database_files(path, head) for path in written))


_LATER_FIRST: Final = "Undo the later changes first, or pass `merge` (`--merge`) to keep them."


class _Undoing:
    """Takes back one changeset after the other, in memory, starting from what is on the disk."""

    def __init__(
        self,
        fs: WorkspaceFS,
        history: History,
        inverses: Sequence[Sequence[FileStep]],
        *,
        merge: bool,
    ) -> None:
        #: The contents that merging has made, by hash.
        self.merged: dict[str, bytes] = {}
        self._fs = fs
        self._history = history
        self._inverses = inverses
        self._merge = merge

    def goals(self, since: str) -> list[FileStep]:
        last = {step.path: step for steps in self._inverses for step in steps}
        now = self._on_disk(last)
        state, changed = dict(now), []
        for steps in self._inverses:
            adjusted = with_current_meta(steps, {**state, **self._of_moved(steps, state)})
            for step, goal in zip(steps, adjusted, strict=True):
                current = state[step.path]
                if (
                    current
                    and current.is_folder
                    and step.before is None
                    and step.after
                    and step.after.is_folder
                ):
                    continue  # Somebody has made the folder again, and it keeps their mode.
                if is_as_left(step, current) or self._is_refreshed_index(step, current):
                    state[step.path] = goal.after
                elif self._merge and (node := self._merged(step, current)):
                    state[step.path] = node
                elif not (git_files.is_bookkeeping(step) or _is_back(step, current)):
                    changed.append(step.path)
        if changed:
            error = drifted(sorted(set(changed)), since, _LATER_FIRST)
            error.detail["merged"] = self._merge
            raise error
        is_one = len(self._inverses) == 1
        return [
            attrs.evolve(
                step,
                before=now[path],
                after=state[path],
                moved_from=step.moved_from if is_one and step.moved_from in last else None,
            )
            for path, step in sorted(last.items())
        ]

    def _of_moved(
        self, steps: Sequence[FileStep], state: Mapping[str, Node | None]
    ) -> dict[str, None]:
        """A move's other end may be left out by the chosen paths."""
        return {s.moved_from: None for s in steps if s.moved_from and s.moved_from not in state}

    def _on_disk(self, steps: Mapping[str, FileStep]) -> dict[str, Node | None]:
        head, now = self._history.head()[0], {}
        with Cursor(self._fs) as cursor:
            for path, step in sorted(steps.items()):
                recorded = head.node(path)
                is_installed = recorded == INSTALLED_FOLDER and INSTALLED_FOLDER in (
                    step.before,
                    step.after,
                )
                like = [recorded, step.before, step.after]
                now[path] = recorded if is_installed else whatever_at(cursor, path, like=like)
        return now

    def _is_refreshed_index(self, step: FileStep, current: Node | None) -> bool:
        since = FileStep(step.path, step.before, current)
        return step.area is Area.GIT and git_files.is_same_index(self._history, since)

    def _merged(self, step: FileStep, current: Node | None) -> Node | None:
        nodes = (step.before, current, step.after)
        limit, texts, forms = self._fs.limits.file_bytes, [], []
        if step.area is Area.GIT or current is None:
            return None
        with suppress(JujuError):
            for node in nodes:
                if not (node and node.kind is Kind.FILE and node.is_hashed and node.size <= limit):
                    return None
                raw = self.merged.get(node.hash) or self._history.blobs.read(node.hash)
                forms.append(form_of(step.path, raw, configured=Charsets(self._fs).of(step.path)))
                # Lines end at the same byte in all narrow encodings, so these need no decoding.
                texts.append(forms[-1].decode(raw) if forms[-1].is_wide else raw.decode("latin-1"))
            wide = {form for form in forms if form.is_wide}
            if (not wide or len(set(forms)) == 1) and (text := merged(*texts)) is not None:
                raw = (
                    forms[0].bom + text.encode(forms[0].encoding)
                    if wide
                    else text.encode("latin-1")
                )
                self.merged[content_hash := hash_of(raw)] = raw
                return attrs.evolve(current, hash=content_hash, size=len(raw))
        return None


def _is_back(step: FileStep, current: Node | None) -> bool:
    """Whether the file is as the undo would leave it, as after an undo of some of the paths."""
    return not same_content(step.before, step.after) and same_content(current, step.after)


def _feasible(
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
            missed[goal.path] = _DAMAGED if is_damaged else _NOT_STORED
        elif now and now.is_known_by_stat and not history.has(now):
            missed[goal.path] = _ONLY_COPY if now.meta else _UNREADABLE
        else:
            wanted.append(goal)
    named = {goal.path for goal in goals}
    left = {f for path in (*missed, *busy) for f in live_files.database_files(path, head, named)}
    missed |= {goal.path: _PART_OF_DATABASE for goal in wanted if goal.path in left}
    wanted = [goal for goal in wanted if goal.path not in left]
    restoration = restore(fs, _with_moves(wanted), {goal.path: goal.before for goal in wanted})
    missed |= dict.fromkeys(restoration.blocked, _IN_THE_WAY)
    kept = [path for path in restoration.kept_folders if not all(git_files.split(path))]
    notes = [f"These folders stay, as they now hold other files: {some_of(kept)}."] if kept else []
    steps = (*restoration.steps, *live_files.rest_of_databases(head, restoration.steps))
    if held := list(live_files.open_for_writing(fs, steps)):
        notes.append(
            f"A running program has {some_of(held)} open, and goes on with the old contents."
            " Restart it, or what it writes there is lost."
        )
    return Reversal(
        tuple(sorted(steps, key=lambda step: step.path)),
        ChangeSource.ROLLBACK,
        contents,
        tuple(notes),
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
