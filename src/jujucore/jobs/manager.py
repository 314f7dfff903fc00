"""`ws.jobs`."""

import shlex
import shutil
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Final

import attrs

from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.fs import WorkspaceFS
from jujucore.fs.paths import ROOT
from jujucore.installation import DAY, Installation
from jujucore.jobs.environment import job_environment, shell
from jujucore.jobs.output import readable
from jujucore.jobs.process import Process
from jujucore.jobs.records import Job, JobRecords, JobStatus
from jujucore.jobs.spool import read_ends
from jujucore.marks import new_id
from jujucore.policy import OWNER, Principal
from jujucore.store import locks

_POLL_SECONDS: Final = 0.1


@attrs.frozen
class Command:
    """A command that has been checked and is ready to start."""

    argv: tuple[str, ...]
    #: As a person would type it.
    text: str
    cwd: str
    timeout_ms: int


@attrs.define
class _Own:
    """A job of this process."""

    cancelled: threading.Event = attrs.Factory(threading.Event)
    ended: threading.Event = attrs.Factory(threading.Event)


class Jobs:
    """A job's process proves that it lives by holding the lock in the job's folder."""

    def __init__(self, fs: WorkspaceFS, installation: Installation, workspace_id: str) -> None:
        self._fs = fs
        self._limits = fs.limits
        self._passed = installation.settings.pass_env
        self._folder = installation.folder / "jobs"
        self._clock = installation.clock
        self._records = JobRecords(installation.store, workspace_id, installation.clock)
        self._own: dict[str, _Own] = {}
        self._guard = threading.Lock()
        self._closed = False

    def run(
        self, command: str | Sequence[str], *, cwd: str = ROOT, timeout_ms: int | None = None
    ) -> Job:
        """Run to the end. A string runs in the shell; a list is a program and its arguments."""
        job_id = self.start(command, cwd=cwd, timeout_ms=timeout_ms).job_id
        try:
            return self.wait(job_id)
        except KeyboardInterrupt:
            self.cancel(job_id)
            raise

    def start(
        self, command: str | Sequence[str], *, cwd: str = ROOT, timeout_ms: int | None = None
    ) -> Job:
        return self.get(self.launch(self.prepare(command, cwd=cwd, timeout_ms=timeout_ms)))

    def get(self, job_id: str, *, by: Principal = OWNER, most: int | None = None) -> Job:
        """The job as it is now, with up to `most` bytes from each end of each stream."""
        job = self._current(job_id, by)
        is_over, most = job.status is not JobStatus.RUNNING, most or self._limits.spool_bytes
        with os_errors("read the job's output"):
            out, err = (
                read_ends(self._folder / job_id, name, most) for name in ("stdout", "stderr")
            )
        return attrs.evolve(
            job,
            stdout=readable(out, complete=is_over),
            stderr=readable(err, complete=is_over),
            truncated=bool(out.omitted or err.omitted),
        )

    def wait(
        self,
        job_id: str,
        wait_ms: int | None = None,
        *,
        by: Principal = OWNER,
        most: int | None = None,
    ) -> Job:
        """The job once it has ended, or as it is after `wait_ms`."""
        deadline = float("inf") if wait_ms is None else time.monotonic() + wait_ms / 1000
        while self._current(job_id, by).status is JobStatus.RUNNING:
            left, own = deadline - time.monotonic(), self._own.get(job_id)
            if left <= 0 or (self._closed and not own):
                break
            if own:
                own.ended.wait(min(left, 60))
            else:
                time.sleep(min(left, _POLL_SECONDS))
        return self.get(job_id, by=by, most=most)

    def cancel(self, job_id: str, *, by: Principal = OWNER, most: int | None = None) -> Job:
        """End a job and its children, whichever process runs it."""
        if self._current(job_id, by).status is JobStatus.RUNNING:
            if own := self._own.get(job_id):
                own.cancelled.set()
            else:
                self._records.request_cancel(job_id)
        return self.wait(job_id, min(self._limits.job_grace_ms + 3000, 45_000), by=by, most=most)

    def prepare(
        self, command: str | Sequence[str], *, cwd: str = ROOT, timeout_ms: int | None = None
    ) -> Command:
        argv = (shell(), "-c", command) if isinstance(command, str) else tuple(map(str, command))
        text = command if isinstance(command, str) else shlex.join(argv)
        if not text.strip() or "\0" in text:
            raise JujuError(ErrorCode.INVALID_INPUT, "The command is empty, or holds a NUL.")
        if timeout_ms is not None and timeout_ms < 1:
            raise JujuError(ErrorCode.INVALID_INPUT, "The time-out must be at least 1 ms.")
        self._limits.check(
            "command_bytes", len(text.encode(errors="replace")), "The command's size"
        )
        folder = self._fs.existing(cwd)
        if not folder.is_folder:
            raise JujuError(
                ErrorCode.INVALID_INPUT, f"`cwd` must be a folder; {folder.path} is not."
            )
        return Command(argv, text, folder.path, timeout_ms or self._limits.job_timeout_ms)

    def launch(self, command: Command, *, by: Principal = OWNER) -> str:
        """Start a job and give its id."""
        job_id, own = new_id("job"), _Own()
        with self._guard:
            if self._closed:
                raise JujuError(ErrorCode.STALE_WORKSPACE, "The workspace is closing.")
            if len(self._own) >= self._limits.running_jobs:
                raise JujuError(
                    ErrorCode.BUSY,
                    f"{len(self._own)} jobs are running, the limit runningJobs.",
                    recovery="Wait for one with job_wait, or end one with job_cancel.",
                )
            self._own[job_id] = own
        lock = None
        try:
            with os_errors("make a place for the job's output"):
                (self._folder / job_id).mkdir(mode=0o700)
            lock = locks.try_lock(self._folder / job_id / "lock")
            environment = job_environment(self._fs, command.cwd, self._passed)
            self._records.add(job_id, command.text, by)
            work = (job_id, command, environment, lock)
            threading.Thread(target=self._supervise, args=work, name=job_id, daemon=True).start()
        except BaseException:
            self._forget(job_id, lock)
            raise
        return job_id

    def close(self) -> None:
        """End this process's jobs, and start no more."""
        with self._guard:
            self._closed = True
            running = list(self._own.values())
        for own in running:
            own.cancelled.set()
        for own in running:
            own.ended.wait()

    def sweep(self) -> None:
        for job_id in self._records.started_before(self._clock() - self._limits.receipt_days * DAY):
            if self._current(job_id, OWNER).status is not JobStatus.RUNNING:
                shutil.rmtree(self._folder / job_id, ignore_errors=True)
                self._records.remove(job_id)

    def _supervise(
        self, job_id: str, command: Command, environment: dict[str, str], lock: int | None
    ) -> None:
        own, next_look = self._own[job_id], time.monotonic() + _POLL_SECONDS

        def is_cancelled() -> bool:
            nonlocal next_look
            if time.monotonic() >= next_look:
                next_look = time.monotonic() + _POLL_SECONDS
                with suppress(JujuError):
                    if self._records.is_cancel_requested(job_id):
                        own.cancelled.set()
            return own.cancelled.is_set()

        # If the end cannot be recorded, the free lock makes readers call the job interrupted.
        try:
            cwd, spools = self._fs.root / command.cwd, self._folder / job_id
            process = Process(command.argv, cwd, environment, spools, self._limits)
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            note = f"Could not start {command.argv[0]}: {cause}. PATH was {environment['PATH']}"
            with suppress(JujuError):
                self._records.end(job_id, JobStatus.FAILED_TO_START, warnings=[note])
        else:
            outcome = process.watch(command.timeout_ms, is_cancelled)
            with suppress(JujuError):
                self._records.end(job_id, outcome.status, outcome.exit_code, outcome.warnings)
        finally:
            self._forget(job_id, lock)

    def _forget(self, job_id: str, lock: int | None) -> None:
        if lock is not None:
            locks.release(lock)
        with self._guard:
            self._own.pop(job_id).ended.set()

    def _current(self, job_id: str, by: Principal) -> Job:
        job = self._records.get(job_id, by)
        if job.status is not JobStatus.RUNNING or job_id in self._own:
            return job
        if (self._folder / job_id).is_dir():
            if (lock := locks.try_lock(self._folder / job_id / "lock")) is None:
                return job
            locks.release(lock)
        self._records.end(job_id, JobStatus.INTERRUPTED_ON_RESTART)
        return self._records.get(job_id, by)
