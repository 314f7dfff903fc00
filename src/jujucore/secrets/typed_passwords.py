"""Masking what a command line or a prompt gives as a password, however plain it looks.

In a file this would hide code that a client must read. In a label, too much masking costs nothing.
"""

import re
from typing import Final

from jujucore.secrets.masking import MASK

_NAME: Final = (
    r"(?:pass(?:word|wd|phrase)|secret|token|(?:api|access|private)-?key|_(?:key|pass|pwd))"
)
# A variable stands for a secret, and is none.
_VALUE: Final = r"""(?!["']?\$|\[secret\])(?:'[^']*+'|"[^"]*+"|[^\s"';&|=][^\s"';&|]*+)"""
_PASSWORDS: Final = [
    re.compile(rf"(?i)({_NAME}=|--(?:[a-z]++-){{0,3}}?{_NAME} ++(?!-)){_VALUE}"),
    re.compile(r"(://[^\s:/@]*+:)(?!\$)[^\s/@]++(?=@)"),
]


def without_passwords(text: str) -> str:
    for pattern in _PASSWORDS:
        text = pattern.sub(rf"\1{MASK.decode()}", text)
    return text
