"""A verification's status, from those of its tasks and from what has become of the files."""

import attrs

from jujucore.spelling import counted, some_of
from jujucore.verify.records import Change, Record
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


def verification_of(record: Record, is_scan_whole: bool) -> Verification:
    run, change = record.run, record.change
    tasks, is_whole = tuple(task.result for task in run.tasks), run.is_whole and is_scan_whole
    if record.is_settled:
        status, summary = _verdict(tasks, change, is_whole)
    else:
        tasks = tuple(attrs.evolve(task, status=Verdict.RUNNING) for task in tasks)
        status, summary = Verdict.RUNNING, "It is still running; ask for its report again."
    freshness = Freshness(
        run.baseline_digest, is_whole, CANNOT_PROVE, change.paths if change else ()
    )
    return Verification(record.verification_id, status, summary, tasks, run.not_run, freshness)


def _verdict(
    tasks: tuple[TaskResult, ...], change: Change | None, is_whole: bool
) -> tuple[Verdict, str]:
    def reasons(status: Verdict) -> list[str]:
        return [f"{task.task_id}: {task.reason}" for task in tasks if task.status is status]

    changed = [_told(change)] if change else []
    if failed := reasons(Verdict.FAILED):
        return Verdict.FAILED, " ".join(failed + changed)
    if changed:
        return Verdict.STALE, " ".join(changed + reasons(Verdict.INCOMPLETE))
    partial = ["Not every file could be looked at, so some may have changed."] * (not is_whole)
    if lacking := reasons(Verdict.INCOMPLETE) + partial:
        return Verdict.INCOMPLETE, " ".join(lacking)
    counts, notes = total([task.tests for task in tasks]), []
    if counts.passed:
        skipped = f", {counts.skipped:,} skipped" * bool(counts.skipped)
        notes.append(f"{counted(counts.passed, 'test')} passed{skipped}.")
    if any(task.evidence is Evidence.TEXT for task in tasks):
        notes.append("The counts are read from text output.")
    if commands := [task.task_id for task in tasks if task.kind is TaskKind.COMMAND]:
        notes.append(f"{some_of(commands)} passed as a command, which shows no test to have run.")
    return Verdict.PASSED, " ".join(notes)


def _told(change: Change) -> str:
    more = f" and {change.count - 3:,} more" * (change.count > 3)
    when = "Written or removed during the run" if change.during_run else "Changed since the run"
    return f"{when}: {', '.join(change.paths[:3])}{more}."
