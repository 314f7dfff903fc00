"""A lock that holds across threads and processes, and ends with its holder."""

import fcntl
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from jujucore.errors import ErrorCode, JujuError, os_errors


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
        """Raises `BUSY` if the lock does not come free in time."""
        deadline = time.monotonic() + wait_ms / 1000
        if not self._threads.acquire(timeout=wait_ms / 1000):
            raise _busy()
        self._depth += 1
        try:
            if self._depth > 1:
                yield
            else:
                with self._across_processes(deadline):
                    yield
        finally:
            self._depth -= 1
            self._threads.release()

    @contextmanager
    def _across_processes(self, deadline: float) -> Iterator[None]:
        # Waiters poll, so a busy holder would win its lock straight back. The next in line holds
        # the turnstile, which the holder must pass again.
        turnstile = _take(self._path.with_suffix(".next"), deadline)
        try:
            descriptor = _take(self._path, deadline)
        finally:
            release(turnstile)
        try:
            yield
        finally:
            release(descriptor)


def try_lock(path: Path, *, shared: bool = False) -> int | None:
    """A descriptor that holds the lock until it is released, or None if another holds it."""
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
    return descriptor


def is_taken(path: Path) -> bool:
    """Whether somebody holds it exclusively."""
    if (lock := try_lock(path, shared=True)) is not None:
        release(lock)
    return lock is None


def release(descriptor: int) -> None:
    # Closing alone is not enough while a child that another thread has just forked holds a copy.
    fcntl.flock(descriptor, fcntl.LOCK_UN)
    os.close(descriptor)


def wait_for_lock(
    path: Path, deadline: float, gives_up: Callable[[], bool] = lambda: False
) -> int | None:
    """As `try_lock`, but it keeps trying."""
    pause = 0.0005
    while (descriptor := try_lock(path)) is None:
        if gives_up() or time.monotonic() >= deadline:
            return None
        time.sleep(pause)
        pause = min(pause * 1.2, 0.005)
    return descriptor


def state_is_gone() -> JujuError:
    return JujuError(
        ErrorCode.STORE_ERROR,
        "JUJU's state folder was removed or replaced after this process had opened it. What it"
        " knew of trust and history no longer holds, so it does nothing more.",
        recovery="Ask the owner to restart the JUJU server, or the client that started it.",
        detail={"stateIsGone": True},
    )


def _take(path: Path, deadline: float) -> int:
    if (descriptor := wait_for_lock(path, deadline)) is None:
        raise _busy()
    return descriptor


def _busy() -> JujuError:
    return JujuError(ErrorCode.BUSY, "Another change to this workspace is still being written.")
