"""Everyday code that the grammars reject, rewritten so that each byte stays in its place."""

import re
from typing import Final

from jujucore.code.languages.blanking import blank_groups

# In JSX the grammars take any `&` for the start of an entity. A `|` fits wherever an `&` does.
_AMPERSAND: Final = re.compile(rb"&(?!#?\w+;)")
# `load<typeof import("a")>()` becomes two calls, so that the import is still seen.
_MODULE_TYPE: Final = re.compile(rb"""<typeof (import\(["'][^"'\n]*["']\))>(?=\()""")
# A tagged template's type arguments, as in styled.div<{ wide: boolean }>`...`.
_TAG_TYPES: Final = re.compile(rb"(?<=[\w)])(<\{[^`{}]{0,999}\}>)(?=`)")


def repaired(data: bytes) -> bytes:
    data = _MODULE_TYPE.sub(rb"(       \1)", _AMPERSAND.sub(b"|", data))
    return blank_groups(_TAG_TYPES, data)
