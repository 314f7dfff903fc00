"""The release freeze: while one is held, JUJU changes no file and starts no job in that repository.

It is an `flock`, so it holds across processes and ends with its holder. All the worktrees of a
repository, and all the workspaces inside one, share it.
"""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Final

from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import WorkspaceFS
from jujucore.fs.repository import Repository
from jujucore.store import locks

_POLL_SECONDS: Final = 0.002


class Freeze:
    """`.freeze` is held by the freezer alone. Work in flight shares `.work`, and is waited for."""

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
    def key(self) -> str:
        """The same for all workspaces that share this freeze."""
        return self._path("").name

    def check(self) -> None:
        if self.is_held:
            raise _frozen()

    @contextmanager
    def hold(self) -> Iterator[None]:
        """Begins when the work in flight has ended. `BUSY` if another holds it."""
        path, deadline = self._path(".freeze"), time.monotonic() + self._wait_seconds
        # Those who only ask take the lock for an instant.
        while (lock := locks.try_lock(path)) is None:
            if locks.is_taken(path) or time.monotonic() > deadline:
                raise _frozen()
            time.sleep(_POLL_SECONDS)
        try:
            while (drained := locks.try_lock(path.with_suffix(".work"))) is None:
                if time.monotonic() > deadline:
                    raise JujuError(ErrorCode.BUSY, "A change is still being written.")
                time.sleep(_POLL_SECONDS)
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

    @property
    def _wait_seconds(self) -> float:
        return self._fs.limits.lock_wait_ms / 1000

    def _path(self, suffix: str) -> Path:
        return self._folder / f"{self.repository}{suffix}"

    @property
    def repository(self) -> str:
        """A name that all its worktrees share. A folder outside any repository has its own."""
        device, inode = self._fs.identity
        if repository := Repository.around(self._fs.root):
            with suppress(OSError):
                shared = os.stat(repository.folders[1])
                device, inode = shared.st_dev, shared.st_ino
        return f"{device}-{inode}"


def _frozen() -> JujuError:
    return JujuError(
        ErrorCode.BUSY,
        "A release gate has frozen this repository. Nothing was changed or started.",
        recovery="Try again when its tasks have ended; `juju jobs` shows them.",
        detail={"reason": "release_freeze"},
    )
