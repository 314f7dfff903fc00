"""Test runs as evidence, and the release gate: `ws.verify`."""

from jujucore.verify.default_tasks import MOST_TASKS
from jujucore.verify.release import Release, ReleaseManifest
from jujucore.verify.results import TaskChoice, TaskResult, Verdict, Verification
from jujucore.verify.selection import TaskSelection
from jujucore.verify.service import Verify
from jujucore.verify.sources import Fingerprint

__all__ = [
    "MOST_TASKS",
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
