"""The release freeze: while one is held, JUJU changes no file and starts no job in that repository.

It is an `flock`, so it holds across processes and ends with its holder. All the worktrees of a
repository, and all the workspaces inside one, share it.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import WorkspaceFS
from jujucore.fs.git.lock_names import lock_name
from jujucore.store import locks


class Freeze:
    """Two lock files: the freezer holds `.freeze`, and waits until no work holds `.work`."""

    def __init__(self, fs: WorkspaceFS, folder: Path) -> None:
        self._fs = fs
        self._folder = folder
        self._thread = threading.local()

    @property
    def is_held(self) -> bool:
        return locks.is_taken(self._path(".freeze"))

    @property
    def is_exempt(self) -> bool:
        return getattr(self._thread, "is_exempt", False)

    @property
    def repository(self) -> str:
        """A name that is the same for all workspaces that share this freeze."""
        try:
            return lock_name(self._fs.root)
        except OSError:  # The root is gone, and jobs that began in it must still end.
            return "{}-{}".format(*self._fs.identity)

    def check(self) -> None:
        if self.is_held:
            raise _frozen()

    @contextmanager
    def hold(self) -> Iterator[None]:
        """Begins when the work in flight has ended. `BUSY` if another holds it."""
        path = self._path(".freeze")
        deadline = time.monotonic() + self._fs.limits.lock_wait_ms / 1000
        # `is_held` takes the lock for an instant, and only that is worth waiting for.
        if (lock := locks.wait_for_lock(path, deadline, lambda: locks.is_taken(path))) is None:
            raise _frozen()
        try:
            if (drained := locks.wait_for_lock(path.with_suffix(".work"), deadline)) is None:
                raise JujuError(ErrorCode.BUSY, "A change is still being written.")
            locks.release(drained)
            yield
        finally:
            locks.release(lock)

    @contextmanager
    def admitted(self) -> Iterator[None]:
        """Around work that a freeze holds off: `BUSY` under one, and none begins meanwhile."""
        with ExitStack() as held:
            if not self.is_exempt:
                path = self._path(".work")
                if (lock := locks.try_lock(path, shared=True)) is None:
                    raise _frozen()
                held.callback(locks.release, lock)
                if locks.is_taken(path.with_suffix(".freeze")):
                    raise _frozen()
                held.enter_context(self.exempt())
            yield

    @contextmanager
    def exempt(self) -> Iterator[None]:
        """For the holder's own work, on this thread."""
        before, self._thread.is_exempt = self.is_exempt, True
        try:
            yield
        finally:
            self._thread.is_exempt = before

    def _path(self, suffix: str) -> Path:
        return self._folder / f"{self.repository}{suffix}"


def _frozen() -> JujuError:
    return JujuError(
        ErrorCode.BUSY,
        "A release gate has frozen this repository. Nothing was changed or started.",
        recovery="Try again when its tasks have ended; `juju jobs` shows them.",
        detail={"reason": "release_freeze"},
    )
