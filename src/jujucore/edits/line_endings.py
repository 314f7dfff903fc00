"""Changing a file's line endings, which an edit does only when it plainly means to."""

import re
from typing import Final

from jujucore.text.lines import LineEnding
from jujucore.text.splicing import Document, Edit

_CONVERSIONS: Final = {
    ("\r\n", "\n"): LineEnding.LF,
    ("\r", ""): LineEnding.LF,
    ("\n", "\r\n"): LineEnding.CRLF,
}
_REGEX_CONVERSIONS: Final = _CONVERSIONS | {
    ("\r$", ""): LineEnding.LF,
    ("\r?\n", "\n"): LineEnding.LF,
    ("\r?\n", "\r\n"): LineEnding.CRLF,
    ("(?<!\r)\n", "\r\n"): LineEnding.CRLF,
}

HOW_TO_CONVERT: Final = (
    r"To change line endings, have replace_in_files replace the regex \r\n with \n, or the reverse."
)


def ending_meant(find: str, replace: str, *, regex: bool) -> LineEnding | None:
    """The line ending that a replacement asks for, if that is all that it asks."""
    if not regex:
        return _CONVERSIONS.get((find, replace))
    find, replace = (each.replace(r"\r", "\r").replace(r"\n", "\n") for each in (find, replace))
    return _REGEX_CONVERSIONS.get((find, replace))


def conversions(document: Document, ending: LineEnding) -> list[Edit]:
    """An edit for each line that has the other ending."""
    crlfs, wants_crlf = set(document.crlfs), ending is LineEnding.CRLF
    return [
        Edit(*found.span(), ending.characters, verbatim=True)
        for found in re.finditer("\n", document.content)
        if (found.start() in crlfs) != wants_crlf
    ]
