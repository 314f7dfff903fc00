"""Hiding from a grammar what it cannot read, while every other byte keeps its line and offset."""

import re
from typing import Final

_SPACES: Final = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


def blank(data: bytes) -> bytes:
    return data.translate(_SPACES)


def blank_groups(pattern: re.Pattern[bytes], data: bytes) -> bytes:
    """Blank the last group of each match. A match in which no group takes part is kept."""

    def blanked(match: re.Match[bytes]) -> bytes:
        if match.lastindex is None:
            return match[0]
        start, end = match.span(match.lastindex)
        return data[match.start() : start] + blank(data[start:end]) + data[end : match.end()]

    return pattern.sub(blanked, data)
