"""Test runs as evidence, and the release gate: `ws.verify`."""

from jujucore.verify.default_tasks import MOST_TASKS
from jujucore.verify.release import Blocker, Release, ReleaseManifest
from jujucore.verify.results import Counts, Failure, TaskChoice, TaskResult, Verdict, Verification
from jujucore.verify.selection import TaskSelection
from jujucore.verify.service import Verify
from jujucore.verify.sources import Fingerprint

__all__ = [
    "MOST_TASKS",
    "Blocker",
    "Counts",
    "Failure",
    "Fingerprint",
    "Release",
    "ReleaseManifest",
    "TaskChoice",
    "TaskResult",
    "TaskSelection",
    "Verdict",
    "Verification",
    "Verify",
]
