"""TOML and JSON as people save them: with a BOM, CRLF, or in UTF-16."""

import codecs
import json
import tomllib
from typing import Any


def parse_toml(raw: bytes) -> dict[str, Any]:
    """Raises `ValueError`, with the line in its text."""
    try:
        return tomllib.loads(_text(raw))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def parse_json(raw: bytes) -> Any:
    """Raises `ValueError`, with the line in its text."""
    try:
        return json.loads(_text(raw), object_pairs_hook=_without_repeats)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _text(raw: bytes) -> str:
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
