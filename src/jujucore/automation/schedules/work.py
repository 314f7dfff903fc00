"""A schedule's work in one workspace: getting it ready, starting it, and judging it."""

from collections.abc import Iterator, Sequence
from typing import Final

import attrs

from jujucore.automation.schedules.decisions import SlotDecision, skip
from jujucore.automation.schedules.results import Reason, Run, RunStatus
from jujucore.automation.schedules.spec import VERIFICATION, ScheduleSpec
from jujucore.automation.tasks import (
    OUTPUT_BYTES,
    Recipes,
    failed_tests,
    how_it_ended,
    job_failure,
    verification_failure,
)
from jujucore.errors import ErrorCode, JujuError
from jujucore.ids import digest_of
from jujucore.jobs import Command, Job, JobStatus, Priority
from jujucore.messages import counted, duration_in_words, some_of
from jujucore.policy import Principal
from jujucore.verify import TaskChoice, TaskSelection, Verdict
from jujucore.workspace import Workspace

_STOPPED: Final = "It was stopped before its end."

_CAUTION: Final = (
    "Whoever can edit the project can change what a recipe does. A changed recipe pauses the"
    " schedule; a change to the scripts and code that it runs does not.\n"
    "It starts in shadow mode, and runs nothing until `juju schedule enable`."
)


@attrs.frozen
class ScheduledWork:
    #: Each with its recipe's digest, and each with a command.
    tasks: tuple[TaskChoice, ...]
    commands: tuple[Command, ...]
    selection: TaskSelection | None = None


@attrs.frozen
class RunOutcome:
    status: RunStatus
    summary: str
    #: Failures of one kind make one finding.
    kind: str = ""
    tree_digest: str | None = None
    reason: Reason | None = None


def prepare(
    ws: Workspace, spec: ScheduleSpec, approved: Sequence[TaskChoice] = ()
) -> ScheduledWork:
    """Prepare the work without starting it. With `approved`, it takes exactly those recipes."""
    choices = approved or [*map(TaskChoice, spec.tasks)]
    recipes = Recipes(
        ws=ws, priority=Priority.SCHEDULED, is_offline=True, timeout_ms=spec.timeout_ms
    )
    if spec.verify:
        selection = recipes.selection(choices, is_bare=not spec.tasks)
        return ScheduledWork(selection.choices, selection.commands, selection)
    command = recipes.command(choices[0], spec.args)
    return ScheduledWork((TaskChoice(choices[0].task_id, command.recipe[0]),), (command,))


def lacking_sandbox(ws: Workspace) -> SlotDecision | None:
    if (backend := ws.jobs.sandbox.backend).is_full:
        return None
    return skip(Reason.NO_SANDBOX, f"Unattended runs need a full sandbox, and this is {backend}.")


def ready(
    ws: Workspace, spec: ScheduleSpec, approved: Sequence[TaskChoice]
) -> ScheduledWork | SlotDecision:
    """Return the prepared work, or the workspace's reason not to start it."""
    if lacking := lacking_sandbox(ws):
        return lacking
    try:
        work = prepare(ws, spec, approved)
    except JujuError as error:
        if error.code not in (ErrorCode.FILE_CHANGED, ErrorCode.NOT_FOUND):
            raise
        return skip(Reason.RECIPE_CHANGED, error.message)
    if ws.freeze.is_held:
        return skip(Reason.FREEZE, "A release gate has frozen the repository.")
    if spec.require_clean and (entries := ws.git.status().entries):
        return skip(Reason.DIRTY, f"Not committed: {some_of([each.path for each in entries])}.")
    return work


def start(ws: Workspace, work: ScheduledWork, run: Run, by: Principal) -> Run:
    if work.selection:
        return attrs.evolve(run, verification_id=ws.verify.launch(work.selection, by=by))
    return attrs.evolve(run, job_id=ws.jobs.launch(work.commands, by=by)[0])


def stop(ws: Workspace, run: Run) -> None:
    if run.verification_id:
        ws.verify.cancel(run.verification_id)
    elif run.job_id:
        ws.jobs.stop(run.job_id)


