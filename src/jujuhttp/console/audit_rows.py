"""The audit trail as the console lists it: one row for each call, with what it leads to."""

from typing import Final

from jujucore import ErrorCode, JujuError, Workspace
from jujucore.jobs.results import JobEntry
from jujucore.policy import AuditEvent, Phase

_LINKS: Final = {"apr": "approvalId", "job": "jobId", "cs": "pointId"}


def newest(ws: Workspace, text: str, outcome: str | None, limit: int) -> list[AuditEvent]:
    """The newest events that match. An intent is left out once its call has ended."""
    installation = ws.installation
    clients = installation.access.clients.all() if text else []
    named = [each.client_id for each in clients if text.casefold() in each.name.casefold()]
    events = installation.audit.events(
        ws.workspace_id, outcome=outcome, text=text, principals=named, limit=2 * limit
    )
    ended = {each.operation_id for each in events if each.phase is not Phase.INTENT}
    return [e for e in events if e.phase is not Phase.INTENT or e.operation_id not in ended][:limit]


def details(ws: Workspace, event: AuditEvent) -> dict[str, str | None]:
    """An event's outcome, and the ids of its approval, job and point."""
    found: dict[str, str | None] = {"outcome": event.outcome}
    if event.subject and (name := _LINKS.get(event.subject.partition("_")[0])):
        found[name] = event.subject
    if (job_id := found.get("jobId")) and (job := kept_job(ws, job_id)):
        found["pointId"] = job.changeset_id
    return found


def kept_job(ws: Workspace, job_id: str) -> JobEntry | None:
    try:
        return ws.jobs.entry(job_id)
    except JujuError as error:
        if error.code is ErrorCode.NOT_FOUND:
            return None
        raise
