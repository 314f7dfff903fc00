"""Merging two sets of changes to one text, line by line."""

from jujucore.text.diffs import Difference, differences
from jujucore.text.lines import lines_of


def merged(base: str, ours: str, theirs: str) -> str | None:
    """The base with both sides' changes, or None if they touch the same lines."""
    old, sides = lines_of(base), (lines_of(ours), lines_of(theirs))
    changes = sorted({_with_lines(each, side) for side in sides for each in differences(old, side)})
    result: list[str] = []
    at, last_start = 0, -1
    for start, end, lines in changes:
        # Of two changes at one place, nothing tells which comes first.
        if start < at or start == last_start:
            return None
        result += [*old[at:start], *lines]
        at, last_start = end, start
    result += old[at:]
    # A last line that has no ending cannot be followed by another.
    return "".join(result) if all(line.endswith("\n") for line in result[:-1]) else None


def _with_lines(change: Difference, side: list[str]) -> tuple[int, int, tuple[str, ...]]:
    return change.old_start, change.old_end, tuple(side[change.new_start : change.new_end])
