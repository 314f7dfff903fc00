"""Telling from a job's last words which path the sandbox refused it, and how to ask for that."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Final

import attrs

from jujucore.config import machine
from jujucore.errors import JujuError
from jujucore.jobs.commands import Command, Priority
from jujucore.messages import some_of
from jujucore.process.sandbox import Confinement, Permission, Sandbox

_READ_ONLY: Final = re.compile(
    r"(?i:Read-only file system|Device or resource busy)|EROFS|EBUSY|readonly database"
)
_DENIED: Final = re.compile(
    r"(?i:Permission denied|Operation not permitted)|EACCES|EPERM|n.t writable"
)
_MISSING: Final = re.compile(
    r"no such|ENOENT|not found|not exist|(?:n.t|not|unable to|failed to) (?:find|open|read|load)",
    re.IGNORECASE,
)
# Node reports a folder that it cannot make on a read-only mount as missing.
_MAKES_A_FOLDER: Final = re.compile(r"\bmkdir\b|create directory")
_NO_NEW_OBJECT: Final = re.compile(r"unable to create temporary|for adding an object")
_GIT_SETTINGS: Final = re.compile(
    r"could not write config file \S+: (?:Device|Read-only|Operation)"
)
_HOOK_INSTALLER: Final = re.compile(r"refusing to install hooks with `core\.hooksPath`")
_GPG_FAILED: Final = re.compile(r"gpg failed to sign|gpg: signing failed")
_SSH_SIGNING_FAILED: Final = re.compile(
    r"(?s)(?:load public key|agent socket|Load key|No private key).*failed to write commit object"
)
_GLOBAL_PACKAGES: Final = re.compile(r"(.*)/lib/node_modules(?:/.*)?")
_PNPM_STORE: Final = re.compile(r"(.*)/v\d+/(?:files|index|projects|tmp)(?:/.*)?")
_WORD: Final = re.compile(r"""[^\s:;,'"`()<>|&]+""")
_PATH: Final = re.compile(r"""(?<![\w.:/~$}-])(?:~|\$HOME|\.\.)?/[^\s:;,'"`‘’()<>|&]+""")  # noqa: RUF001
_MOST_PATHS: Final = 100
_MOST_WORDS: Final = 500
_SETTINGS: Final = {"allowWrite": "sandboxWritable", "allowRead": "sandboxReadable"}


@attrs.frozen(kw_only=True)
class FinishedJob:
    command: Command
    exit_code: int
    last_words: str
    cwd: Path
    env: Mapping[str, str]
    #: PATH, with the workspace's folders relative to its root.
    shown_path: str
    confinement: Confinement

    @property
    def root(self) -> Path:
        return (self.cwd, *self.cwd.parents)[len(Path(self.command.cwd).parts)]

    @property
    def is_denied(self) -> bool:
        return bool(self.exit_code and _DENIED.search(self.last_words))

    def path_of(self, typed: str) -> Path:
        return Path(os.path.normpath(self.cwd / machine.with_home(re.sub(r"^\$HOME", "~", typed))))


def path_hints(ending: FinishedJob, sandbox: Sandbox) -> Iterator[str]:
    command = ending.command
    if signing := _signing_hint(ending):
        yield signing
        return
    if _GIT_SETTINGS.search(ending.last_words):
        yield (
            "The sandbox kept git's settings as they were. One git command can write them in a call"
            " of its own, with no && or -c. `git config`, which husky also runs, is the owner's"
            " to run."
        )
        return
    if ending.exit_code and _HOOK_INSTALLER.search(ending.last_words):
        yield (
            "JUJU sets core.hooksPath for a client's commands, to check commits for secrets, and"
            " the sandbox keeps git's hooks read-only. Ask the owner to install the hooks."
        )
        return
    is_refused = ending.is_denied or bool(_READ_ONLY.search(ending.last_words))
    large = _named_past_quota(ending) if is_refused else []
    if large:
        yield (
            f"The sandbox keeps {some_of(large, 3)} read-only, as it is past the timeline's quota"
            f" and a change could not be taken back. {how_to_go_on(command, 'allowWrite', large)}"
        )
    linked = _named_hard_linked(ending) if is_refused else []
    if linked:
        yield (
            f"The sandbox keeps {some_of(linked, 3)} read-only, as a write would also change files"
            " that are hard-linked outside the project, such as in a package cache."
            f" {how_to_go_on(command, 'allowWrite', linked)}"
        )
    written = dict(_refused_writes(ending))
    folders = [str(folder) for each in written.values() for folder in each]
    if askable := [f for f in dict.fromkeys(folders) if _can_be_asked_for(f, sandbox)]:
        yield (
            f"The sandbox ({command.sandbox}) does not let a command write"
            f" {some_of(list(written), 3)}. {how_to_go_on(command, 'allowWrite', askable)}"
        )
    elif (is_refused or written) and not (large or linked):
        yield (
            f"The sandbox ({command.sandbox}) may have refused this. Commands write only in the"
            " workspace, $TMPDIR and package caches, and not to git's hooks and config or to"
            " editors' launch files. Git may write those in a call of its own, with no && or -c."
            " Another folder needs `allowWrite`, or the owner's sandboxWritable in config.toml."
        )
    if any(ending.path_of(typed).parent == machine.home() for typed in written):
        yield "If it only needs scratch space in the home folder, run it with HOME=$TMPDIR."
    if hidden := [typed for typed in _hidden_paths(ending) if not (askable and typed in written)]:
        way = "Only the owner can show it, with sandboxReadable in config.toml."
        if command.priority is Priority.INTERACTIVE:
            way = (
                "To ask for it, run it again with that or its folder in `allowRead`, or in"
                " `allowWrite` to write there. The owner can also list it under sandboxReadable."
            )
        yield f"The sandbox hides whatever is at {some_of(hidden, 3)}. {way}"


def refusals_in_stdout(command: Command, stdout: str) -> str:
    """A command that succeeds may well print an old log, so little of its stdout counts."""
    refusal = _READ_ONLY if "2>&1" in command.text else _GIT_SETTINGS
    return "".join(f"{line}\n" for line in stdout.split("\n") if refusal.search(line))


def how_to_go_on(command: Command, argument: str, paths: Sequence[str]) -> str:
    setting, named = _SETTINGS[argument], json.dumps(paths[:4], ensure_ascii=False)
    if command.priority is not Priority.INTERACTIVE:
        return f"An unattended run cannot ask. The owner can add {named} to {setting}."
    return f"To ask the owner, run it again with `{argument}: {named}`."


def _signing_hint(ending: FinishedJob) -> str | None:
    """Git passes on little of what gpg said, so the failure names no path."""
    for failure, argument, folder, needed in (
        (_GPG_FAILED, "allowWrite", "~/.gnupg", [Permission.WRITE]),
        (_SSH_SIGNING_FAILED, "allowRead", "~/.ssh", [Permission.READ, Permission.WRITE]),
    ):
        if ending.exit_code and failure.search(ending.last_words):
            keys = _hidden_paths(ending) if argument == "allowRead" else []
            # The private key lies beside the public one that git names.
            asked = [os.path.dirname(key) for key in keys if key.endswith(".pub")] or [folder]
            if ending.confinement.at(machine.real_path(asked[0])) not in needed:
                way = how_to_go_on(ending.command, argument, asked[:1])
                return f"Git could not sign, as the sandbox hides keys and their agents. {way}"
            return (
                "Git could not sign. No passphrase can be typed in the sandbox, and ssh-agent is"
                " out of its reach, so the owner may have to make this commit."
            )
    return None


def _named_past_quota(ending: FinishedJob) -> list[str]:
    """Some programs do not name the file. Then any that is past the quota may be the one."""
    kept = [path for path in ending.confinement.past_quota if path.is_relative_to(ending.root)]
    said = f"{ending.last_words}\n{ending.command.text}"
    named = [path for path in kept if path.name in said or path == ending.root]
    is_nameless = "readonly database" in ending.last_words
    return [str(path.relative_to(ending.root)) for path in named or (kept if is_nameless else ())]


def _named_hard_linked(ending: FinishedJob) -> list[str]:
    """A package is often named through a link, and git does not name the object."""
    lines = (line for line in ending.last_words.split("\n") if _is_a_refusal(line))
    words = list(dict.fromkeys(_WORD.findall("\n".join(lines))))[:_MOST_WORDS]
    named = [machine.real_path(ending.cwd / word) for word in words if "\0" not in word]
    found = (
        kept
        for kept in ending.confinement.hard_linked
        if any(path.is_relative_to(kept) for path in named)
        or (kept.name == "objects" and _NO_NEW_OBJECT.search(ending.last_words))
    )
    return [os.path.relpath(path, ending.root) for path in found]


def _is_a_refusal(line: str) -> bool:
    return bool(_READ_ONLY.search(line) or _DENIED.search(line))


def _refused_writes(ending: FinishedJob) -> Iterator[tuple[str, list[Path]]]:
    """Yield each path outside the workspace that could not be written, with what to ask for."""
    # Cargo gives a failure's cause in a paragraph of its own.
    for line in re.sub(r"\s+Caused by:\s+", ": ", ending.last_words).split("\n"):
        is_folder = bool(_MAKES_A_FOLDER.search(line))
        has_failed = _DENIED.search(line) or (is_folder and _MISSING.search(line))
        if not (_READ_ONLY.search(line) or (ending.exit_code and has_failed)):
            continue
        # A line often begins with the path of the program that speaks.
        for typed in _PATH.findall(re.sub(r"^(?:/\S*)?/s?bin/[^\s/]+: ", "", line))[-1:]:
            path = ending.path_of(typed)
            level = ending.confinement.at(path)
            # Where nothing is mounted, a refusal of a hidden path may be one to read it.
            is_write = level is Permission.READ or is_folder or _READ_ONLY.search(line)
            if is_write and level is not Permission.WRITE and not path.is_relative_to(ending.root):
                yield typed, _folders_for(path, ending.confinement, is_folder=is_folder)


def _folders_for(path: Path, confinement: Confinement, *, is_folder: bool) -> list[Path]:
    if caches := [cache for cache in confinement.shared_caches if path.is_relative_to(cache)]:
        return caches[:1]
    if prefix := _GLOBAL_PACKAGES.fullmatch(str(path)):
        return [Path(prefix[1], "lib/node_modules"), Path(prefix[1], "bin")]
    if store := _PNPM_STORE.fullmatch(str(path)):
        return [Path(store[1])]
    if is_folder or (confinement.at(path) is Permission.READ and os.path.exists(path)):
        return [path]
    return [] if machine.is_broad(path.parent) else [path.parent]


def _can_be_asked_for(folder: str, sandbox: Sandbox) -> bool:
    with suppress(JujuError):
        return bool(sandbox.planner.extra_paths([folder], []))
    return False


def _hidden_paths(ending: FinishedJob) -> list[str]:
    """Whether a hidden path exists is hidden too, so only its top folder is looked at."""
    lines = ending.last_words.split("\n")
    said = [line for line in lines if _MISSING.search(line) or _DENIED.search(line)]
    if said or (ending.exit_code and not ending.last_words.strip()):
        said.append(ending.command.text)
    found = []
    for typed in list(dict.fromkeys(_PATH.findall("\n".join(said))))[:_MOST_PATHS]:
        path = ending.path_of(typed)
        if _is_hidden(path, ending.confinement, is_named_whole=typed.startswith("/")):
            found.append(typed)
    # A link in the workspace, as a shared `.env` is, may lead to a hidden place.
    for word in list(dict.fromkeys(_WORD.findall("\n".join(said))))[:_MOST_WORDS]:
        link = Path(os.path.normpath(ending.cwd / word))
        if ending.confinement.at(link) is Permission.WRITE:
            with suppress(OSError, ValueError):
                target = Path(os.path.normpath(link.parent / os.readlink(link)))
                if _is_hidden(target, ending.confinement, is_named_whole=False):
                    found.append(f"the target of the link {word}")
    return found


def _is_hidden(path: Path, confinement: Confinement, *, is_named_whole: bool) -> bool:
    if confinement.at(path) is not Permission.NONE or path.parts[1:2] in [(), ("dev",), ("proc",)]:
        return False
    if any(path.is_relative_to(place) for place in (*confinement.links, confinement.temp)):
        return False
    if is_named_whole and path.parts[1] == "tmp":
        # Such a path is mostly the command's own, unless it lies near the project or the home.
        return any(each.parts[:3] == path.parts[:3] for each in confinement.access)
    return os.path.isdir(f"/{path.parts[1]}")
