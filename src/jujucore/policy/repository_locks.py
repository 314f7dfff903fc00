"""What the release freeze and the lock on refs share: their files' name, and the waiting."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Final

from jujucore.fs.repository import Repository
from jujucore.store import locks

_POLL_SECONDS: Final = 0.005


def lock_name(place: Path) -> str:
    """The same in all checkouts of a repository. A folder outside any has its own."""
    repository = Repository.around(place)
    shared = os.stat(repository.folders[1] if repository else place)
    return f"{shared.st_dev}-{shared.st_ino}"


def wait_for_lock(
    path: Path, deadline: float, gives_up: Callable[[], bool] = lambda: False
) -> int | None:
    """As `locks.try_lock`, but it keeps trying."""
    while (lock := locks.try_lock(path)) is None:
        if gives_up() or time.monotonic() > deadline:
            return None
        time.sleep(_POLL_SECONDS)
    return lock
