"""The ports that JUJU serves on. A live server proves that one is its own by holding a lock."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final

from jujucore.store import locks

_DEFAULTS: Final = (21730, 21731)


@contextmanager
def claim_port(state_folder: Path, port: int) -> Iterator[None]:
    # Only `is_own_port` holds it exclusively, and for an instant.
    while (lock := locks.try_lock(_path(state_folder, port), shared=True)) is None:
        time.sleep(0.001)
    try:
        yield
    finally:
        locks.release(lock)


def is_own_port(state_folder: Path, port: int) -> bool:
    if port in _DEFAULTS:
        return True
    if not (path := _path(state_folder, port)).exists():
        return False
    if (lock := locks.try_lock(path)) is not None:
        locks.release(lock)
    return lock is None


def _path(state_folder: Path, port: int) -> Path:
    return state_folder / "locks" / f"port-{port}"
