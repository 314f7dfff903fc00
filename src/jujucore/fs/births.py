"""Telling a folder from one that has taken its place, across restarts of the machine.

An inode's number is used again at once, and a device's can change with a reboot.
"""

import ctypes
import fcntl
import os
import struct
import sys
from contextlib import suppress
from pathlib import Path
from typing import Final

from jujucore.config import machine
from jujucore.fs.syscalls import libc

_AT_EMPTY_PATH: Final = 0x1000
_STATX_BTIME: Final = 0x800
_STATX_BYTES: Final = 256
_BTIME_OFFSET: Final = 80
_FS_IOC_GETVERSION: Final = 0x80087601


def birthmark(folder: Path) -> str | None:
    """None unless this is the real path of a folder."""
    with suppress(OSError, ValueError):
        if machine.real_path(folder) == folder:
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                found = os.fstat(descriptor)
                born = f"{getattr(found, 'st_birthtime', '')}{_linux_birth(descriptor)}"
                return f"{found.st_ino}:{born or found.st_dev}"
            finally:
                os.close(descriptor)
    return None


def _linux_birth(descriptor: int) -> str:
    born = ""
    if sys.platform == "linux":
        answer = ctypes.create_string_buffer(_STATX_BYTES)
        if hasattr(libc, "statx"):
            libc.statx(descriptor, b"", _AT_EMPTY_PATH, _STATX_BTIME, answer)
        if struct.unpack_from("I", answer)[0] & _STATX_BTIME:
            born = "{}.{:09}".format(*struct.unpack_from("qI", answer, _BTIME_OFFSET))
        # The kernel's clock ticks only every few milliseconds; an inode's generation is always new.
        with suppress(OSError):
            born += f"/{fcntl.ioctl(descriptor, _FS_IOC_GETVERSION, bytes(8)).hex()}"
    return born
