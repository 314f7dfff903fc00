"""File locks, which hold across threads and processes, and end with their holder.

They are also how a process proves that it lives. It calls `hold` on a new file before it records
the work that the file stands for, and any other process asks `is_taken`.
"""

import fcntl
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from jujucore.errors import ErrorCode, JujuError, os_errors


class HeldLock:
    """A lock that has been taken. Leaving the `with` block releases it."""

    def __init__(self, path: Path, descriptor: int) -> None:
        self.path = path
        self._descriptor = descriptor

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self.release()

    def release(self) -> None:
        # Closing is not enough while a child that another thread has just forked holds a copy.
        fcntl.flock(self._descriptor, fcntl.LOCK_UN)
        os.close(self._descriptor)


class FileLock:
    """An `flock` that its holding thread may take again.

    The file is never deleted: a waiter would then hold a lock on a file that nobody else sees.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._threads = threading.RLock()
        self._depth = 0

    @contextmanager
    def hold(self, wait_ms: int) -> Iterator[None]:
        """Hold the lock, or raise `BUSY` if it does not come free in time."""
        deadline = time.monotonic() + wait_ms / 1000
        if not self._threads.acquire(timeout=wait_ms / 1000):
            raise _busy()
        self._depth += 1
        try:
            if self._depth > 1:
                yield
            else:
                # Waiters poll, so a busy holder would win its lock straight back. The next in
                # line holds the turnstile, which the holder must pass again.
                with hold(self._path.with_suffix(".next"), deadline):
                    lock = hold(self._path, deadline)
                with lock:
                    yield
        finally:
            self._depth -= 1
            self._threads.release()


def try_lock(path: Path, *, shared: bool = False) -> HeldLock | None:
    """Take the lock, or return None if another holds it."""
    with os_errors("take a lock in JUJU's state folder"):
        try:
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        except FileNotFoundError:
            # One job's folder may go, but the folder above that goes only with the whole state.
            if not path.parent.parent.exists():
                raise state_is_gone() from None
            raise
        try:
            fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except OSError as error:
            os.close(descriptor)
            if isinstance(error, BlockingIOError):
                return None
            raise
    return HeldLock(path, descriptor)


def is_taken(path: Path) -> bool:
    """Whether somebody holds it exclusively."""
    if (lock := try_lock(path, shared=True)) is not None:
        lock.release()
    return lock is None


def wait_for_lock(
    path: Path, deadline: float, gives_up: Callable[[], bool] = lambda: False
) -> HeldLock | None:
    """Keep trying to take the lock, and return None at the deadline or on giving up."""
    pause = 0.0005
    while (lock := try_lock(path)) is None:
        if gives_up() or time.monotonic() >= deadline:
            return None
        time.sleep(pause)
        pause = min(pause * 1.2, 0.005)
    return lock


def hold(path: Path, deadline: float = 0) -> HeldLock:
    """Take the lock, or raise `BUSY` if another still holds it at the deadline."""
    if (lock := wait_for_lock(path, deadline)) is None:
        raise _busy()
    return lock


def state_is_gone() -> JujuError:
    return JujuError(
        ErrorCode.STORE_ERROR,
        "JUJU's state folder was removed or replaced after this process had opened it. Its trust"
        " modes and history may be out of date, so it has stopped taking calls.",
        recovery="Ask the owner to restart the JUJU server, or the client that started it.",
        detail={"stateIsGone": True},
    )


def _busy() -> JujuError:
    return JujuError(ErrorCode.BUSY, "Another change to this workspace is still being written.")
