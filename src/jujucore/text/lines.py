"""Line endings. Only LF and CRLF end a line, and callers see both as LF."""

from enum import StrEnum


class Eol(StrEnum):
    LF = "lf"
    CRLF = "crlf"
    MIXED = "mixed"

    @classmethod
    def of(cls, line_feeds: int, crlfs: int) -> "Eol":
        return cls.LF if not crlfs else cls.CRLF if crlfs == line_feeds else cls.MIXED


class LineEnding(StrEnum):
    """An ending that a caller can ask for."""

    LF = "lf"
    CRLF = "crlf"

    @property
    def characters(self) -> str:
        return "\r\n" if self is LineEnding.CRLF else "\n"


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n") if "\r" in text else text


def lines_of(text: str) -> list[str]:
    """Lines with their endings. `str.splitlines` would also break at form feeds and the like."""
    *whole, last = text.split("\n")
    return [f"{line}\n" for line in whole] + ([last] if last else [])
