"""Reading files without dropping the POSIX locks of the program that JUJU runs in.

Closing any descriptor of a file drops all of the process's locks on it. A script's own SQLite
connection would not notice, and another process would then delete its log or write beside it. So
a descriptor of a file that the program has open too is kept for the next read, as SQLite does among
its own connections. It outlasts the program's own, since another thread may open the file again.
"""

import fcntl
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Final, TypeAlias

from jujucore.fs import syscalls

#: Of the descriptors whose files the program has closed, but not deleted.
MOST_KEPT: Final = 32
#: The size of a SQLite database, and of its log's index, is a multiple of this.
SMALLEST_PAGE: Final = 512

#: A file's device and inode.
_Identity: TypeAlias = tuple[int, int]

# Locks belong to the process, so all workspaces share these.
_lock = threading.Lock()
_in_use: Final[set[int]] = set()
_kept: Final[dict[int, _Identity]] = {}


def open_to_read(name: str | Path, flags: int = 0, folder: int | None = None) -> int:
    if _kept:
        wanted = _identity(os.stat(name, dir_fd=folder, follow_symlinks=not flags & os.O_NOFOLLOW))
        with _lock:
            for descriptor, identity in _kept.items():
                if identity == wanted and descriptor not in _in_use:
                    _in_use.add(descriptor)
                    return descriptor
    descriptor = os.open(name, flags | syscalls.READING | os.O_NOCTTY, dir_fd=folder)
    _in_use.add(descriptor)
    return descriptor


def close(descriptor: int) -> None:
    """Close any descriptor, or keep one from `open_to_read` if closing it could drop a lock."""
    if descriptor not in _in_use or not (descriptor in _kept or _may_be_locked(descriptor)):
        _in_use.discard(descriptor)
        os.close(descriptor)
        return
    with suppress(OSError):
        syscalls.unlock(descriptor)
    with _lock:
        _in_use.discard(descriptor)
        identity = _identity(os.fstat(descriptor))
        if identity in _kept.values():
            _kept[descriptor] = identity
        elif identity in (still_open := _open_in_the_program()):
            _kept[descriptor] = identity
            _close_unneeded(still_open)
        else:
            os.close(descriptor)


def close_unneeded() -> None:
    if _kept:
        with _lock:
            _close_unneeded(_open_in_the_program())


@contextmanager
def reading(path: Path) -> Iterator[BinaryIO]:
    descriptor = open_to_read(path)
    try:
        with open(descriptor, "rb", closefd=False) as file:
            file.seek(0)
            yield file
    finally:
        close(descriptor)


def _may_be_locked(descriptor: int) -> bool:
    """A quick test that spares most files the slow one. A database may be locked at any instant."""
    with suppress(OSError):
        size = os.lseek(descriptor, 0, os.SEEK_END)
        return (size > 0 and size % SMALLEST_PAGE == 0) or syscalls.is_locked(descriptor)
    return False


def _open_in_the_program() -> set[_Identity]:
    found = set()
    try:
        numbers = [int(name) for name in os.listdir("/dev/fd")]
    except OSError:  # No descriptor is free for the listing, or /proc is not mounted.
        numbers = list(range(min(os.sysconf("SC_OPEN_MAX"), 2**16)))
    for number in numbers:
        with suppress(OSError):
            if not syscalls.is_only_reading(fcntl.fcntl(number, fcntl.F_GETFL)):
                found.add(_identity(os.fstat(number)))
    return found


def _close_unneeded(still_open: set[_Identity]) -> None:
    idle = [each for each, file in _kept.items() if each not in _in_use and file not in still_open]
    for descriptor in idle if len(idle) > MOST_KEPT else filter(_is_deleted, idle):
        del _kept[descriptor]
        os.close(descriptor)


def _is_deleted(descriptor: int) -> bool:
    with suppress(OSError):
        return not os.fstat(descriptor).st_nlink
    return True


def _identity(found: os.stat_result) -> _Identity:
    return found.st_dev, found.st_ino


def _forget_after_fork() -> None:
    """A child inherits no POSIX locks, and must not share a descriptor's own with its parent."""
    global _lock
    _lock = threading.Lock()
    for descriptor in _kept.keys() - _in_use:
        os.close(descriptor)
    _kept.clear()


os.register_at_fork(after_in_child=_forget_after_fork)
