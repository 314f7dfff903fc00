"""A verification's status, from those of its tasks and from what has become of the files."""

from collections.abc import Sequence
from typing import Final

import attrs

from jujucore.messages import clipped, counted, some_of
from jujucore.verify.records import SourceChange, Started, VerificationRecord, VerificationRun
from jujucore.verify.results import (
    CANNOT_PROVE,
    Evidence,
    Freshness,
    TaskKind,
    TaskResult,
    Verdict,
    Verification,
    total,
)

_MOST_NAMED: Final = 20
_MOST_REASONS: Final = 4
_LONGEST_COMMAND: Final = 300


def verification_of(record: VerificationRecord, is_scan_whole: bool) -> Verification:
    run, change = record.run, record.change
    tasks, is_whole = tuple(task.result for task in run.tasks), run.is_whole and is_scan_whole
    if record.is_settled:
        status, summary = _verdict(tasks, change, is_whole, run)
        deselected = (t for t in tasks if t.deselected)
        counts = [f"{counted(t.deselected, 'deselected test')} of {t.task_id}" for t in deselected]
        summary += selected_sentence(run.tasks) + not_run_sentence([*run.left_out, *counts])
    else:
        tasks = tuple(attrs.evolve(task, status=Verdict.RUNNING) for task in tasks)
        status, summary = Verdict.RUNNING, "It is still running; ask for its report again."
    freshness = Freshness(
        run.baseline_digest, is_whole, CANNOT_PROVE, change.paths if change else ()
    )
    return Verification(record.verification_id, status, summary, tasks, run.not_run, freshness)


def selected_sentence(tasks: Sequence[Started]) -> str:
    """What a summary says of the commands and arguments that the caller chose."""
    commands = (task.result.command.strip() for task in tasks if task.is_custom)
    shown = [f"`{clipped(command, _LONGEST_COMMAND)}`" for command in commands]
    return f" Selected: {some_of(shown, _MOST_REASONS)}." if shown else ""


def not_run_sentence(left_out: Sequence[str]) -> str:
    """What a summary ends with, if tests were left out."""
    return f" Not run: {some_of(left_out, _MOST_NAMED)}." if left_out else ""


def _verdict(
    tasks: tuple[TaskResult, ...], change: SourceChange | None, is_whole: bool, run: VerificationRun
) -> tuple[Verdict, str]:
    def reasons(status: Verdict) -> list[str]:
        found = [task for task in tasks if task.status is status]
        sentences = [f"{task.task_id}: {task.reason}" for task in found[:_MOST_REASONS]]
        if rest := [task.task_id for task in found[_MOST_REASONS:]]:
            sentences.append(f"Also {status}: {some_of(rest, _MOST_NAMED)}.")
        return sentences

    changed = [_change_sentence(change)] if change else []
    if failed := reasons(Verdict.FAILED):
        return Verdict.FAILED, " ".join(failed + changed)
    if changed:
        return Verdict.STALE, " ".join(changed + reasons(Verdict.INCOMPLETE))
    lacking = [*reasons(Verdict.INCOMPLETE), *run.gaps[:_MOST_REASONS]]
    if not is_whole:
        lacking.append("Not every file could be looked at, so some may have changed.")
    counts, notes = total([task.tests for task in tasks]), []
    if not (lacking or counts.passed) and any(task.may_have_no_tests for task in run.tasks):
        lacking.append("No test ran.")
    if lacking:
        return Verdict.INCOMPLETE, " ".join(lacking)
    if counts.passed:
        skipped = f", {counts.skipped:,} skipped" if counts.skipped else ""
        notes.append(f"{counted(counts.passed, 'test')} passed{skipped}.")
    if any(task.evidence is Evidence.TEXT for task in tasks):
        notes.append("The counts are read from text output.")
    if commands := [task.task_id for task in tasks if task.kind is TaskKind.COMMAND]:
        notes.append(
            f"{some_of(commands)} passed as a command, which does not show that any test ran."
        )
    return Verdict.PASSED, " ".join(notes)


def _change_sentence(change: SourceChange) -> str:
    more = f" and {change.count - 3:,} more" if change.count > 3 else ""
    when = "Written or removed during the run" if change.during_run else "Changed since the run"
    return f"{when}: {', '.join(change.paths[:3])}{more}."
