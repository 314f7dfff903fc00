"""What a job's last words suggest about its surroundings. A hint is only a guess."""

import re
from collections.abc import Iterator
from typing import Final

from jujucore.config import machine
from jujucore.jobs.commands import Command, Priority
from jujucore.jobs.path_hints import FinishedJob, how_to_go_on, path_hints
from jujucore.messages import some_of
from jujucore.process.sandbox import Backend, Sandbox

_NOT_ON_PATH: Final = re.compile(r"(?:command|:) not found")
_OFFLINE: Final = re.compile(
    r"Network is unreachable|Connection refused|name resolution|not resolve|n't resolve|getaddrinfo"
    r"|ENOTFOUND|EAI_AGAIN|ENETUNREACH|ECONNREFUSED|Name or service not known|nodename nor servname"
    r"|(?:Failed|Unable|Could ?n.t|Cannot) (?:to )?(?:connect|download|fetch)|fetch failed|dial tcp"
    r"|dns error|Unknown ?Host|No matching distribution|Temporary failure resolving|ProxyError",
    re.IGNORECASE,
)
_NO_LOGIN: Final = re.compile(r"(?i)(?<!\d)40[1347]\b|ENEEDAUTH|unauthori[sz]ed|authenticat")
_VARIABLE: Final = re.compile(r"\b[A-Z][A-Z0-9_]{2,}\b")
# The shell sets these itself, or they mean nothing without a terminal.
_NEVER_MISSED: Final = re.compile(r"PWD|OLDPWD|SHLVL|HOSTNAME|COLUMNS|LINES|JUJU_.*")


def hints(ending: FinishedJob, sandbox: Sandbox) -> Iterator[str]:
    command, last_words = ending.command, ending.last_words
    if ending.exit_code == 127 and _NOT_ON_PATH.search(last_words):
        yield path_note(ending.shown_path)
    if command.sandbox is not Backend.NONE:
        yield from path_hints(ending, sandbox)
    if ending.exit_code and ending.confinement.without_tokens and _NO_LOGIN.search(last_words):
        yield (
            f"The job saw {some_of(ending.confinement.without_tokens, 3)} without any token."
            f" {how_to_go_on(command, 'allowRead', ending.confinement.without_tokens[:3])}"
        )
    if withheld := _withheld_variables(ending):
        yield (
            f"The job was not given {some_of(withheld)}. The owner can pass a variable on with"
            " passEnv in config.toml."
        )
    if command.is_offline:
        # Without a namespace, the sandbox refuses a connection as it does a file.
        is_refused = ending.is_denied and command.sandbox is not Backend.BUBBLEWRAP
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
        return "It has a private localhost."
    return "It cannot use localhost either."


def _how_to_ask(command: Command, sandbox: Sandbox) -> str:
    if not sandbox.allows_network:
        return "The owner's settings do not allow the network."
    if command.priority is not Priority.INTERACTIVE:
        return "An unattended run cannot ask for it."
    return "To ask for the network, run it again with `network: true`."


def _withheld_variables(ending: FinishedJob) -> list[str]:
    used = re.findall(r"(?:\$\{?|printenv )(\w+)", ending.command.text)
    said = _VARIABLE.findall(ending.last_words) if ending.exit_code else []
    if not (named := {*used, *said}.difference(ending.env, ending.command.env)):
        return []
    withheld = named.intersection(machine.environment())
    return sorted(name for name in withheld if len(name) > 1 and not _NEVER_MISSED.fullmatch(name))
