"""Recipes and verifications that run by themselves, once approved: `host.schedules`."""

from jujucore.automation.schedules.results import Finding, Run, RunStatus, Schedule
from jujucore.automation.schedules.service import Schedules
from jujucore.automation.schedules.spec import ScheduleSpec
from jujucore.automation.schedules.work import when

__all__ = [
    "Finding",
    "Run",
    "RunStatus",
    "Schedule",
    "ScheduleSpec",
    "Schedules",
    "when",
]
