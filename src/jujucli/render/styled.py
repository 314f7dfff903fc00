"""Tables and diffs for a terminal, drawn by rich. Only a terminal pays for importing this.

Text must be escaped before it comes here. It reaches rich as `Text`, which has no markup.
"""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from typing import Final

from rich.cells import cell_len
from rich.color import ColorSystem
from rich.console import Console
from rich.segment import Segment
from rich.table import Column, Table
from rich.text import Text

# A column of ids or times is narrower than this, and so is never wrapped.
_NARROWEST_WRAPPED: Final = 24
_GAP: Final = 2
_LARGEST_INDENT: Final = 4
_CONSOLE: Final = Console(legacy_windows=False)


def table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Wrap long cells inside their columns if that makes the table fit. Nothing is cut off."""
    columns = [column for column in zip(headings, *rows, strict=True) if any(column[1:])]
    widths = [max(map(cell_len, column)) + _GAP for column in columns]
    room = shutil.get_terminal_size().columns - _LARGEST_INDENT
    can_fit = sum(min(width, _NARROWEST_WRAPPED + _GAP) for width in widths) <= room
    drawn = Table(
        *(Column(Text(column[0].upper()), overflow="fold") for column in columns),
        box=None,
        padding=(0, _GAP, 0, 0),
    )
    for row in zip(*(column[1:] for column in columns), strict=True):
        drawn.add_row(*map(Text, row))
    options = _CONSOLE.options.update_width(room if can_fit else sum(widths))
    return (_ansi(line).rstrip() for line in _CONSOLE.render_lines(drawn, options, pad=False))


def diff_line(line: str, style: str) -> str:
    """Colour one line, and mark the spaces at the end of an added one, as git does."""
    styled = Text.assemble((line, style))
    if style == "green":
        styled.stylize("on red", len(line.rstrip(" \t")))
    return _ansi(styled.render(_CONSOLE))


def _ansi(segments: Iterable[Segment]) -> str:
    return "".join(
        style.render(text, color_system=ColorSystem.STANDARD) if style else text
        for text, style, _ in segments
    )
