"""The ports that JUJU serves on. A live server proves that one is its own by holding a lock."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jujucore.config.settings import CONSOLE_PORT, MCP_PORT
from jujucore.store import locks


@contextmanager
def claim_port(state_folder: Path, port: int) -> Iterator[None]:
    # Only `is_served` holds it exclusively, and for an instant.
    while (lock := locks.try_lock(_path(state_folder, port), shared=True)) is None:
        time.sleep(0.001)
    try:
        yield
    finally:
        locks.release(lock)


def is_own_port(state_folder: Path, port: int) -> bool:
    return port in (MCP_PORT, CONSOLE_PORT) or is_served(state_folder, port)


def is_served(state_folder: Path, port: int) -> bool:
    if not (path := _path(state_folder, port)).exists():
        return False
    if (lock := locks.try_lock(path)) is not None:
        locks.release(lock)
    return lock is None


def _path(state_folder: Path, port: int) -> Path:
    return state_folder / "locks" / f"port-{port}"
