"""Running git outside the sandbox, so that it runs nothing that a repository configures."""

import os
import re
import selectors
import subprocess
import time
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Final

from jujucore.config import Settings, machine
from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.fs import WorkspaceFS
from jujucore.fs.git.repository import Repository
from jujucore.messages import clipped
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
        """With `reads_files` it looks into the working tree, and so would run filters."""
        settings = _SETTINGS | (self._blank_filters if reads_files else {})
        ours = machine.environment()
        env = {name: ours[name] for name in _PASSED if name in ours} | _ENVIRONMENT
        env["GIT_CONFIG_COUNT"] = str(len(settings))
        for number, (key, value) in enumerate(settings.items()):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        argv = [self.path, "--no-pager", *self._whereabouts, *arguments]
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
            said = errors.decode(errors="replace").replace(str(self._repository.top), "…").strip()
            recovery = "The owner should look at the repository."
            raise JujuError(
                ErrorCode.IO_ERROR, f"git failed: {clipped(said, 500)}", recovery=recovery
            )
        return output

    @cached_property
    def _whereabouts(self) -> list[str]:
        top = self._repository.top
        # On its way up, git would stop at a folder that is laid out like a bare repository.
        # Otherwise it is left to search, as only then does it check who owns what it finds.
        on_the_way = (up for up in (self._cwd, *self._cwd.parents) if top in up.parents)
        is_misled = any(os.path.lexists(folder / "HEAD") for folder in on_the_way)
        return [f"--work-tree={top}", *[f"--git-dir={self._repository.folders[0]}"] * is_misled]

    @cached_property
    def _blank_filters(self) -> dict[str, str]:
        listed = self.run(
            ["config", "-z", "--name-only", "--get-regexp", r"^filter\."], may_fail=True
        )
        names = {os.fsdecode(key).rpartition(".")[0] for key in listed.split(b"\0") if key}
        blank = {"clean": "", "smudge": "", "process": "", "required": "false"}
        return {f"{name}.{key}": value for name in names for key, value in blank.items()}

    def _collect(self, git: "subprocess.Popen[bytes]") -> tuple[bytes, bytes]:
        limits, streams = self._limits, (bytearray(), bytearray())
        deadline = time.monotonic() + limits.git_ms / 1000
        with selectors.PollSelector() as pipes:
            for pipe, stream in zip((git.stdout, git.stderr), streams, strict=True):
                assert pipe
                pipes.register(pipe, selectors.EVENT_READ, stream)
            while pipes.get_map():
                if (left := deadline - time.monotonic()) <= 0:
                    raise _timed_out(limits.git_ms, "Name fewer paths.")
                for key, _ in pipes.select(left):
                    data = os.read(key.fd, 1 << 20)
                    key.data.extend(data)
                    if not data:
                        pipes.unregister(key.fd)
                    limits.check("git_bytes", len(key.data), "The size of git's answer")
        return bytes(streams[0]), bytes(streams[1])


def find_git(root: Path, settings: Settings) -> str:
    program = trusted_program("git", root, settings)
    if program is None or _version(program, settings.limits.git_ms) < _OLDEST:
        raise JujuError(
            ErrorCode.NOT_SUPPORTED,
            "There is no git {}.{} or newer outside the workspace.".format(*_OLDEST),
            recovery="The owner can install git, or name its folder in jobPath in config.toml.",
        )
    return program


@cache
def _version(program: str, git_ms: int) -> tuple[int, ...]:
    argv, seconds = [program, "--version"], git_ms / 1000
    try:
        with os_errors("run git"):
            done = subprocess.run(argv, input=b"", capture_output=True, cwd="/", timeout=seconds)
    except subprocess.TimeoutExpired:
        raise _timed_out(git_ms, "The owner should try `git --version`.") from None
    return tuple(map(int, re.findall(rb"\d+", done.stdout)[:2]))


def _timed_out(git_ms: int, recovery: str) -> JujuError:
    message = f"git ran past the limit gitMs of {git_ms:,}."
    return JujuError(ErrorCode.TIMEOUT, message, recovery=recovery)
