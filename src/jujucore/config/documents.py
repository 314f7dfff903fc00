"""TOML and JSON as people save them: with a BOM, CRLF, or in UTF-16."""

import codecs
import json
import os
import re
import tomllib
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from jujucore.messages import clipped, miswritten

T = TypeVar("T")


def read_named(path: Path) -> bytes:
    """Raises `ValueError` if it is there under a miswritten name, and so would pass for absent."""
    try:
        return path.read_bytes()
    except FileNotFoundError:
        if twin := miswritten(path.name, os.listdir(path.parent)):
            raise ValueError(f"it is saved as {twin!a}; rename it") from None
        raise


def check_keys(table: Mapping[str, Any], *keys: str) -> None:
    """For another program's file, where unknown keys are no fault. Raises `ValueError`."""
    for key in keys:
        if twin := miswritten(key, table):
            raise ValueError(f"the key {twin!a} must be written {key!a}")


def parse_toml(raw: bytes) -> dict[str, Any]:
    """Raises `ValueError`, with the line in its text."""
    return _parsed(raw, tomllib.loads)


def parse_json(raw: bytes) -> Any:
    """Raises `ValueError`, with the line in its text."""
    return _parsed(raw, partial(json.loads, object_pairs_hook=_without_repeats))


def _parsed(raw: bytes, parse: Callable[[str], T]) -> T:
    text = text_of(raw)
    try:
        return parse(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except ValueError as error:
        if "\0" in text:
            raise ValueError("it holds NULs, as wide encodings do; save it as UTF-8") from None
        # Escaped, the line gives away a no-break space or a curly quote.
        number = re.search(r"line (\d+)", str(error))
        lines = text.split("\n")[int(number[1]) - 1 :] if number else []
        shown = f", in {clipped(lines[0].strip(' '))!a}" if lines and lines[0].strip() else ""
        raise ValueError(f"{error}{shown}") from None


def text_of(raw: bytes) -> str:
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return raw.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not UTF-8; save the file as UTF-8") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if found.setdefault(key, value) != value:
            raise ValueError(f"the key {key!r} is given twice, with different values")
    return found
