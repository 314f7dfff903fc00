"""What git has on file about a working tree, read as data. The git program is never run here.

These files lie in `.git` or above the root, where no tool may reach, so they are opened by path.
Nothing of them reaches a client but ignore decisions, and the branch and commit.
"""

import os
import re
import stat
from bisect import bisect_left
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Final

from jujucore.config import machine
from jujucore.fs.by_path import read_plain
from jujucore.fs.git.config import git_settings, user_excludes
from jujucore.fs.git.index import tracked_paths

_COMMIT: Final = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")


class Repository:
    def __init__(self, top: Path, git_folder: Path) -> None:
        self.top = top
        self._own = git_folder
        # A linked worktree has its own index and HEAD, and shares the rest.
        self._shared = git_folder / _first_line(git_folder / "commondir")
        self.identity = (top, git_folder)
        self._index_stamp: object = None

    @classmethod
    def at(cls, top: Path) -> "Repository | None":
        """The repository whose working tree begins at `top`."""
        if not os.path.lexists(f"{top}/.git"):
            return None
        git_folder = top / ".git"
        if (pointer := _first_line(git_folder)).startswith("gitdir: "):
            git_folder = top / pointer.removeprefix("gitdir: ")
        return cls(top, git_folder) if os.path.lexists(git_folder) else None

    @classmethod
    def around(cls, folder: Path) -> "Repository | None":
        return next(filter(None, map(cls.at, [folder, *folder.parents])), None)

    @cached_property
    def settings(self) -> dict[str, str]:
        return git_settings(self._shared / "config")

    @property
    def folders(self) -> tuple[Path, ...]:
        """Where git keeps this working tree's data: its own, and what it shares."""
        return machine.real_path(self._own), machine.real_path(self._shared)

    def is_vouched_for(self) -> bool:
        """Whether git's folders lie in the working tree, or name it as their own."""
        own, shared = self.folders
        if own.is_relative_to(self.top):
            return own == shared
        if own == shared:
            if (named := self.settings.get("core.worktree")) is None:
                return self._was_separated_by_git(own)
            return machine.real_path(own / named) == self.top
        back = machine.real_path(own / _first_line(own / "gitdir"))
        return back == self.top / ".git" and own.parent.parent == shared

    @property
    def ignores_case(self) -> bool:
        return self.settings.get("core.ignorecase", "").lower() in ("true", "yes", "on", "1")

    @property
    def has_reftable(self) -> bool:
        """Whether its refs are in tables that only git can read, and not in files."""
        return self.settings.get("extensions.refstorage") == "reftable"

    def excludes(self) -> list[bytes]:
        """The ignore files that hold for the whole tree, weakest first."""
        return [user_excludes(self.settings, self.top), read_plain(self._shared / "info/exclude")]

    def head(self) -> tuple[str | None, str | None]:
        """The branch, unless detached, and the commit, unless there is none yet."""
        branch, target = None, _first_line(self._own / "HEAD")
        if target.startswith("ref: refs/heads/") and ".." not in target:
            ref = target.removeprefix("ref: ")
            # With the reftable format, HEAD names a placeholder.
            branch = None if ref.endswith("/.invalid") else ref.removeprefix("refs/heads/")
            target = _first_line(self._shared / ref) or self._packed(ref)
        return branch, target if _COMMIT.fullmatch(target) else None

    def tracks(self, path: bytes) -> bool:
        """Whether the index holds this file, or a file below this folder."""
        for wanted in (path, path + b"/"):
            at = bisect_left(self._tracked, wanted)
            found = self._tracked[at] if at < len(self._tracked) else b""
            if found == path or found.startswith(path + b"/"):
                return True
        return False

    def forget_changed_index(self) -> bool:
        """Drop the cached index if the file has changed, and return whether it had."""
        if "_tracked" not in vars(self) or self._index_stamp == self._stamp_of_index():
            return False
        del self._tracked
        return True

    def _was_separated_by_git(self, own: Path) -> bool:
        """With `--separate-git-dir` nothing points back, but git writes `.git` before its config.

        A `.git` that a command has pointed at some older repository is newer than that config.
        """
        if own.name == ".git" or self.settings.get("core.bare", "").lower() != "false":
            return False
        with suppress(OSError):
            pointer, config = os.lstat(self.top / ".git"), os.stat(own / "config")
            return stat.S_ISREG(pointer.st_mode) and pointer.st_ctime_ns <= config.st_mtime_ns
        return False

    def _stamp_of_index(self) -> object:
        with suppress(OSError):
            found = os.stat(self._own / "index")
            return found.st_ino, found.st_size, found.st_ctime_ns
        return None

    @cached_property
    def _tracked(self) -> list[bytes]:
        self._index_stamp = self._stamp_of_index()
        hash_size = 32 if self.settings.get("extensions.objectformat") == "sha256" else 20
        return tracked_paths(self._own, hash_size)

    def _packed(self, ref: str) -> str:
        for line in os.fsdecode(read_plain(self._shared / "packed-refs")).split("\n"):
            commit, _, name = line.partition(" ")
            if name == ref:
                return commit
        return ""


def _first_line(path: Path) -> str:
    return os.fsdecode(read_plain(path).partition(b"\n")[0].strip()[:4096])
