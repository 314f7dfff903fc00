"""An undo or a rewind that a person sees first, and that then does no more than they saw."""

from collections.abc import Collection, Iterable
from typing import Final

import attrs

from jujucore.edits.steps import FileStep, same_content
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import WorkspaceFS
from jujucore.history import git_files, live_files
from jujucore.history.activities import is_turn_id
from jujucore.history.comparison import Comparison, authors_of
from jujucore.history.journal import AFTER_ALL
from jujucore.history.results import NotRestored, PathChange
from jujucore.history.reversals import Reversal
from jujucore.history.rewinding import Rewinding, RewindPlan
from jujucore.history.service import Changes
from jujucore.messages import some_of
from jujucore.policy import OWNER
from jujucore.tree.areas import Area

_MOST_ROUNDS: Final = 6


@attrs.frozen
class Offer:
    """What an undo or a rewind would do."""

    target: str
    is_rewind: bool
    reversal: Reversal
    files: tuple[PathChange, ...]
    #: The files that have changed since in other lines, which the undo keeps.
    merged: tuple[str, ...] = ()
    #: The paths whose later changes cannot be merged. The undo leaves them as they are.
    conflicts: tuple[str, ...] = ()


@attrs.frozen
class TakenBack:
    #: None if nothing had to change.
    changeset_id: str | None
    not_restored: tuple[NotRestored, ...]
    warnings: tuple[str, ...]


class TakingBack:
    def __init__(
        self, fs: WorkspaceFS, changes: Changes, rewinding: Rewinding, count: git_files.CountCommits
    ) -> None:
        self._fs = fs
        self._changes = changes
        self._rewinding = rewinding
        self._count = count

    def offer_rewind(self, target: str) -> Offer:
        with self._changes.exclusive(for_reading=True):
            plan = self._rewinding.plan(target)
        # A mark or a time may name another point by the time of the answer.
        fixed = target if is_turn_id(target) else plan.point.changeset_id
        return Offer(fixed, True, plan.reversal, plan.preview.files)

    def offer_undo(self, target: str) -> Offer:
        """It merges round later changes where it must, and leaves out what it cannot merge."""
        changed, conflicts = set[str](), set[str]()
        with self._changes.exclusive(for_reading=True):
            for rounds_left in reversed(range(_MOST_ROUNDS)):
                try:
                    reversal = self._changes.draft_undo(target, merge=bool(changed), keep=conflicts)
                    break
                except JujuError as error:
                    if conflicts and not (rounds_left and "merged" in error.detail):
                        raise _all_changed_since(conflicts) from None
                    if "merged" not in error.detail:
                        raise
                    found = error.detail["paths"]
                    (conflicts if changed else changed).update(map(_listed_as, found))
            comparison = Comparison(self._fs, self._changes.stored, self._count, AFTER_ALL)
            files = comparison.taken_back(reversal)
        merged = tuple(file.path for file in files if file.path in changed)
        return Offer(target, False, reversal, files, merged, tuple(sorted(conflicts)))

    def accept(self, offer: Offer, keep: Iterable[str] = ()) -> TakenBack:
        """Do what was offered, but leave the paths to `keep` as they are.

        If the folder has changed so that it would do more, it raises `FILE_CHANGED`.
        """
        with self._changes.exclusive():
            asked = {*keep, *offer.conflicts}
            kept, notes = self._with_whole_databases(offer, asked), []
            if more := sorted(kept - asked):
                notes.append(
                    "These files were also left alone, to keep their database consistent:"
                    f" {some_of(more)}."
                )
            plan, reversal = self._planned(offer, kept)
            # A dev server keeps making such files, and the offer would always be out of date.
            if new := [s.path for s in _unseen(offer, reversal) if _is_new_output(offer, s)]:
                notes.append(
                    "These files were left alone, as they were made after the preview:"
                    f" {some_of(new)}."
                )
                plan, reversal = self._planned(offer, self._with_whole_databases(offer, kept, new))
            if unseen := [_listed_as(step.path) for step in _unseen(offer, reversal)]:
                names = some_of(sorted(set(unseen)))
                message = (
                    f"These files have changed since the preview: {names}. Nothing was written."
                )
                raise JujuError(ErrorCode.FILE_CHANGED, message, recovery="Look again.")
            if plan is None:
                made = self._changes.write_as_owner("undo", reversal, describe=False)
                return TakenBack(made.changeset_id, reversal.not_restored, (*notes, *made.warnings))
            with self._rewinding.commit(plan, OWNER) as (_, done):
                if done.changeset_id:
                    self._changes.audit("rewind", done.changeset_id)
            return TakenBack(done.changeset_id, done.not_restored, (*notes, *done.warnings))

    def _planned(self, offer: Offer, keep: Collection[str]) -> tuple[RewindPlan | None, Reversal]:
        if offer.is_rewind:
            plan = self._rewinding.plan(offer.target, keep=keep)
            return plan, plan.reversal
        merge = bool(offer.merged or offer.conflicts)
        reversal = self._changes.draft_undo(offer.target, merge=merge, keep=keep)
        # What could not be merged is still the target's work, so that is not undone yet.
        return None, attrs.evolve(
            reversal, targets=(), undoes=None
        ) if offer.conflicts else reversal

    def _with_whole_databases(self, offer: Offer, *kept: Collection[str]) -> set[str]:
        head, named = self._changes.stored.head()[0], {s.path for s in offer.reversal.steps}
        found = set[str]().union(*kept)
        return found.union(*({*live_files.database_files(p, head, named)} & named for p in found))


def _unseen(offer: Offer, reversal: Reversal) -> list[FileStep]:
    """The steps that differ from those offered. An ignored file, such as a log, may have grown."""
    offered = {step.path: step for step in offer.reversal.steps}
    authors, then = authors_of(reversal), authors_of(offer.reversal)

    def was_offered(step: FileStep) -> bool:
        if (seen := offered.get(step.path)) is None or not same_content(seen.after, step.after):
            return False
        if step.area is Area.IGNORED:
            return authors.get(step.path) == then.get(step.path)
        return same_content(seen.before, step.before)

    return [step for step in reversal.steps if not was_offered(step)]


def _is_new_output(offer: Offer, step: FileStep) -> bool:
    is_new = step.path not in offer.reversal.authors
    return is_new and offer.is_rewind and step.area is Area.IGNORED and step.after is None


def _listed_as(path: str) -> str:
    """A repository's own files are listed, and left, as one."""
    git, inside = git_files.split(path)
    return git_files.shown(git) if git and inside else path


def _all_changed_since(conflicts: Collection[str]) -> JujuError:
    message = f"Later changes to {some_of(sorted(conflicts))} cannot be merged with this undo."
    return JujuError(ErrorCode.FILE_CHANGED, message, recovery="Undo those first, or rewind.")
