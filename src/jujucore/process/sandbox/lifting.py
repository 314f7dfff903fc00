"""The commands for which guarded files are writable, as read-only ones would stop them half-way."""

import glob
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from itertools import dropwhile
from pathlib import Path
from typing import Final

import attrs

from jujucore.config import machine
from jujucore.fs.git.repository import Repository
from jujucore.policy.simple_commands import words_of

# fmt: off
#: Git's own commands that write the working tree or the settings. No alias can replace these.
_WRITING: Final = frozenset({
    "add", "am", "apply", "bisect", "branch", "checkout", "checkout-index", "cherry-pick", "clean",
    "commit", "fetch", "gc", "init", "merge", "mv", "pull", "push", "read-tree", "rebase", "remote",
    "reset", "restore", "revert", "rm", "sparse-checkout", "stash", "submodule", "switch",
    "worktree",
})
_PLAIN_OPTIONS: Final = frozenset({
    "-P", "--no-pager", "--no-optional-locks", "--literal-pathspecs", "--no-advice",
})
# fmt: on
_TRANSPORT: Final = r"--(?:exe|upl|rece).*"
#: The arguments that have a command run a program. Git takes any unambiguous start of an option.
_RUNS_A_PROGRAM: Final = {
    "bisect": "run|visualize|view",
    "fetch": _TRANSPORT,
    "init": "--te.*",
    "pull": _TRANSPORT,
    "push": _TRANSPORT,
    "rebase": r"--ex.*|-[a-zA-Z]*x.*",
    "submodule": "foreach",
}
_PLAIN_VARIABLE: Final = re.compile(
    r"(?:CI|LANG|LC_[A-Z]+|NO_COLOR|TZ|GIT_(?:AUTHOR|COMMITTER)_(?:DATE|EMAIL|NAME))=.*"
    r"|(?:GIT_(?:SEQUENCE_)?)?EDITOR=(?:true|:)|(?:GIT_)?PAGER=cat|GIT_TERMINAL_PROMPT=0"
)


@attrs.frozen
class Lift:
    """The folders in which guarded files are writable. With `is_git`, that is everywhere."""

    is_git: bool = False
    removed: tuple[Path, ...] = ()

    def among(self, guarded: set[Path], root: Path, repository: Repository | None) -> set[Path]:
        """Choose the writable ones. The project's own hooks and JUJU's own code never are."""
        own_git = {root / ".git", *(repository.folders if repository else ())}
        prefix, own_code = machine.python_environment()
        guarded = guarded - {prefix, *own_code}
        if repository and repository.top != root:
            # Nothing could be put back in a repository that begins above the root.
            guarded = {path for path in guarded if path.is_relative_to(root)}
        if self.is_git:
            return guarded - {root / ".git", *(git / "hooks" for git in own_git)}
        lifted = set[Path]()
        for folder in self.removed:
            inside = {path for path in guarded if path.is_relative_to(folder)}
            is_own = any(path in own_git or path.parent in own_git for path in inside)
            if not is_own and any(path.name in (".git", "commondir") for path in inside):
                lifted |= inside
        return lifted


def lift_for(
    command: str | Sequence[str], variables: Mapping[str, str], root: Path, cwd: Path, path: str
) -> Lift:
    """Judge a command, given the `variables` that come with the call and the job's PATH."""
    words = list(dropwhile(_PLAIN_VARIABLE.fullmatch, words_of(command) or ()))
    if not words or (name := os.path.basename(words[0])) not in ("git", "rm"):
        return Lift()
    if not all(_PLAIN_VARIABLE.fullmatch(f"{key}={value}") for key, value in variables.items()):
        return Lift()
    # The project's own folders come first on PATH, and a command can put any program there.
    program = shutil.which(name, path=path)
    if not program or words[0] not in (name, program):
        return Lift()
    if any(each.is_relative_to(root) for each in (Path(program), machine.real_path(program))):
        return Lift()
    if name == "git":
        return Lift(is_git=_is_plain_git(words[1:]))
    operands = [word for word in words[1:] if not word.startswith("-")]
    named = {*operands, *(each for word in operands for each in glob.glob(word, root_dir=cwd))}
    folders = (Path(os.path.normpath(cwd / each)) for each in named)
    return Lift(removed=tuple(folder for folder in folders if root in folder.parents))


def _is_plain_git(words: Sequence[str]) -> bool:
    rest = iter(words)
    for word in rest:
        if word == "-C":
            next(rest, None)
        elif word not in _PLAIN_OPTIONS:
            pattern = _RUNS_A_PROGRAM.get(word)
            return word in _WRITING and not (
                pattern and any(re.fullmatch(pattern, each, re.DOTALL) for each in rest)
            )
    return False
