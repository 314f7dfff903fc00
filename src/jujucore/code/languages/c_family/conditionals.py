"""Preprocessor lines, put into a form that the grammar reads wherever they stand.

All branches of an `#if` are read if each holds whole declarations, and otherwise only the first.
"""

import re
from typing import Final

import attrs

from jujucore.code.languages.blanking import blank
from jujucore.code.languages.brackets import PROSE

#: A whole preprocessor line, with its continuations.
DIRECTIVE: Final = (
    rb"^[ \t]*\#[ \t]*(?P<directive>\w*)"
    rb"""(?P<rest>(?:\\\n|"(?:\\.|[^"\\\n])*+"|//.*|/\*(?s:.*?)(?:\*/|\Z)|[^\n])*+)"""
)
_PART: Final = re.compile(rb"%b|%b|(?P<code>\w+|\S)" % (DIRECTIVE, PROSE), re.MULTILINE)
_DEFINED: Final = re.compile(rb"\s*\w+(?:\([\w\s,.\\]*\))?")
_DEPTH: Final = {b"(": 1, b"{": 1, b"[": 1, b")": -1, b"}": -1, b"]": -1}


@attrs.define
class _Conditional:
    #: The depth of brackets, and the last token, before it began.
    depth: int
    last: bytes
    #: Where the text that is left out begins.
    skipped_from: int | None
    #: The depth and last token after a branch that no other may follow.
    settled: tuple[int, bytes] | None = None


def flattened(data: bytes) -> bytes:
    """Blank the conditionals. Of branches that do not hold whole declarations, the first stays."""
    out, around = bytearray(data), list[_Conditional]()
    depth, last, hidden = 0, b";", list[tuple[int, int]]()
    is_in_enum = False
    for part in _PART.finditer(data):
        name, (start, end) = part["directive"], part.span()
        if code := part["code"]:
            depth, last = depth + _DEPTH.get(code, 0), code
            is_in_enum = code == b"enum" or (is_in_enum and code not in b";)}")
        elif name is None:
            continue
        elif name not in (b"define", b"include") or is_in_enum or last in b",(=":
            out[start:end] = blank(data[start:end])
        elif name == b"define" and (head := _DEFINED.match(data, part.start("rest"), end)):
            signature = re.sub(rb"(?<=\w)\.\.\.", b"   ", head[0])
            out[head.start() : end] = signature + _filler(data[head.end() : end])
        if name in (b"if", b"ifdef", b"ifndef"):
            is_off = name == b"if" and re.match(rb"\s*0\b(?!\s*\|)", part["rest"])
            around.append(_Conditional(depth, last, end if is_off else None))
        elif around and name in (b"else", b"elif", b"elifdef", b"elifndef", b"endif"):
            this = around[-1]
            if this.skipped_from is not None:
                while hidden and hidden[-1][0] >= this.skipped_from:
                    hidden.pop()
                hidden.append((this.skipped_from, start))
                depth, last = this.settled or (this.depth, this.last)
            elif depth != this.depth or last not in b";{}," or this.last in b"=)":
                this.settled = depth, last
            this.skipped_from = end if this.settled else None
            if name == b"endif":
                around.pop()
    for start, end in hidden:
        out[start:end] = blank(data[start:end])
    return bytes(out)


def _filler(value: bytes) -> bytes:
    """A macro's value with no comment in it, since the grammar would end the macro there."""
    filled = re.sub(rb"[^\n]", b"_", value).replace(b"_\n", b"\\\n")
    return re.sub(rb"\A_", b" ", filled)
