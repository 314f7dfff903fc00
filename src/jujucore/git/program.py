"""Running git outside the sandbox, so that it runs nothing that a repository configures."""

import os
import re
import shlex
import sys
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Final, Unpack

from jujucore.config import Limits, Settings, machine
from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.fs import WorkspaceFS
from jujucore.fs.git.repository import Repository
from jujucore.git import lfs_filter
from jujucore.messages import clipped
from jujucore.process import child
from jujucore.process.environment import trusted_program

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


class Program:
    def __init__(
        self, fs: WorkspaceFS, settings: Settings, repository: Repository, cwd: Path
    ) -> None:
        self.path = find_git(fs.root, settings)
        self._limits = fs.limits
        self._repository = repository
        self._cwd = cwd

    def run(
        self, arguments: Sequence[str], *, reads_files: bool = False, may_fail: bool = False
    ) -> bytes:
        """Run git and return its output. `reads_files` turns off the configured filters."""
        settings = _SETTINGS | (self._harmless_filters if reads_files else {})
        ours = machine.environment()
        env = {name: ours[name] for name in _PASSED if name in ours} | _ENVIRONMENT
        env["GIT_CONFIG_COUNT"] = str(len(settings))
        for number, (key, value) in enumerate(settings.items()):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        argv = [self.path, "--no-pager", *self._location_options, *arguments]
        done = _run(argv, self._limits, "Name fewer paths.", cwd=self._cwd, env=env)
        if done.exit_code and not (may_fail and done.exit_code == 1):
            top = str(self._repository.top)
            said = done.stderr.decode(errors="replace").replace(top, "…").strip()
            recovery = "The owner should look at the repository."
            raise JujuError(
                ErrorCode.IO_ERROR, f"git failed: {clipped(said, 500)}", recovery=recovery
            )
        return done.stdout

    @cached_property
    def _location_options(self) -> list[str]:
        top = self._repository.top
        # On its way up, git would stop at a folder that is laid out like a bare repository.
        # Otherwise it is left to search, as only then does it check who owns what it finds.
        on_the_way = (up for up in (self._cwd, *self._cwd.parents) if top in up.parents)
        if any(os.path.lexists(folder / "HEAD") for folder in on_the_way):
            return [f"--work-tree={top}", f"--git-dir={self._repository.folders[0]}"]
        return [f"--work-tree={top}"]

    @cached_property
    def filters(self) -> set[str]:
        """The names of the filters that git's settings define."""
        listed = self.run(
            ["config", "-z", "--name-only", "--get-regexp", r"^filter\."], may_fail=True
        )
        keys = (os.fsdecode(key).removeprefix("filter.") for key in listed.split(b"\0") if key)
        return {key.rpartition(".")[0] for key in keys}

    @cached_property
    def _harmless_filters(self) -> dict[str, str]:
        blank = {"clean": "", "smudge": "", "process": "", "required": "false"}
        found = {f"filter.{name}.{k}": value for name in self.filters for k, value in blank.items()}
        if "lfs" in self.filters:
            ours = [sys.executable, "-I", "-S", lfs_filter.__file__]
            found["filter.lfs.process"] = shlex.join(ours)
        return found

    def check_ownership(self) -> None:
        """Refuse what git does not trust, which some of its commands take for no repository."""
        places = (self._repository.top, *self._repository.folders)
        with os_errors("look at the repository"):
            if all(os.stat(place).st_uid == os.geteuid() for place in places if place.exists()):
                return
        try:
            self.run(["rev-parse", "--git-dir"])
        except JujuError as error:
            if "safe.directory" not in error.message:
                raise
            raise JujuError(
                ErrorCode.PATH_DENIED,
                "The repository belongs to another user, so git does not trust it.",
                recovery="If the owner trusts it, they can run"
                ' `git config --global --add safe.directory "$PWD"` in its top folder.',
                detail={"reason": "another_user"},
            ) from None


def find_git(root: Path, settings: Settings) -> str:
    program = trusted_program("git", root, settings)
    if program is None or _version(program, settings.limits) < _OLDEST:
        raise JujuError(
            ErrorCode.NOT_SUPPORTED,
            "There is no git {}.{} or newer outside the workspace.".format(*_OLDEST),
            recovery="The owner can install git, or name its folder in jobPath in config.toml.",
        )
    return program


@cache
def _version(program: str, limits: Limits) -> tuple[int, ...]:
    done = _run([program, "--version"], limits, "The owner should try `git --version`.")
    return tuple(map(int, re.findall(rb"\d+", done.stdout)[:2]))


def _run(
    argv: Sequence[str], limits: Limits, if_slow: str, **options: Unpack[child.ChildOptions]
) -> child.Finished:
    try:
        with os_errors("run git"):
            done = child.run(argv, limits.git_ms / 1000, max_bytes=limits.git_bytes, **options)
    except child.TimedOut:
        message = f"Git took longer than {limits.in_words('git_ms')}."
        raise JujuError(ErrorCode.TIMEOUT, message, recovery=if_slow) from None
    limits.check("git_bytes", max(len(done.stdout), len(done.stderr)), "The size of git's answer")
    return done
