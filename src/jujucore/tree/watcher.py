"""inotify, on folders that are held open. The kernel queues an event before the write returns."""

import errno
import fcntl
import os
import struct
import sys
import termios
from typing import Final, Self

from jujucore.fs.disk import Handle
from jujucore.fs.syscalls import checked, file_system_type, libc

# The bits of inotify(7).
_MODIFY, _ATTRIB, _CLOSE_WRITE = 0x2, 0x4, 0x8
_MOVED_FROM, _MOVED_TO, _CREATE, _DELETE = 0x40, 0x80, 0x100, 0x200
_UNMOUNT, _OVERFLOW = 0x2000, 0x4000
_EVENTS: Final = _MODIFY | _ATTRIB | _CLOSE_WRITE | _MOVED_FROM | _MOVED_TO | _CREATE | _DELETE
_HEAD: Final = struct.Struct("iIII")
# On any other, such as NFS, FUSE or WSL's 9p, files can change without this kernel's knowing.
_LOCAL_FILE_SYSTEMS: Final = {
    0x9123683E: "btrfs",
    0xCA451A4E: "bcachefs",
    0xEF53: "ext4",
    0xF2F52010: "f2fs",
    0x794C7630: "overlay",
    0x01021994: "tmpfs",
    0x58465342: "xfs",
    0x2FC12FC1: "zfs",
}


class Watcher:
    def __init__(self, descriptor: int, suspects_links: bool) -> None:
        self._suspects_links = suspects_links
        self._descriptor = descriptor
        # One folder has two paths for a moment when it is moved, and for good if bound twice.
        self._paths: dict[int, set[str]] = {}
        self._watches: dict[str, int] = {}
        self._local_devices: set[int] = set()

    @classmethod
    def open(cls, *, suspects_links: bool = True) -> Self | None:
        """With `suspects_links`, a file that came, was written and went causes a full scan."""
        descriptor = -1
        if sys.platform == "linux":
            descriptor = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        return cls(descriptor, suspects_links) if descriptor >= 0 else None

    def close(self) -> None:
        os.close(self._descriptor)

    def add(self, path: str, folder: Handle, device: int) -> None:
        """Watch a folder. Raises `OSError` if its events are unavailable or unreliable."""
        if device not in self._local_devices:
            if file_system_type(folder) not in _LOCAL_FILE_SYSTEMS:
                raise OSError(errno.ENOTSUP, "it is not a local file system")
            self._local_devices.add(device)
        by_handle = b"/proc/self/fd/%d" % folder
        watch = checked(libc.inotify_add_watch(self._descriptor, by_handle, _EVENTS))
        if self._watches.get(path) != watch:
            self.remove(path)
            self._watches[path] = watch
            self._paths.setdefault(watch, set()).add(path)

    def remove(self, path: str) -> None:
        if (watch := self._watches.pop(path, None)) is not None:
            self._paths[watch].remove(path)
            if not self._paths[watch]:
                del self._paths[watch]
                libc.inotify_rm_watch(self._descriptor, watch)

    def queued_bytes(self) -> int:
        return int(struct.unpack("i", fcntl.ioctl(self._descriptor, termios.FIONREAD, bytes(4)))[0])

    def drain(self) -> dict[str, set[str]] | None:
        """The names that had events, by folder, or None if anything may have changed."""
        # Only what is queued now, so that a writer that never rests cannot hold up the call.
        size = self.queued_bytes()
        events, at = os.read(self._descriptor, size) if size else b"", 0
        touched: dict[str, set[str]] = {}
        # For each name that is new, whether its file has been changed.
        new: dict[tuple[int, str], bool] = {}
        while at < len(events):
            watch, mask, _, length = _HEAD.unpack_from(events, at)
            if mask & (_UNMOUNT | _OVERFLOW):
                return None
            at += _HEAD.size + length
            name = os.fsdecode(events[at - length : at].rstrip(b"\0"))
            if mask & _CREATE:
                new[watch, name] = False
            elif mask & (_MODIFY | _ATTRIB) and (watch, name) in new:
                new[watch, name] = True
            elif mask & _DELETE and self._suspects_links and new.get((watch, name)):
                # It may have been a hard link to any file, and nothing is left to tell to which.
                return None
            for path in self._paths.get(watch, ()):
                touched.setdefault(path, set()).add(name)
        return touched
