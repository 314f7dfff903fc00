"""Proposing work that runs by itself."""

from typing import Annotated

import attrs

from jujucore.automation.schedules import Finding, Run, Schedule, ScheduleSpec
from jujucore.config import Feature
from jujucore.policy import Action
from jujucore.tools.call import Call
from jujucore.tools.declaration import Arguments, Gateway, Paged, tool
from jujucore.tools.paging import fitting, page_of_list
from jujucore.wire import size_of


@attrs.frozen(kw_only=True)
class SchedulePropose(ScheduleSpec, Arguments):
    pass


@attrs.frozen
class Scheduled:
    schedule_id: str
    status: str
    digest: str
    approval_id: str


@tool(Gateway.AUTOMATION, Action.PLAN, feature=Feature.AUTOMATION)
def schedule_propose(call: Call, args: SchedulePropose) -> Scheduled:
    """Propose a task or verification that runs unattended, with no network. Give one trigger:
    everyMs, cron, dates, watch, onCommit or after; none means manual. Nothing runs until the owner
    approves and enables it."""
    schedule = call.host.schedules.propose(
        args, by=call.principal, workspace_id=call.ws.workspace_id, profile=call.profile
    )
    call.warnings += schedule.warnings
    return _brief(schedule)


@attrs.frozen(kw_only=True)
class ScheduleList(Paged):
    schedule_id: Annotated[str | None, "Only this, with its findings and runs."] = None


@attrs.frozen
class Listed:
    schedules: tuple[Schedule, ...]
    findings: tuple[Finding, ...] = ()
    runs: tuple[Run, ...] = ()


@tool(Gateway.AUTOMATION, Action.READ, feature=Feature.AUTOMATION)
def schedule_list(call: Call, args: ScheduleList) -> Listed:
    """List your schedules, newest first."""
    schedules, by = call.host.schedules, call.principal
    if args.schedule_id is None:
        return Listed(page_of_list(call, schedules.list(by=by)))
    schedule = schedules.get(args.schedule_id, by=by)
    call.room -= size_of(schedule)
    found = () if call.resume_at else schedules.findings(args.schedule_id, by=by)
    findings = fitting(call, found, call.room // 2)
    return Listed(
        (schedule,), findings, page_of_list(call, schedules.runs(args.schedule_id, by=by))
    )


@attrs.frozen(kw_only=True)
class ScheduleCancel(Arguments):
    schedule_id: str


@tool(Gateway.AUTOMATION, Action.PLAN, feature=Feature.AUTOMATION)
def schedule_cancel(call: Call, args: ScheduleCancel) -> Scheduled:
    """End your schedule for good, and stop its run."""
    call.host.schedules.cancel(args.schedule_id, by=call.principal)
    return _brief(call.host.schedules.get(args.schedule_id, by=call.principal))


def _brief(schedule: Schedule) -> Scheduled:
    return Scheduled(
        schedule.schedule_id, schedule.status.value, schedule.digest, schedule.approval_id
    )
