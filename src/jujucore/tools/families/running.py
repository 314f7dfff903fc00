"""Starting commands, and steering them."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, TypeVar

import attrs

from jujucore.config.limits import LONGEST_WAIT_MS
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import paths
from jujucore.fs.paths import ROOT
from jujucore.ids import digest_of
from jujucore.jobs import Command, Job, JobOptions
from jujucore.jobs.commands import summary_of
from jujucore.policy import Action
from jujucore.policy.standing_approvals import Standing
from jujucore.process.child import Stdin
from jujucore.tools.call import Call
from jujucore.tools.command_terms import RunsCommands, check_holds_no_mask, with_questions
from jujucore.tools.declaration import Effectful, Gateway, Prepared, tool
from jujucore.tools.job_pages import USUAL_WAIT_MS, WaitMs, fitted_jobs
from jujucore.wire import Between

R = TypeVar("R")


@attrs.frozen(kw_only=True)
class Running(RunsCommands):
    cwd: Annotated[str, "A folder; default the root."] = ROOT
    env: Annotated[Mapping[str, str] | None, "More variables."] = None
    wait_ms: WaitMs = USUAL_WAIT_MS
    timeout_ms: Annotated[int | None, "When to end it; default 30 minutes.", Between(1)] = None
    stdin: Annotated[Stdin, "pipe or pty opens it for job_input."] = Stdin.CLOSED
    network: Annotated[bool | None, "Default false, unless trusted."] = None
    checkpoint: Annotated[bool, "false gives up undo, and asks."] = True

    def options(self, call: Call) -> JobOptions:
        if self.network is False:
            call.ws.jobs.sandbox.require_cut()
        return JobOptions(
            cwd=call.path(self.cwd),
            env=self.env,
            stdin=self.stdin,
            network=call.network(self.network),
            checkpoint=self.checkpoint,
            timeout_ms=self.timeout_ms,
        )


@attrs.frozen(kw_only=True)
class RunCommand(Running):
    command: Annotated[str, "For bash, with the project's .venv and node_modules/.bin on PATH."]


@tool(Gateway.RUN, Action.EXECUTE, waits=True, starts_jobs=True)
def run_command(call: Call, args: RunCommand) -> Prepared[Job]:
    """Run a shell command in the sandbox. A failing command is still `ok`: look at exitCode. If it
    outlasts waitMs it goes on, and job_wait follows it. Its children end with it, so start a server
    in the foreground with waitMs 0. rollback_changes undoes its changesetId."""
    return _one(call, args, call.ws.jobs.prepare(args.command, **args.options(call)))


@attrs.frozen(kw_only=True)
class ExecCommand(Running):
    program: Annotated[str, "A name on PATH, or a path."]
    args: tuple[str, ...] = ()
    script_hash: Annotated[str | None, "From read_files; refuses a script that has changed."] = None


@tool(Gateway.RUN, Action.EXECUTE, waits=True, starts_jobs=True)
def exec_command(call: Call, args: ExecCommand) -> Prepared[Job]:
    """Run a program with exact arguments and no shell. Otherwise as run_command."""
    options = args.options(call) | JobOptions(script_hash=args.script_hash)
    return _one(call, args, call.ws.jobs.prepare([args.program, *args.args], **options))


@attrs.frozen(kw_only=True)
class RunTask(Running):
    task_id: Annotated[str, "From project_overview."]
    args: Annotated[tuple[str, ...], "Added to its command."] = ()
    recipe_digest: Annotated[str | None, "Refuses a recipe that has changed."] = None


@tool(Gateway.RUN, Action.EXECUTE, waits=True, starts_jobs=True)
def run_task(call: Call, args: RunTask) -> Prepared[Job]:
    """Run one of the project's own tasks, such as its tests. Otherwise as run_command."""
    task, options = call.ws.project.task(args.task_id, args.recipe_digest), args.options(call)
    if options["cwd"] == ROOT:
        options["cwd"] = task.cwd
    elif paths.normalize(options["cwd"], call.ws.fs.limits) != task.cwd:
        # There the same command would follow another recipe than the one that has the digest.
        message = f"{task.task_id} runs in {task.cwd}, and takes no other `cwd`."
        raise JujuError(ErrorCode.INVALID_INPUT, message)
    command = call.ws.jobs.prepare(task.command_with(args.args), **options)
    return _one(call, args, attrs.evolve(command, recipe=(task.recipe_digest, task.definition)))


