"""A program that JUJU keeps running for its own use, under a keeper like a job."""

import os
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path

from jujucore.errors import os_errors
from jujucore.process.child import Stdin
from jujucore.process.sandbox import Confinement, Sandbox


class HelperProcess:
    """It ends when it has been idle for too long. Writing to `stdin` never blocks."""

    def __init__(
        self,
        sandbox: Sandbox,
        confinement: Confinement,
        root: Path,
        argv: Sequence[str],
        env: Mapping[str, str],
        idle_seconds: float,
    ) -> None:
        self._sandbox = sandbox
        self._idle_seconds = idle_seconds
        self._stopping = threading.Event()
        self.keep_alive()
        pipes = Future[tuple[int, int]]()
        with os_errors(f"start {Path(argv[0]).name}"):
            work = (pipes, argv, confinement, root, env)
            # bubblewrap dies with the thread that started it, so that must be one which stays.
            self._thread = threading.Thread(target=self._keep, args=work, daemon=True)
            self._thread.start()
            self.stdin, self.stdout = pipes.result()
        self._open = [self.stdin, self.stdout]

    def keep_alive(self) -> None:
        self._idle_at = time.monotonic() + self._idle_seconds

    def stop(self) -> None:
        """End it, from any thread. Whoever is reading comes to the end of the output."""
        self._stopping.set()
        self._thread.join()

    def close(self) -> None:
        self.stop()
        while self._open:
            os.close(self._open.pop())

    def _keep(
        self,
        pipes: Future[tuple[int, int]],
        argv: Sequence[str],
        confinement: Confinement,
        root: Path,
        env: Mapping[str, str],
    ) -> None:
        try:
            with self._sandbox.start(argv, confinement, root, env, {}, Stdin.PIPE) as child:
                # Copies, since another thread may still be using them when the child is closed.
                pipes.set_result((os.dup(child.stdin.fileno()), os.dup(child.stdout.fileno())))
                while (left := self._idle_at - time.monotonic()) > 0:
                    if self._stopping.wait(left):
                        break
        except Exception as error:
            if pipes.done():
                raise
            pipes.set_exception(error)
