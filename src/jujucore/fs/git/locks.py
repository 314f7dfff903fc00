"""The locks that all checkouts of a repository share: the release freeze, and the lock on refs.

While a freeze is held, JUJU changes no file and starts no job in that repository.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.fs import WorkspaceFS
from jujucore.fs.git.repository import Repository
from jujucore.store import locks


def lock_name(place: Path) -> str:
    """Return a name that all checkouts of a repository share. Any other folder has its own."""
    repository = Repository.around(place)
    shared = os.stat(repository.folders[1] if repository else place)
    return f"{shared.st_dev}-{shared.st_ino}"


class Freeze:
    """A release freeze. Its holder locks `.freeze`, and waits until no work holds `.work`."""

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
        """Freeze the repository once the work under way has ended, or raise `BUSY`."""
        path = self._path(".freeze")
        deadline = time.monotonic() + self._fs.limits.lock_wait_ms / 1000
        # `is_held` takes the lock for an instant, and only that is worth waiting for.
        if (lock := locks.wait_for_lock(path, deadline, lambda: locks.is_taken(path))) is None:
            raise _frozen()
        with lock:
            if (drained := locks.wait_for_lock(path.with_suffix(".work"), deadline)) is None:
                raise JujuError(ErrorCode.BUSY, "A change is still being written.")
            drained.release()
            yield

    @contextmanager
    def admitted(self) -> Iterator[None]:
        """Raise `BUSY` under a freeze, and otherwise keep one from beginning during the block."""
        with ExitStack() as held:
            if not self.is_exempt:
                path = self._path(".work")
                if (lock := locks.try_lock(path, shared=True)) is None:
                    raise _frozen()
                held.enter_context(lock)
                if locks.is_taken(path.with_suffix(".freeze")):
                    raise _frozen()
                held.enter_context(self.exempt())
            yield

    @contextmanager
    def exempt(self) -> Iterator[None]:
        """Let this thread work in spite of a freeze, as the freeze's own holder must."""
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


@contextmanager
def refs_locked(
    state_folder: Path, place: Path, wait_ms: int, gives_up: Callable[[], bool] = lambda: False
) -> Iterator[None]:
    """Lock the refs of the repository at `place`, for a commit or a change of worktrees."""
    with os_errors("find the repository"):
        path = state_folder / "locks" / f"{lock_name(place)}.refs"
    if (lock := locks.wait_for_lock(path, time.monotonic() + wait_ms / 1000, gives_up)) is None:
        raise JujuError(ErrorCode.BUSY, "Another commit or worktree is being made here.")
    with lock:
        yield
