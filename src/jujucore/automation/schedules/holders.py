"""A run's holder proves that it lives by holding a lock."""

import threading
from pathlib import Path

from jujucore.errors import os_errors
from jujucore.ids import new_id
from jujucore.store import locks


class Holder:
    def __init__(self, folder: Path) -> None:
        self.name = new_id("holder")
        self._folder = folder
        self._lock: int | None = None
        self._changing = threading.Lock()

    def hold(self) -> str:
        """Before the first claim, so that nobody who finds the name finds its lock free."""
        with self._changing:
            if self._lock is None:
                self._lock = locks.try_lock(self._folder / self.name)
            return self.name

    def release(self) -> None:
        with self._changing:
            if self._lock is not None:
                self._remove(self.name, self._lock)
                self._lock, self.name = None, new_id("holder")

    def is_alive(self, name: str) -> bool:
        if (lock := locks.try_lock(self._folder / name, shared=True)) is not None:
            self._remove(name, lock)
        return lock is None

    def _remove(self, name: str, lock: int) -> None:
        locks.release(lock)
        with os_errors("remove a lock in JUJU's state folder"):
            (self._folder / name).unlink(missing_ok=True)
