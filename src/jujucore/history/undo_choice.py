"""Which changesets an undo takes back: those that an id stands for, or the newest work."""

from collections.abc import Callable
from typing import Final, TypeAlias

import attrs

from jujucore.edits import ChangeSource
from jujucore.edits.steps import INSTALLED_FOLDER
from jujucore.errors import ErrorCode, JujuError
from jujucore.history import git_files
from jujucore.history.activities import Cause, is_turn_id
from jujucore.history.journal import ChangesetRecord, ChangesetStatus, Journal
from jujucore.history.reversals import Reversal
from jujucore.history.stored import History
from jujucore.messages import clipped, well_formed
from jujucore.tree.areas import Area

#: It plans the undo of changesets, given newest first.
PlanUndo: TypeAlias = Callable[[list[ChangesetRecord]], Reversal]

_TAKING_BACK: Final = (ChangeSource.ROLLBACK, ChangeSource.PUT_BACK)


def undo_named(history: History, target: str, plan: PlanUndo) -> Reversal:
    if target.isprintable() and history.marks.seq_of(target):
        message = f"{target} is a mark, and an undo takes back a change."
        raise JujuError(ErrorCode.NOT_FOUND, message, recovery="Rewind to it instead.")
    draft = plan(_named(history.journal, target))
    if not draft.steps:
        notes = [*draft.warnings, *(f"{n.path}: {n.reason}." for n in draft.not_restored[:5])]
        message = " ".join([f"There is nothing left of {target} to undo.", *notes])
        raise JujuError(ErrorCode.FILE_CHANGED, message, recovery="Name another changeset.")
    return _labelled(draft, target)


def undo_newest(history: History, plan: PlanUndo) -> Reversal:
    passed_over = []
    for record in history.journal.newest_first():
        is_work = record.cause in (Cause.EDIT, Cause.COMMAND, Cause.TOOL)
        stands = record.status is ChangesetStatus.COMMITTED
        if not (is_work and stands) or record.source in _TAKING_BACK:
            continue
        if reason := _why_passed_over(history, record):
            passed_over.append(
                f"The changeset {record.changeset_id} was skipped, as it only {reason}."
            )
        elif (draft := plan(_with_rest_of_command(history.journal, record))).steps:
            draft = attrs.evolve(draft, warnings=(*passed_over[:10], *draft.warnings))
            return _labelled(draft, record.changeset_id)
    message = " ".join(["There is nothing to undo.", *passed_over[:10]])
    raise JujuError(ErrorCode.NOT_FOUND, message, recovery="`juju timeline` shows the history.")


def _named(journal: Journal, target: str) -> list[ChangesetRecord]:
    """The changesets that an id stands for, newest first."""
    if is_turn_id(target):
        if not (points := journal.of_turn(target)):
            message = f"There is no turn {clipped(target)} that has changed anything."
            raise JujuError(ErrorCode.NOT_FOUND, message, recovery="`juju timeline` lists them.")
        if not (standing := journal.in_effect_among(points)):
            raise _not_in_effect(points[0])
        return standing
    if not target.startswith("cs_") and journal.has_steps_on(well_formed(target)):
        message = f"{clipped(target)} is a path, and an undo takes back a change."
        raise JujuError(ErrorCode.NOT_FOUND, message, recovery="Pass it with --path.")
    record = journal.get(target)
    if record.source is ChangeSource.FIRST:
        message = "The first point cannot be undone, as nothing is known of the time before it."
        raise JujuError(ErrorCode.INVALID_INPUT, message, recovery="Name a later point.")
    if record.status is not ChangesetStatus.COMMITTED:
        raise _not_in_effect(record)
    return _with_rest_of_command(journal, record)


def _with_rest_of_command(journal: Journal, record: ChangesetRecord) -> list[ChangesetRecord]:
    """A look during a command splits it into several points. Its last stands for them all."""
    job_id = record.origin.job_id if record.origin else None
    points = journal.of_job(job_id) if job_id else []
    own = journal.in_effect_among(
        each for each in points if each.cause in (Cause.COMMAND, Cause.TOOL)
    )
    last = next((each for each in own if each.source is not ChangeSource.PUT_BACK), None)
    return own if last == record else [record]


def _why_passed_over(history: History, record: ChangesetRecord) -> str | None:
    """A test run or a commit after an edit is not what a bare undo is meant to take back."""
    if record.cause is Cause.EDIT:
        return None
    steps = history.journal.steps(record)
    if all(INSTALLED_FOLDER in (step.before, step.after) for step in steps):
        return "installed or removed packages"
    in_git = [step for step in steps if step.area is Area.GIT]
    others = [step for step in steps if step.area is not Area.GIT]
    if any(step.area is not Area.IGNORED or step.removes for step in others):
        return None
    if all(map(git_files.only_takes_notes, in_git)):
        return "made or changed ignored files" if others else "added to git's logs"
    return "added commits" if git_files.only_adds_commits(history, in_git) else None


def _labelled(draft: Reversal, target: str) -> Reversal:
    missed = (f"Not restored: {each.path}, as {each.reason}." for each in draft.not_restored[:10])
    return attrs.evolve(
        draft, label=f"Undo {target}", named=target, warnings=(*draft.warnings, *missed)
    )


def _not_in_effect(record: ChangesetRecord) -> JujuError:
    if record.status is ChangesetStatus.ROLLED_BACK:
        message = f"{record.changeset_id} has been rolled back already."
        recovery = "To bring it back, roll back the changeset that undid it."
        return JujuError(ErrorCode.FILE_CHANGED, message, recovery=recovery)
    message = f"{record.changeset_id} failed, so there is nothing to undo."
    return JujuError(ErrorCode.INVALID_INPUT, message, recovery="Name a committed changeset.")
