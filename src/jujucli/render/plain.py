"""The forms that any result can take."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Final, TypeAlias

from jujucli.terminal import text, word

Data: TypeAlias = Mapping[str, Any]
#: By the name of a result's class, since importing every such class would slow each call.
Renderers: TypeAlias = Mapping[str, Callable[[Data], Iterable[str]]]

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


def outline(data: Data, indent: str = "") -> Iterator[str]:
    for key, value in data.items():
        label = f"{indent}{word(key, bold=True)}:"
        if isinstance(value, Mapping) and value:
            yield label
            yield from outline(value, f"{indent}  ")
        elif isinstance(value, list) and value and isinstance(value[0], Mapping):
            yield label
            yield from (f"{indent}  {'  '.join(map(word, item.values()))}" for item in value)
        elif isinstance(value, list) and value:
            yield f"{label} {', '.join(map(word, value))}"
        elif isinstance(value, str) and "\n" in value:
            yield label
            yield from (f"{indent}│ {text(line)}" for line in lines_of(value))
        else:
            yield f"{label} {'none' if value in (None, [], {}) else word(value)}"


def lines_of(body: str) -> list[str]:
    return body.removesuffix("\n").split("\n") if body else []
