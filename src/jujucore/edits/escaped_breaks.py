r"""Refusing a regex replacement whose `\n` would break a string literal in two."""

import re
from collections.abc import Sequence
from typing import Final

from jujucore.errors import ErrorCode, JujuError
from jujucore.text.splicing import Document, Edit

# A noncharacter, which stands for such a break while the new text is looked at.
_MARK: Final = "\ufdd0"
# An apostrophe after a word, or a Rust lifetime, begins no string.
_STRING: Final = re.compile(
    r""""(?:\\.|[^"\\\n])*+"?|(?<![\w&<])(?i:[rbfu]{0,2})'(?:\\.|[^'\\\n])*+'?"""
)


def with_breaks_marked(template: str) -> str | None:
    r"""The template with a mark for each `\n` and `\r`, or None if it has neither."""
    marked = re.sub(r"\\.", lambda found: _MARK if found[0][1] in "nr" else found[0], template)
    return None if marked == template else marked


def check_no_string_is_broken(document: Document, marked: Sequence[Edit]) -> None:
    """`marked` are the edits that the marked template gives, in order."""
    content, parts, at = document.content.replace(_MARK, " "), [], 0
    for edit in marked:
        parts += [content[at : edit.start], edit.text]
        at = edit.end
    for number, line in enumerate("".join([*parts, content[at:]]).split("\n"), 1):
        strings = _STRING.findall(line) if _MARK in line else ()
        if any(_MARK in each and each[-1] == each.lstrip("rbfuRBFU")[0] for each in strings):
            raise JujuError(
                ErrorCode.INVALID_INPUT,
                rf"A \n or \r in `replace` would become a line break inside a string, in line"
                f" {number} of {document.path}. Nothing was written.",
                recovery=r"Write \\n for a backslash and an n. If the break is meant, put a real"
                " line break in `replace`.",
                detail={"path": document.path, "line": number},
            )
