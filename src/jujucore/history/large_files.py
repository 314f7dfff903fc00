"""Files past the quota, which are kept by a clone or else by a hard link in the state folder.

Such a file is never hashed: its node is known by its inode, size and time. A clone survives
anything. A hard link survives the file's deletion, but not its being overwritten.
"""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from jujucore.edits.steps import Node
from jujucore.fs import Folder, OpenFile, Stat, syscalls
from jujucore.fs.descriptors import reading
from jujucore.fs.handles import CHUNK_BYTES


class LargeFiles:
    """A link is named by its inode, by which `OsDisk` knows not to count it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def keep(self, folder: Folder, name: str, file: OpenFile, node: Node) -> None:
        """Keep the open file that `node` describes, if the disk allows it."""
        if self.path_of(node):
            return
        with suppress(OSError):
            if not self._folder.exists():
                self._folder.mkdir(mode=0o700, exist_ok=True)
                _sync(self._folder.parent)
            clone, link = self._names(node)
            try:
                syscalls.clone(file.handle, clone)
                os.utime(clone, ns=(file.stat.mtime_ns, file.stat.mtime_ns))
                _sync(clone)
            except OSError:
                clone.unlink(missing_ok=True)
                os.link(name, link, src_dir_fd=folder.handle, follow_symlinks=False)
            _sync(self._folder)

    def path_of(self, node: Node) -> Path | None:
        """The kept copy, if there is one and it is still as it was recorded."""
        for path in self._names(node):
            with suppress(OSError):
                found = path.stat()
                if (found.st_size, found.st_mtime_ns) == (node.size, node.mtime_ns):
                    return path
        return None

    def chunks(self, node: Node) -> Iterator[bytes]:
        with reading(self.path_of(node) or self._names(node)[0]) as file:
            yield from iter(lambda: file.read(CHUNK_BYTES), b"")

    def link_back(self, node: Node, folder: Folder, name: str) -> bool:
        """Give a deleted file its inode back, which takes neither time nor room."""
        path = self.path_of(node)
        with suppress(OSError):
            if path and path == self._names(node)[1] and path.stat().st_nlink == 1:
                os.link(path, name, dst_dir_fd=folder.handle)
                return True
        return False

    def forget(self, node: Node) -> None:
        if path := self.path_of(node):
            path.unlink(missing_ok=True)

    def renew(self, current: Collection[Node]) -> None:
        """Keep the clones of files that are still in the project from growing old."""
        for node in current:
            with suppress(OSError):
                self._names(node)[0].chmod(0o600)

    def orphans(self) -> list[tuple[float, int, Path]]:
        """The copies that no project's file shares an inode with: since when, size and path."""
        found = []
        for path in self._folder.glob("*"):
            with suppress(OSError):
                if (stat := path.stat()).st_nlink == 1:
                    found.append((stat.st_ctime, stat.st_size, path))
        return sorted(found)

    def sweep(self, older_than: float, least_free: int) -> None:
        """Drop the old orphans, and more of them for as long as the disk is short."""
        for since, _, path in self.orphans():
            if since < older_than or shutil.disk_usage(self._folder).free < least_free:
                path.unlink(missing_ok=True)

    def _names(self, node: Node) -> tuple[Path, Path]:
        """The paths that a clone and a link would have."""
        mark = node.hash.partition(":")[2]
        return self._folder / mark, self._folder / mark.partition("-")[0]


def _sync(path: Path) -> None:
    handle = os.open(path, os.O_RDONLY)
    try:
        syscalls.sync(handle)
    finally:
        os.close(handle)


def stat_hash(stat: Stat) -> str:
    return f"stat:{stat.inode}-{stat.size}-{stat.mtime_ns}"
