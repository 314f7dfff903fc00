"""Planning an undo: taking changesets back from under whatever came later."""

from collections.abc import Collection, Mapping, Sequence
from typing import Final

import attrs

from jujucore.edits.installed_folders import check_rules
from jujucore.edits.on_disk import drifted, whatever_at
from jujucore.edits.steps import INSTALLED_FOLDER, FileStep, Node, same_content
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import WorkspaceFS
from jujucore.fs.cursor import Cursor
from jujucore.history import git_files, live_files
from jujucore.history.activities import Cause
from jujucore.history.journal import ChangesetRecord
from jujucore.history.merging import merged_file
from jujucore.history.restoring import inverse, is_as_left, with_current_meta
from jujucore.history.reversals import (
    DAMAGED,
    IN_THE_WAY,
    NOT_STORED,
    Reversal,
    feasible,
    is_chosen,
    net_steps,
)
from jujucore.history.skipping import skippable_among
from jujucore.history.stored import History
from jujucore.ids import hash_of
from jujucore.messages import some_of
from jujucore.tree.areas import Area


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
    named = set(map(live_files.main_file, chosen))
    logs = _written_by_servers(fs, history, targets, done)
    logs = {path for path in logs if live_files.main_file(path) not in named}
    done = [[step for step in steps if step.path not in logs] for steps in done]
    wanted = [[step for step in steps if is_chosen(step.path, chosen)] for steps in done]
    are_edits = all(each.cause is Cause.EDIT for each in targets)
    if are_edits:
        check_rules(fs.rules, (step for steps in wanted for step in steps))
    if moved := _branches_moved_since(history, targets[0], wanted):
        raise drifted(moved, targets[0].changeset_id, "Undo the later commits first, or rewind.")
    undoing = _Undoing(fs, history, [inverse(steps) for steps in wanted], merge=merge)
    opened = _side_files_made_since(history, targets, wanted)
    goals = [*undoing.goals(targets[0].changeset_id), *inverse(opened)]
    reversal = feasible(fs, history, goals, undoing.merged)
    # An edit is all or nothing, and so is its undo.
    damaged = [each.path for each in reversal.not_restored if each.reason == DAMAGED]
    if damaged and (are_edits or not reversal.steps):
        raise JujuError(
            ErrorCode.STORE_ERROR,
            f"The stored copy of {some_of(damaged)} is damaged. Nothing was written.",
            recovery="Run `juju doctor`. Restore the state folder from a backup if you can.",
        )
    lost = [each for each in reversal.not_restored if each.reason == NOT_STORED]
    if lost and (are_edits or not reversal.steps):
        raise JujuError(
            ErrorCode.NOT_FOUND,
            f"{targets[0].changeset_id} can no longer be undone: what it replaced is kept only"
            " within the limits historyDays and historyBytes.",
            recovery="Make the change by hand, or take the files from version control.",
            detail={"reason": "pruned", "paths": [each.path for each in lost[:200]]},
        )
    if blocked := [each.path for each in reversal.not_restored if each.reason == IN_THE_WAY]:
        raise drifted(blocked, targets[0].changeset_id, _LATER_FIRST)
    authors: dict[str, list[ChangesetRecord]] = {}
    for record, steps in zip(targets, wanted, strict=True):
        for step in steps:
            authors.setdefault(step.path, []).append(record)
    databases = live_files.databases_among(fs, reversal.steps).values()
    of_databases = {step.path for database in databases for step in database}

    def is_a_programs(step: FileStep) -> bool:
        if are_edits or any(each.cause is Cause.EDIT for each in authors.get(step.path, ())):
            return False
        return step.area is Area.IGNORED or step.path in of_databases

    is_whole = wanted == done
    note = live_files.left_to_a_program(logs)
    return attrs.evolve(
        reversal,
        warnings=(*reversal.warnings, note) if logs else reversal.warnings,
        targets=tuple(targets) if is_whole else (),
        undoes=targets[0].changeset_id if is_whole else None,
        authors=authors,
        skippable=skippable_among(reversal.steps, is_a_programs),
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


def _side_files_made_since(
    history: History, targets: Sequence[ChangesetRecord], wanted: Sequence[Sequence[FileStep]]
) -> list[FileStep]:
    """The side files that idle connections have added to the databases in question.

    It raises if another file of one has changed, as that would not fit those that go back.
    """
    head, named = history.head()[0], {step.path for steps in wanted for step in steps}
    others = {
        other
        for path in named
        for other in live_files.database_files(path, head, named)
        if other not in named and live_files.is_same_database(path, other)
    }
    since = net_steps(
        step
        for path in sorted(others)
        for _, step in history.journal.steps_between(targets[-1].seq, path=path)
        if step.path == path
    )
    since = [step for step in since if not same_content(step.before, step.after)]
    if changed := [step.path for step in since if not live_files.is_mere_opening(step)]:
        recovery = (
            "A database goes back only whole, and even closing it changes its files. Rewind"
            " instead, which also drops any later rows."
        )
        raise drifted(changed, targets[0].changeset_id, recovery)
    return [step for step in since if step.adds]


def _written_by_servers(
    fs: WorkspaceFS,
    history: History,
    targets: Sequence[ChangesetRecord],
    done: Sequence[Sequence[FileStep]],
) -> set[str]:
    """The ignored files that changed during these commands, and that a server has changed since.

    A dev server's log changes during every command, and would refuse the undo of each. A server
    is a background job, or any program that still has the file open. Some open their log anew for
    each line, so that only its name tells.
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
    written, mains = set[str](), set(map(live_files.main_file, output))

    def is_of_output(step: FileStep) -> bool:
        return live_files.main_file(step.path) in mains and not live_files.is_mere_opening(step)

    for record in history.journal.points_after(targets[-1].seq):
        if record.is_background or record.cause is Cause.OUTSIDE:
            steps = list(filter(is_of_output, history.journal.steps(record)))
            since |= {step.path: step for step in steps}
            is_log = live_files.is_named_like_a_log
            written.update(s.path for s in steps if record.is_background or is_log(s.path))
    written.update(live_files.open_for_writing(fs, inverse(list(since.values()))))
    head = history.head()[0]
    return written.union(*(live_files.database_files(path, head) for path in written))


_LATER_FIRST: Final = (
    "Undo the later changes first, keep them with --merge, or name the other files with --path."
    " A tool takes `merge` and `paths`."
)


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
        if step.area is Area.GIT:
            return git_files.is_same_index(self._history, since)
        return live_files.is_refreshed_wal_index(since, self._history.head()[0])

    def _merged(self, step: FileStep, current: Node | None) -> Node | None:
        if step.area is Area.GIT or current is None:
            return None
        nodes = (step.before, current, step.after)
        if (raw := merged_file(self._fs, step.path, nodes, self._read)) is None:
            return None
        self.merged[content_hash := hash_of(raw)] = raw
        return attrs.evolve(current, hash=content_hash, size=len(raw))

    def _read(self, content_hash: str) -> bytes:
        merged = self.merged.get(content_hash)
        return self._history.blobs.read(content_hash) if merged is None else merged


def _is_back(step: FileStep, current: Node | None) -> bool:
    """Whether the file is as the undo would leave it, as after an undo of some of the paths."""
    return not same_content(step.before, step.after) and same_content(current, step.after)
