"""The system calls that differ between Linux and macOS, or that `os` lacks."""

import ctypes
import errno
import fcntl
import glob
import os
import signal
import stat
import struct
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Final

#: How a kernel or file system says that it lacks a feature.
UNSUPPORTED: Final = frozenset({errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP})

#: How JUJU opens a file. Without O_NONBLOCK, a pipe swapped in after a check would hang the open.
READING: Final = os.O_RDONLY | os.O_NONBLOCK

_DELETED: Final = " (deleted)"

libc: Final = ctypes.CDLL(None, use_errno=True)


def checked(result: int) -> int:
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
    return result


def file_system_type(descriptor: int) -> int:
    """The magic number by which Linux's statfs(2) names the file system."""
    statfs = (ctypes.c_ulong * 32)()
    checked(libc.fstatfs(descriptor, statfs))
    return int(statfs[0]) & 0xFFFFFFFF


def is_only_reading(flags: int) -> bool:
    """Whether a descriptor was opened as JUJU opens one, and as SQLite never does."""
    return flags & (os.O_ACCMODE | os.O_NONBLOCK) == READING


def openers(descriptor: int) -> Counter[int]:
    """By process, how many descriptors but JUJU's lead to the file, as far as /proc shows."""
    found = Counter[int]()
    with suppress(OSError):
        name = os.path.basename(os.readlink(f"/proc/self/fd/{descriptor}"))
        file = os.fstat(descriptor)
        for link, target in _all_descriptors():
            with suppress(OSError):
                # The name comes first, since a stat can hang on somebody's network disk.
                is_same = os.path.basename(target) == name and os.path.samestat(os.stat(link), file)
                if is_same and not is_only_reading(_flags(link)):
                    found[int(link.split("/")[2])] += 1
    return found


def _flags(link: str) -> int:
    fields = Path(link.replace("/fd/", "/fdinfo/")).read_text().split()
    return int(fields[fields.index("flags:") + 1], 8)


def deleted_but_open() -> set[str]:
    """The former paths of the deleted files that programs still have open for writing."""
    found = set()
    for link, target in _all_descriptors():
        with suppress(OSError):
            if target.endswith(_DELETED) and os.lstat(link).st_mode & stat.S_IWUSR:
                found.add(target.removesuffix(_DELETED))
    return found


def _all_descriptors() -> Iterator[tuple[str, str]]:
    for link in glob.iglob("/proc/[0-9]*/fd/*"):
        with suppress(OSError):
            yield link, os.readlink(link)


def lock_shared(descriptor: int, start: int, length: int) -> None:
    """Lock bytes without waiting. Unlike `lockf`'s, this lock outlasts other descriptors."""
    fcntl.fcntl(descriptor, _F_OFD_SETLK, _flock(fcntl.F_RDLCK, start, length))


def unlock(descriptor: int) -> None:
    fcntl.fcntl(descriptor, _F_OFD_SETLK, _flock(fcntl.F_UNLCK))


def is_locked(descriptor: int) -> bool:
    """Whether any process, this one too, has locked any of the file's bytes."""
    return fcntl.fcntl(descriptor, _F_OFD_GETLK, _ANY_LOCK) != _NO_LOCK


def is_write_locked(descriptor: int, start: int, length: int) -> bool:
    found = fcntl.fcntl(descriptor, _F_OFD_GETLK, _flock(fcntl.F_RDLCK, start, length))
    return found != _flock(fcntl.F_UNLCK, start, length)


