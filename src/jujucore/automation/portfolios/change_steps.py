"""Patch and plan steps, and the rollback of a portfolio's changesets."""

from contextlib import suppress

from jujucore.automation.portfolios.blueprints import Step
from jujucore.automation.portfolios.execution import PortfolioRun
from jujucore.automation.portfolios.states import Change, Fate, StepState, StepStatus
from jujucore.edits import Draft, Patch
from jujucore.edits.steps import digest_of_steps
from jujucore.errors import ErrorCode, JujuError
from jujucore.history import ChangesetStatus
from jujucore.ids import new_id
from jujucore.messages import some_of
from jujucore.policy import Action
from jujucore.workspace import Workspace


def apply(work: PortfolioRun, step: Step, ws: Workspace) -> None:
    with ws.changes.exclusive():
        draft, changeset_id = _draft(work, step, ws), new_id("cs")
        if draft.steps:
            fields = {"evidence": changeset_id, "begun": digest_of_steps(draft.steps)}
            work.update(
                lambda p: p.with_step(step.id, None, **fields).with_change(step.id, changeset_id)
            )
        try:
            made = ws.changes.write(draft, by=work.by, changeset_id=changeset_id)
        except JujuError:
            if _status_of(ws, changeset_id) is ChangesetStatus.FAILED:
                _forget(work, work.now().step(step.id), None)
            raise
        digests = {ws.workspace_id: ws.verify.tree_digest()}
        work.mark(
            step.id, StepStatus.SUCCEEDED, begun=None, tree_digests=digests, notes=made.warnings
        )


def look_into(work: PortfolioRun, state: StepState, ws: Workspace) -> None:
    """Find out how an interrupted step went, from recovery's verdict on its changeset."""
    changeset_id = state.evidence or ""
    with ws.changes.exclusive():
        status = _status_of(ws, changeset_id)
        if status is ChangesetStatus.FAILED:
            _forget(work, state, StepStatus.PENDING)
        elif status is ChangesetStatus.COMMITTED and ws.changes.digest(changeset_id) == state.begun:
            digest = ""  # Stale from the start, if its files have been worked on since.
            with suppress(JujuError):
                ws.changes.draft_undo(changeset_id)
                digest = ws.verify.tree_digest()
            digests = {ws.workspace_id: digest}
            work.mark(state.id, StepStatus.SUCCEEDED, begun=None, tree_digests=digests)
        else:
            reason = f"{changeset_id} was interrupted, and then undone or kept only in part."
            work.mark(state.id, StepStatus.FAILED, begun=None, reason=reason)


def undo(work: PortfolioRun, change: Change) -> None:
    """The applier refuses to touch a file that has changed since, and the owner then decides."""
    changeset_id, place = change.changeset_id, change.workspace_id
    try:
        with (
            work.audited(place, "rollback", change.step),
            work.reach.enter(work.proposal.mandate, place, Action.MUTATE) as ws,
            ws.changes.exclusive(),
        ):
            status = _status_of(ws, changeset_id)
            if status is ChangesetStatus.COMMITTED:
                ws.changes.write(ws.changes.draft_undo(changeset_id), by=work.by)
    except JujuError as error:
        if work.reach.will_pass(error):
            raise
        reason = work.reason_for(error)
        work.update(lambda portfolio: portfolio.with_fate(changeset_id, Fate.BLOCKED, reason))
        return
    if status is ChangesetStatus.FAILED:
        work.update(lambda portfolio: portfolio.without_change(changeset_id))
    else:
        work.update(lambda portfolio: portfolio.with_fate(changeset_id, Fate.UNDONE))


def _status_of(ws: Workspace, changeset_id: str) -> ChangesetStatus:
    """A changeset that never reached the journal has failed."""
    try:
        return ws.changes.get(changeset_id, diffs=False).status
    except JujuError as error:
        if error.code is ErrorCode.NOT_FOUND:
            return ChangesetStatus.FAILED
        raise


def _draft(work: PortfolioRun, step: Step, ws: Workspace) -> Draft:
    if step.patch:
        draft = ws.changes.draft([Patch(step.patch)])
    else:
        draft = ws.changes.draft_of_plan(step.plan_id or "", step.plan_hash or "", by=work.by)
    if (pins := work.proposal.pins) is not None:
        named = pins[step.id][ws.workspace_id].launch_files
        if others := [path for path in ws.changes.launch_files_in(draft) if path not in named]:
            message = (
                f"The approval did not name {some_of(others)}, from which editors and clients"
                " start programs."
            )
            raise JujuError(ErrorCode.FORBIDDEN, message)
    return draft


def _forget(work: PortfolioRun, state: StepState, status: StepStatus | None) -> None:
    fields = {"evidence": None, "begun": None}
    work.update(lambda p: p.with_step(state.id, status, **fields).without_change(state.evidence))
