"""Line diffs, and their unified form."""

import json
from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple

from jujucore.fs.text import lines_of

_CONTEXT: Final = 3
# The shortest diff needs a bit for each pair of lines. Past that, one that is nearly as short
# needs only time, and past that again the middle counts as replaced whole.
_MOST_PAIRS_FOR_SHORTEST: Final = 25_000**2
_MOST_PAIRS: Final = 150_000**2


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
    ends = (len(old_middle), len(new_middle), 0)
    for old_next, new_next, size in [*_equal_runs(old_middle, new_middle), ends]:
        if (old_at, new_at) != (old_next, new_next):
            found.append(Difference(*(head + at for at in (old_at, old_next, new_at, new_next))))
        old_at, new_at = old_next + size, new_next + size
    return found


def common_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """How many items the two share at the start, and how many more at the end."""
    shortest = min(len(old), len(new))
    head = next((at for at in range(shortest) if old[at] != new[at]), shortest)
    rest = shortest - head
    return head, next((at for at in range(rest) if old[-1 - at] != new[-1 - at]), rest)


def unified(old_text: str, new_text: str, old_path: str | None, new_path: str | None) -> str:
    """Empty if the texts are equal. A path of None is a file that does not exist."""
    old, new = lines_of(old_text), lines_of(new_text)
    hunks = "".join(_hunk(old, new, group) for group in _grouped(differences(old, new)))
    return hunks and f"--- {_label('a', old_path)}\n+++ {_label('b', new_path)}\n{hunks}"


def _equal_runs(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int, int]]:
    pairs = len(old) * len(new)
    if not 1 < pairs <= _MOST_PAIRS:
        return []
    from rapidfuzz.distance import Indel, Levenshtein

    numbers: dict[str, int] = {}
    sides = [[numbers.setdefault(line, len(numbers)) for line in side] for side in (old, new)]
    measure = Indel if pairs <= _MOST_PAIRS_FOR_SHORTEST else Levenshtein
    runs = measure.editops(sides[0], sides[1]).as_matching_blocks()
    return [(run.a, run.b, run.size) for run in runs if run.size]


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
        lines += _marked(" ", old[at : each.old_start])
        lines += _marked("-", old[each.old_start : each.old_end])
        lines += _marked("+", new[each.new_start : each.new_end])
        at = each.old_end
    return "".join(lines + _marked(" ", old[at : at + trail]))


def _range(start: int, end: int) -> str:
    length = end - start
    return str(end) if length == 1 else f"{start + bool(length)},{length}"


def _marked(mark: str, lines: list[str]) -> list[str]:
    open_end = "\n\\ No newline at end of file\n"
    return [mark + line + ("" if line.endswith("\n") else open_end) for line in lines]


def _label(side: str, path: str | None) -> str:
    return "/dev/null" if path is None else quoted(f"{side}/{path}")


def quoted(path: str) -> str:
    """A path that cannot pass for more lines of a diff."""
    needs_quotes = any(character < " " or character in '"\\' for character in path)
    return json.dumps(path, ensure_ascii=False) if needs_quotes else path
