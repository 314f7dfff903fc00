"""A program that JUJU keeps running for its own use, under a keeper like a job.

It gets the sandbox with a workspace that it can only read, and no network.
"""

import os
import socket
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from pathlib import Path

from jujucore.errors import os_errors
from jujucore.process.sandbox import Backend, Sandbox
from jujucore.tree import Survey


class HelperProcess:
    """It ends when it has been idle for too long. `stdin` and `stdout` never block."""

    def __init__(
        self,
        sandbox: Sandbox,
        survey: Survey,
        root: Path,
        argv: Sequence[str],
        env: Mapping[str, str],
        idle_seconds: float,
    ) -> None:
        self._sandbox = sandbox
        self._idle_seconds = idle_seconds
        self._stopping = threading.Event()
        self.keep_alive()
        started = Future[subprocess.Popen[bytes]]()
        # bubblewrap dies with the thread that started it, so that must be one which stays.
        work = (started, survey, root, argv, env)
        self._thread = threading.Thread(target=self._keep, args=work, daemon=True)
        self._thread.start()
        with os_errors(f"start {Path(argv[0]).name}"):
            child = started.result()
        assert child.stdin
        assert child.stdout
        self._pipes = (child.stdin, child.stdout)
        self.stdin, self.stdout = (pipe.fileno() for pipe in self._pipes)
        os.set_blocking(self.stdin, False)

    def keep_alive(self) -> None:
        self._idle_at = time.monotonic() + self._idle_seconds

    def stop(self) -> None:
        """From any thread. Whoever is reading comes to the end of the output."""
        self._stopping.set()
        self._thread.join()

    def close(self) -> None:
        self.stop()
        for pipe in self._pipes:
            pipe.close()

    def _keep(
        self,
        started: Future[subprocess.Popen[bytes]],
        survey: Survey,
        root: Path,
        argv: Sequence[str],
        env: Mapping[str, str],
    ) -> None:
        line, far_end = socket.socketpair()
        with line:
            try:
                with far_end:
                    child = self._spawn(far_end.fileno(), survey, root, argv, env)
            except Exception as error:
                started.set_exception(error)
                return
            started.set_result(child)
            while (left := self._idle_at - time.monotonic()) > 0 and not self._stopping.wait(left):
                pass
        if self._sandbox.backend is Backend.BUBBLEWRAP:
            child.kill()
        child.wait()

    def _spawn(
        self, line: int, survey: Survey, root: Path, argv: Sequence[str], env: Mapping[str, str]
    ) -> subprocess.Popen[bytes]:
        sandbox, passed = self._sandbox, [line]
        confinement = sandbox.planner.for_reading(survey, env, argv)
        sandbox.temp.mkdir(mode=0o700, exist_ok=True)
        with ExitStack() as held:
            return subprocess.Popen(
                sandbox.argv(argv, confinement, root, env, {}, line=line, passed=passed, held=held),
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env=env,
                pass_fds=passed,
                start_new_session=True,
            )
