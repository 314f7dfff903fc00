"""Short runs of JUJU's own programs on bytes that may be hostile, for a call that only reads.

They have a keeper and a sandbox like jobs, but slots of their own and no record, so neither
long jobs nor a release freeze hold them up.
"""

import os
import shutil
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

import attrs

from jujucore.config import Limits
from jujucore.config.limits import KIB
from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.process.child import Capture, Finished
from jujucore.process.sandbox import Confinement, Sandbox

_PREFIX: Final = "helper_run-"
_ABANDONED_SECONDS: Final = 600
_ERROR_BYTES: Final = 4 * KIB
# No file can grow, and no core is dumped. Not every system can bound memory.
_LIMITED: Final = 'ulimit -c 0; ulimit -f 0; ulimit -d "$0" 2>/dev/null; exec "$@"'


class HelperRuns:
    def __init__(self, sandbox: Sandbox, limits: Limits) -> None:
        self._sandbox = sandbox
        self._limits = limits
        self._closing = threading.Event()
        self._changed = threading.Condition()
        self._running = 0

    @contextmanager
    def begin(self) -> Iterator["HelperRun"]:
        """Wait for a slot. The wait, and all that is done inside, share one deadline."""
        deadline = time.monotonic() + self._limits.media_ms / 1000
        self._sandbox.network_for(None)  # Raises if the sandbox is less than the owner demands.
        self.sweep()
        with (
            self._slot(),
            os_errors("work on a private copy"),
            TemporaryDirectory(prefix=_PREFIX, dir=self._sandbox.temp.parent) as folder,
        ):
            (files := Path(folder, "files")).mkdir()
            (temp := Path(folder, "temp")).mkdir()
            yield HelperRun(self._sandbox, self._limits, files, temp, deadline, self._closing)

    def close(self) -> None:
        """End those that run, and begin no more."""
        with self._changed:
            self._closing.set()
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._running)

    def sweep(self) -> None:
        """Remove what a killed process has left."""
        for folder in self._sandbox.temp.parent.glob(f"{_PREFIX}*"):
            with suppress(OSError):
                if folder.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                    shutil.rmtree(folder)

    @contextmanager
    def _slot(self) -> Iterator[None]:
        limits = self._limits
        with self._changed:
            if not self._changed.wait_for(
                lambda: self._running < limits.media_calls or self._closing.is_set(),
                limits.media_ms / 1000,
            ):
                raise JujuError(
                    ErrorCode.BUSY,
                    "Too many media calls are running at once (the limit mediaCalls).",
                )
            _check_open(self._closing)
            self._running += 1
        try:
            yield
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()


@attrs.define
class HelperRun:
    """A folder that no job can reach, and programs that can read it and answer on stdout."""

    _sandbox: Sandbox
    _limits: Limits
    _files: Path
    _temp: Path
    _deadline: float
    _closing: threading.Event

    def put(self, name: str, chunks: Iterable[bytes]) -> str:
        """Write a file into the folder, and return the name by which programs find it."""
        with (self._files / name).open("wb") as file:
            for chunk in chunks:
                self._check()
                file.write(chunk)
        return name

    def run(
        self, argv: Sequence[str], *, needs: Iterable[Path] = (), env: Mapping[str, str] = {}
    ) -> Finished:
        """Run a program. `needs` are the folders that it is made of, besides its own."""
        self._check()
        shown = [Path(argv[0]), *needs]
        confinement = self._sandbox.planner.for_helper_run(self._files, self._temp, shown)
        # Starting bubblewrap restricts the thread for good, so it gets one of its own.
        with ThreadPoolExecutor(1) as thread:
            try:
                return thread.submit(self._run, argv, confinement, env).result()
            except KeyboardInterrupt:
                self._deadline = 0
                raise

    def _run(
        self, argv: Sequence[str], confinement: Confinement, more: Mapping[str, str]
    ) -> Finished:
        limits, name = self._limits, Path(argv[0]).name
        env = {"PATH": os.defpath, "LC_ALL": "C", **more}
        command = ["/bin/sh", "-c", _LIMITED, str(limits.media_memory_bytes // KIB), *argv]
        output, errors = Capture(limits.media_output_bytes), Capture(_ERROR_BYTES)
        sinks = {"stdout": output, "stderr": errors}
        with self._sandbox.start(command, confinement, self._files, env, sinks) as process:
            while process.is_running and not output.is_full:
                process.pump()
                self._check()
        limits.check("media_output_bytes", len(output.data), f"The output of {name} so far")
        if not process.has_started:
            message = f"Could not start {name}: {process.failure}."
            raise JujuError(ErrorCode.IO_ERROR, message)
        return Finished(process.exit_code, bytes(output.data), bytes(errors.data))

    def _check(self) -> None:
        _check_open(self._closing)
        if time.monotonic() >= self._deadline:
            message = f"The work took longer than {self._limits.in_words('media_ms')}."
            raise JujuError(ErrorCode.TIMEOUT, message)


def _check_open(closing: threading.Event) -> None:
    if closing.is_set():
        raise JujuError(ErrorCode.STALE_WORKSPACE, "The workspace is closing.")
