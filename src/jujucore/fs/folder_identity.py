"""Telling a folder from any other, across renames and restarts of the machine.

A birthmark is `INODE:BIRTH/GENERATION`, without the parts that the file system lacks. An inode's
number alone is used again at once, and a device's number can change with a reboot.
"""

import ctypes
import fcntl
import os
import re
import struct
import sys
from contextlib import suppress
from pathlib import Path
from typing import Final, NamedTuple

from jujucore.config import machine
from jujucore.fs.syscalls import file_system_type, libc

_AT_EMPTY_PATH: Final = 0x1000
_STATX_BTIME: Final = 0x800
_STRUCT_BYTES: Final = 256
_BTIME_OFFSET: Final = 80
_FS_IOC_GETVERSION: Final = 0x80087601
_OVERLAYFS: Final = 0x794C7630


class BirthmarkParts(NamedTuple):
    inode: str | None
    birth: str | None
    generation: str | None


def birthmark(folder: Path) -> str | None:
    """The folder's birthmark, or None unless this is the real path of a folder."""
    with suppress(OSError, ValueError):
        if machine.real_path(folder) == folder:
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                found = os.fstat(descriptor)
                return f"{found.st_ino}:{_birth(descriptor, found)}"
            finally:
                os.close(descriptor)
    return None


def parts_of(mark: str | None) -> BirthmarkParts:
    """Split a birthmark. The device number that format 1 stored for a birth time is skipped."""
    found = re.match(r"(\d+):(\d+\.\d+)?(?:/(\w+))?", str(mark))
    return BirthmarkParts(*found.groups()) if found else BirthmarkParts(None, None, None)


def may_be_same(one: str | None, other: str | None) -> bool:
    """Whether two marks agree in every part that both have. At one path, that is enough."""
    pairs = list(zip(parts_of(one), parts_of(other), strict=True))
    return all(pairs[0]) and all(a == b for a, b in pairs if a and b)


def is_surely_same(one: str | None, other: str | None) -> bool:
    """Whether they agree in more than the inode, which must hold to follow a folder elsewhere."""
    shared = [a for a, b in zip(parts_of(one), parts_of(other), strict=True) if a and b]
    return may_be_same(one, other) and len(shared) > 1


def _birth(descriptor: int, found: os.stat_result) -> str:
    if sys.platform != "linux":
        seconds = getattr(found, "st_birthtime", 0)
        return str(seconds) if seconds > 0 else ""
    # In a container, the first write to a folder of the image copies it to the upper layer, with
    # a new birth time and one link. It keeps the image's inode, which no other folder can get.
    with suppress(OSError):
        if found.st_nlink == 1 and file_system_type(descriptor) == _OVERLAYFS:
            return ""
    born, answer = "", ctypes.create_string_buffer(_STRUCT_BYTES)
    if hasattr(libc, "statx"):
        libc.statx(descriptor, b"", _AT_EMPTY_PATH, _STATX_BTIME, answer)
    seconds, nanoseconds = struct.unpack_from("qI", answer, _BTIME_OFFSET)
    if struct.unpack_from("I", answer)[0] & _STATX_BTIME and seconds > 0:
        born = f"{seconds}.{nanoseconds:09}"
    # The kernel's clock ticks only every few milliseconds; an inode's generation is always new.
    with suppress(OSError):
        born += f"/{fcntl.ioctl(descriptor, _FS_IOC_GETVERSION, bytes(8)).hex()}"
    return born
