"""Test runs as evidence, and the release gate: `ws.verify`."""

from jujucore.verify.release import Blocker, Release, ReleaseManifest
from jujucore.verify.results import Counts, Failure, TaskChoice, TaskResult, Verdict, Verification
from jujucore.verify.service import MOST_TASKS, Selection, Verify

__all__ = [
    "MOST_TASKS",
    "Blocker",
    "Counts",
    "Failure",
    "Release",
    "ReleaseManifest",
    "Selection",
    "TaskChoice",
    "TaskResult",
    "Verdict",
    "Verification",
    "Verify",
]
