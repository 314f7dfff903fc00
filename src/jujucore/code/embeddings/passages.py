"""Cutting a file into passages that a small model can take in whole."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Final, NamedTuple

from jujucore.code.outlines import Outline
from jujucore.code.sources import Source

_LEAST_CHARACTERS: Final = 200
_MOST_CHARACTERS: Final = 1200
_WORD_BORDER: Final = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[\W_]+")


class Span(NamedTuple):
    start_line: int
    end_line: int
    #: The declaration that begins it, or that it lies in.
    symbol: str | None


def spans_of(source: Source, outline: Outline) -> Iterator[Span]:
    """Each function begins one. Short ones go with the next, and long ones are cut."""
    blocks = [
        each for each in outline.headings if each.kind not in ("field", "variable", "constant")
    ]
    names = {each.line: each.qualified_name for each in blocks}
    last = len(source.lines) - (not source.lines[-1])
    start, size, symbol = 1, 0, None
    for line, following in pairwise(range(1, last + 2)):
        symbol = names.get(line, symbol) if not size or symbol is None else symbol
        size += len(source.lines[line - 1].strip())
        is_border = following in names and size >= _LEAST_CHARACTERS
        if size and (is_border or size >= _MOST_CHARACTERS or line == last):
            yield Span(start, line, symbol)
            start, size = following, 0


def prose_of(source: Source, span: Span) -> str:
    """The model was trained on prose, and would spend its tokens on punctuation."""
    lines = source.lines[span.start_line - 1 : span.end_line]
    return as_words(f"{span.symbol or ''} {' '.join(lines)}")


def as_words(text: str) -> str:
    return _WORD_BORDER.sub(" ", text[: 4 * _MOST_CHARACTERS]).strip()
