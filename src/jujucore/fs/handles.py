"""Open folders and files. Holding one is the permission; a name in it is never followed."""

import errno
from collections.abc import Iterable, Iterator
from typing import Final, Self

from jujucore.errors import os_errors
from jujucore.fs import paths, syscalls
from jujucore.fs.disk import Disk, Handle, Kind, Stat
from jujucore.fs.paths import Denial

CHUNK_BYTES: Final = 1024 * 1024


class _OpenHandle:
    def __init__(self, disk: Disk, handle: Handle, path: str) -> None:
        self.disk = disk
        self.handle = handle
        self.path = path

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.disk.close(self.handle)


class OpenFile(_OpenHandle):
    """An open regular file. Reading stops at the size that it had when it was opened."""

    def __init__(self, disk: Disk, handle: Handle, path: str, stat: Stat) -> None:
        super().__init__(disk, handle, path)
        self.stat = stat
        self._head: bytes | None = None

    @property
    def head(self) -> bytes:
        """The first chunk. It is read once, so every pass over a small file sees the same bytes."""
        if self._head is None:
            self._head = self._chunk(0)
        return self._head

    def chunks(self) -> Iterator[bytes]:
        chunk, offset = self.head, 0
        while chunk:
            yield chunk
            offset += len(chunk)
            chunk = self._chunk(offset)

    def read(self) -> bytes:
        return b"".join(self.chunks())

    def _chunk(self, offset: int) -> bytes:
        size = min(CHUNK_BYTES, self.stat.size - offset)
        if size <= 0:
            return b""
        with os_errors(f"read {self.path}"):
            return self.disk.read(self.handle, size, offset)


class NewFile(_OpenHandle):
    def write(self, chunks: Iterable[bytes]) -> None:
        for chunk in chunks:
            while chunk:
                chunk = chunk[self.disk.write(self.handle, chunk) :]


class Folder(_OpenHandle):
    """An open folder. Methods take one name, raise `OSError`, and apply no path rules."""

    def entries(self) -> dict[str, Kind]:
        return self.disk.entries(self.handle)

    def stat(self, name: str) -> Stat | None:
        try:
            return self.disk.stat(self.handle, name)
        except FileNotFoundError:
            return None

    def find(self, name: str, *, allow_look_alike: bool) -> tuple[str, Stat] | None:
        """The entry that `name` means, as the disk spells it: itself, or its only look-alike."""
        stat = self.stat(name)
        if stat and not self._has_other_spellings(name, stat):
            return name, stat
        if not stat and not (allow_look_alike and (" " in name or not name.isascii())):
            return None
        # A listing moves its handle's position, and the root's handle is shared between threads.
        with self.reopened() as own:
            entries = own.entries()
        if stat and name in entries:
            return name, stat
        key = paths.folded if stat else paths.look_alike
        wanted = key(name)
        twins = [other for other in entries if key(other) == wanted]
        if len(twins) == 1 and (twin := self.stat(twins[0])):
            return twins[0], twin
        return (name, stat) if stat else None

    def is_respelled(self, name: str, stat: Stat) -> bool:
        """Whether the disk now spells this entry's name in another case or Unicode form."""
        if not self._has_other_spellings(name, stat):
            return False
        with self.reopened() as own:
            return name not in own.entries()

    def reopened(self) -> "Folder":
        return Folder(self.disk, self.disk.open_dir(self.handle, "."), self.path)

    def folder(self, name: str) -> "Folder":
        path = paths.join(self.path, name)
        try:
            return Folder(self.disk, self.disk.open_dir(self.handle, name), path)
        except OSError:
            if (stat := self.stat(name)) and stat.kind is Kind.SYMLINK:
                raise paths.denied(path, Denial.SYMLINK) from None
            raise

    def file(self, name: str, *, linked_ok: bool = False) -> OpenFile:
        path = paths.join(self.path, name)
        try:
            handle = self.disk.open(self.handle, name)
        except OSError as error:
            if error.errno == errno.ELOOP:
                raise paths.denied(path, Denial.SYMLINK) from None
            raise
        try:
            # Judged by the handle, since the name may have changed hands after any earlier check.
            stat = self.disk.fstat(handle)
            if stat.kind is Kind.DIRECTORY:
                raise IsADirectoryError(errno.EISDIR, "it is a folder")
            check_ordinary(path, stat, linked_ok=linked_ok)
        except BaseException:
            self.disk.close(handle)
            raise
        return OpenFile(self.disk, handle, path, stat)

    def create(self, name: str, mode: int) -> NewFile:
        handle = self.disk.create_exclusive(self.handle, name, mode)
        return NewFile(self.disk, handle, paths.join(self.path, name))

    def move(self, name: str, target: "Folder", new_name: str) -> None:
        """Rename without replacing what is there."""
        try:
            self.disk.rename_exclusive(self.handle, name, target.handle, new_name)
        except OSError as error:
            if error.errno not in syscalls.UNSUPPORTED:
                raise
            self._move_by_link(name, target, new_name)

    def exchange(self, one: str, other: str) -> bool:
        """Swap two entries in one step, and return whether this disk can do that."""
        try:
            self.disk.exchange(self.handle, one, other)
        except OSError as error:
            if error.errno not in syscalls.UNSUPPORTED:
                raise
            return False
        return True

    def sync(self) -> None:
        self.disk.sync_dir(self.handle)

    def _move_by_link(self, name: str, target: "Folder", new_name: str) -> None:
        try:
            self.disk.link(self.handle, name, target.handle, new_name)
        except OSError as error:
            if error.errno not in {*syscalls.UNSUPPORTED, errno.EPERM}:
                raise
            # With no hard links either, a look just before the rename is all that can be done.
            if target.stat(new_name):
                raise FileExistsError(errno.EEXIST, "it exists already") from None
            self.disk.rename(self.handle, name, target.handle, new_name)
        else:
            # A power cut must not keep the unlink and lose the link.
            target.sync()
            self.disk.unlink(self.handle, name)

    def _has_other_spellings(self, name: str, stat: Stat) -> bool:
        """Whether the disk ignores case or Unicode form, so that `name` may not be the real one."""
        for other in paths.respellings(name):
            found = self.stat(other) if name.isascii() or not paths.is_too_long(other) else None
            if found and found.identity == stat.identity:
                return True
        return False


def check_ordinary(path: str, stat: Stat, *, linked_ok: bool = False) -> None:
    """Refuse all but a folder, or a file with one name."""
    if stat.kind is Kind.SYMLINK:
        raise paths.denied(path, Denial.SYMLINK)
    if stat.kind is Kind.SPECIAL:
        raise paths.denied(path, Denial.SPECIAL)
    if stat.kind is Kind.FILE and stat.links > 1 and not linked_ok:
        raise paths.denied(path, Denial.HARDLINK)
