"""A file without its comments and statements, which are most of it and declare nothing.

The index reads this, since repairing macros costs several times as much as parsing.
"""

import re
from typing import Final, NamedTuple

from jujucore.code.languages.brackets import PROSE
from jujucore.code.languages.c_family.conditionals import DIRECTIVE

_PART: Final = re.compile(
    rb"""(?:[^{}#/"'R]++|R(?!"))*+(?P<part>%b|%b|(?s:.)|\Z)"""
    % (DIRECTIVE.removeprefix(rb"^[ \t]*"), PROSE)
)
_FUNCTION_HEAD_END: Final = re.compile(rb"\)(?:\s*(?:const|final|noexcept|override))*\s*\Z")
# As in `struct ALIGNED(8) {`, where the parentheses are a macro's.
_OTHER_HEAD: Final = re.compile(
    rb"\bnamespace\b|\b(?:class|enum|struct|union)\b[^*(]*(?:[A-Z_]{2}\w*|alignas|decltype)\s*\("
)
_LOCAL_DECLARATION: Final = re.compile(
    rb"(?:class|enum|struct|union)\b[\w\s:]{0,200}\{|typedef\s|using \w+ =|extern\s[^;(]{0,200}\("
)
_LONGEST_HEAD: Final = 1000


class _Body(NamedTuple):
    #: The number of its first piece, and the depths of braces and conditionals outside it.
    first: int
    depth: int
    conditionals: int


def abridged(data: bytes) -> bytes:
    """Every line keeps its number. A file whose braces do not pair up is returned whole."""
    # Each piece as it is, and what is left of it in a body.
    pieces = list[tuple[bytes, bytes | None]]()
    conditionals = list[tuple[int, bool]]()
    depth, head, body = 0, b"", None
    for found in _PART.finditer(data):
        part, directive = found["part"], found["directive"]
        code = data[found.start() : found.start("part")]
        if part.startswith((b"//", b"/*")):
            part = b" " + _line_ends(part)
        pieces.append((code, None))
        if body is None:
            head = (head + code).rpartition(b";")[2][-_LONGEST_HEAD:]
        if part == b"{":
            if body is None and _FUNCTION_HEAD_END.search(head) and not _OTHER_HEAD.search(head):
                body = _Body(len(pieces) + 1, depth, len(conditionals))
            depth, head = depth + 1, b""
        elif part == b"}":
            depth, head = depth - 1, b""
            if body and depth <= body.depth:
                if len(conditionals) == body.conditionals:
                    _empty(pieces, body.first)
                body = None
        elif directive in (b"if", b"ifdef", b"ifndef"):
            conditionals.append((depth, found["rest"].split()[:1] == [b"0"]))
        elif conditionals and directive in (b"else", b"elif", b"elifdef", b"elifndef", b"endif"):
            if body and len(conditionals) <= body.conditionals:
                body = None
            before, is_off = conditionals.pop()
            if directive != b"endif":
                conditionals.append((before, False))
            if is_off or directive != b"endif":
                depth = before
        pieces.append((part, part if directive in (b"define", b"include") else None))
    return data if depth else b"".join(piece for piece, _ in pieces)


def _empty(pieces: list[tuple[bytes, bytes | None]], first: int) -> None:
    inside = pieces[first:]
    if not _LOCAL_DECLARATION.search(b"".join(piece for piece, _ in inside)):
        pieces[first:] = [(b"".join(kept or _line_ends(piece) for piece, kept in inside), None)]


def _line_ends(text: bytes) -> bytes:
    return b"\n" * text.count(b"\n")