if sys.platform == "darwin":
    _RENAME_SWAP: Final = 2
    _RENAME_EXCL: Final = 4
    _AT_FDCWD: Final = -2
    _F_OFD_SETLK: Final = 90
    _F_OFD_GETLK: Final = 92

    def rename_exclusive(source: int, old: bytes, target: int, new: bytes) -> None:
        checked(libc.renameatx_np(source, old, target, new, _RENAME_EXCL))

    def exchange(folder: int, one: bytes, other: bytes) -> None:
        checked(libc.renameatx_np(folder, one, folder, other, _RENAME_SWAP))

    def clone(descriptor: int, target: Path) -> None:
        checked(libc.fclonefileat(descriptor, _AT_FDCWD, os.fsencode(target), 0))

    def _flock(kind: int, start: int = 0, length: int = 0) -> bytes:
        return struct.pack("qqihh", start, length, 0, kind, os.SEEK_SET)

    def has_writers(_descriptor: int, /) -> bool:
        """macOS has no quick way to tell."""
        return False

    def sync(descriptor: int) -> None:
        # Plain fsync leaves the data in the drive's cache.
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        except OSError as error:
            if error.errno not in {*UNSUPPORTED, errno.ENOTTY}:
                raise
            os.fsync(descriptor)

    def xattrs(descriptor: int) -> dict[str, bytes]:
        names = _read_sized("flistxattr", descriptor).split(b"\0")[:-1]
        return {os.fsdecode(name): _read_sized("fgetxattr", descriptor, name) for name in names}

    def set_xattr(descriptor: int, name: str, value: bytes | None) -> None:
        key = os.fsencode(name)
        if value is None:
            checked(libc.fremovexattr(descriptor, key, 0))
        else:
            checked(libc.fsetxattr(descriptor, key, value, ctypes.c_size_t(len(value)), 0, 0))

    def _read_sized(function: str, *leading: int | bytes) -> bytes:
        """Call once for the size and once for the bytes."""
        call = getattr(libc, function)
        size = checked(call(*leading, None, ctypes.c_size_t(0), 0, 0))
        buffer = ctypes.create_string_buffer(size)
        size = checked(call(*leading, buffer, ctypes.c_size_t(size), 0, 0))
        return buffer.raw[:size]

else:
    _RENAME_NOREPLACE: Final = 1
    _RENAME_EXCHANGE: Final = 2
    _FICLONE: Final = 0x40049409
    _F_OFD_SETLK: Final = fcntl.F_OFD_SETLK
    _F_OFD_GETLK: Final = fcntl.F_OFD_GETLK

    def rename_exclusive(source: int, old: bytes, target: int, new: bytes) -> None:
        _renameat2(source, old, target, new, _RENAME_NOREPLACE)

    def exchange(folder: int, one: bytes, other: bytes) -> None:
        _renameat2(folder, one, folder, other, _RENAME_EXCHANGE)

    def _renameat2(source: int, old: bytes, target: int, new: bytes, flags: int) -> None:
        if not hasattr(libc, "renameat2"):
            raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))
        checked(libc.renameat2(source, old, target, new, flags))

    def clone(descriptor: int, target: Path) -> None:
        """Make a new file that shares the open one's blocks, as btrfs and XFS can."""
        with target.open("xb") as file:
            fcntl.ioctl(file, _FICLONE, descriptor)

    def _flock(kind: int, start: int = 0, length: int = 0) -> bytes:
        return struct.pack("hhqqi4x", kind, os.SEEK_SET, start, length, 0)

    def has_writers(descriptor: int, /) -> bool:
        """Whether the file is open for writing anywhere, which is when a read lease is refused."""
        try:
            # Whoever opens it during the lease causes a signal, and the usual SIGIO would kill us.
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        except OSError as error:
            return error.errno == errno.EAGAIN
        return False

    def sync(descriptor: int) -> None:
        os.fsync(descriptor)

    def xattrs(descriptor: int) -> dict[str, bytes]:
        return {name: os.getxattr(descriptor, name) for name in os.listxattr(descriptor)}

    def set_xattr(descriptor: int, name: str, value: bytes | None) -> None:
        if value is None:
            os.removexattr(descriptor, name)
        else:
            os.setxattr(descriptor, name, value)


_ANY_LOCK: Final = _flock(fcntl.F_WRLCK)
_NO_LOCK: Final = _flock(fcntl.F_UNLCK)
