"""Running git to read. It runs nothing that a repository configures, and writes nothing."""

import os
import posixpath
import re
import selectors
import subprocess
import time
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Final

from jujucore.config import Settings, machine
from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.fs import Kind, WorkspaceFS, paths
from jujucore.fs.paths import ROOT
from jujucore.fs.repository import Repository
from jujucore.jobs.environment import trusted_program
from jujucore.spelling import clipped

# The first that takes settings from the environment, where no name can be misread.
_OLDEST: Final = (2, 31)
_PASSED: Final = ("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM")
_ENVIRONMENT: Final = {
    "GIT_ALLOW_PROTOCOL": "",  # A partial clone would fetch what it lacks, through ssh or worse.
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
    "PATH": os.defpath,
}
_SETTINGS: Final = {
    "core.fsmonitor": "false",
    "core.hooksPath": os.devnull,
    "core.quotePath": "false",
    "diff.autoRefreshIndex": "false",
    "diff.orderFile": os.devnull,
    "diff.suppressBlankEmpty": "false",
    "i18n.logOutputEncoding": "UTF-8",
    "log.follow": "false",
    "log.showRoot": "true",
    "log.showSignature": "false",
    "mailmap.file": os.devnull,
}


class Checkout:
    """The part of one working tree that lies in the workspace, below its `folder`."""

    def __init__(self, fs: WorkspaceFS, settings: Settings, folder: str = ROOT) -> None:
        self.fs = fs
        self.folder = folder
        self.rules = fs.rules
        self._settings = settings
        self._cwd = fs.root / folder
        repository = Repository.around(self._cwd)
        if repository is None:
            recovery = "`git init` makes one; change_history has JUJU's own changes."
            raise JujuError(ErrorCode.NOT_FOUND, "This is not a git repository.", recovery=recovery)
        # A command can write a `.git` that points at a repository which the sandbox hides from it.
        if not repository.is_vouched_for():
            raise JujuError(
                ErrorCode.PATH_DENIED,
                "`.git` points outside the workspace, to a repository that does not point back.",
                recovery="The owner can run `git worktree repair`, or set its core.worktree.",
                detail={"reason": "outside"},
            )
        self.repository = repository
        #: Of `folder`, from the working tree's top.
        self.prefix = self._cwd.relative_to(repository.top).as_posix()
        self.program = find_git(fs.root, settings)

    def inner(self, folder: str) -> "Checkout":
        return Checkout(self.fs, self._settings, folder)

    def pathspecs(self, wanted: Iterable[str]) -> list[str]:
        """For workspace paths; with none, for all of this part."""
        inside = (paths.below(path, self.folder) if path != self.folder else "" for path in wanted)
        return [f":(literal){path or '.'}" for path in inside] or ["."]

    def from_top(self, path: str) -> str | None:
        """The workspace path for one that git gives from the top; None if it is not to be shown."""
        path = path.rstrip("/")
        return (
            self.shown(paths.below(path, self.prefix))
            if paths.is_within(path, self.prefix)
            else None
        )

    def to_top(self, path: str) -> str:
        inside = ROOT if path == self.folder else paths.below(path, self.folder)
        return posixpath.normpath(paths.join(self.prefix, inside))

    def is_hard_link(self, path: str) -> bool:
        stat = self.fs.peek(path)
        return stat is not None and stat.kind is Kind.FILE and stat.links > 1

    def check_has_files(self) -> None:
        """A folder that holds a bare repository beside its worktrees is not one of them."""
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

    def shown(self, path: str) -> str | None:
        """The same, for one that git gives from `folder`."""
        path = posixpath.normpath(paths.join(self.folder, path))
        return path if not path.startswith("../") and self.rules.allows(path) else None

    def commit(self, ref: str) -> str:
        """The id of the commit that a caller's ref names."""
        if not re.fullmatch(r"[^-\s:\0][^:\0\n]{0,500}", ref) or ".." in ref:
            recovery = "Name one commit, branch or tag, such as HEAD~1; a file goes in `path`."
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

    def run(
        self, arguments: Sequence[str], *, reads_files: bool = False, may_fail: bool = False
    ) -> bytes:
        """With `reads_files` it looks into the working tree, and so would run filters."""
        settings = _SETTINGS | (self._blank_filters if reads_files else {})
        ours = machine.environment()
        env = {name: ours[name] for name in _PASSED if name in ours} | _ENVIRONMENT
        env["GIT_CONFIG_COUNT"] = str(len(settings))
        for number, (key, value) in enumerate(settings.items()):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        argv = [self.program, "--no-pager", *self._whereabouts, *arguments]
        pipe = subprocess.PIPE
        with (
            os_errors("run git"),
            subprocess.Popen(
                argv, cwd=self._cwd, env=env, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe
            ) as git,
        ):
            try:
                output, errors = self._collect(git)
            except BaseException:
                git.kill()
                raise
        if git.returncode and not (may_fail and git.returncode == 1):
            said = errors.decode(errors="replace").replace(str(self.repository.top), "…").strip()
            recovery = "The owner should look at the repository."
            raise JujuError(
                ErrorCode.IO_ERROR, f"git failed: {clipped(said, 500)}", recovery=recovery
            )
        return output

    @cached_property
    def _whereabouts(self) -> list[str]:
        top = self.repository.top
        # On its way up, git would stop at a folder that is laid out like a bare repository.
        # Otherwise it is left to search, as only then does it check who owns what it finds.
        on_the_way = {self.prefix, *paths.parents(self.prefix)} - {ROOT}
        is_misled = any(os.path.lexists(top / folder / "HEAD") for folder in on_the_way)
        return [f"--work-tree={top}", *[f"--git-dir={self.repository.folders[0]}"] * is_misled]

    @cached_property
    def _blank_filters(self) -> dict[str, str]:
        listed = self.run(
            ["config", "-z", "--name-only", "--get-regexp", r"^filter\."], may_fail=True
        )
        names = {os.fsdecode(key).rpartition(".")[0] for key in listed.split(b"\0") if key}
        blank = {"clean": "", "smudge": "", "process": "", "required": "false"}
        return {f"{name}.{key}": value for name in names for key, value in blank.items()}

    def _collect(self, git: "subprocess.Popen[bytes]") -> tuple[bytes, bytes]:
        limits, streams = self.fs.limits, (bytearray(), bytearray())
        deadline = time.monotonic() + limits.git_ms / 1000
        with selectors.PollSelector() as pipes:
            for pipe, stream in zip((git.stdout, git.stderr), streams, strict=True):
                assert pipe
                pipes.register(pipe, selectors.EVENT_READ, stream)
            while pipes.get_map():
                if (left := deadline - time.monotonic()) <= 0:
                    message = f"git ran past the limit gitMs of {limits.git_ms:,}."
                    raise JujuError(ErrorCode.TIMEOUT, message, recovery="Name fewer paths.")
                for key, _ in pipes.select(left):
                    data = os.read(key.fd, 1 << 20)
                    key.data.extend(data) if data else pipes.unregister(key.fd)
                    limits.check("git_bytes", len(key.data), "The size of git's answer")
        return bytes(streams[0]), bytes(streams[1])


def find_git(root: Path, settings: Settings) -> str:
    program = trusted_program("git", root, settings)
    if program is None or _version(program) < _OLDEST:
        raise JujuError(
            ErrorCode.NOT_SUPPORTED,
            "There is no git {}.{} or newer outside the workspace.".format(*_OLDEST),
            recovery="The owner can install git, or name its folder in jobPath in config.toml.",
        )
    return program


@cache
def _version(program: str) -> tuple[int, ...]:
    with os_errors("run git"):
        said = subprocess.run(
            [program, "--version"], input=b"", capture_output=True, cwd="/"
        ).stdout
    return tuple(map(int, re.findall(rb"\d+", said)[:2]))
