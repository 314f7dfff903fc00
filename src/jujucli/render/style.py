"""Results on a terminal: escaped, coloured, and with the calls spelled as commands."""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, ClassVar, Final

from jujucli.terminal import text, word
from jujucore.render.style import Style, lines_of

_DIFF_STYLES: Final = {"+": "green", "-": "red", "@": "cyan"}
# rich takes about a millisecond for each row.
_MOST_STYLED_ROWS: Final = 1000


def diff(body: str) -> Iterator[str]:
    if not sys.stdout.isatty():
        yield from map(text, lines_of(body))
        return
    from jujucli.render import styled

    in_hunk = False
    for line in lines_of(body):
        in_hunk = line.startswith("@@") or (in_hunk and line.startswith(("+", "-", " ", "\\")))
        yield styled.diff_line(text(line), _DIFF_STYLES.get(line[0], "") if in_hunk else "bold")


def table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> Iterator[str]:
    """Only a terminal gets the headings, since scripts read each line as a row."""
    cells = [[word(cell) for cell in row] for row in rows]
    if sys.stdout.isatty() and 0 < len(cells) <= _MOST_STYLED_ROWS:
        from jujucli.render import styled

        yield from styled.table(headings, cells)
        return
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width)
        yield "  ".join(padded).rstrip()


class _Terminal(Style):
    authors: ClassVar[Mapping[str, str]] = {
        "owner": "you",
        "owner's command": "a command of yours",
        "owner's program": "you or a program of yours",
        "background": "you or a background job",
    }

    def text(self, content: str) -> str:
        return text(content)

    def word(self, value: object, **colours: Any) -> str:
        return word(value, **colours)

    def time(self, stamp: str) -> str:
        return f"{datetime.fromisoformat(stamp).astimezone():%F %T}"

    def diff(self, body: str) -> Iterable[str]:
        return diff(body)

    def table(self, headings: Sequence[str], rows: Sequence[Sequence[object]]) -> Iterable[str]:
        return table(headings, rows)

    def call(self, tool: str, **arguments: object) -> str:
        if tool == "rewind":
            return f"juju rewind {word(arguments['point'], fg='yellow')}"
        options = (f"--{re.sub('(?=[A-Z])', '-', k).lower()} {v}" for k, v in arguments.items())
        return word(f"juju call {tool} {' '.join(options)}")


TERMINAL: Final = _Terminal()
