"""Which part of a project a path belongs to: its visible files, ignored ones, secrets or git."""

from contextlib import suppress
from enum import StrEnum
from typing import Final, Self

from jujucore.errors import JujuError
from jujucore.fs import WorkspaceFS, paths
from jujucore.fs.cursor import Cursor
from jujucore.fs.git.ignores import Ignores
from jujucore.fs.paths import ROOT
from jujucore.fs.rules import IGNORE_FILE

_RULE_ENTRIES: Final = (".git", ".gitignore", IGNORE_FILE)


class Area(StrEnum):
    FILE = "file"
    IGNORED = "ignored"
    SECRET = "secret"
    GIT = "git"


class Areas:
    """It reads each folder's ignore files once, so make a new one for each look."""

    def __init__(self, fs: WorkspaceFS) -> None:
        self._fs = fs
        self._rules = fs.rules
        self._of_folder = {ROOT: Area.FILE}
        self._ignores: dict[str, Ignores] = {}
        self._cursor = Cursor(fs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cursor.close()

    def of(self, path: str, *, is_folder: bool) -> Area:
        parent, name = paths.split(path)
        if parent not in self._of_folder:
            self._of_folder[parent] = self.of(parent, is_folder=True)
        if name == ".git" or path == paths.LINKED_GIT:
            return Area.GIT
        if (around := self._of_folder[parent]) in (Area.GIT, Area.SECRET):
            return around
        if self._rules.hidden_among(parent, [name]):
            return Area.SECRET
        return Area.IGNORED if self._ignores_in(parent).ignores(name, is_folder) else Area.FILE

    def _ignores_in(self, path: str) -> Ignores:
        if path not in self._ignores:
            parent, name = paths.split(path)
            is_root = path == ROOT
            rules = (
                Ignores.above(self._fs.root) if is_root else self._ignores_in(parent).inside(name)
            )
            with suppress(OSError, JujuError), self._cursor.folder(path) as folder:
                found = {each: stat.kind for each in _RULE_ENTRIES if (stat := folder.stat(each))}
                rules = rules.reading(self._fs, folder, found)
            self._ignores[path] = rules
        return self._ignores[path]
