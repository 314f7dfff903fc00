"""Test runs as evidence, and the release gate: `ws.verify`."""

from jujucore.verify.named_tasks import MOST_TASKS
from jujucore.verify.release import Release, ReleaseManifest
from jujucore.verify.results import TaskChoice, TaskRequest, TaskResult, Verdict, Verification
from jujucore.verify.selection import TaskSelection
from jujucore.verify.service import Verify
from jujucore.verify.sources import Fingerprint

__all__ = [
    "MOST_TASKS",
    "Fingerprint",
    "Release",
    "ReleaseManifest",
    "TaskChoice",
    "TaskRequest",
    "TaskResult",
    "TaskSelection",
    "Verdict",
    "Verification",
    "Verify",
]
