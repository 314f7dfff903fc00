"""Changing a part of one of the owner's files, and nothing else in it."""

import codecs
import fcntl
import os
import shutil
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Final

from jujucore.config.documents import parse_toml, text_of
from jujucore.config.settings import SETTINGS_FILE, Settings
from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.shapes import Mismatch, from_wire

_MARKS: Final = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


def save_settings(state_folder: Path, values: dict[str, Any]) -> None:
    """By dotted key; None removes one. Nothing is written unless the whole file is then valid."""
    import tomlkit

    path = state_folder / SETTINGS_FILE
    old = read_if_there(path)
    try:
        document = tomlkit.parse(text_of(old or b"").replace("\r\n", "\n"))
        for key, value in values.items():
            _set(document, key.split("."), value)
        new = tomlkit.dumps(document)
        from_wire(parse_toml(new.encode()), Settings)
    except (ValueError, TypeError, Mismatch, JujuError) as error:
        message = f"{path} would not be valid, and was not changed: {error}"
        raise JujuError(ErrorCode.CONFIG_INVALID, message) from None
    rewrite(path, old, new)


def read_if_there(path: Path) -> bytes | None:
    with os_errors(f"read {path}"), suppress(FileNotFoundError):
        return path.read_bytes()
    return None


def rewrite(path: Path, old: bytes | None, text: str) -> None:
    """In one step, if it still holds `old`, whose encoding, line ends and mode it keeps.

    A link is followed, as many people keep such files in a repository of their own.
    """
    mark = next((mark for mark in _MARKS if (old or b"").startswith(mark)), b"")
    ending = "\r\n" if "\r\n" in text_of(old or b"") else "\n"
    new = mark + text.replace("\n", ending).encode(_MARKS.get(mark, "utf-8"))
    with os_errors(f"change {path}"), ExitStack() as held:
        path = Path(os.path.realpath(path))
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        held.callback(os.close, folder := os.open(path.parent, os.O_RDONLY))
        fcntl.flock(folder, fcntl.LOCK_EX)
        file = held.enter_context(tempfile.NamedTemporaryFile(dir=path.parent, delete=False))
        held.callback(Path(file.name).unlink, missing_ok=True)
        file.write(new)
        file.flush()
        os.fsync(file.fileno())
        if read_if_there(path) != old:
            message = f"{path} has changed meanwhile, and was left as it is."
            raise JujuError(ErrorCode.FILE_CHANGED, message, recovery="Run the command again.")
        if old is not None:
            shutil.copymode(path, file.name)
        os.replace(file.name, path)
        os.fsync(folder)


def _set(table: Any, names: list[str], value: object) -> None:
    if not isinstance(table, dict):
        raise TypeError(f"what should hold `{names[0]}` is not a table.")
    if len(names) > 1:
        if value is not None or names[0] in table:
            _set(table.setdefault(names[0], {}), names[1:], value)
            if not table[names[0]]:
                del table[names[0]]
    elif value is None:
        table.pop(names[0], None)
    else:
        table[names[0]] = value
