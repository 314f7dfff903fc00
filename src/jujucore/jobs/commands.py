"""From what a caller asks to run to a command that has been checked and is ready to start."""

import posixpath
import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from enum import StrEnum
from typing import Final, TypedDict

import attrs

from jujucore.config import Settings, chosen
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import WorkspaceFS, paths
from jujucore.fs.paths import ROOT
from jujucore.ids import digest_of, hash_of_chunks
from jujucore.messages import clipped, counted, well_formed
from jujucore.policy.simple_commands import words_of
from jujucore.policy.standing_approvals import SimpleCommand
from jujucore.process.child import Stdin
from jujucore.process.environment import check_callers_variables
from jujucore.process.sandbox import Backend, NetworkCut, Permission, Sandbox
from jujucore.process.sandbox.extra_paths import ExtraPath

_SANDBOXES: Final = {
    Backend.NONE: "with no sandbox, so with all of your authority",
    Backend.LANDLOCK: "in a partial sandbox (landlock), which guards nothing in the workspace",
}
_OFFLINE: Final = {
    NetworkCut.ALL: "without the network",
    NetworkCut.TCP: "without TCP, but WITH UDP, since the rest of the network cannot be cut here",
    NetworkCut.NOTHING: "WITH THE NETWORK, which cannot be cut here",
}
_EXTRA: Final = {
    Permission.WRITE: "It may also WRITE, with no undo:",
    Permission.READ: "It may also READ, with any secrets:",
}


class Priority(StrEnum):
    """The classes of jobs, from the most urgent down."""

    INTERACTIVE = "interactive"
    PORTFOLIO = "portfolio"
    SCHEDULED = "scheduled"


class JobOptions(TypedDict, total=False):
    cwd: str
    env: Mapping[str, str] | None
    stdin: Stdin | str
    #: False cuts it. True cannot give what the settings deny.
    network: bool | None
    checkpoint: bool
    timeout_ms: int | None
    #: Of the workspace file that a program is, or is given first.
    script_hash: str | None
    #: Paths beyond the sandbox. A relative one starts at the root.
    allow_write: Sequence[str]
    allow_read: Sequence[str]


@attrs.frozen(kw_only=True)
class Command:
    #: A string is for the shell.
    asked: str | tuple[str, ...]
    cwd: str
    env: Mapping[str, str]
    stdin: Stdin
    sandbox: Backend
    #: False takes away as much of it as `cut` says.
    network: bool
    cut: NetworkCut = NetworkCut.ALL
    checkpoint: bool
    timeout_ms: int
    #: A path and its hash, which must still hold when the job starts.
    script: tuple[str, str] | None = None
    #: JUJU's own commit, which may write to a repository that begins above the root.
    commits: bool = False
    #: What to call it, in place of a script that JUJU made.
    title: str | None = None
    #: For a task, its recipe's digest and the text that defines it.
    recipe: tuple[str, str] = ("", "")
    priority: Priority = Priority.INTERACTIVE
    #: Part of a verification, of which a repository runs one at a time.
    is_heavy: bool = False
    extra_paths: tuple[ExtraPath, ...] = ()
    #: It runs without a question, so it can change no file past the quota and no shared cache.
    is_contained: bool = False
    #: The only path dependencies that it may read, or None for whichever the manifests name.
    dependencies: frozenset[str] | None = None
    rechecks: tuple[Callable[[], object], ...] = attrs.field(default=(), eq=False)

    def with_recheck(self, recheck: Callable[[], object]) -> "Command":
        """Return a copy that calls this first when its turn comes, and does not start on errors."""
        return attrs.evolve(self, rechecks=(recheck, *self.rechecks))

    @property
    def text(self) -> str:
        return self.title or (self.asked if isinstance(self.asked, str) else shlex.join(self.asked))

    @property
    def is_offline(self) -> bool:
        return not self.network and self.cut is not NetworkCut.NOTHING

    @property
    def digest(self) -> str:
        """The digest of everything that decides what the command can do."""
        others = attrs.filters.exclude(
            "cut", "timeout_ms", "priority", "is_heavy", "is_contained", "dependencies", "rechecks"
        )
        terms = attrs.asdict(self, filter=others)
        if not self.extra_paths:
            del terms["extra_paths"]  # Stored approvals have digests without it.
        return digest_of(terms)

    def as_simple(self) -> SimpleCommand | None:
        """The command as a prefix can cover it, if it runs one program."""
        if (words := words_of(self.asked)) is None:
            return None
        terms = attrs.evolve(self, asked="", script=None, recipe=("", ""))
        return SimpleCommand(words, terms.digest, terms.review().strip())

    def review(self) -> str:
        """Describe the command, with all that a person needs to judge it."""
        place = "the workspace's root" if self.cwd == ROOT else repr(self.cwd)
        sandbox = _SANDBOXES.get(self.sandbox, f"in a sandbox ({self.sandbox})")
        notes = ["with the network" if self.network else _OFFLINE[self.cut]]
        if not self.checkpoint:
            notes.append("with NO UNDO")
        if self.stdin is not Stdin.CLOSED:
            notes.append(f"with its input open ({self.stdin})")
        variables = "".join(f"{name}={shlex.quote(value)} " for name, value in self.env.items())
        heading = f"Run in {place}, {sandbox}, {', '.join(notes)}:"
        definition = self.recipe[1] and f"which the project defines as:\n{self.recipe[1]}"
        extra = "".join(f"{_EXTRA[p.permission]} {p.described()}\n" for p in self.extra_paths)
        return f"{extra}{heading}\n{variables}{self.text}\n{definition}"


