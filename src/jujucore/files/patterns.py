"""A caller's query as something to find. A regex runs under a time limit and without the GIL."""

import math
import re
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Final, Protocol

import attrs

from jujucore.config import Limits
from jujucore.errors import ErrorCode, JujuError
from jujucore.files.prefilter import Prefilter, contains
from jujucore.text.lines import with_lf

if TYPE_CHECKING:
    import regex

# The engine unrolls counted repeats as it compiles, which no time limit covers.
_MOST_UNROLLED: Final = 100_000
_COUNTED_REPEAT: Final = re.compile(r"(\)?)\s*\{\s*(\d+)")
_ESCAPED_BACKSLASH_OR_NEGATED_SET: Final = re.compile(r"\\\\|\[\^(?:\\.|[^\]])*\]")
_ESCAPE_OR_SET: Final = re.compile(r"\\.|\[\^?\]?(?:\\.|\[:\^?\w+:\]|[^\]])*\]", re.DOTALL)
_RECURSION: Final = re.compile(r"\(\?(?:R|[-+]?\d|&|P[>&])")
_ASKS_FOR_LINE_FEED: Final = re.compile(r"\n|\\n|\(\?[a-z]*s")
_BEYOND_ASCII: Final = re.compile(r"\\(?:[uUNp]|x[89a-fA-F])")
# With these, searching a whole text differs from searching its lines, or takes far longer.
_DEPENDS_ON_LINE_ENDS: Final = re.compile(r"\[\^(?!\\n)|\(\?(?!:|P?<\w|i\))|\\[ADPWZz]|[*+?}]\+")


@attrs.frozen
class Query:
    text: str
    regex: bool = False
    ignore_case: bool = False
    glob: str | None = None
    context: int = 0
    files_only: bool = False
    include_ignored: bool = False
    #: Of the files that are not UTF-8 and name no encoding.
    encoding: str | None = None
    #: A regex may match across lines whatever it looks like.
    whole: bool = False

    @property
    def goes_beyond_ascii(self) -> bool:
        return not self.text.isascii() or bool(self.regex and _BEYOND_ASCII.search(self.text))


class Pattern(Protocol):
    #: Whether it may match these bytes, which must be ASCII-compatible and hold no NUL.
    may_match: Callable[[bytes], object]

    def find(self, text: str, start: int, deadline: float) -> tuple[int, int] | None:
        """The first match from `start` on. Raises `TimeoutError` past the monotonic `deadline`."""


def compile_pattern(query: Query, limits: Limits) -> Pattern:
    if not (isinstance(query.text, str) and query.text):
        raise JujuError(ErrorCode.INVALID_INPUT, "`query` is empty, or not a string.")
    limits.check("query_length", len(query.text), "The query's length")
    text = with_lf(query.text)
    if query.regex or query.ignore_case:
        return _Regex(text if query.regex else re.escape(text), query.ignore_case, query.whole)
    return _Literal(text)


def timed_out(path: str, limits: Limits) -> JujuError:
    return JujuError(
        ErrorCode.TIMEOUT,
        f"The regex took longer than {limits.in_words('regex_ms')} on {path}."
        " This says nothing about whether it matches.",
        recovery="Avoid nested or overlapping repeats, or narrow `path` or `glob`.",
        detail={"path": path},
    )


def compile_regex(source: str, *, ignore_case: bool = False) -> "regex.Pattern[str]":
    import regex

    # A pattern that calls itself can take all memory well within its time.
    if _RECURSION.search(_ESCAPE_OR_SET.sub("", source)):
        raise JujuError(ErrorCode.INVALID_INPUT, "A regex may not be recursive.")
    repeats = [(bool(group), int(n[:12])) for group, n in _COUNTED_REPEAT.findall(source)]
    of_groups = math.prod(max(count, 1) for is_group, count in repeats if is_group)
    if of_groups * max((n for is_group, n in repeats if not is_group), default=1) > _MOST_UNROLLED:
        message = f"The regex's counted repeats multiply to more than {_MOST_UNROLLED:,}."
        raise JujuError(ErrorCode.LIMIT_EXCEEDED, message, recovery="Use `+` or `*` instead.")
    try:
        flags = regex.MULTILINE | (regex.IGNORECASE if ignore_case else 0)
        return regex.compile(source, flags, cache_pattern=False)
    except Exception as error:  # Its parser also lets out ValueError, KeyError and RecursionError.
        raise JujuError(
            ErrorCode.INVALID_INPUT,
            f"The regex is not valid: {error}.",
            recovery="Escape special characters, or leave `regex` out to match the text as it is.",
        ) from None


class _Literal:
    def __init__(self, query: str) -> None:
        self._query = query
        needle = max(re.findall(r"[^\n\x80-\U0010ffff]*", query), key=len).encode()
        self.may_match: Callable[[bytes], object] = lambda data: contains(data, needle)

    def find(self, text: str, start: int, deadline: float) -> tuple[int, int] | None:
        at = text.find(self._query, start)
        return None if at < 0 else (at, at + len(self._query))


class _Regex:
    """A regex that matches within one line, as in grep, unless it asks for a line feed."""

    def __init__(self, source: str, ignore_case: bool, whole: bool) -> None:
        plain = _ESCAPED_BACKSLASH_OR_NEGATED_SET.sub("", source)
        self._spans_lines = whole or bool(_ASKS_FOR_LINE_FEED.search(plain))
        if not self._spans_lines:
            source = _ESCAPE_OR_SET.sub(_without_line_feed, source)
        self._regex = compile_regex(source, ignore_case=ignore_case)
        prefilter = Prefilter(source, ignore_case, within_a_line=not self._spans_lines)
        self.may_match: Callable[[bytes], object] = prefilter.passes
        self._line_by_line = bool(_DEPENDS_ON_LINE_ENDS.search(source))

    def find(self, text: str, start: int, deadline: float) -> tuple[int, int] | None:
        if self._spans_lines:
            return self._search(text, start, deadline)
        while start <= len(text):
            if not self._line_by_line:
                span = self._search(text, start, deadline)
                if span is None or text.find("\n", *span) < 0:
                    return span
                start = span[0]
            begin, end = line_around(text, start)
            if span := self._search(text[begin:end], start - begin, deadline):
                return begin + span[0], begin + span[1]
            start = end + 1
        return None

    def _search(self, text: str, start: int, deadline: float) -> tuple[int, int] | None:
        left = deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError
        found = self._regex.search(text, start, concurrent=True, timeout=left)
        return found.span() if found else None


def _without_line_feed(found: re.Match[str]) -> str:
    """A negated set that cannot leave its line lets a text be searched whole, which is fast."""
    is_plain = found[0].startswith("[^") and found[0][2] not in "]-"
    return rf"[^\n{found[0][2:]}" if is_plain else found[0]


def line_around(text: str, offset: int) -> tuple[int, int]:
    """Where the line that holds `offset` begins and ends, its line feed aside."""
    end = text.find("\n", offset)
    return text.rfind("\n", 0, offset) + 1, len(text) if end < 0 else end
