"""What a job's last words suggest about its surroundings. A hint is only a guess."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Final

import attrs

from jujucore.config import machine
from jujucore.jobs.commands import Command, Priority
from jujucore.messages import some_of
from jujucore.process.sandbox import Backend, Confinement, Permission, Sandbox

_READ_ONLY: Final = re.compile(r"Read-only file system|EROFS|Device or resource busy")
_DENIED: Final = re.compile(r"Permission denied|Operation not permitted|EACCES|EPERM|n.t writable")
_MISSING: Final = re.compile(
    r"no such|ENOENT|not found|not exist|(?:n.t|not|unable to|failed to) (?:find|open|read|load)",
    re.IGNORECASE,
)
_NOT_ON_PATH: Final = re.compile(r"(?:command|:) not found")
_OFFLINE: Final = re.compile(
    r"Network is unreachable|Connection refused|name resolution|not resolve|n't resolve|getaddrinfo"
    r"|ENOTFOUND|EAI_AGAIN|ENETUNREACH|ECONNREFUSED|Name or service not known|nodename nor servname"
    r"|(?:Failed|Unable|Could ?n.t|Cannot) (?:to )?(?:connect|download|fetch)|fetch failed|dial tcp"
    r"|dns error|Unknown ?Host|No matching distribution|Temporary failure resolving|ProxyError",
    re.IGNORECASE,
)
_NO_LOGIN: Final = re.compile(r"(?i)(?<!\d)40[1347]\b|ENEEDAUTH|unauthori[sz]ed|authenticat")
_WORD: Final = re.compile(r"""[^\s:;,'"`()<>|&]+""")
_PATH: Final = re.compile(r"""(?<![\w.:/~$}-])(?:~|\$HOME|\.\.)?/[^\s:;,'"`‘’()<>|&]+""")  # noqa: RUF001
_VARIABLE: Final = re.compile(r"\b[A-Z][A-Z0-9_]{2,}\b")
# The shell sets these itself, or they mean nothing without a terminal.
_NEVER_MISSED: Final = re.compile(r"PWD|OLDPWD|SHLVL|HOSTNAME|COLUMNS|LINES|JUJU_.*")
_MOST_PATHS: Final = 100
_MOST_WORDS: Final = 500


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


def hints(ending: FinishedJob, sandbox: Sandbox) -> Iterator[str]:
    command, last_words = ending.command, ending.last_words
    is_denied = bool(ending.exit_code and _DENIED.search(last_words))
    if ending.exit_code == 127 and _NOT_ON_PATH.search(last_words):
        yield path_note(ending.shown_path)
    if command.sandbox is not Backend.NONE and (is_denied or _READ_ONLY.search(last_words)):
        yield (
            f"The sandbox ({command.sandbox}) may have refused this. Commands write only in the"
            " workspace, $TMPDIR and package caches, and not to git's hooks and config or to"
            " editors' launch files; credentials are hidden. The owner can widen it with"
            " sandboxWritable or sandboxReadable in config.toml."
        )
    if hidden := _hidden_paths(ending):
        yield (
            f"The sandbox hides whatever is at {some_of(hidden, 3)}. The owner can show a path"
            " with sandboxReadable in config.toml."
        )
    if ending.exit_code and ending.confinement.without_tokens and _NO_LOGIN.search(last_words):
        yield (
            f"The job saw {some_of(ending.confinement.without_tokens, 3)} without any token. The"
            " owner can show such a file whole with sandboxReadable in config.toml."
        )
    if withheld := _withheld_variables(ending):
        yield (
            f"The job was not given {some_of(withheld)}. The owner can pass a variable on with"
            " passEnv in config.toml."
        )
    if command.is_offline:
        # Without a namespace, the sandbox refuses a connection as it does a file.
        is_refused = is_denied and command.sandbox is not Backend.BUBBLEWRAP
        if _OFFLINE.search(last_words) or (is_refused and not sandbox.shares_loopback):
            yield (
                f"This job had no network. {_loopback_note(command, sandbox)}"
                f" {_how_to_ask(command, sandbox)}"
            )


def notes_while_running(command: Command, sandbox: Sandbox) -> tuple[str, ...]:
    """A job that is still running may be a server, which somebody will try to open."""
    if not command.is_offline or command.commits or command.is_heavy:
        return ()
    note = f"This job is offline. {_loopback_note(command, sandbox)}"
    if sandbox.allows_network:
        note += " For a browser to reach it, also JUJU's own, start it with `network: true`."
    return (note,)


def path_note(path: str) -> str:
    return f"PATH was {path}. The owner can add to it with jobPath in config.toml."


def _loopback_note(command: Command, sandbox: Sandbox) -> str:
    if sandbox.shares_loopback:
        return "Its localhost is shared with this workspace's other offline commands alone."
    if command.sandbox is Backend.BUBBLEWRAP:
        return "Its localhost is its own."
    return "It cannot use localhost either."


def _how_to_ask(command: Command, sandbox: Sandbox) -> str:
    if not sandbox.allows_network:
        return "The owner's settings allow none."
    if command.priority is not Priority.INTERACTIVE:
        return "An unattended run cannot ask for it."
    return "To ask for the network, repeat the call with `network: true`."


def _hidden_paths(ending: FinishedJob) -> list[str]:
    """Whether a hidden path exists is hidden too, so only its top folder is looked at."""
    lines = ending.last_words.split("\n")
    said = [line for line in lines if _MISSING.search(line) or _DENIED.search(line)]
    if said or (ending.exit_code and not ending.last_words.strip()):
        said.append(ending.command.text)
    found = []
    for typed in list(dict.fromkeys(_PATH.findall("\n".join(said))))[:_MOST_PATHS]:
        expanded = machine.with_home(re.sub(r"^\$HOME", "~", typed))
        path = Path(os.path.normpath(ending.cwd / expanded))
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


def _withheld_variables(ending: FinishedJob) -> list[str]:
    used = re.findall(r"(?:\$\{?|printenv )(\w+)", ending.command.text)
    said = _VARIABLE.findall(ending.last_words) if ending.exit_code else []
    if not (named := {*used, *said}.difference(ending.env, ending.command.env)):
        return []
    withheld = named.intersection(machine.environment())
    return sorted(name for name in withheld if len(name) > 1 and not _NEVER_MISSED.fullmatch(name))
