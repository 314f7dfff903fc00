"""What kind of token each part of a source line is, as Pygments reads it."""

import time
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Final, TypeAlias

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Comment, Generic, Keyword, Literal, Name, Operator, String, _TokenType

#: Where each token of a line ends, and its kind, which is empty for plain text.
Tokens: TypeAlias = list[tuple[int, str]]

#: Some lexers take quadratic time on a long line, such as one of a minified file.
LONGEST_LINE: Final = 1000
# A lexer must start outside strings and comments, and only the top of a file is sure to be.
_FROM_THE_TOP: Final = 1500
_AROUND: Final = 100
_SECONDS: Final = 2
_KINDS: Final = (
    (Comment.Preproc, "keyword"),
    (Comment, "comment"),
    (Keyword.Constant, "constant"),
    (Keyword.Type, "constant"),
    (Keyword, "keyword"),
    (Operator.Word, "keyword"),
    (String, "string"),
    (Literal.Scalar, ""),
    (Literal, "constant"),
    (Name.Function, "definition"),
    (Name.Class, "definition"),
    (Name.Decorator, "definition"),
    (Name.Tag, "element"),
    (Name.Builtin, "constant"),
    (Name.Constant, "constant"),
    (Name.Exception, "constant"),
    (Name.Attribute, "constant"),
    (Generic.Heading, "definition"),
    (Generic.Subheading, "definition"),
)


def tokens_of(name: str, lines: Sequence[str], wanted: Sequence[int]) -> dict[int, Tokens]:
    """The tokens of the `wanted` lines, given in order, of a file with this name.

    Lines are left out if the language is unknown, or once reading has taken too long.
    """
    found: dict[int, Tokens] = {}
    if (lexer := _lexer(name)) is None:
        return found
    deadline = time.monotonic() + _SECONDS
    for first, last in _stretches(lines, wanted):
        stretch = lines[first : last + _AROUND]
        text = "".join(line if len(line) <= LONGEST_LINE else "\n" for line in stretch)
        number, column = first, 0
        for _, token, value in lexer.get_tokens_unprocessed(f"{text}\n"):
            if time.monotonic() > deadline:
                return found
            for at, piece in enumerate(value.split("\n")):
                if at:
                    number, column = number + 1, 0
                if piece:
                    column += len(piece)
                    found.setdefault(number, []).append((column, _kind(token)))
            if number > last:
                found.pop(number, None)
                break
    return found


def _stretches(lines: Sequence[str], wanted: Sequence[int]) -> Iterator[tuple[int, int]]:
    """The first and last line of each stretch that is to be read in one go."""
    first, last = 0, -1
    for number in wanted:
        if number > _FROM_THE_TOP and number - last > 2 * _AROUND:
            if last >= 0:
                yield first, last
            first = _paragraph_start(lines, number)
        last = number
    if last >= 0:
        yield first, last


def _paragraph_start(lines: Sequence[str], number: int) -> int:
    """The least indented line shortly before this one that follows a blank line."""
    near = range(number, number - _AROUND, -1)
    starts = (at for at in near if lines[at].strip() and not lines[at - 1].strip())
    return min(starts, key=lambda at: len(lines[at]) - len(lines[at].lstrip()), default=number)


@lru_cache(maxsize=256)
def _lexer(name: str) -> Lexer | None:
    found = find_lexer_class_for_filename(name)
    return found() if found else None


@lru_cache(maxsize=256)
def _kind(token: _TokenType) -> str:
    return next((kind for family, kind in _KINDS if token[: len(family)] == family), "")
