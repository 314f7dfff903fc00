"""A diff as numbered lines for a screen, with their syntax and their changed words."""

import re
from collections.abc import Iterator, Sequence
from enum import StrEnum
from itertools import accumulate, pairwise
from typing import Final, NamedTuple

import attrs
from rapidfuzz.distance import Indel

from jujucore.text.diffs import Difference, differences
from jujucore.text.lines import lines_of
from jujucore.text.syntax import LONGEST_LINE, Tokens, tokens_of

_CONTEXT: Final = 3
_WORD: Final = re.compile(r"\w+|\s+|.", re.DOTALL)
_LEAST_ALIKE: Final = 0.55
_LINES_TRIED: Final = 6


class LineKind(StrEnum):
    SAME = "same"
    REMOVED = "removed"
    ADDED = "added"
    #: It stands for unchanged lines that are left out.
    SKIPPED = "skipped"


@attrs.frozen
class DiffLine:
    kind: LineKind
    old: int | None
    new: int | None
    #: The line in pieces: each one's text, its kind of token, and whether it has changed.
    spans: tuple[tuple[str, str, bool], ...]
    lacks_newline: bool = False


class _Row(NamedTuple):
    kind: LineKind
    #: Where it is on each side. For skipped lines, where they begin and end on the new side.
    old: int
    new: int
    within: Difference | None = None


def diff_lines(
    name: str, old_text: str, new_text: str, window: slice, *, whole: bool = False
) -> tuple[int, tuple[DiffLine, ...]]:
    """How many lines the diff has, and those in `window`. With `whole` no line is skipped."""
    old, new = lines_of(old_text), lines_of(new_text)
    rows = list(_rows(differences(old, new), len(new), len(new) if whole else _CONTEXT))
    shown = rows[window]
    old_tokens = tokens_of(name, old, [row.old for row in shown if row.kind is LineKind.REMOVED])
    in_new = [row.new for row in shown if row.kind in (LineKind.SAME, LineKind.ADDED)]
    new_tokens = tokens_of(name, new, in_new)
    changes = {row.within for row in shown if row.within}
    became = dict(pair for change in changes for pair in _pairs(old, new, change))
    was = {after: before for before, after in became.items()}

    def line(row: _Row) -> DiffLine:
        if row.kind is LineKind.SKIPPED:
            count = row.new - row.old
            told = f"{count:,} unchanged line{'' if count == 1 else 's'}"
            return DiffLine(row.kind, None, None, ((told, "", False),))
        if row.kind is LineKind.REMOVED:
            text = old[row.old]
            words = _changed_words(text, new[became[row.old]])[0] if row.old in became else []
            spans = _spans(text, old_tokens.get(row.old, []), words)
            return DiffLine(row.kind, row.old + 1, None, spans, not text.endswith("\n"))
        text, is_added = new[row.new], row.kind is LineKind.ADDED
        words = _changed_words(old[was[row.new]], text)[1] if row.new in was else []
        spans = _spans(text, new_tokens.get(row.new, []), words)
        lacks_newline = is_added and not text.endswith("\n")
        before = None if is_added else row.old + 1
        return DiffLine(row.kind, before, row.new + 1, spans, lacks_newline)

    return len(rows), tuple(map(line, shown))


def _rows(found: Sequence[Difference], new_length: int, context: int) -> Iterator[_Row]:
    def same(start: int, end: int, shift: int, lead: int, trail: int) -> Iterator[_Row]:
        gap = range(start + lead, end - trail)
        if len(gap) < 2:
            gap = range(end, end)
        yield from (_Row(LineKind.SAME, at + shift, at) for at in range(start, gap.start))
        if gap:
            yield _Row(LineKind.SKIPPED, gap.start, gap.stop)
        yield from (_Row(LineKind.SAME, at + shift, at) for at in range(gap.stop, end))

    done, lead = 0, 0
    for each in found:
        yield from same(done, each.new_start, each.old_start - each.new_start, lead, context)
        yield from (_Row(LineKind.REMOVED, at, 0, each) for at in range(*each[:2]))
        yield from (_Row(LineKind.ADDED, 0, at, each) for at in range(*each[2:]))
        done, lead = each.new_end, context
    if found:
        yield from same(done, new_length, found[-1].old_end - done, context, 0)


def _pairs(old: Sequence[str], new: Sequence[str], change: Difference) -> Iterator[tuple[int, int]]:
    """Each removed line that was only reworded, with the added line that it became."""
    start = change.new_start
    for before in range(change.old_start, change.old_end):
        tried = range(start, min(start + _LINES_TRIED, change.new_end))
        scores = [_likeness(old[before], new[after]) for after in tried]
        if scores and (best := max(scores)) >= _LEAST_ALIKE:
            start += scores.index(best) + 1
            yield before, start - 1


def _likeness(one: str, other: str) -> float:
    if max(len(one), len(other)) > LONGEST_LINE:
        return 0
    return Indel.normalized_similarity(one.strip(), other.strip())


def _changed_words(old: str, new: str) -> tuple[list[range], list[range]]:
    """The stretches of each line that the other lacks."""
    words = [_WORD.findall(line.removesuffix("\n")) for line in (old, new)]
    old_ends, new_ends = ([0, *accumulate(map(len, side))] for side in words)
    found: list[Difference] = []
    for each in differences(*words):
        # A lone space between two changed words would only break the mark up.
        if found and "".join(words[0][found[-1].old_end : each.old_start]).isspace():
            found[-1] = found[-1]._replace(old_end=each.old_end, new_end=each.new_end)
        else:
            found.append(each)
    return (
        [range(old_ends[each.old_start], old_ends[each.old_end]) for each in found],
        [range(new_ends[each.new_start], new_ends[each.new_end]) for each in found],
    )


def _spans(line: str, tokens: Tokens, words: Sequence[range]) -> tuple[tuple[str, str, bool], ...]:
    """The text comes from the line itself, so that no lexer can drop or alter any of it."""
    text = line.removesuffix("\n")
    ends = {end for end, _ in tokens} | {at for word in words for at in (word.start, word.stop)}
    changed, rest = {at for word in words for at in word}, iter(tokens)
    spans: list[tuple[str, str, bool]] = []
    token_end, kind = 0, ""
    for start, end in pairwise(sorted({0, len(text), *(at for at in ends if at < len(text))})):
        while token_end <= start:
            token_end, kind = next(rest, (len(text), ""))
        piece, look = text[start:end], (kind, start in changed)
        if spans and spans[-1][1:] == look:
            piece = spans.pop()[0] + piece
        spans.append((piece, *look))
    return tuple(spans)
