"""Tests as evidence, and the release gate."""

from collections.abc import Callable, Mapping
from enum import StrEnum
from typing import Annotated, Any, ClassVar, Final, TypeVar

import attrs

from jujucore.config.limits import LONGEST_WAIT_MS
from jujucore.errors import ErrorCode, JujuError
from jujucore.ids import digest_of
from jujucore.jobs.commands import summary_of
from jujucore.policy import Action, Scope
from jujucore.policy.standing_approvals import Standing
from jujucore.tools.call import Call
from jujucore.tools.command_terms import RunsCommands, with_questions
from jujucore.tools.declaration import Gateway, Prepared, tool
from jujucore.tools.paging import fitting
from jujucore.verify import (
    MOST_TASKS,
    Release,
    TaskChoice,
    TaskRequest,
    TaskResult,
    TaskSelection,
    Verdict,
    Verification,
)
from jujucore.wire import Between, camel_case, size_of

R = TypeVar("R")

# With what comes before and after the wait, the call must stay within a client's patience.
_USUAL_WAIT_MS: Final = 45_000
_ALWAYS_SHOWN: Final = 4
_FEW: Final = Between(0, MOST_TASKS)


class VerifyMode(StrEnum):
    PLAN = "plan"
    RUN = "run"
    REPORT = "report"


@attrs.frozen(kw_only=True)
class Verifying(RunsCommands):
    network: bool | None = None
    timeout_ms: Annotated[int | None, "Per task; default 30 min.", Between(1)] = None
    wait_ms: Annotated[int | None, "How long to wait; at most 50000.", Between(0)] = None

    def wait(self, usual: int) -> int:
        return usual if self.wait_ms is None else min(self.wait_ms, LONGEST_WAIT_MS)

    def wait_for_run(self, call: Call) -> int | None:
        """The owner calls from a command line, whose jobs would end with it."""
        return None if call.principal.is_owner else self.wait(_USUAL_WAIT_MS)


@attrs.frozen(kw_only=True)
class VerifyChanges(Verifying):
    milder_action: ClassVar[Action | None] = Action.PLAN
    needed_scope: ClassVar[Scope | None] = Scope.EXEC

    tasks: Annotated[tuple[TaskRequest, ...], "Default: all tests.", _FEW] = ()
    mode: VerifyMode = VerifyMode.RUN
    files: Annotated[tuple[str, ...], "What you changed."] = ()
    source_digest: Annotated[str | None, "A plan's baselineDigest."] = None
    verification_id: Annotated[str | None, "For report; default newest."] = None

    def is_milder(self) -> bool:
        return self.mode is not VerifyMode.RUN


@attrs.frozen(kw_only=True)
class ReleaseGate(Verifying):
    tasks: Annotated[tuple[TaskChoice, ...], "Default: all tests.", _FEW] = ()


def _run_has_failed(arguments: Mapping[str, Any], data: Mapping[str, Any]) -> bool:
    return arguments.get("mode") in (None, VerifyMode.RUN) and data["status"] != Verdict.PASSED


@tool(Gateway.VERIFY, Action.EXECUTE, waits=True, has_failed=_run_has_failed)
def verify_changes(call: Call, args: VerifyChanges) -> Prepared[Verification]:
    """Run the project's tests, or any command, and get a verdict with each failure's line.
    Only `passed` means that tests ran, none failed, and no file has changed since. plan runs
    nothing, and names the tests nearest to `files`. report says if a run still holds."""
    verify, by, files = call.ws.verify, call.principal, [call.path(file) for file in args.files]
    _check_fits_mode(args)

    def answer() -> Verification:
        if args.mode is VerifyMode.PLAN:
            found = verify.plan(args.tasks, files=files, source_digest=args.source_digest)
        else:
            found = verify.wait(args.verification_id, args.wait(0), by=by)
        return _fitted(call, found)

    if args.mode is not VerifyMode.RUN:
        return Prepared("", str, answer)
    selection = verify.prepare(
        args.tasks,
        files=files,
        source_digest=args.source_digest,
        timeout_ms=args.timeout_ms,
        network=call.network(args.network),
    )
    selection.check_has_tasks()

    def run(chosen: TaskSelection) -> Verification:
        return _fitted(
            call, verify.wait(verify.launch(chosen, by=by), args.wait_for_run(call), by=by)
        )

    return _prepared(call, args, selection, "", run)


