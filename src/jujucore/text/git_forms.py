"""Names and contents as git writes them."""

import hashlib
import os
from typing import Final

_ESCAPES: Final = {ord('"'): '\\"', ord("\\"): "\\\\", ord("\t"): "\\t", ord("\n"): "\\n"}


def c_quoted(name: str) -> str:
    """Quote a name as a C string, in ASCII whatever its bytes."""
    raw = os.fsencode(name)
    parts = (_ESCAPES.get(b) or (chr(b) if 32 <= b < 127 else f"\\{b:03o}") for b in raw)
    return f'"{"".join(parts)}"'


def git_blob_id(raw: bytes, algorithm: str = "sha1") -> str:
    return hashlib.new(
        algorithm, b"blob %d\0%b" % (len(raw), raw), usedforsecurity=False
    ).hexdigest()
