"""Carrying out a rewind, also beside programs that go on writing in the folder."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from typing import Final

import attrs

from jujucore.edits.steps import FileStep, digest_of_steps
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import WorkspaceFS
from jujucore.fs.git.repository import Repository
from jujucore.history.comparison import Comparison
from jujucore.history.git_files import CountCommits
from jujucore.history.journal import AFTER_ALL, ChangesetRecord, ChangesetStatus
from jujucore.history.results import Changeset, Rewound
from jujucore.history.reversals import (
    Paths,
    Reversal,
    check_known,
    chosen_paths,
    plan_rewind,
    recorded_names,
)
from jujucore.history.service import Changes
from jujucore.history.targets import Targets
from jujucore.messages import clipped, some_of
from jujucore.policy import Principal
from jujucore.tree.areas import Area

_MOST_ATTEMPTS: Final = 4


@attrs.frozen
class RewindPlan:
    point: ChangesetRecord
    #: The folder as it was when the rewind was planned.
    newest: ChangesetRecord
    chosen: Collection[str]
    reversal: Reversal
    preview: Rewound
    keep: Collection[str] = ()

    @property
    def digest(self) -> str:
        """What an approval is for. A server's growing log must not make each one out of date."""
        return digest_of_steps(step for step in self.reversal.steps if not self._is_output(step))

    def _is_output(self, step: FileStep) -> bool:
        authors = self.reversal.authors.get(step.path, ())
        return step.area is Area.IGNORED and any(each.is_background for each in authors)


class Rewinding:
    """Its caller holds `ws.changes.exclusive()`, and may ask between a plan and its commit."""

    def __init__(
        self, fs: WorkspaceFS, changes: Changes, targets: Targets, count: CountCommits
    ) -> None:
        self._fs = fs
        self._changes = changes
        self._history = changes.stored
        self._recorder = changes.recorder
        self._targets = targets
        self._count = count

    def plan(self, target: str | None, paths: Paths = (), keep: Collection[str] = ()) -> RewindPlan:
        """The paths to `keep` count only with a target."""
        chosen, newest = chosen_paths(self._fs, paths), self._recorder.record(scan=True)
        chosen = recorded_names(self._fs, self._history, chosen)
        check_known(self._fs, self._history, chosen)
        if target is None:
            point, reversal = self._to_newest_turn(chosen)
        else:
            reversal = self._reversal(point := self._targets.resolve(target), chosen, keep=keep)
        label = f"Rewind to {clipped(target) if target else point.changeset_id}"
        plan = self._described(point, newest, chosen, attrs.evolve(reversal, label=label))
        return attrs.evolve(plan, keep=keep)

    @contextmanager
    def commit(self, plan: RewindPlan, by: Principal) -> Iterator[tuple[Reversal, Rewound]]:
        """Write the plan, less the files that others change meanwhile, which it lists.

        The writer skips most of those. It cannot skip git's files or half a move, so a change there
        fails the pass, and the rest is planned anew. The block runs inside the transaction that
        records the rewind as committed.
        """
        planned_at, keep, busy = plan.newest.seq, plan.keep, set[str]()
        with ExitStack() as committing:
            for attempt in count(1):
                try:
                    writing = self._changes.writing(plan.reversal, by, None, describe=False)
                    written, made = committing.enter_context(writing)
                    break
                except JujuError as error:
                    if error.code is not ErrorCode.FILE_CHANGED or attempt == _MOST_ATTEMPTS:
                        raise
                    busy.update(error.detail.get("paths", ()))
                newest = self._recorder.record(scan=True)
                since = self._history.journal.steps_between(planned_at)
                busy.update(step.path for _, step in since)
                rest = self._reversal(plan.point, plan.chosen, busy, keep)
                rest = attrs.evolve(rest, label=plan.reversal.label)
                plan = self._described(plan.point, newest, plan.chosen, rest)
            assert isinstance(written, Reversal)
            yield written, _done(plan.preview, written, made)

    def _reversal(
        self,
        point: ChangesetRecord,
        chosen: Collection[str],
        busy: Collection[str] = (),
        keep: Collection[str] = (),
    ) -> Reversal:
        unread = {each.path for each in self._recorder.unprotected}
        return plan_rewind(self._fs, self._history, point, chosen, unread, busy, keep)

    def _to_newest_turn(self, chosen: Collection[str]) -> tuple[ChangesetRecord, Reversal]:
        """The way to the start of the newest turn before which the folder was different."""
        turns, notes = self._targets.turns_back(), []
        for turn_id, start in turns:
            if not chosen and self._targets.saw_only_logs_grow(turn_id):
                notes.append(f"The turn {turn_id} was skipped, as only logs grew during it.")
                continue
            reversal = self._reversal(start, chosen)
            if reversal.steps or reversal.not_restored:
                # With nothing to write, the next bare rewind would stop at this turn again.
                if not reversal.steps and (earlier := next(turns, None)):
                    notes.append(f"To go further back, name the turn before: {earlier[0]}.")
                return start, attrs.evolve(reversal, warnings=(*notes[-10:], *reversal.warnings))
            own = self._history.journal.of_turn(turn_id)
            if not chosen and all(each.status is ChangesetStatus.COMMITTED for each in own):
                notes.append(
                    f"The turn {turn_id} was skipped, as it has left nothing to take back."
                )
        recovery = "`juju timeline` shows the points that you can name."
        raise JujuError(ErrorCode.NOT_FOUND, "There is no turn to take back.", recovery=recovery)

    def _described(
        self,
        point: ChangesetRecord,
        newest: ChangesetRecord,
        chosen: Collection[str],
        reversal: Reversal,
    ) -> RewindPlan:
        warnings = (*reversal.warnings, *self._out_of_reach(reversal))
        files = Comparison(self._fs, self._history, self._count, AFTER_ALL).taken_back(reversal)
        preview = Rewound(
            point.changeset_id, newest.changeset_id, files, reversal.not_restored, None, warnings
        )
        return RewindPlan(point, newest, chosen, attrs.evolve(reversal, warnings=warnings), preview)

    def _out_of_reach(self, reversal: Reversal) -> Iterator[str]:
        folders = self._history.head()[0].stamps
        if unread := [each.path for each in self._recorder.unprotected if each.path in folders]:
            yield f"JUJU could not look into {some_of(unread)}, so what changed there stays."
        if any(s.area is Area.GIT and "/refs/remotes/" in s.path for s in reversal.steps):
            yield "What was pushed stays on the remote. Only git's record of it goes back."
        if (repository := Repository.around(self._fs.root)) is None:
            return
        own = repository.folders[0]
        if not (own.is_relative_to(self._fs.root) or self._fs.linked_git):
            yield "The repository lies outside this folder, so git's state is not rewound."
        elif (own / "index.lock").exists():
            yield (
                "Git's index.lock stays, as git may still be running. If it is not, delete that"
                " file."
            )


def _done(preview: Rewound, written: Reversal, made: Changeset) -> Rewound:
    skipped = set(written.skipped)
    return attrs.evolve(
        preview,
        files=tuple(file for file in preview.files if file.path not in skipped),
        not_restored=written.not_restored,
        changeset_id=made.changeset_id,
        warnings=made.warnings,
    )
