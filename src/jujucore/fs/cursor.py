"""Reaching many paths in their order, without a walk down from the root for each."""

import errno
import os
from typing import Self

from jujucore.errors import os_errors
from jujucore.fs import paths
from jujucore.fs.disk import Kind, Stat
from jujucore.fs.handles import Folder
from jujucore.fs.paths import ROOT
from jujucore.fs.workspace_fs import WorkspaceFS


class Cursor:
    """Answers as its `WorkspaceFS` does, but keeps the folders above the last path open.

    It is for one pass by one thread. An open folder can be moved away, so the cursor starts again
    from the root once it has been used as often as that walk takes steps.
    """

    def __init__(self, fs: WorkspaceFS) -> None:
        self.disk, self.limits = fs.disk, fs.limits
        self._fs = fs
        #: From the root down: each folder's path as it was asked for, and the open folder.
        self._open: list[tuple[str, Folder]] = []
        self._uses = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the folders. A later use starts from the root."""
        self._uses = 0
        while self._open:
            self._open.pop()[1].close()

    def peek(self, path: str) -> Stat | None:
        real, stat = self._find(path)
        return stat if real == path else None

    def holder_of(self, path: str) -> str | None:
        real, stat = self._find(path)
        return real if stat and real != path else None

    def folder(self, path: str) -> Folder:
        if path == ROOT:
            return self._fs.folder()
        parent, name = paths.split(path)
        if (above := self._reach(parent)) is None:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
        return above.folder(paths.checked_name(name))

    def _find(self, path: str) -> tuple[str, Stat | None]:
        if path == ROOT:
            return path, self._fs.peek(path)
        parent, name = paths.split(path)
        with os_errors(f"reach {path}"):
            folder = self._reach(parent)
            if folder and (found := folder.find(paths.checked_name(name), allow_look_alike=False)):
                return paths.join(folder.path, found[0]), found[1]
        return path, None

    def _reach(self, path: str) -> Folder | None:
        """The folder at a path, if there is one. The caller must not close it."""
        self._uses += 1
        if self._uses > 4 * len(self._open):
            self.close()
            self._open.append((ROOT, self._fs.folder()))
        if paths.is_within(self._open[-1][0], path):
            return self._open[0 if path == ROOT else path.count("/") + 1][1]
        while not paths.is_within(path, self._open[-1][0]):
            self._open.pop()[1].close()
        asked, folder = self._open[-1]
        while asked != path:
            name = paths.checked_name(paths.below(path, asked).partition("/")[0])
            found = folder.find(name, allow_look_alike=False)
            if found is None or found[1].kind is not Kind.DIRECTORY:
                return None
            try:
                asked, folder = paths.join(asked, name), folder.folder(found[0])
            except (FileNotFoundError, NotADirectoryError):
                return None  # Another program has removed it just now.
            self._open.append((asked, folder))
        return folder
