"""A schedule's work in one workspace: getting it ready, starting it, and judging it."""

from collections.abc import Sequence
from typing import Final

import attrs

from jujucore.automation import endings
from jujucore.automation.schedules.decisions import Decision, skip
from jujucore.automation.schedules.results import Reason, Run, RunStatus
from jujucore.automation.schedules.spec import ScheduleSpec
from jujucore.automation.tasks import Recipes
from jujucore.errors import ErrorCode, JujuError
from jujucore.ids import digest_of
from jujucore.jobs import Command, Job, JobStatus, Priority
from jujucore.messages import some_of
from jujucore.policy import Principal
from jujucore.verify import Selection, TaskChoice, Verdict
from jujucore.workspace import Workspace

_STOPPED: Final = "It was stopped before its end."


@attrs.frozen
class Work:
    #: Each with its recipe's digest, and each with a command.
    tasks: tuple[TaskChoice, ...]
    commands: tuple[Command, ...]
    selection: Selection | None = None


@attrs.frozen
class Ending:
    status: RunStatus
    summary: str
    #: Failures of one kind make one finding.
    kind: str = ""
    tree_digest: str | None = None
    reason: Reason | None = None


def prepare(ws: Workspace, spec: ScheduleSpec, approved: Sequence[TaskChoice] = ()) -> Work:
    """With `approved`, exactly those recipes. It starts nothing."""
    choices = approved or [*map(TaskChoice, spec.tasks)]
    recipes = Recipes(
        ws=ws, priority=Priority.SCHEDULED, is_offline=True, timeout_ms=spec.timeout_ms
    )
    if spec.verify:
        selection = recipes.selection(choices, is_bare=not spec.tasks)
        return Work(selection.choices, selection.commands, selection)
    command = recipes.command(choices[0], spec.args)
    return Work((TaskChoice(choices[0].task_id, command.recipe[0]),), (command,))


def lacking_sandbox(ws: Workspace) -> Decision | None:
    if (backend := ws.jobs.sandbox.backend).is_full:
        return None
    return skip(Reason.NO_SANDBOX, f"Unattended runs need a full sandbox, and this is {backend}.")


def ready(ws: Workspace, spec: ScheduleSpec, approved: Sequence[TaskChoice]) -> Work | Decision:
    """The work, or what the workspace has against it."""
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


def start(ws: Workspace, work: Work, run: Run, by: Principal) -> Run:
    if work.selection:
        return attrs.evolve(run, verification_id=ws.verify.launch(work.selection, by=by))
    return attrs.evolve(run, job_id=ws.jobs.launch(work.commands, by=by)[0])


def stop(ws: Workspace, run: Run) -> None:
    if run.verification_id:
        ws.verify.cancel(run.verification_id)
    elif run.job_id:
        ws.jobs.stop(run.job_id)


def ending(ws: Workspace, run: Run) -> Ending | None:
    """None while it runs."""
    if run.verification_id:
        return _of_verification(ws, run.verification_id)
    job = ws.jobs.get(run.job_id, max_bytes=endings.OUTPUT_BYTES) if run.job_id else None
    if job is None or job.status is JobStatus.INTERRUPTED_ON_RESTART:
        return uncertain()
    return _of_job(ws, job) if job.status.is_final else None


def uncertain() -> Ending:
    summary = "Its process ended before it did, so how far it got is unknown. It is not repeated."
    return Ending(RunStatus.UNCERTAIN, summary, "uncertain")


def _of_job(ws: Workspace, job: Job) -> Ending:
    changes = f" It made {job.changeset_id}." * bool(job.changeset_id)
    if job.succeeded:
        digest = ws.verify.tree_digest()
        return Ending(RunStatus.PASSED, endings.how_it_ended(job) + changes, tree_digest=digest)
    if job.status is JobStatus.CANCELLED:
        return Ending(RunStatus.CANCELLED, _STOPPED + changes)
    summary = f"{endings.job_failure(job)}{changes}"
    return Ending(RunStatus.FAILED, summary, endings.how_it_ended(job))


def _of_verification(ws: Workspace, verification_id: str) -> Ending | None:
    # Taken first: if the report then says `passed`, these files are the ones that passed.
    digest, found = ws.verify.tree_digest(), ws.verify.report(verification_id)
    statuses = [ws.jobs.entry(task.job_id).status for task in found.tasks if task.job_id]
    if found.status is Verdict.RUNNING or any(t.status is Verdict.RUNNING for t in found.tasks):
        return None
    if JobStatus.CANCELLED in statuses:
        return Ending(RunStatus.CANCELLED, _STOPPED)
    if found.status is Verdict.PASSED:
        return Ending(RunStatus.PASSED, found.summary, tree_digest=digest)
    if found.status is Verdict.STALE:
        return Ending(RunStatus.STALE, found.summary)
    kind = digest_of([endings.failed_tests(found), [task.status for task in found.tasks]])
    return Ending(RunStatus.FAILED, endings.verification_failure(found), kind)
