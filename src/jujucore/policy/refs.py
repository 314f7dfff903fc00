"""The lock on a repository's refs, which all its checkouts share, across processes."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final

from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.fs.repository import Repository
from jujucore.store import locks

_POLL_SECONDS: Final = 0.01


@contextmanager
def refs_locked(
    state_folder: Path, place: Path, wait_ms: int, gives_up: Callable[[], bool] = lambda: False
) -> Iterator[None]:
    """Around a commit, or the making or removal of a worktree, in the repository at `place`."""
    repository, deadline = Repository.around(place), time.monotonic() + wait_ms / 1000
    with os_errors("find the repository"):
        shared = os.stat(repository.folders[1] if repository else place)
    path = state_folder / "locks" / f"{shared.st_dev}-{shared.st_ino}.refs"
    while (lock := locks.try_lock(path)) is None:
        if gives_up() or time.monotonic() > deadline:
            raise JujuError(ErrorCode.BUSY, "Another commit or worktree is being made here.")
        time.sleep(_POLL_SECONDS)
    try:
        yield
    finally:
        locks.release(lock)
