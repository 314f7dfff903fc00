"""Line diffs, and their unified form."""

import json
import operator
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Final, NamedTuple, TypeAlias

from jujucore.text.lines import lines_of

_CONTEXT: Final = 3
# The shortest diff needs a bit for each pair of lines. Past that, one that is nearly as short
# needs only time, and past that again the middle counts as replaced whole.
_MOST_PAIRS_FOR_SHORTEST: Final = 25_000**2
_MOST_PAIRS: Final = 150_000**2
_MOST_PAIRS_UNCUT: Final = 2000**2

#: Where equal lines begin on each side, and how many they are.
_Run: TypeAlias = tuple[int, int, int]


class _Chain(NamedTuple):
    lines: int
    run: _Run
    previous: "_Chain | None"


class Difference(NamedTuple):
    """The lines `old[old_start:old_end]` became `new[new_start:new_end]`."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def differences(old: Sequence[str], new: Sequence[str]) -> list[Difference]:
    head, tail = common_ends(old, new)
    old_middle, new_middle = old[head : len(old) - tail], new[head : len(new) - tail]
    found, old_at, new_at = [], 0, 0
    for old_next, new_next, size in _equal_runs(old_middle, new_middle):
        if (old_at, new_at) != (old_next, new_next):
            found.append(Difference(*(head + at for at in (old_at, old_next, new_at, new_next))))
        old_at, new_at = old_next + size, new_next + size
    return found


def common_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """How many items the two share at the start, and how many more at the end."""
    head = equal_at_start(old, new)
    return head, min(equal_at_start(reversed(old), reversed(new)), len(old) - head, len(new) - head)


def equal_at_start(one: Iterable[str], other: Iterable[str]) -> int:
    return sum(takewhile(bool, map(operator.eq, one, other)))


def unified(old_text: str, new_text: str, old_path: str | None, new_path: str | None) -> str:
    """A unified diff, empty for equal texts. A path of None is a file that does not exist."""
    old, new = lines_of(old_text), lines_of(new_text)
    hunks = "".join(_hunk(old, new, group) for group in _grouped(differences(old, new)))
    return hunks and f"--- {_label('a', old_path)}\n+++ {_label('b', new_path)}\n{hunks}"


def _equal_runs(old: Sequence[str], new: Sequence[str]) -> Iterator[_Run]:
    """The runs of equal lines. A long text is first cut at lines that are unique on each side."""
    anchors = _unique_runs(old, new) if len(old) * len(new) > _MOST_PAIRS_UNCUT else []
    old_at = new_at = 0
    for anchor in [*anchors, (len(old), len(new), 0)]:
        between = _common_runs(old[old_at : anchor[0]], new[new_at : anchor[1]])
        yield from ((old_at + a, new_at + b, size) for a, b, size in between)
        yield anchor
        old_at, new_at = anchor[0] + anchor[2], anchor[1] + anchor[2]


def _unique_runs(old: Sequence[str], new: Sequence[str]) -> list[_Run]:
    """The equal runs that begin at a unique line, and are in the same order on both sides."""
    old_counts, new_counts = Counter(old), Counter(new)
    places = dict(zip(new, range(len(new)), strict=True))
    runs, at = [], 0
    while at < len(old):
        size, line = 1, old[at]
        if old_counts[line] == 1 == new_counts.get(line):
            to, most = places[line], min(len(old) - at, len(new) - places[line])
            size = next((n for n in range(1, most) if old[at + n] != new[to + n]), most)
            runs.append((at, to, size))
        at += size
    return _heaviest_chain(runs)


def _heaviest_chain(runs: list[_Run]) -> list[_Run]:
    # The best chains so far, by where they end in the new text. A later end is a heavier chain.
    ends, chains = [0], [_Chain(0, (0, 0, 0), None)]
    for run in runs:
        base = chains[bisect_right(ends, run[1]) - 1]
        chain, end = _Chain(base.lines + run[2], run, base), run[1] + run[2]
        first = last = bisect_right(ends, end)
        if chains[first - 1].lines < chain.lines:
            while last < len(chains) and chains[last].lines <= chain.lines:
                last += 1
            ends[first:last], chains[first:last] = [end], [chain]
    found, link = [], chains[-1]
    while link.previous:
        found.append(link.run)
        link = link.previous
    return found[::-1]


def _common_runs(old: Sequence[str], new: Sequence[str]) -> list[_Run]:
    # A line that only one side has cannot match, and in a rewrite that is most lines.
    numbers = {line: number for number, line in enumerate(set(old).intersection(new))}
    olds, news = ([at for at, line in enumerate(side) if line in numbers] for side in (old, new))
    pairs = len(olds) * len(news)
    if not 0 < pairs <= _MOST_PAIRS:
        return []
    from rapidfuzz.distance import Indel, Levenshtein

    measure = Indel if pairs <= _MOST_PAIRS_FOR_SHORTEST else Levenshtein
    edits = measure.editops([numbers[old[at]] for at in olds], [numbers[new[at]] for at in news])
    blocks = edits.as_matching_blocks()
    return [(olds[run.a + n], news[run.b + n], 1) for run in blocks for n in range(run.size)]


def _grouped(found: list[Difference]) -> Iterator[list[Difference]]:
    group: list[Difference] = []
    for difference in found:
        if group and difference.old_start - group[-1].old_end > 2 * _CONTEXT:
            yield group
            group = []
        group.append(difference)
    if group:
        yield group


def _hunk(old: list[str], new: list[str], group: list[Difference]) -> str:
    first, last = group[0], group[-1]
    lead, trail = min(_CONTEXT, first.old_start), min(_CONTEXT, len(old) - last.old_end)
    old_range = _range(first.old_start - lead, last.old_end + trail)
    new_range = _range(first.new_start - lead, last.new_end + trail)
    lines, at = [f"@@ -{old_range} +{new_range} @@\n"], first.old_start - lead
    for each in group:
        lines += _prefixed(" ", old[at : each.old_start])
        lines += _prefixed("-", old[each.old_start : each.old_end])
        lines += _prefixed("+", new[each.new_start : each.new_end])
        at = each.old_end
    return "".join(lines + _prefixed(" ", old[at : at + trail]))


def _range(start: int, end: int) -> str:
    length = end - start
    return str(end) if length == 1 else f"{start + bool(length)},{length}"


def _prefixed(mark: str, lines: list[str]) -> list[str]:
    open_end = "\n\\ No newline at end of file\n"
    return [mark + line + ("" if line.endswith("\n") else open_end) for line in lines]


def _label(side: str, path: str | None) -> str:
    return "/dev/null" if path is None else quoted(f"{side}/{path}")


def quoted(path: str) -> str:
    """A path that cannot pass for more lines of a diff."""
    needs_quotes = any(character < " " or character in '"\\' for character in path)
    return json.dumps(path, ensure_ascii=False) if needs_quotes else path
