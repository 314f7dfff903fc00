"""Telling a command that runs one program from a script that may do more."""

import re
import shlex
from collections.abc import Sequence
from typing import Final

# Quoted text in which nothing is expanded, or characters that mean at most a pattern of names.
_WORD: Final = r"""(?:'[^']*'|"[^"$`\\]*"|[\w@%+=:,./*?~^-])++"""
_SIMPLE: Final = re.compile(rf"[ \t]*({_WORD}(?:[ \t]++{_WORD})*)(?:[ \t]+2>&1)?\s*")


def words_of(command: str | Sequence[str]) -> tuple[str, ...] | None:
    """The program and its arguments, or None if the shell could run or write anything else."""
    if not isinstance(command, str):
        return tuple(command)
    found = _SIMPLE.fullmatch(command)
    return tuple(shlex.split(found[1])) if found else None
