"""Changing a part of one of the owner's files, and nothing else in it."""

import codecs
import fcntl
import json
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from jujucore.config.documents import parse_toml, read_named, text_of
from jujucore.config.settings import SETTINGS_FILE, Settings
from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.wire import Mismatch, from_wire


def save_settings(state_folder: Path, values: dict[str, Any]) -> None:
    """Set values by dotted key, where None removes one. An invalid file can only lose keys."""
    import tomlkit

    path = state_folder / SETTINGS_FILE
    only_removes = all(value is None for value in values.values())
    try:
        old = read_if_there(path, read_named)
        was_valid = _problem(text := editable(old or b"")) is None
        document = tomlkit.parse(text)
        for key, value in values.items():
            _set(document, key.split("."), value)
    except (ValueError, TypeError) as error:
        message = f"{path} is not valid, and was not changed: {error}"
        raise JujuError(ErrorCode.CONFIG_INVALID, message) from None
    new = tomlkit.dumps(document)
    new = with_comments_of(text, new) if only_removes else new
    if (problem := _problem(new)) and was_valid:
        raise JujuError(ErrorCode.INVALID_INPUT, problem, recovery="Nothing was changed.")
    if problem and not only_removes:
        message = f"{path} would not be valid, and was not changed: {problem}"
        raise JujuError(ErrorCode.CONFIG_INVALID, message)
    if new != text:
        rewrite(path, old, new)


def with_comments_of(old: str, new: str) -> str:
    """Put back the comments that tomlkit removes with a table, as they may head the next one."""
    before, after, lines = old.split("\n"), new.split("\n"), []
    for kind, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        if kind != "equal":
            lines += [line for line in before[start:end] if line.lstrip().startswith("#")]
        lines += after[new_start:new_end]
    return "\n".join(lines)


def read_if_there(path: Path, read: Callable[[Path], bytes] = Path.read_bytes) -> bytes | None:
    with os_errors(f"read {path}"), suppress(FileNotFoundError):
        return read(path)
    return None


def is_read_only(path: Path) -> bool:
    # The mode is checked too, since `os.access` allows root everything.
    with os_errors(f"read {path}"):
        return path.exists() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK))


def editable(raw: bytes) -> str:
    """A file's text as `rewrite` takes it: with LF for CRLF, unless the file has both."""
    text = text_of(raw)
    return text.replace("\r\n", "\n") if _is_all_crlf(text) else text


def _is_all_crlf(text: str) -> bool:
    return text.count("\r\n") == text.count("\n") > 0


def rewrite(path: Path, old: bytes | None, text: str) -> None:
    """Replace a file atomically if it still holds `old`.

    Its encoding, line ends, mode and owner are kept.
    A link is followed, as many people keep such files in a repository of their own.
    """
    if is_read_only(path):
        message = f"{path} is read-only, and was left as it is."
        raise JujuError(
            ErrorCode.IO_ERROR, message, recovery="Make it writable, or edit it yourself."
        )
    text = text.replace("\n", "\r\n") if _is_all_crlf(text_of(old or b"")) else text
    new = text.encode(json.detect_encoding(old or b""))
    if old and old.startswith(codecs.BOM_UTF16_BE):
        # Python's "utf-16" writes this machine's byte order, which would change every byte.
        new = codecs.BOM_UTF16_BE + text.encode("utf-16-be")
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
            with suppress(PermissionError):
                os.chown(file.name, (found := path.stat()).st_uid, found.st_gid)
            shutil.copymode(path, file.name)
        os.replace(file.name, path)
        os.fsync(folder)


def _problem(text: str) -> str | None:
    try:
        from_wire(parse_toml(text.encode()), Settings)
    except (ValueError, Mismatch, JujuError) as error:
        return str(error)
    return None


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
