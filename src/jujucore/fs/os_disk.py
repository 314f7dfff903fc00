"""The real `Disk`."""

import errno
import os
import stat
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Final

from jujucore.fs import descriptors, syscalls
from jujucore.fs.disk import Handle, Kind, Stat

_FOLDER: Final = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_NEW_FILE: Final = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_NOFOLLOW
_KINDS: Final = {stat.S_IFREG: Kind.FILE, stat.S_IFDIR: Kind.DIRECTORY, stat.S_IFLNK: Kind.SYMLINK}


class OsDisk:
    def __init__(self, own_links: Path | None = None) -> None:
        """`own_links` holds the history's hard links, by inode. They do not count as names."""
        self._own_links = own_links

    def open_root(self, path: Path) -> Handle:
        return os.open(path, _FOLDER)

    def stat_root(self, path: Path) -> Stat:
        return _stat(os.lstat(path))

    def open_dir(self, folder: Handle, name: str) -> Handle:
        return os.open(name, _FOLDER, dir_fd=folder)

    def open(self, folder: Handle, name: str) -> Handle:
        return descriptors.open_to_read(name, os.O_NOFOLLOW, folder)

    def create_exclusive(self, folder: Handle, name: str, mode: int) -> Handle:
        return os.open(name, _NEW_FILE, mode, dir_fd=folder)

    def close(self, handle: Handle) -> None:
        descriptors.close(handle)

    def stat(self, folder: Handle, name: str) -> Stat:
        return self._counted(_stat(os.stat(name, dir_fd=folder, follow_symlinks=False)))

    def fstat(self, handle: Handle) -> Stat:
        return self._counted(_stat(os.fstat(handle)))

    def entries(self, folder: Handle) -> dict[str, Kind]:
        with os.scandir(folder) as found:
            return {entry.name: _kind(entry) for entry in found}

    def read(self, file: Handle, size: int, offset: int) -> bytes:
        return os.pread(file, size, offset)

    def read_link(self, folder: Handle, name: str) -> bytes:
        return os.readlink(os.fsencode(name), dir_fd=folder)

    def xattrs(self, handle: Handle) -> dict[str, bytes]:
        try:
            return syscalls.xattrs(handle)
        except OSError as error:
            if error.errno not in syscalls.UNSUPPORTED:
                raise
            return {}

    def is_writable(self, folder: Handle) -> bool:
        return os.access(".", os.W_OK | os.X_OK, dir_fd=folder, effective_ids=True)

    def has_writers(self, file: Handle) -> bool:
        return syscalls.has_writers(file)

    def openers(self, file: Handle) -> Counter[int]:
        return syscalls.openers(file)

    def deleted_but_open(self) -> set[str]:
        return syscalls.deleted_but_open()

    def is_write_locked(self, file: Handle, start: int, length: int) -> bool:
        return syscalls.is_write_locked(file, start, length)

    def lock_shared(self, file: Handle, start: int, length: int) -> None:
        syscalls.lock_shared(file, start, length)

    def write(self, file: Handle, data: bytes) -> int:
        return os.write(file, data)

    def set_owner(self, handle: Handle, uid: int, gid: int) -> None:
        os.fchown(handle, uid, gid)

    def set_mode(self, handle: Handle, mode: int) -> None:
        os.fchmod(handle, mode)

    def set_folder_mode(self, parent: Handle, name: str, mode: int) -> None:
        """For a folder that cannot be opened, as its mode lets nobody read it."""
        try:
            os.chmod(name, mode, dir_fd=parent, follow_symlinks=False)
        except (NotImplementedError, ValueError):
            raise OSError(errno.ELOOP, "it is a link") from None

    def set_mtime(self, handle: Handle, mtime_ns: int) -> None:
        os.utime(handle, ns=(mtime_ns, mtime_ns))

    def set_xattr(self, handle: Handle, name: str, value: bytes | None) -> None:
        syscalls.set_xattr(handle, name, value)

    def sync_file(self, file: Handle) -> None:
        syscalls.sync(file)

    def sync_dir(self, folder: Handle) -> None:
        try:
            syscalls.sync(folder)
        except OSError as error:
            # Some network and shared file systems have no such thing as syncing a folder.
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):
                raise

    def rename(self, source: Handle, old: str, target: Handle, new: str) -> None:
        os.rename(old, new, src_dir_fd=source, dst_dir_fd=target)

    def rename_exclusive(self, source: Handle, old: str, target: Handle, new: str) -> None:
        syscalls.rename_exclusive(source, os.fsencode(old), target, os.fsencode(new))

    def exchange(self, folder: Handle, one: str, other: str) -> None:
        syscalls.exchange(folder, os.fsencode(one), os.fsencode(other))

    def link(self, source: Handle, old: str, target: Handle, new: str) -> None:
        os.link(old, new, src_dir_fd=source, dst_dir_fd=target, follow_symlinks=False)

    def symlink(self, folder: Handle, name: str, target: bytes) -> None:
        os.symlink(target, os.fsencode(name), dir_fd=folder)

    def unlink(self, folder: Handle, name: str) -> None:
        os.unlink(name, dir_fd=folder)

    def mkdir(self, folder: Handle, name: str, mode: int) -> None:
        os.mkdir(name, mode, dir_fd=folder)

    def rmdir(self, folder: Handle, name: str) -> None:
        os.rmdir(name, dir_fd=folder)

    def _counted(self, found: Stat) -> Stat:
        if found.links > 1 and found.kind is Kind.FILE and self._own_links:
            with suppress(OSError):
                if os.lstat(f"{self._own_links}/{found.inode}").st_dev == found.device:
                    return found._replace(links=found.links - 1)
        return found


def _kind(entry: os.DirEntry[str]) -> Kind:
    if entry.is_file(follow_symlinks=False):
        return Kind.FILE
    if entry.is_dir(follow_symlinks=False):
        return Kind.DIRECTORY
    return Kind.SYMLINK if entry.is_symlink() else Kind.SPECIAL


def _stat(found: os.stat_result) -> Stat:
    return Stat(
        _KINDS.get(stat.S_IFMT(found.st_mode), Kind.SPECIAL),
        found.st_size,
        stat.S_IMODE(found.st_mode),
        found.st_uid,
        found.st_gid,
        found.st_nlink,
        found.st_dev,
        found.st_ino,
        found.st_mtime_ns,
        found.st_ctime_ns,
    )