@attrs.frozen(kw_only=True)
class RunCommands(Running):
    commands: Annotated[tuple[str, ...], "Each as for run_command.", Between(1, 32)]
    parallel: Annotated[bool, "Run them all at once."] = False


@attrs.frozen
class Ran:
    jobs: tuple[Job, ...]


@tool(Gateway.RUN, Action.EXECUTE, waits=True, starts_jobs=True)
def run_commands(call: Call, args: RunCommands) -> Prepared[Ran]:
    """Run several shell commands, each as a job of its own. One that fails does not stop the rest;
    for that, use && in one command."""
    commands = [call.ws.jobs.prepare(each, **args.options(call)) for each in args.commands]
    return _prepared(call, args, commands, Ran, in_turn=not args.parallel)


@attrs.frozen(kw_only=True)
class SendInput(Effectful):
    job_id: str
    text: Annotated[str, "Sent as it is; end a line with \\n."]
    close: Annotated[bool, "Then end its input."] = False


@tool(Gateway.RUN, Action.EXECUTE, waits=True)
def job_input(call: Call, args: SendInput) -> Prepared[Job]:
    """Write to a job of yours that was started with stdin pipe or pty."""
    jobs, by = call.ws.jobs, call.principal
    check_holds_no_mask(call, args.text)
    jobs.input_of(args.job_id, len(args.text), by=by)
    entry = jobs.entry(args.job_id, by=by)

    def commit() -> Job:
        # The output is taken first, so that the reply to this input is job_wait's to give.
        (job,) = fitted_jobs(call, [jobs.status(args.job_id, by=by)])
        jobs.send(args.job_id, args.text, close=args.close, by=by)
        return job

    heading = f"Type into {entry.job_id}, {entry.command!r} (sandbox: {entry.sandbox}):"
    return Prepared(
        digest_of(args.job_id),
        lambda: f"{heading}\n{args.text}\n",
        commit,
        is_contained=jobs.is_contained(args.job_id, by=by),
    )


@attrs.frozen(kw_only=True)
class JobCancel(Effectful):
    job_id: str


@tool(Gateway.RUN, Action.CANCEL, waits=True)
def job_cancel(call: Call, args: JobCancel) -> Prepared[Job]:
    """End your job and all its children."""
    job_id = call.ws.jobs.entry(args.job_id, by=call.principal).job_id

    def commit() -> Job:
        return fitted_jobs(call, [call.ws.jobs.stop(job_id, by=call.principal)])[0]

    return Prepared(digest_of(job_id), lambda: f"Cancel {job_id}\n", commit)


def _one(call: Call, args: Running, command: Command) -> Prepared[Job]:
    return _prepared(call, args, [command], lambda jobs: jobs[0])


def _prepared(
    call: Call,
    args: Running,
    commands: Sequence[Command],
    result: Callable[[tuple[Job, ...]], R],
    *,
    in_turn: bool = False,
) -> Prepared[R]:
    jobs, commands = call.ws.jobs, args.on_its_terms(call, commands)

    def preview() -> str:
        return "".join(each.review() for each in commands)

    def commit() -> R:
        deadline = time.monotonic() + min(args.wait_ms, LONGEST_WAIT_MS) / 1000
        checked = [command.with_recheck(call.check_access) for command in commands]
        waited = [
            jobs.wait_for_status(job_id, int((deadline - time.monotonic()) * 1000))
            for job_id in jobs.launch(checked, in_turn=in_turn, by=call.principal)
        ]
        return result(fitted_jobs(call, waited))

    digest = digest_of([command.digest for command in commands])
    standing = Standing(digest, command=commands[0].as_simple() if len(commands) == 1 else None)
    prepared = Prepared(digest, preview, commit, standing=standing, summary=summary_of(commands))
    return with_questions(
        call, prepared, commands, network=args.network, checkpoint=args.checkpoint
    )
