"""Finds the text nearest to one that is missing, and says how it differs. It is only shown."""

import re
from typing import Final

import attrs

from jujucore.messages import clipped, describe_character
from jujucore.text.lines import lines_of

_MOST_LINES: Final = 40
_MOST_CHARACTERS: Final = 3000
_LONGEST_COMPARED: Final = 500
_CANDIDATES: Final = 8
_LEAST_SIMILARITY: Final = 55
_LINE_NUMBER: Final = re.compile(r"\s*\d+\s*[\t:|→│]")

#: Punctuation and spaces that look like plain ones. Each maps to one character, so offsets hold.
PLAIN_LOOKING: Final = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-")
    | dict.fromkeys("\u2018\u2019\u201a\u201b", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u201f", '"')
    | dict.fromkeys([0xA0, *range(0x2002, 0x200B), 0x202F, 0x205F, 0x3000], " ")
)


@attrs.frozen
class Nearest:
    line: int
    text: str
    difference: str

    def __str__(self) -> str:
        return f"The nearest text is at line {self.line}; {self.difference}:\n{self.text}"


def nearest(content: str, wanted: str) -> Nearest | None:
    wanted_lines = lines_of(wanted[:_MOST_CHARACTERS])[:_MOST_LINES]
    if len(wanted) <= _MOST_CHARACTERS and (at := _look_alike(content, wanted)) is not None:
        begin = content.rfind("\n", 0, at) + 1
        # Of a very long line, only what follows is of use.
        begin = begin if at - begin < _LONGEST_COMPARED else at
        text = "".join(lines_of(content[begin : begin + _MOST_CHARACTERS])[: len(wanted_lines)])
        return Nearest(content.count("\n", 0, at) + 1, text, _difference(text, wanted))
    lines = lines_of(content)
    if (start := _most_similar(lines, wanted_lines)) is None:
        return None
    text = clipped("".join(lines[start : start + len(wanted_lines) + 1]), _MOST_CHARACTERS)
    return Nearest(start + 1, text, _difference(text, "".join(wanted_lines)))


def _look_alike(content: str, wanted: str) -> int | None:
    """Where the text is, but for white space and the style of quotes and dashes."""
    words = wanted.translate(PLAIN_LOOKING).split()
    plain = content if content.isascii() else content.translate(PLAIN_LOOKING)
    found = re.search(r"\s*+".join(map(re.escape, words)), plain) if words else None
    return found.start() if found else None


def _most_similar(lines: list[str], wanted: list[str]) -> int | None:
    from rapidfuzz import fuzz, process

    stripped = [line[:_LONGEST_COMPARED].strip() for line in lines]
    longest = sorted(enumerate(wanted), key=lambda pair: -len(pair[1].strip()))[:3]
    starts = {
        max(0, index - offset)
        for offset, line in longest
        for _, _, index in process.extract(
            line[:_LONGEST_COMPARED].strip(), stripped, scorer=fuzz.ratio, limit=_CANDIDATES
        )
    }
    goal = "\n".join(line.strip() for line in wanted)

    def similarity(start: int) -> float:
        text = "\n".join(stripped[start : start + len(wanted)])
        partial = fuzz.partial_ratio(goal, text) if len(text) > len(goal) else 0
        return max(fuzz.ratio(goal, text), partial)

    best = max(sorted(starts), key=similarity, default=None)
    return best if best is not None and similarity(best) >= _LEAST_SIMILARITY else None


def _difference(text: str, wanted: str) -> str:
    if all(_LINE_NUMBER.match(line) for line in lines_of(wanted)) and not _LINE_NUMBER.match(text):
        return "yours begins its lines with numbers, which are not part of the file"
    # Line the two up by the first word, since `wanted` may begin in the middle of a line.
    lead = len(wanted) - len(wanted.lstrip())
    first_word = wanted.translate(PLAIN_LOOKING).split()[:1]
    at = text.translate(PLAIN_LOOKING).find(first_word[0]) if first_word else -1
    if at < 0 or "\n" in text[:at].lstrip("\n"):
        at = len(text) - len(text.lstrip())
    pairs = [
        *zip(reversed(text[:at].rjust(lead, "\n")), reversed(wanted[:lead]), strict=False),
        *zip(text[at:], wanted[lead:], strict=False),
    ]
    has, asked = next((pair for pair in pairs if pair[0] != pair[1]), ("", ""))
    if (has, asked) == ("\t", " "):
        return "the file uses tabs where yours has spaces"
    if (has, asked) == (" ", "\t"):
        return "the file uses spaces where yours has tabs"
    if not has:
        return "it ends sooner than yours"
    if text.split() == wanted.split() and has.isspace() != asked.isspace():
        more = f"yours has an extra {asked!r}" if asked.isspace() else f"yours lacks a {has!r}"
        return f"only white space differs: {more}"
    return f"the file has {describe_character(has)} where yours has {describe_character(asked)}"
