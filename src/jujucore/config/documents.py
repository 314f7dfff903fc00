"""Parses TOML and JSON as people save them. A bad file raises `ValueError`, naming the line."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Final, TypeVar

from jujucore.messages import clipped, miswritten

T = TypeVar("T")

_STRING: Final = r'("(?:[^"\\]|\\.)*+"?)'
_COMMENT: Final = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA: Final = re.compile(rf"{_STRING}|,(?=\s*+[}}\]])", re.DOTALL)


def read_named(path: Path) -> bytes:
    """Read a file. One saved under a misspelt name raises `ValueError`, lest it seem absent."""
    try:
        return path.read_bytes()
    except FileNotFoundError:
        if twin := miswritten(path.name, os.listdir(path.parent)):
            raise ValueError(f"it is saved as {twin!a}; rename it") from None
        raise


def check_keys(table: Mapping[str, Any], *keys: str) -> None:
    """Raise `ValueError` for a misspelt key in another program's file, but allow unknown ones."""
    for key in keys:
        if twin := miswritten(key, table):
            raise ValueError(f"the key {twin!a} must be written {key!a}")


def list_of(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def table_at(document: object, *keys: str) -> Mapping[str, Any]:
    """The table under these keys, or an empty one if the document has another shape."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def parse_toml(raw: bytes) -> dict[str, Any]:
    return _parsed(raw, tomllib.loads)


def parse_json(raw: bytes) -> Any:
    return _parsed(raw, partial(json.loads, object_pairs_hook=_without_repeats))


def plain_json(text: str) -> str:
    """The text without comments and trailing commas. Every line keeps its number."""
    text = _COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
    return _TRAILING_COMMA.sub(r"\1", text)


def _parsed(raw: bytes, parse: Callable[[str], T]) -> T:
    text = text_of(raw)
    try:
        return parse(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except ValueError as error:
        # Escaped, the line gives away a no-break space or a curly quote.
        number = re.search(r"line (\d+)", str(error))
        lines = text.split("\n")[int(number[1]) - 1 :] if number else []
        shown = f", in {clipped(lines[0].strip(' '))!a}" if lines and lines[0].strip() else ""
        raise ValueError(f"{error}{shown}") from None


def text_of(raw: bytes) -> str:
    try:
        return raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError as error:
        line, encoding = error.object.count(b"\n", 0, error.start) + 1, error.encoding.upper()
        raise ValueError(f"line {line} is not {encoding}; save the file as UTF-8") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if found.setdefault(key, value) != value:
            raise ValueError(f"the key {key!r} is given twice, with different values")
    return found
