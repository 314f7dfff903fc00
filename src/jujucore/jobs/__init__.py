"""Commands, run as jobs that belong to the workspace: `ws.jobs`."""

from jujucore.jobs.commands import Command, JobOptions, Priority
from jujucore.jobs.output import Output
from jujucore.jobs.results import Job, JobEntry, JobStatus
from jujucore.jobs.service import Jobs

__all__ = ["Command", "Job", "JobEntry", "JobOptions", "JobStatus", "Jobs", "Output", "Priority"]