def ending(ws: Workspace, run: Run) -> RunOutcome | None:
    """Return the run's outcome, or None while it runs."""
    if run.verification_id:
        return _of_verification(ws, run.verification_id)
    job = ws.jobs.get(run.job_id, max_bytes=OUTPUT_BYTES) if run.job_id else None
    if job is None or job.status is JobStatus.INTERRUPTED_ON_RESTART:
        return uncertain()
    return _of_job(ws, job) if job.status.is_final else None


def uncertain() -> RunOutcome:
    summary = (
        "The process that started this run ended first, so how far the run got is unknown. It is"
        " not repeated."
    )
    return RunOutcome(RunStatus.UNCERTAIN, summary, "uncertain")


def _of_job(ws: Workspace, job: Job) -> RunOutcome:
    changes = f" It made {job.changeset_id}." if job.changeset_id else ""
    if job.succeeded:
        digest = ws.verify.tree_digest()
        return RunOutcome(RunStatus.PASSED, how_it_ended(job) + changes, tree_digest=digest)
    if job.status is JobStatus.CANCELLED:
        return RunOutcome(RunStatus.CANCELLED, _STOPPED + changes)
    summary = f"{job_failure(job)}{changes}"
    return RunOutcome(RunStatus.FAILED, summary, how_it_ended(job))


def _of_verification(ws: Workspace, verification_id: str) -> RunOutcome | None:
    # Taken first: if the report then says `passed`, these files are the ones that passed.
    digest, found = ws.verify.tree_digest(), ws.verify.report(verification_id)
    statuses = [ws.jobs.entry(task.job_id).status for task in found.tasks if task.job_id]
    if found.status is Verdict.RUNNING or any(t.status is Verdict.RUNNING for t in found.tasks):
        return None
    if JobStatus.CANCELLED in statuses:
        return RunOutcome(RunStatus.CANCELLED, _STOPPED)
    if found.status is Verdict.PASSED:
        return RunOutcome(RunStatus.PASSED, found.summary, tree_digest=digest)
    if found.status is Verdict.STALE:
        return RunOutcome(RunStatus.STALE, found.summary)
    kind = digest_of([failed_tests(found), [task.status for task in found.tasks]])
    return RunOutcome(RunStatus.FAILED, verification_failure(found), kind)


def when(spec: ScheduleSpec) -> str:
    if spec.every_ms:
        return f"every {duration_in_words(spec.every_ms)}"
    if spec.cron or spec.dates:
        return f"at {spec.cron or ', '.join(spec.dates)} ({spec.time_zone})"
    if spec.watch:
        return f"when files change: {', '.join(spec.watch)}"
    if spec.after:
        return f"when {'a verification' if spec.after == VERIFICATION else spec.after} passes"
    return "at each new commit" if spec.on_commit else "when the owner triggers it"


def approval_text(
    spec: ScheduleSpec,
    principal: str,
    digest: str,
    works: Sequence[tuple[Workspace, ScheduledWork]],
) -> str:
    kind = "verification" if spec.verify else "task"

    def lines() -> Iterator[str]:
        # Before anything that a client or a project wrote.
        yield _CAUTION
        yield f"Schedule {spec.name!r}: a {kind}, {when(spec)}."
        yield f"It runs unattended as {principal}, and only in a full sandbox."
        yield (
            f"In each workspace: at most {counted(spec.daily_budget, 'start')} in 24 hours;"
            f" cooldown {duration_in_words(spec.cooldown_ms)}; backoff from"
            f" {duration_in_words(spec.backoff_ms)};"
            f" a pause after {counted(spec.max_failures, 'failure')} in a row;"
            f" {'never' if spec.require_clean else 'also'} with uncommitted work."
        )
        yield f"Digest {digest}"
        for ws, work in works:
            for task, command in zip(work.tasks, work.commands, strict=True):
                yield f"\nIn {str(ws.root)!r} ({ws.workspace_id}):"
                longest = duration_in_words(command.timeout_ms)
                yield f"{task.task_id}, recipe {task.recipe_digest}, for {longest} at most"
                yield command.review().rstrip("\n")

    return "\n".join(lines()) + "\n"
