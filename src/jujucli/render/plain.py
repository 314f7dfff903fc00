"""The forms that any result can take."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from jujucli.terminal import text, word

Data: TypeAlias = Mapping[str, Any]
#: By the name of a result's class, since importing every such class would slow each call.
Renderers: TypeAlias = Mapping[str, Callable[[Data], Iterable[str]]]


def diff(body: str) -> Iterator[str]:
    in_hunk = False
    for line in lines_of(body):
        in_hunk = line.startswith("@@") or (in_hunk and line.startswith(("+", "-", " ", "\\")))
        if in_hunk:
            yield text(line, fg={"+": "green", "-": "red", "@": "cyan"}.get(line[0]))
        else:
            yield text(line, bold=True)


def table(rows: Sequence[Sequence[object]]) -> Iterator[str]:
    cells = [[word(cell) for cell in row] for row in rows]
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
