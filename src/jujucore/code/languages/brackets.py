"""Faults that are certain. Where a grammar rejects some valid code, these confirm its errors."""

import re
from collections.abc import Iterable
from typing import Final

#: Comments and literals, as the languages of C's descent write them.
PROSE: Final = (
    rb"//(?:\\\n|[^\n])*+|/\*(?s:.*?)(?:\*/|\Z)"
    rb"""|R"(?P<fence>[^\s()"]{0,16})\((?s:.*?)(?:\)(?P=fence)"|\Z)"""
    rb'''|"""(?s:.*?)(?:"{3,}|\Z)|#"[^\n]{0,999}?"#|"(?:\\(?s:.)|[^"\\\n])*+"'''
    rb"|(?<![0-9A-Fa-f])'(?:\\.|[^'\\\n]){1,8}'"
)
_TOKEN: Final = re.compile(
    rb"(?m)%b|`[^`\n]*`|^[ \t]*\#[ \t]*define(?:\\\n|.)*+|(?P<bracket>[][(){}])" % PROSE
    + rb"|(?P<dangling>(?<=[\w)] )(?<!operator )(?:=\s*+[;}]|= =|[-+/|]\s*+;))"
)
_CLOSERS: Final = {b"(": b")", b"[": b"]", b"{": b"}"}


def are_paired(tokens: Iterable[bytes], closers: dict[bytes, bytes] = _CLOSERS) -> bool:
    awaited = []
    for token in tokens:
        if token in closers:
            awaited.append(closers[token])
        elif not awaited or awaited.pop() != token:
            return False
    return not awaited


def is_malformed(code: bytes) -> bool:
    """Whether its brackets do not pair up, or an operator lacks its operand."""
    found = list(_TOKEN.finditer(code))
    brackets = filter(None, (each["bracket"] for each in found))
    return any(each["dangling"] for each in found) or not are_paired(brackets)
