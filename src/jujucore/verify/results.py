"""What a verification says."""

from collections.abc import Sequence
from enum import StrEnum
from typing import ClassVar, Final

import attrs

from jujucore.wire import Warnings

CANNOT_PROVE: Final = (
    "Changes to secret files, and to ignored dependencies, build output and data, are not noticed.",
    "Changes outside the workspace, such as to programs and services, are not noticed.",
    "A change that another program made and took back before JUJU looked may not be noticed.",
)


class Verdict(StrEnum):
    NOT_RUN = "not_run"
    RUNNING = "running"
    PASSED = "passed"
    FAILED = "failed"
    STALE = "stale"
    INCOMPLETE = "incomplete"


class TaskKind(StrEnum):
    TEST = "test"
    #: Its exit status is all that is known.
    COMMAND = "command"


class Evidence(StrEnum):
    #: The runner wrote a machine-readable report.
    REPORT = "report"
    #: Some of it is a summary meant for people, which other output could imitate.
    TEXT = "text"


@attrs.frozen
class TaskChoice:
    short_form: ClassVar[str] = "taskId"

    task_id: str
    recipe_digest: str | None = None


@attrs.frozen
class TaskRequest:
    """A task with arguments, or any shell command, which then counts as a test task."""

    short_form: ClassVar[str] = "taskId"

    task_id: str | None = None
    args: tuple[str, ...] = ()
    command: str | None = None
    recipe_digest: str | None = None


@attrs.frozen
class Counts:
    passed: int
    failed: int
    skipped: int


@attrs.frozen
class Failure:
    name: str
    #: None if the runner names no file of the project.
    path: str | None
    line: int | None
    message: str


@attrs.frozen
class TaskResult:
    task_id: str
    command: str
    recipe_digest: str
    kind: TaskKind
    #: The verdict on its own run, whatever has happened to the files.
    status: Verdict
    job_id: str | None
    exit_code: int | None
    tests: Counts
    failures: tuple[Failure, ...]
    #: How many more failures there are.
    more_failures: int = 0
    evidence: Evidence | None = None
    runners: tuple[str, ...] = ()
    #: Why it has not passed, or what its pass is worth.
    reason: str | None = None
    #: The end of its output, if it has not passed and no failure says why.
    output: str | None = None
    #: Guesses about its surroundings. They never change a status.
    hints: tuple[str, ...] = ()
    #: The tests that the runner found and filtered out, where it says how many.
    deselected: int = 0


@attrs.frozen
class Freshness:
    #: The digest of the visible files when the run began, or in a plan as they are now.
    baseline_digest: str
    #: False if a scan stopped at a limit, or could not enter a folder.
    complete: bool
    cannot_prove: tuple[str, ...]
    #: The first of the paths that made it stale.
    changed: tuple[str, ...] = ()


@attrs.frozen
class Verification:
    #: None if nothing was run.
    verification_id: str | None
    status: Verdict
    summary: str
    tasks: tuple[TaskResult, ...]
    #: The project's other tasks. One of those that ran may have called them.
    not_run: tuple[str, ...]
    freshness: Freshness
    #: In a plan, the tests that import `files`. Others may break too.
    nearest_tests: tuple[str, ...] = ()
    warnings: Warnings = ()


def total(counts: Sequence[Counts]) -> Counts:
    return Counts(
        sum(each.passed for each in counts),
        sum(each.failed for each in counts),
        sum(each.skipped for each in counts),
    )
