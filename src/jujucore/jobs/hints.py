"""What a job's last words suggest about its surroundings. A hint is only a guess."""

import re
from collections.abc import Iterator
from typing import Final

from jujucore.jobs.commands import Command
from jujucore.jobs.sandbox import Backend

_READ_ONLY: Final = re.compile(r"Read-only file system|EROFS|Device or resource busy")
_DENIED: Final = re.compile(r"Permission denied|Operation not permitted|EACCES|EPERM|n.t writable")
_NOT_ON_PATH: Final = re.compile(r"(?:command|:) not found")
_OFFLINE: Final = re.compile(
    r"Network is unreachable|Connection refused|name resolution|not resolve|getaddrinfo|ENOTFOUND"
    r"|EAI_AGAIN|ENETUNREACH|ECONNREFUSED|Name or service not known|Failed to connect"
)


def hints(command: Command, exit_code: int | None, last_words: str, path: str) -> Iterator[str]:
    is_denied = bool(exit_code and _DENIED.search(last_words))
    if exit_code == 127 and _NOT_ON_PATH.search(last_words):
        yield path_note(path)
    if command.sandbox is not Backend.NONE and (is_denied or _READ_ONLY.search(last_words)):
        yield (
            f"The sandbox ({command.sandbox}) may have refused this. Commands write only in the"
            " workspace, $TMPDIR and package caches, and not to git's hooks and config or to"
            " editors' launch files; credentials are hidden. The owner can widen it with"
            " sandboxWritable or sandboxReadable in config.toml."
        )
    if exit_code and not command.network and (is_denied or _OFFLINE.search(last_words)):
        yield "This job's sandbox had no network."


def path_note(path: str) -> str:
    return f"PATH was {path}. The owner can add to it with jobPath in config.toml."
