"""Changing one of the owner's settings, and nothing else in the file."""

import os
import tempfile
from pathlib import Path
from typing import Any

from jujucore.config.documents import parse_toml, text_of
from jujucore.config.settings import SETTINGS_FILE, Settings
from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.shapes import Mismatch, from_wire


def save_settings(state_folder: Path, values: dict[str, Any]) -> None:
    """By dotted key; None removes one. Nothing is written unless the whole file is then valid."""
    import tomlkit

    path = (state_folder / SETTINGS_FILE).resolve()
    with os_errors(f"change {path}"):
        try:
            old = text_of(path.read_bytes()) if path.exists() else ""
            document = tomlkit.parse(old.replace("\r\n", "\n"))
            for key, value in values.items():
                _set(document, key.split("."), value)
            new = tomlkit.dumps(document).replace("\n", "\r\n" if "\r\n" in old else "\n").encode()
            from_wire(parse_toml(new), Settings)
        except (ValueError, TypeError, Mismatch) as error:
            message = f"{path} would not be valid, and was not changed: {error}"
            raise JujuError(ErrorCode.CONFIG_INVALID, message) from None
        with tempfile.NamedTemporaryFile(dir=path.parent, buffering=0, delete=False) as file:
            try:
                file.write(new)
                os.fsync(file.fileno())
                os.replace(file.name, path)
            except BaseException:
                os.unlink(file.name)
                raise


def _set(table: Any, names: list[str], value: object) -> None:
    if not isinstance(table, dict):
        raise TypeError(f"what should hold `{names[0]}` is not a table.")
    if len(names) > 1:
        if value is not None or names[0] in table:
            _set(table.setdefault(names[0], {}), names[1:], value)
    elif value is None:
        table.pop(names[0], None)
    else:
        table[names[0]] = value
