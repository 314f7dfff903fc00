"""Reading the files that a package manager, such as pnpm or uv, has hard-linked from its store.

A file's other names cannot be listed, so any other file with several names is refused.
"""

from collections.abc import Callable, Container
from functools import cache
from typing import Final, TypeAlias

from jujucore.errors import JujuError
from jujucore.fs import paths
from jujucore.fs.disk import Stat
from jujucore.fs.handles import Folder, OpenFile
from jujucore.fs.paths import Denial

#: Gives the device and inode of each file that no tool may read.
HiddenFiles: TypeAlias = Callable[[], Container[tuple[int, int]]]

_PACKAGE_FOLDERS: Final = frozenset({"node_modules", "site-packages"})


def is_in_a_package(path: str) -> bool:
    return not _PACKAGE_FOLDERS.isdisjoint(path.split("/")[:-1])


def is_more_private(mode: int, folder_mode: int) -> bool:
    """Whether only its owner may read a file, in a folder that others may read."""
    return bool(folder_mode & 0o044) and not mode & 0o044


def refused_write(path: str) -> JujuError:
    error = paths.denied(path, Denial.HARDLINK)
    if is_in_a_package(path):
        error.message = f"{path} is hard-linked to a store that other projects share."
        error.recovery = "Change the package through its manager, as with `pnpm patch`."
    return error


class FileOpener:
    """Opens files for reading. It asks once which are hidden, so make one for each operation."""

    def __init__(self, hidden_files: HiddenFiles | None) -> None:
        self._hidden_files = hidden_files and cache(hidden_files)

    def open(self, folder: Folder, name: str) -> OpenFile:
        file = folder.file(name, linked_ok=True)
        try:
            self.check(folder, name, file.stat)
        except BaseException:
            file.close()
            raise
        return file

    def check(self, folder: Folder, name: str, stat: Stat) -> None:
        """Refuse a file with several names, unless it is a package's and shows no secret."""
        if stat.links <= 1:
            return
        path = paths.join(folder.path, name)
        if (
            not is_in_a_package(path)
            or is_more_private(stat.mode, folder.disk.fstat(folder.handle).mode)
            or self._hidden_files is None
            or self.is_hidden(stat)
        ):
            raise paths.denied(path, Denial.HARDLINK)

    def is_hidden(self, stat: Stat) -> bool:
        """Whether another of the file's names is known to be one that no tool may read."""
        return self._hidden_files is not None and stat.identity in self._hidden_files()
