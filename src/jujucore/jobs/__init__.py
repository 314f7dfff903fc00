"""Commands, run as jobs that belong to the workspace: `ws.jobs`."""

from jujucore.jobs.manager import Command, Jobs
from jujucore.jobs.records import Job, JobStatus

__all__ = ["Command", "Job", "JobStatus", "Jobs"]
