"""Changing one member of a JSON text, and no byte of the others."""

import json
import re
from collections.abc import Sequence
from typing import Final, NamedTuple, TypeAlias

#: The way to a value: a name for each object, and an index for each list.
Keys: TypeAlias = Sequence[str | int]

_SPACE: Final = re.compile(r"[ \t\r\n]*")
_DECODER: Final = json.JSONDecoder()


class _Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


def with_member(text: str, keys: Keys, value: object) -> str:
    """Set a nested member, or remove it given None. An index past a list's end appends.

    Each outer key must hold an object or a list, as the next key needs, or be absent.
    """
    indented = re.search(r"\n([ \t]+)\S", text)
    step = indented[1] if indented else "  "
    opening, depth = _skip(text, 0), 1
    while True:
        members, closing = _members(text, opening)
        found = next((each for each in members if each.key == keys[depth - 1]), None)
        if found is None or depth == len(keys):
            break
        opening, depth = found.value_start, depth + 1

    if value is None:
        return _without(text, members, found, opening, closing) if found else text
    for key in reversed(keys[depth:]):
        value = {key: value} if isinstance(key, str) else [value]
    margin = "\n" + step * depth
    written = json.dumps(value, indent=step, ensure_ascii=False).replace("\n", margin)
    if found:
        return text[: found.value_start] + written + text[found.end :]
    name = f"{json.dumps(keys[depth - 1], ensure_ascii=False)}: " if text[opening] == "{" else ""
    added = f"{margin}{name}{written}"
    if members:
        return f"{text[: members[-1].end]},{added}{text[members[-1].end :]}"
    return f"{text[: opening + 1]}{added}\n{step * (depth - 1)}{text[closing:]}"


def span_of(text: str, keys: Keys) -> slice:
    """Where the value of a member that exists stands in the text."""
    start, end = _skip(text, 0), len(text.rstrip())
    for key in keys:
        found = next(each for each in _members(text, start)[0] if each.key == key)
        start, end = found.value_start, found.end
    return slice(start, end)


def _without(text: str, members: list[_Member], gone: _Member, opening: int, closing: int) -> str:
    if place := members.index(gone):
        return text[: members[place - 1].end] + text[gone.end :]
    if len(members) > 1:
        return text[: gone.start] + text[members[1].start :]
    return text[: opening + 1] + text[closing:]


def _members(text: str, opening: int) -> tuple[list[_Member], int]:
    """The members of the object or list that opens at an offset, and the offset where it closes."""
    members: list[_Member] = []
    at = _skip(text, opening + 1)
    while text[at] not in "}]":
        key, value_start = len(members), at
        if text[opening] == "{":
            key, colon = _DECODER.raw_decode(text, at)
            value_start = _skip(text, _skip(text, colon) + 1)
        _, end = _DECODER.raw_decode(text, value_start)
        members.append(_Member(key, at, value_start, end))
        at = _skip(text, end)
        at = _skip(text, at + 1) if text[at] == "," else at
    return members, at


def _skip(text: str, at: int) -> int:
    space = _SPACE.match(text, at)
    return space.end() if space else at
