"""One process group, watched from its start to its end."""

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Final

import attrs

from jujucore.config import Limits
from jujucore.jobs.records import JobStatus
from jujucore.jobs.spool import SpoolWriter

_TICK: Final = 0.05
# A child that has left the group can hold the pipes open for ever.
_DRAIN_SECONDS: Final = 0.5


@attrs.frozen
class Outcome:
    status: JobStatus
    exit_code: int
    warnings: tuple[str, ...]


class Process:
    """Raises `OSError` if it cannot start. Signals go only to the group that it made itself."""

    def __init__(
        self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], spools: Path, limits: Limits
    ) -> None:
        self._grace = limits.job_grace_ms / 1000
        self._warnings: list[str] = []
        self._child = subprocess.Popen(
            argv,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        self._pipes = selectors.PollSelector()
        for stream, pipe in (("stdout", self._child.stdout), ("stderr", self._child.stderr)):
            assert pipe
            spool = SpoolWriter(spools, stream, limits.spool_bytes)
            self._pipes.register(pipe, selectors.EVENT_READ, spool)

    def watch(self, timeout_ms: int, is_cancelled: Callable[[], bool]) -> Outcome:
        deadline, status = time.monotonic() + timeout_ms / 1000, JobStatus.EXITED
        with self._child, self._pipes:
            try:
                while status is JobStatus.EXITED and self._child.poll() is None:
                    self._pump()
                    if is_cancelled():
                        status = JobStatus.CANCELLED
                    elif time.monotonic() >= deadline and self._child.poll() is None:
                        status = JobStatus.TIMED_OUT
            finally:
                had_survivors = self._end_group()
            self._drain(_DRAIN_SECONDS)
        if had_survivors and status is JobStatus.EXITED:
            self._warnings.append(
                "The command left processes running, and they were ended with it."
                " Start a server as a job of its own, in the foreground, with waitMs 0."
            )
        code = self._child.returncode
        return Outcome(status, code if code >= 0 else 128 - code, tuple(self._warnings))

    def _end_group(self) -> bool:
        """TERM, a grace period, then KILL. Tells whether anything was left to end."""
        if not self._signal(signal.SIGTERM):
            return False
        if self._child.poll() is None:
            deadline = time.monotonic() + self._grace
            while self._child.poll() is None and time.monotonic() < deadline:
                self._pump()
        # Orphans stay in the group until somebody reaps them; their closed pipes tell sooner.
        self._drain(_DRAIN_SECONDS)
        self._signal(signal.SIGKILL)
        return True

    def _signal(self, number: int) -> bool:
        try:
            os.killpg(self._child.pid, number)
        except (ProcessLookupError, PermissionError):  # macOS says EPERM for a group of zombies.
            return False
        return True

    def _drain(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self._pipes.get_map() and time.monotonic() < deadline:
            self._pump()

    def _pump(self) -> None:
        """Move output to the spools, waiting a tick at most."""
        if not self._pipes.get_map():
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(_TICK)
            return
        for key, _ in self._pipes.select(_TICK):
            if data := os.read(key.fd, 256 * 1024):
                self._spool(key.data, data)
            else:
                self._pipes.unregister(key.fileobj)

    def _spool(self, spool: SpoolWriter, data: bytes) -> None:
        try:
            spool.write(data)
        except OSError as error:
            if not self._warnings:
                self._warnings.append(f"Some output could not be kept: {error.strerror}.")