@tool(
    Gateway.VERIFY, Action.EXECUTE, waits=True, has_failed=lambda _, data: not data["releaseReady"]
)
def release_gate(call: Call, args: ReleaseGate) -> Prepared[Release]:
    """Check that HEAD is fit to release: a clean tree, no live jobs, and passed tests, which it
    runs if needed. Gives every blocker, or a manifest. It never tags or publishes."""
    verify = call.ws.verify
    selection = verify.prepare(
        args.tasks, timeout_ms=args.timeout_ms, network=call.network(args.network)
    )
    heading = "Hold off JUJU's other changes, and check the repository for a release.\n"
    return _prepared(
        call,
        args,
        selection,
        heading,
        lambda chosen: verify.gate(chosen, args.wait_for_run(call), by=call.principal),
    )


def _check_fits_mode(args: VerifyChanges) -> None:
    others = ("tasks", "source_digest") if args.mode is VerifyMode.REPORT else ("verification_id",)
    if stray := next((name for name in others if getattr(args, name)), None):
        message = f"`{camel_case(stray)}` does not go with the mode {args.mode}."
        raise JujuError(ErrorCode.INVALID_INPUT, message)


def _prepared(
    call: Call,
    args: Verifying,
    selection: TaskSelection,
    heading: str,
    work: Callable[[TaskSelection], R],
) -> Prepared[R]:
    def commit() -> R:
        call.warnings += selection.warnings
        return work(attrs.evolve(selection, commands=commands))

    checked = (command.with_recheck(call.check_access) for command in selection.commands)
    commands = args.on_its_terms(call, list(checked))
    digest = digest_of([heading, [command.digest for command in commands]])
    prepared = Prepared(
        digest, lambda: heading + "".join(each.review() for each in commands), commit
    )
    if commands:
        prepared = attrs.evolve(prepared, standing=Standing(digest), summary=summary_of(commands))
    return with_questions(call, prepared, commands, network=args.network)


def _fitted(call: Call, found: Verification) -> Verification:
    """Cut a verification to fit a page. The verdict is kept, then tasks, failures and names."""
    call.room -= size_of(attrs.evolve(found, tasks=(), not_run=(), nearest_tests=()))
    found = attrs.evolve(found, tasks=_fitting_tasks(call, found.tasks))
    tasks, failing = [], sum(bool(task.failures) for task in found.tasks)
    for task in found.tasks:
        kept = fitting(call, task.failures, call.room * 9 // 10 // max(failing, 1))
        failing -= bool(task.failures)
        more = task.more_failures + len(task.failures) - len(kept)
        call.truncated |= bool(more)
        tasks.append(attrs.evolve(task, failures=kept, more_failures=more))
    nearest = fitting(call, found.nearest_tests, call.room // 2)
    not_run = fitting(call, found.not_run, call.room)
    return attrs.evolve(found, tasks=tuple(tasks), nearest_tests=nearest, not_run=not_run)


def _fitting_tasks(call: Call, tasks: tuple[TaskResult, ...]) -> tuple[TaskResult, ...]:
    """Cut the tasks to fit a page, leaving out first those that have passed."""
    bare = [attrs.evolve(task, failures=()) for task in tasks]
    bare.sort(key=lambda task: task.status is Verdict.PASSED)
    call.room -= size_of(bare[:_ALWAYS_SHOWN])
    kept = (*bare[:_ALWAYS_SHOWN], *fitting(call, bare[_ALWAYS_SHOWN:], call.room * 2 // 3))
    shown = {(task.task_id, task.command) for task in kept}
    return tuple(task for task in tasks if (task.task_id, task.command) in shown)
