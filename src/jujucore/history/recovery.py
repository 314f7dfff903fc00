"""Settling a changeset that stopped half-way. All of it runs under the workspace's lock.

No progress is journaled. Each path tells by its hash whether it is as before the changeset, as
after it, or foreign: somebody has worked on it since, and it is never written again.

A path can also be between: gone or half-made, where a folder takes a file's place or is being
restored. If all paths are as before, the changeset has failed, and if all are as after, it is
committed.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from enum import StrEnum
from itertools import takewhile
from typing import Final

import attrs

from jujucore.config import RecoveryMode
from jujucore.edits.on_disk import drifted, whatever_at
from jujucore.edits.steps import FileStep, Node, same_content
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import WorkspaceFS, paths
from jujucore.fs.cursor import Cursor
from jujucore.history.journal import ChangesetRecord, ChangesetStatus
from jujucore.history.live_files import databases_among
from jujucore.history.restoring import (
    inverse,
    is_unfinished,
    restore,
    restore_around,
    under,
    with_current_meta,
)
from jujucore.history.skipping import skippable_among
from jujucore.history.stored import History
from jujucore.history.swapping import copy_paths
from jujucore.history.writer import Writer
from jujucore.messages import some_of


class State(StrEnum):
    BEFORE = "before"
    #: The old thing is gone, and the folder or file that takes its place is not all there yet.
    BETWEEN = "between"
    AFTER = "after"
    FOREIGN = "foreign"


_STILL_TO_DO: Final = (State.BEFORE, State.BETWEEN)


class Settlement(StrEnum):
    REVERT = "revert"
    FINISH = "finish"
    KEEP = "keep"


@attrs.frozen
class PathState:
    path: str
    state: State


@attrs.frozen
class Interrupted:
    changeset_id: str
    status: ChangesetStatus
    files: tuple[PathState, ...]


def state_of(step: FileStep, now: Node | None) -> State:
    is_before, is_after = same_content(now, step.before), same_content(now, step.after)
    if is_unfinished(now, step.before) or is_unfinished(now, step.after):
        return State.BETWEEN
    modes = [node.meta.mode for node in (step.before, step.after) if node and node.meta]
    if now and now.meta and len(set(modes)) == 2 and not step.swaps_kind:
        is_before &= now.meta.mode == modes[0]
        is_after &= now.meta.mode == modes[1]
    if is_before and is_after and now and step.after:
        return State.AFTER if step.after.meta in (None, now.meta) else State.BEFORE
    if is_before or is_after:
        return State.BEFORE if is_before else State.AFTER
    return State.BETWEEN if now is None and step.swaps_kind else State.FOREIGN


def verdict(states: Collection[State]) -> ChangesetStatus:
    if set(states) == {State.BEFORE}:
        return ChangesetStatus.FAILED
    return (
        ChangesetStatus.COMMITTED
        if set(states) == {State.AFTER}
        else ChangesetStatus.RECOVERY_REQUIRED
    )


class Recovery:
    def __init__(self, fs: WorkspaceFS, history: History, mode: RecoveryMode) -> None:
        self._fs = fs
        self._history = history
        self._journal = history.journal
        self._mode = mode

    def check_settled(self) -> None:
        """Raise while a changeset is half-written."""
        if record := self.reconcile():
            raise JujuError(
                ErrorCode.RECOVERY_REQUIRED,
                f"{record.changeset_id} was interrupted half-way. Nothing can be changed until the"
                " owner reverts, finishes or keeps it.",
                detail={"changesetId": record.changeset_id},
            )

    def reconcile(self) -> ChangesetRecord | None:
        """Judge what a dead process left, and give the changeset that waits for the owner."""
        waiting = []
        for record in self._journal.unsettled():
            if record.status is ChangesetStatus.COMMITTING:
                record = self._judge(record)
            if record.status is ChangesetStatus.RECOVERY_REQUIRED and not self._reverts_by_itself(
                record
            ):
                waiting.append(record)
        return min(waiting, key=lambda record: record.seq, default=None)

    def describe(
        self, record: ChangesetRecord, steps: Sequence[FileStep] | None = None
    ) -> Interrupted:
        steps = self._journal.steps(record) if steps is None else steps
        now = self._look(steps)
        files = []
        for step in steps:
            state = state_of(step, now[step.path])
            # A file of a database that is only written anew does not tell how far things got.
            if not (state is State.AFTER and step.before == step.after and len(steps) > 1):
                files.append(PathState(step.path, state))
            copies = takewhile(self._fs.peek, copy_paths(step))
            files += (PathState(path, State.FOREIGN) for path in copies if path not in now)
        return Interrupted(record.changeset_id, record.status, tuple(files))

    def settle(self, record: ChangesetRecord, settlement: Settlement) -> Interrupted:
        steps = self._journal.steps(record)
        is_revert = settlement is Settlement.REVERT
        goals = inverse(steps) if is_revert else steps
        if settlement is Settlement.KEEP:
            now = self._look(steps)
            goals = [s for s in (*steps, *inverse(steps)) if is_unfinished(now[s.path], s.after)]
        try:
            if skipped := self._bring_to(record, steps, goals, is_revert=is_revert):
                raise drifted(sorted(skipped))
        except JujuError as error:
            if error.code is not ErrorCode.FILE_CHANGED:
                raise
            names = some_of(error.detail["paths"])
            message = f"A program is using {names}, so {record.changeset_id} is not settled yet."
            recovery = "Stop that program, and recover again."
            raise JujuError(error.code, message, recovery=recovery, detail=error.detail) from None
        self._separate_links(record, steps)
        now = self._look(steps)
        # The changeset becomes what really happened, so that it can still be undone.
        held = [kept for step in steps if (kept := _as_it_stands(step, now[step.path]))]
        if all(step.before == step.after for step in held):
            held = []
        only_new_folders = all(not s.before and s.after and s.after.is_folder for s in held)
        if is_revert and only_new_folders:
            held = []  # New folders stay if they hold somebody's files, and are then theirs.
        status = ChangesetStatus.COMMITTED if held else ChangesetStatus.FAILED
        is_partial = bool(held) and held != steps
        concluded = self._history.conclude(record, status, held, is_partial=is_partial)
        return self.describe(concluded, steps)

    def take_back(
        self, record: ChangesetRecord, steps: Sequence[FileStep], touched: set[str]
    ) -> list[str]:
        """Revert what this process has just written, and list the paths that would not go back."""
        goals = [step for step in inverse(steps) if step.path in touched]
        self._bring_to(record, steps, goals, is_revert=True)
        written = [step for step in steps if step.path in touched]
        now = self._look(written)
        # A file that was only written anew is as it was, whether that happened or not.
        stuck = (s for s in written if now[s.path] != s.before)
        return [s.path for s in stuck if state_of(s, now[s.path]) is not State.BEFORE]

    def _judge(self, record: ChangesetRecord) -> ChangesetRecord:
        steps = self._journal.steps(record)
        self._bring_to(record, steps, [])
        states = [file.state for file in self.describe(record, steps).files]
        return self._history.conclude(record, verdict(states), steps)

    def _reverts_by_itself(self, record: ChangesetRecord) -> bool:
        # Whatever goes wrong here, the owner must still be able to look, and to choose otherwise.
        with suppress(JujuError):
            steps = self._journal.steps(record)
            Writer(self._fs, self._history, record.changeset_id).clean_up(steps)
            if self._mode == RecoveryMode.AUTO and self._can_revert_whole(steps):
                self.settle(record, Settlement.REVERT)
                return True
        return False

    def _can_revert_whole(self, steps: Sequence[FileStep]) -> bool:
        now = self._look(steps)
        if any(state_of(step, now[step.path]) is State.FOREIGN for step in steps):
            return False
        return not restore(self._fs, inverse(steps), now).blocked

    def _separate_links(self, record: ChangesetRecord, steps: Sequence[FileStep]) -> None:
        """Copy a file that half a move left under two names, as the path policy refuses both."""
        copies = []
        with Cursor(self._fs) as targets, Cursor(self._fs) as sources:
            for step in (step for step in steps if step.moved_from):
                here, there = targets.peek(step.path), sources.peek(step.moved_from or "")
                is_linked = here and there and here.identity == there.identity
                now = whatever_at(targets, step.path, [step.after]) if is_linked else None
                if now and state_of(step, now) is not State.FOREIGN:
                    copies.append(FileStep(step.path, now, now))
        Writer(self._fs, self._history, record.changeset_id).write(copies)

    def _bring_to(
        self,
        record: ChangesetRecord,
        steps: Sequence[FileStep],
        goals: Sequence[FileStep],
        *,
        is_revert: bool = False,
    ) -> set[str]:
        """Bring all but foreign paths to their goals, and make what is then seen durable.

        It returns the files of the databases that a program has kept from going there.
        """
        writer = Writer(self._fs, self._history, record.changeset_id, is_revert=is_revert)
        writer.clean_up(steps)
        now = self._look(goals)
        states = {goal.path: state_of(goal, now[goal.path]) for goal in goals}
        due = {g.path: g for g in with_current_meta(goals, now) if states[g.path] in _STILL_TO_DO}
        of_databases: dict[str, Node | None] = {}
        for database in databases_among(self._fs, goals).values():
            # A database is one thing. If a program has used it since, all its files stay.
            if any(states[goal.path] is State.FOREIGN for goal in database):
                for goal in database:
                    due.pop(goal.path, None)
            elif any(goal.path in due for goal in database):
                of_databases |= {goal.path: now[goal.path] for goal in database}
        # On a disk that ignores case, a foreign file also holds the names that fold to its own.
        taken = {paths.folded_path(p) for p, state in states.items() if state is State.FOREIGN}
        missed = sorted(under(taken, (goal.path for goal in goals if goal.after)))
        to_write = [
            *(FileStep(p, node, node) for p, node in of_databases.items() if node and p not in due),
            *restore_around(self._fs, goals, now, due.values(), missed),
        ]
        writer.write(to_write, skippable_among(to_write, lambda step: step.path in of_databases))
        # What a killed process wrote or removed may still be only in the kernel's cache.
        writer.sync_all(steps)
        return writer.skipped

    def _look(self, steps: Sequence[FileStep]) -> dict[str, Node | None]:
        with Cursor(self._fs) as cursor:
            ordered = sorted(steps, key=lambda step: step.path)
            return {s.path: whatever_at(cursor, s.path, (s.before, s.after)) for s in ordered}


def _as_it_stands(step: FileStep, now: Node | None) -> FileStep | None:
    match state_of(step, now):
        case State.AFTER:
            return step
        case State.BETWEEN:
            half = FileStep(step.path, step.before, now, carried=step.carried, area=step.area)
            return None if same_content(now, step.before) else half
        case _:
            return None
