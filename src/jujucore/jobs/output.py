"""A job's output as a reader wants it: no colour codes, no redrawn lines, both ends kept."""

import codecs
import re
from typing import Final

from jujucore.jobs.spool import Ends

_ESCAPES: Final = re.compile(
    r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|[\]PX^_][^\x07\x1b\n]*+(?:\x07|\x1b\\)?|[ -/]*+[0-~])"
)
_CONTINUATION_BYTES: Final = bytes(range(0x80, 0xC0))


def readable(ends: Ends, *, complete: bool) -> str:
    """Unless the stream is `complete`, half a character at its end is held back."""
    if not ends.omitted:
        return _cleaned(ends.head, complete)
    tail = _cleaned(ends.tail.lstrip(_CONTINUATION_BYTES), complete)
    return f"{_cleaned(ends.head, False)}\n[… {ends.omitted:,} bytes left out …]\n{tail}"


def _cleaned(raw: bytes, complete: bool) -> str:
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(raw, complete)
    text = _ESCAPES.sub("", text)
    if "\r" not in text:
        return text
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
