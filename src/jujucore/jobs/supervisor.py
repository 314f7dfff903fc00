"""One job's life, on a thread of its own: its turn, recording, sandbox, process and outcome."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Final

from jujucore.config import SandboxMode
from jujucore.errors import JujuError
from jujucore.fs.git.locks import refs_locked
from jujucore.jobs.commands import Command, check_script
from jujucore.jobs.commit_guard import CommitGuard
from jujucore.jobs.context import JobContext
from jujucore.jobs.hints import hints, path_note
from jujucore.jobs.launch_guard import LaunchGuard
from jujucore.jobs.output import Spool, SpoolWriter, cleaned
from jujucore.jobs.path_hints import FinishedJob, refusals_in_stdout
from jujucore.jobs.queue import Heartbeat, Ticket
from jujucore.jobs.recording import JobRecording
from jujucore.jobs.records import JobOutcome
from jujucore.jobs.results import JobStatus
from jujucore.messages import clipped
from jujucore.policy import Principal
from jujucore.process.child import STREAMS, TICK_SECONDS, KeptChild, Sink, Stdin
from jujucore.process.environment import for_offline_job, job_environment, shell
from jujucore.process.job_input import JobInput
from jujucore.process.sandbox import Backend, Confinement
from jujucore.process.sandbox.guarded import owned_repository
from jujucore.process.sandbox.lifting import Lift, lift_for
from jujucore.process.sandbox.view.secret_search import secrets_in
from jujucore.secrets import Masker, Secrets
from jujucore.tree import Survey
from jujucore.tree.secret_files import CurrentValues, read_secrets

_START_SECONDS: Final = 5
_START_ATTEMPTS: Final = 3
_LAST_WORDS_BYTES: Final = 4000
# The kernel refuses an argument of 128 KiB, and the list of processes shows every one.
_LONGEST_IN_ARGV: Final = 16 * 1024


class _NotStarted(Exception):
    """The command did not run, for the reason in the text."""


class _SandboxFailed(_NotStarted):
    """The sandbox or the keeper ended before the command began."""


class Supervisor:
    def __init__(
        self,
        shared: JobContext,
        ticket: Ticket,
        command: Command,
        principal: Principal,
        recording: JobRecording,
    ) -> None:
        self._recording = recording
        self._shared = shared
        self._fs = shared.fs
        self._ticket = ticket
        self._command = command
        self._principal = principal
        self._folder = shared.folder / ticket.job_id
        self._warnings: list[str] = []
        self._mounted: tuple[Confinement, dict[Path, int]] | None = None
        self._guard: LaunchGuard | None = None
        self._input = JobInput(self._folder)
        self._heartbeat = Heartbeat(shared.records, ticket)
        cap = self._fs.limits.spool_bytes
        self._spools = {stream: SpoolWriter(self._folder, stream, cap) for stream in STREAMS}

    def run(self) -> JobOutcome:
        if not self._heartbeat.gets_its_turn():
            return JobOutcome(JobStatus.CANCELLED)
        try:
            if self._command.checkpoint:
                self._warnings += self._recording.begin(
                    self._is_cancelled, is_contained=self._command.is_contained
                )
            else:
                self._recording.begin_unrecorded()
            survey = self._shared.tree.survey()
            with self._refs_locked_for_commit():
                for recheck in self._command.rechecks:
                    recheck()
                job = (self._shared, self._ticket.claim, self._principal, self._recording)
                self._guard = LaunchGuard(
                    *job,
                    survey,
                    commits=self._command.commits,
                    is_sandboxed=self._command.sandbox is not Backend.NONE,
                )
                status, exit_code = self._run_command(survey)
        except (OSError, JujuError, _NotStarted) as error:
            status = JobStatus.CANCELLED if self._is_cancelled() else JobStatus.FAILED_TO_START
            exit_code = None
            self._warnings.append(f"The command could not be started: {self._cause(error)}")
        finally:
            self._input.discard()
            self._record_changes()
            if self._guard:
                self._warnings += self._guard.finish()
        size = sum(spool.size for spool in self._spools.values())
        return JobOutcome(status, exit_code, list(dict.fromkeys(self._warnings)), size)

    def _record_changes(self) -> None:
        try:
            if changeset_id := self._recording.end():
                self._shared.records.publish(self._ticket.claim, changeset_id)
        except JujuError as error:
            self._warnings.append(
                f"What this command did is not recorded yet. {error.message}"
                " The point before it is kept, and a rewind can go back to that."
            )

    def _run_command(self, survey: Survey) -> tuple[JobStatus, int | None]:
        shared, command = self._shared, self._command
        env = job_environment(self._fs, command.cwd, shared.settings, shared.sandbox.temp_inside())
        if command.is_offline:
            env = for_offline_job(env)
        elif not command.network:
            self._warnings.append("This job had the network, which cannot be cut here.")
        self._check_program(env["PATH"])
        hooks = None
        if command.commits or not self._principal.is_owner:
            seen_at = shared.sandbox.planner.hooks_mount_point()
            guard = CommitGuard(shared.folder.parent, self._fs.root, shared.settings, seen_at)
            env |= guard.variables(env, self._git_folders(survey))
            hooks = guard.folder
        # bubblewrap cannot mount a path that another program has removed since the planning, which
        # is some time ago on a busy machine. Nothing has run then, so it is safe to plan again.
        if command.sandbox is Backend.BUBBLEWRAP:
            for _ in range(_START_ATTEMPTS - 1):
                with suppress(_SandboxFailed):
                    return self._attempt(survey, env, hooks)
        return self._attempt(survey, env, hooks)

    def _attempt(
        self, survey: Survey, env: Mapping[str, str], hooks: Path | None
    ) -> tuple[JobStatus, int | None]:
        shared, command = self._shared, self._command
        root = self._fs.root
        lift = lift_for(command.asked, command.env, root, root / command.cwd, env["PATH"])
        confinement = self._confine(survey, env, hooks, lift)
        if self._guard:
            mounted = confinement if command.sandbox is Backend.BUBBLEWRAP else None
            self._guard.note_sandbox(mounted, is_git=lift.is_git)
        if self._is_cancelled():
            return JobStatus.CANCELLED, None
        shared.records.start(self._ticket.claim, command.timeout_ms)
        outside = map(secrets_in, confinement.secret_files)
        secrets = Secrets.joined(
            [read_secrets(self._fs.root, survey.secrets), shared.tree.secrets(), *outside]
        )
        values = CurrentValues(self._fs.root, survey.secrets, secrets)
        maskers = {name: Masker(values, spool.write) for name, spool in self._spools.items()}
        with self._start(confinement, env, maskers) as process:
            status = self._follow(process)
            process.terminate(self._fs.limits.job_grace_ms / 1000)
        for masker in maskers.values():
            masker.flush()
        if not process.has_started:
            cause = process.failure.replace(f"{self._fs.root}/", "") + "."
            raise _SandboxFailed(cause) if status is JobStatus.EXITED else _NotStarted(cause)
        self._warnings += self._warnings_at_end(process, status, env, confinement)
        return status, process.exit_code

    def _cause(self, error: Exception) -> str:
        if not isinstance(error, OSError):
            return str(error)
        if not isinstance(error.filename, str | Path):
            return f"{error.strerror or error}."
        return f"{error.strerror}: {self._fs.relative(str(error.filename))}."

    def _refs_locked_for_commit(self) -> AbstractContextManager[None]:
        command, state = self._command, self._shared.folder.parent
        if not command.commits:
            return nullcontext()
        place = self._fs.root / command.cwd
        return refs_locked(state, place, command.timeout_ms, self._is_cancelled)

    def _check_program(self, path: str) -> None:
        """Refuse a missing program, which inside a sandbox would be just another exit status."""
        asked, script = self._command.asked, self._command.script
        if script:
            check_script(self._fs, *script)
        if isinstance(asked, str):
            return
        name = clipped(self._fs.relative(asked[0]))
        if "/" not in asked[0] and not shutil.which(asked[0], path=path):
            raise _NotStarted(f"there is no program {name}. {path_note(self._shown(path))}")
        if "/" in asked[0] and not shutil.which(self._fs.root / self._command.cwd / asked[0]):
            raise _NotStarted(f"{name} is missing, or not executable.")

    def _git_folders(self, survey: Survey) -> list[Path]:
        repository = owned_repository(self._fs.root, above_ok=True)
        nested = (self._fs.root / path for path in survey.repositories)
        return [*(repository.folders if repository else ()), *nested]

    def _confine(
        self, survey: Survey, env: Mapping[str, str], hooks: Path | None, lift: Lift
    ) -> Confinement:
        command, is_strict = self._command, self._shared.settings.sandbox == SandboxMode.STRICT
        if not survey.is_whole:
            cause = (
                "The project is too large to scan within the limits checkpointFiles and"
                " checkpointMs"
            )
            if is_strict:
                raise _NotStarted(f"{cause}, so not all secret files can be hidden.")
            self._warnings.append(
                f"{cause}, so some secrets may go unmasked, and some launch files unguarded."
            )
        if command.sandbox is Backend.NONE:
            return Confinement({}, self._shared.sandbox.temp, network=True)
        confinement = self._shared.sandbox.planner.confinement(
            survey,
            env,
            network=command.network,
            commits=command.commits,
            for_owner=self._principal.is_owner,
            hooks=hooks,
            extra=command.extra_paths,
            past_quota=self._recording.past_quota if command.is_contained else None,
            lift=lift,
            allowed_dependencies=command.dependencies,
        )
        self._warnings += confinement.warnings
        if is_strict and command.sandbox is Backend.BUBBLEWRAP:
            self._mounted = confinement, confinement.inodes()
        return confinement

    def _start(
        self, confinement: Confinement, env: Mapping[str, str], sinks: Mapping[str, Sink]
    ) -> KeptChild:
        command = self._command
        try:
            with self._argv() as (argv, pass_fds):
                return self._shared.sandbox.start(
                    argv,
                    confinement,
                    self._fs.root / command.cwd,
                    env,
                    sinks,
                    command.stdin,
                    callers_env=command.env,
                    pass_fds=pass_fds,
                    is_job=True,
                )
        except OSError as error:
            raise _SandboxFailed(self._cause(error)) from error

    @contextmanager
    def _argv(self) -> Iterator[tuple[Sequence[str], list[int]]]:
        """Yield the command's argv, and the descriptor from which a long script is read."""
        asked = self._command.asked
        if not isinstance(asked, str):
            yield asked, []
        elif len(asked) <= _LONGEST_IN_ARGV:
            yield [shell(), "-c", asked], []
        else:
            with tempfile.TemporaryFile(dir=self._folder) as file:
                file.write(asked.encode())
                file.seek(0)
                number = file.fileno()
                yield [shell(), "-c", f'eval "$(command -p cat <&{number})" {number}<&-'], [number]

    def _follow(self, process: KeptChild) -> JobStatus:
        """Pass input and output on until the command ends, is cancelled or runs out of time."""
        stdin, deadline = self._command.stdin, time.monotonic() + self._command.timeout_ms / 1000
        if stdin is not Stdin.CLOSED:
            self._input.attach(process.stdin, is_terminal=stdin is Stdin.PTY)
        while process.is_running:
            if process.has_started:
                self._input.pump()
            process.pump(0.002 if self._input.is_backed_up else TICK_SECONDS)
            if self._guard and process.is_running:
                self._guard.look_if_due()
            # Before it has started, there would be nothing to receive the signal.
            can_stop = process.has_started or time.monotonic() > deadline + _START_SECONDS
            if process.is_running and can_stop:
                if self._is_cancelled():
                    return JobStatus.CANCELLED
                if time.monotonic() >= deadline:
                    return JobStatus.TIMED_OUT
        return JobStatus.EXITED

    def _warnings_at_end(
        self,
        process: KeptChild,
        status: JobStatus,
        env: Mapping[str, str],
        confinement: Confinement,
    ) -> Iterator[str]:
        exit_code = process.exit_code
        if process.left_others:
            yield (
                "The command left processes running, and they were ended with it."
                " Start a server as a job of its own, in the foreground, with waitMs 0."
            )
        for error in {spool.error.strerror for spool in self._spools.values() if spool.error}:
            yield f"Some output could not be kept: {error}."
        if status in (JobStatus.EXITED, JobStatus.TIMED_OUT):
            stdout, stderr = map(self._end_of, STREAMS)
            if not exit_code:
                stdout = refusals_in_stdout(self._command, stdout)
            ending = FinishedJob(
                command=self._command,
                exit_code=exit_code,
                last_words=f"{stdout}\n{stderr}",
                cwd=self._fs.root / self._command.cwd,
                env=env,
                shown_path=self._shown(env["PATH"]),
                confinement=confinement,
            )
            yield from hints(ending, self._shared.sandbox)

    def _end_of(self, stream: str) -> str:
        if not self._spools[stream].size:
            return ""
        spool = Spool(self._folder, stream)
        return cleaned(spool.read(max(spool.total - _LAST_WORDS_BYTES, 0), _LAST_WORDS_BYTES))

    def _shown(self, path: str) -> str:
        return os.pathsep.join(map(self._fs.relative, path.split(os.pathsep)))

    def _is_cancelled(self) -> bool:
        if (
            self._heartbeat.is_due
            and self._mounted
            and self._mounted[0].inodes() != self._mounted[1]
        ):
            self._mounted = None
            self._ticket.cancel()
            self._warnings.append(
                "A file that the strict sandbox guards was replaced from outside, which"
                " lifts its guard. So the job was ended; start it again."
            )
        return self._heartbeat.is_cancelled()
