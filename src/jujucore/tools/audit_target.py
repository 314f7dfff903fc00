"""What a call is about, in one line for the audit trail: its command, or else its paths."""

import shlex
from collections.abc import Callable, Mapping
from typing import Any, Final

from jujucore.messages import clipped, some_of, well_formed
from jujucore.secrets.typed_passwords import without_passwords

_COMMANDS: Final = ("command", "commands", "taskId", "tasks", "url")
_PATHS: Final = ("path", "paths", "file", "files", "operations", "glob", "pattern", "name")
_LONGEST: Final = 300
# Far more than is kept, so that a secret which begins in the kept part is whole when it is masked.
_MOST_MASKED: Final = 20_000


def command_in(fields: Mapping[str, Any]) -> str:
    """The command, task or address in a call's arguments, which may not have been checked yet."""
    if program := _texts(fields.get("program")):
        return shlex.join([*program, *_texts(fields.get("args"))])
    found = [text for name in _COMMANDS for text in _texts(fields.get(name), "command", "taskId")]
    # An address often has a key in its query, under any name.
    return "; ".join(found).partition("?")[0] if "url" in fields else "; ".join(found)


def paths_in(fields: Mapping[str, Any]) -> str:
    """The paths in a call's arguments, its result or the detail of its error."""
    paths = [path for name in _PATHS for path in _texts(fields.get(name), "path")]
    return " → ".join(filter(None, [some_of(paths), *_texts(fields.get("destination"))]))


def one_line(text: str, mask: Callable[[str], str]) -> str:
    """The masked first line. Later ones are left out, as they often hold a file's contents."""
    first, _, rest = mask(well_formed(text[:_MOST_MASKED])).strip().partition("\n")
    first = without_passwords(first[: 2 * _LONGEST])
    return clipped(f"{first} …" if rest else first, _LONGEST)


def _texts(value: object, *keys: str) -> list[str]:
    items = value if isinstance(value, list | tuple) else [value]
    found = (
        next(filter(None, map(item.get, keys)), None) if isinstance(item, Mapping) else item
        for item in items
    )
    return [text for text in found if isinstance(text, str)]
