"""The lock on a repository's refs, which all its checkouts share, across processes."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.fs.git.lock_names import lock_name
from jujucore.store import locks


@contextmanager
def refs_locked(
    state_folder: Path, place: Path, wait_ms: int, gives_up: Callable[[], bool] = lambda: False
) -> Iterator[None]:
    """Around a commit, or the making or removal of a worktree, in the repository at `place`."""
    with os_errors("find the repository"):
        path = state_folder / "locks" / f"{lock_name(place)}.refs"
    if (lock := locks.wait_for_lock(path, time.monotonic() + wait_ms / 1000, gives_up)) is None:
        raise JujuError(ErrorCode.BUSY, "Another commit or worktree is being made here.")
    try:
        yield
    finally:
        locks.release(lock)
