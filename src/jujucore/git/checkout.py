"""A working tree as the workspace sees it: its paths, which of them may be shown, and its refs."""

import os
import posixpath
import re
from collections.abc import Iterable, Sequence
from typing import Final

from jujucore.config import Settings
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import Kind, WorkspaceFS, paths
from jujucore.fs.git.repository import Repository
from jujucore.fs.paths import ROOT
from jujucore.git.program import Program
from jujucore.messages import clipped

#: What git keeps while some work is under way, and that work.
UNFINISHED: Final = {
    "rebase-merge": "rebase",
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisect",
}
# In a repository with the reftable format, these are no files.
_KEPT_AS_REFS: Final = ("CHERRY_PICK_HEAD", "REVERT_HEAD")


class Checkout:
    """The part of one working tree that lies in the workspace, below its `folder`."""

    def __init__(self, fs: WorkspaceFS, settings: Settings, folder: str = ROOT) -> None:
        self.fs = fs
        self.folder = folder
        self.rules = fs.rules
        self._settings = settings
        cwd = fs.root / folder
        repository = Repository.around(cwd)
        if repository is None:
            recovery = "`git init` makes one; change_history has JUJU's own changes."
            raise JujuError(ErrorCode.NOT_FOUND, "This is not a git repository.", recovery=recovery)
        # A command can write a `.git` that points at a repository which the sandbox hides from it.
        if not repository.is_vouched_for():
            raise JujuError(
                ErrorCode.PATH_DENIED,
                "`.git` points outside the workspace, to a repository that does not point back.",
                recovery="The owner can run `git worktree repair` for a worktree, or else"
                ' `git config core.worktree "$PWD"`.',
                detail={"reason": "outside"},
            )
        self.repository = repository
        #: Of `folder`, from the working tree's top.
        self.prefix = cwd.relative_to(repository.top).as_posix()
        self.program = Program(fs, settings, repository, cwd)
        self.program.check_ownership()
        self.run = self.program.run

    def inner(self, folder: str) -> "Checkout":
        return Checkout(self.fs, self._settings, folder)

    def pathspecs(self, wanted: Iterable[str]) -> list[str]:
        """Turn workspace paths into pathspecs. With no path, they cover the whole checkout."""
        inside = (paths.below(path, self.folder) if path != self.folder else "" for path in wanted)
        return [f":(literal){path or '.'}" for path in inside] or ["."]

    def from_top(self, path: str) -> str | None:
        """Turn a path from the repository's top into the workspace's, or None if it is hidden."""
        path = path.rstrip("/")
        return (
            self.shown(paths.below(path, self.prefix))
            if paths.is_within(path, self.prefix)
            else None
        )

    def shown(self, path: str) -> str | None:
        """Turn a path from `folder` into the workspace's, or None if it is hidden."""
        path = posixpath.normpath(paths.join(self.folder, path))
        return path if not path.startswith("../") and self.rules.allows(path) else None

    def to_top(self, path: str) -> str:
        inside = ROOT if path == self.folder else paths.below(path, self.folder)
        return posixpath.normpath(paths.join(self.prefix, inside))

    def is_hard_link(self, path: str) -> bool:
        stat = self.fs.peek(path)
        return stat is not None and stat.kind is Kind.FILE and stat.links > 1

    def check_has_files(self) -> None:
        """Refuse a bare repository, also one that lies beside its worktrees."""
        own, shared = self.repository.folders
        asked = ["config", "--type=bool", "core.bare"]
        if own == shared and self.run(asked, may_fail=True) == b"true\n":
            raise JujuError(
                ErrorCode.NOT_FOUND,
                "This git repository is bare: it has no working tree here.",
                recovery="Name a path in one of its worktrees. git_log and git_show work here.",
            )

    def empty_tree(self) -> str:
        """What stands for HEAD before the first commit."""
        return self.run(["hash-object", "-t", "tree", "--stdin"]).decode().strip()

    def commit(self, ref: str) -> str:
        if not re.fullmatch(r"[^-\s:\0][^:\0\n]{0,500}", ref) or ".." in ref:
            recovery = "Name one commit, branch or tag, such as HEAD~1, with no range or file."
            raise JujuError(
                ErrorCode.INVALID_INPUT, f"{clipped(ref)!r} is not a ref.", recovery=recovery
            )
        try:
            found = self.resolve(ref)
        except JujuError as error:
            # Git dies of a missing upstream, or of a reflog that is too short.
            if error.code is not ErrorCode.IO_ERROR or "@{" not in ref:
                raise
            found = None
        if found is None:
            recovery = "git_log lists commits."
            raise JujuError(
                ErrorCode.NOT_FOUND, f"There is no ref {clipped(ref)}.", recovery=recovery
            )
        if commit := self.resolve(f"{found}^{{commit}}"):
            return commit
        raise JujuError(ErrorCode.INVALID_INPUT, f"{clipped(ref)} is not a commit.")

    def range(self, typed: str) -> str:
        """One commit, or two around `..` or `...`."""
        first, *rest = re.split(r"(\.\.\.?)", typed, maxsplit=1)
        return (
            self.commit(first or "HEAD") + rest[0] + self.commit(rest[1] or "HEAD")
            if rest
            else self.commit(first)
        )

    def resolve(self, name: str) -> str | None:
        found = self.run(
            ["rev-parse", "--verify", "--quiet", "--end-of-options", name], may_fail=True
        )
        return found.decode().strip() if re.fullmatch(rb"[0-9a-f]+\n", found) else None

    def names(self, arguments: Sequence[str], *, reads_files: bool = False) -> list[str]:
        """Run git with `arguments` that hold `-z`, and return the records that it prints."""
        listed = self.run(arguments, reads_files=reads_files)
        return [name for name in os.fsdecode(listed).split("\0") if name]

    def unfinished(self, marks: Iterable[str] = UNFINISHED) -> str | None:
        """Name the merge, rebase or the like under way, by the first of `marks` that exists."""
        own = self.repository.folders[0]
        for mark in marks:
            is_ref = mark in _KEPT_AS_REFS and self.repository.has_reftable
            if self.resolve(mark) if is_ref else (own / mark).exists():
                return UNFINISHED[mark]
        return None
