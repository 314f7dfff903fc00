"""Task steps. Nobody can tell what a task that was cut off has done, so it is never repeated."""

from typing import Any, Final

import attrs

from jujucore.automation import tasks
from jujucore.automation.portfolios.blueprints import Step
from jujucore.automation.portfolios.execution import PortfolioRun
from jujucore.automation.portfolios.states import StepState, StepStatus
from jujucore.errors import JujuError
from jujucore.ids import new_id
from jujucore.jobs import Job, JobStatus
from jujucore.workspace import Workspace

_CUT_OFF: Final = "It was cut off, and may have done all of its work, some or none."


def run(work: PortfolioRun, step: Step, ws: Workspace) -> None:
    command = work.command(ws, step)
    # The job's title is how it is found again, should this process die before it has the id.
    label = f"[{work.portfolio_id} {step.id} {new_id('try')}]"
    work.mark(step.id, begun=label, evidence=None)
    with ws.jobs.attending():
        try:
            titled = attrs.evolve(command, title=f"{label} {command.text}")
            (job_id,) = ws.jobs.launch([titled], by=work.by)
        except JujuError:
            work.mark(step.id, begun=None)
            raise
        work.mark(step.id, evidence=job_id)
        _see_out(work, step.id, ws, job_id, was_cut_off=False)


def look_into(work: PortfolioRun, state: StepState, ws: Workspace) -> None:
    titled = (job.job_id for job in ws.jobs.list() if job.command.startswith(state.begun or ""))
    if job_id := next(titled, None):
        _see_out(work, state.id, ws, job_id, was_cut_off=True)
    else:
        # A power cut can take a job's row with it.
        work.mark(state.id, StepStatus.UNCERTAIN, begun=None, reason=_CUT_OFF)


def _see_out(
    work: PortfolioRun, step_id: str, ws: Workspace, job_id: str, *, was_cut_off: bool
) -> None:
    def ended(wait_ms: int) -> Job | None:
        job = ws.jobs.wait(job_id, wait_ms, max_bytes=tasks.OUTPUT_BYTES)
        return job if job.status.is_final else None

    job = work.follow(ended, lambda: ws.jobs.stop(job_id))
    is_cancelled = job.status is JobStatus.CANCELLED
    fields: dict[str, Any] = {"begun": None, "evidence": job_id, "notes": job.warnings}
    if job.succeeded:
        status = StepStatus.SUCCEEDED
        fields["tree_digests"] = {ws.workspace_id: ws.verify.tree_digest()}
    elif is_cancelled and work.now().cancelled:
        status = StepStatus.CANCELLED
    elif job.status is JobStatus.INTERRUPTED_ON_RESTART or (
        is_cancelled and (was_cut_off or work.is_leaving(ws))
    ):
        status, fields["reason"] = StepStatus.UNCERTAIN, _CUT_OFF
    else:
        status, fields["reason"] = StepStatus.FAILED, tasks.job_failure(job)
    made = job.changeset_id
    work.update(lambda p: p.with_step(step_id, status, **fields).with_change(step_id, made))