def summary_of(commands: Sequence[Command]) -> str:
    """What is to be run, in one line that shows whether there is more to read."""
    lines = [line for command in commands for line in command.text.strip().split("\n")]
    more = f" and {counted(len(lines) - 1, 'more line')}" if len(lines) > 1 else ""
    network = ", WITH THE NETWORK" if any(not each.is_offline for each in commands) else ""
    return f"run `{clipped(lines[0], 120)}`{more}{network}"


def prepare(
    fs: WorkspaceFS,
    settings: Settings,
    sandbox: Sandbox,
    command: str | Sequence[str],
    options: JobOptions,
) -> Command:
    if unknown := options.keys() - JobOptions.__optional_keys__:
        raise TypeError(f"{min(unknown)!r} is not an option of a job")
    asked, env = _checked(fs, command), dict(options.get("env") or {})
    check_callers_variables(env, fs.limits)
    timeout_ms = options.get("timeout_ms")
    if timeout_ms is not None and timeout_ms < 1:
        raise JujuError(ErrorCode.INVALID_INPUT, "The time-out must be at least 1 ms.")
    folder = fs.existing(options.get("cwd", ROOT))
    if not folder.is_folder:
        raise JujuError(ErrorCode.INVALID_INPUT, f"`cwd` must be a folder; {folder.path} is not.")
    script = None if isinstance(asked, str) else _script(fs, folder.path, asked)
    if (expected := options.get("script_hash")) is not None:
        if script is None:
            message = (
                "`scriptHash` is given, but neither the program nor an argument is a file here."
            )
            raise JujuError(ErrorCode.INVALID_INPUT, message)
        check_script(fs, script[0], expected)
    return Command(
        asked=asked,
        cwd=folder.path,
        env=env,
        stdin=chosen(Stdin, options.get("stdin", Stdin.CLOSED)),
        sandbox=sandbox.backend,
        network=sandbox.network_for(options.get("network")),
        cut=sandbox.cut,
        checkpoint=options.get("checkpoint", True) and settings.checkpoints,
        timeout_ms=timeout_ms or fs.limits.job_timeout_ms,
        script=script,
        extra_paths=sandbox.planner.extra_paths(
            options.get("allow_write", ()), options.get("allow_read", ())
        ),
    )


def check_script(fs: WorkspaceFS, path: str, expected: str) -> None:
    if _hash(fs, path) != expected:
        raise JujuError(
            ErrorCode.FILE_CHANGED,
            f"The script {path} has changed since it was read or approved. It was not run.",
            detail={"paths": [path]},
        )


def _checked(fs: WorkspaceFS, command: str | Sequence[str]) -> str | tuple[str, ...]:
    if not isinstance(command, Sequence):
        raise JujuError(ErrorCode.INVALID_INPUT, "A command must be a string or a list of strings.")
    asked = command if isinstance(command, str) else tuple(map(str, command))
    words = (asked,) if isinstance(asked, str) else asked
    if not (words and words[0].strip()) or any("\0" in w or well_formed(w) != w for w in words):
        raise JujuError(
            ErrorCode.INVALID_INPUT, "The command is empty, or holds a NUL or invalid Unicode."
        )
    size = sum(len(word.encode()) + 1 for word in words)
    fs.limits.check(
        "command_bytes" if isinstance(asked, str) else "argv_bytes", size, "The command's size"
    )
    return asked


def _script(fs: WorkspaceFS, cwd: str, argv: tuple[str, ...]) -> tuple[str, str] | None:
    """Find the first word that names a file here. A bare program is looked up on PATH instead."""

    def as_path(word: str) -> str:
        return posixpath.normpath(fs.relative(word) if word.startswith("/") else f"{cwd}/{word}")

    if "/" in argv[0] and not as_path(argv[0]).startswith("/"):
        fs.rules.check(paths.normalize(as_path(argv[0]), fs.limits))
    for word in argv["/" not in argv[0] : 20]:
        with suppress(JujuError):
            return as_path(word), _hash(fs, as_path(word))
    return None


def _hash(fs: WorkspaceFS, path: str) -> str:
    with fs.open(path) as file:
        fs.limits.check("file_bytes", file.stat.size, f"The size of {path}")
        return hash_of_chunks(file.chunks())
