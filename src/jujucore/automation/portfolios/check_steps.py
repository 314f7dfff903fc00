"""Verification and release steps."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial

from jujucore.automation.portfolios.blueprints import Step
from jujucore.automation.portfolios.execution import PortfolioRun
from jujucore.automation.portfolios.states import Manifest, Released, StepStatus
from jujucore.automation.tasks import verification_failure
from jujucore.ids import digest_of
from jujucore.verify import Release, Verdict, Verification
from jujucore.wire import to_wire
from jujucore.workspace import Workspace


def verify(work: PortfolioRun, step: Step, ws: Workspace) -> None:
    verification_id = ws.verify.launch(work.selection(ws, step), by=work.by)
    work.mark(step.id, evidence=verification_id)
    _awaited(work, ws, verification_id)
    # The digest is taken first: if the report then says `passed`, these files are what passed.
    digests, found = {ws.workspace_id: ws.verify.tree_digest()}, ws.verify.report(verification_id)
    if found.status is Verdict.PASSED:
        work.mark(step.id, StepStatus.SUCCEEDED, reason=found.summary, tree_digests=digests)
    else:
        _fall_short(work, step, [ws], verification_failure(found))


def release(work: PortfolioRun, step: Step, *places: Workspace) -> None:
    def gate(ws: Workspace) -> Release:
        return ws.verify.gate(work.selection(ws, step), 0, by=work.by, is_frozen=True)

    with ExitStack() as frozen:
        freezes = {ws.freeze.repository: ws.freeze for ws in places}
        for key in sorted(freezes):
            frozen.enter_context(freezes[key].hold())
        if work.pause_if_stale(step.id):
            return
        problems = []
        for ws in places:
            if verification_id := gate(ws).verification_id:
                found = _awaited(work, ws, verification_id)
                if found.status is not Verdict.PASSED:
                    problems.append(f"{ws.root.name}: {verification_failure(found)}")
        # The freeze does not hold off a person, so all are looked at again once every run is over.
        released, digests = [], {}
        for ws in () if problems else places:
            digests[ws.workspace_id], answer = ws.verify.tree_digest(), gate(ws)
            problems += [f"{ws.root.name}: {blocker.message}" for blocker in answer.blockers]
            if answer.manifest:
                released.append(Released(ws.root.name, answer.manifest))
            elif answer.verification_id:
                ws.verify.cancel(answer.verification_id)
        if problems:
            _fall_short(work, step, places, " ".join(problems))
        elif not work.pause_if_stale(step.id):
            released.sort(key=lambda each: (each.name, each.manifest.commit))
            manifest = Manifest(digest_of([to_wire(each) for each in released]), tuple(released))
            work.mark(step.id, StepStatus.SUCCEEDED, manifest=manifest, tree_digests=digests)


def _awaited(work: PortfolioRun, ws: Workspace, verification_id: str) -> Verification:
    def ended(wait_ms: int) -> Verification | None:
        # Asking for the verdict scans the tree, which is too much for every poll.
        if not all(ws.jobs.wait_for_status(job_id, wait_ms).status.is_final for job_id in job_ids):
            return None
        return ws.verify.wait(verification_id)

    job_ids = [task.job_id for task in ws.verify.report(verification_id).tasks if task.job_id]
    return work.follow(ended, partial(ws.verify.cancel, verification_id))


def _fall_short(work: PortfolioRun, step: Step, places: Sequence[Workspace], reason: str) -> None:
    if work.now().cancelled:
        work.mark(step.id, StepStatus.CANCELLED)
    elif any(map(work.is_leaving, places)):
        work.mark(step.id, StepStatus.PENDING, evidence=None)
    else:
        work.mark(step.id, StepStatus.FAILED, reason=reason)
