"""The part of one file that an answer shows: its best passage, and an outline.

The excerpt begins at the declaration that matches the goal best, or holds its best lines if it is
too long. The outline has the declarations around the excerpt, then the next best, then the nearest.
"""

from typing import Final

import attrs

from jujucore.code.categories import Category
from jujucore.code.context.ranking import Explanation
from jujucore.code.outlines import Heading
from jujucore.wire import size_of

_EXCERPT_LINES: Final = 60
_LEAD_LINES: Final = 8
_OUTLINE_ENTRIES: Final = 12
_MOST_REASONS: Final = 6


@attrs.frozen
class OutlineEntry:
    name: str
    kind: str
    line: int


@attrs.frozen
class ContextFile:
    path: str
    hash: str
    start_line: int
    end_line: int
    category: Category
    reasons: tuple[str, ...]
    #: Those lines, whole. It is cut only if its one line is too long.
    excerpt: str
    #: The declarations around the excerpt, then those that match best or are nearest to it.
    outline: tuple[OutlineEntry, ...]


def excerpt_of(category: Category, explanation: Explanation, room: int) -> ContextFile:
    """The excerpt of the best passage, in `room` bytes of JSON if that can be done."""
    source, best = explanation.matches.source, explanation.passages[0]
    scores = {each.heading: each.score for each in explanation.passages}

    def order(heading: Heading) -> tuple[bool, float, bool, int]:
        away = max(heading.line - best.line, best.line - heading.end_line, 0)
        is_other = away > 0 and heading != best.heading
        return is_other, -scores.get(heading, 0), heading.kind in ("variable", "field"), away

    headings = sorted(explanation.matches.outline.headings, key=order)
    outline = [
        OutlineEntry(each.qualified_name, each.kind, each.line)
        for each in headings[: min(_OUTLINE_ENTRIES, room // 300)]
    ]
    bare = ContextFile(
        source.path,
        source.hash,
        len(source.lines),
        len(source.lines),
        category,
        tuple(explanation.reasons[:_MOST_REASONS]),
        "",
        tuple(sorted(outline, key=lambda each: each.line)),
    )
    room -= size_of(bare)
    lines = source.lines[:-1] if source.text.endswith("\n") else source.lines
    start, end, room = _span(lines, explanation, room)
    excerpt = "\n".join(lines[start - 1 : end]) + ("\n" if end < len(source.lines) else "")
    while room < 0 and excerpt:
        shorter = excerpt[: len(excerpt) // 2]
        excerpt, room = shorter, room + size_of(excerpt) - size_of(shorter)
    return attrs.evolve(bare, start_line=start, end_line=end, excerpt=excerpt)


def _span(lines: list[str], explanation: Explanation, room: int) -> tuple[int, int, int]:
    """The first and last line to show, and the room that is left."""
    _, line, heading = explanation.passages[0]
    start = end = line = min(line, len(lines))
    room -= size_of(lines[line - 1])

    def cost(first: int, last: int) -> int:
        return sum(map(size_of, lines[first - 1 : last]))

    def grow(first: int, last: int, keep: int = 0) -> None:
        nonlocal start, end, room
        while end - start + 1 < _EXCERPT_LINES:
            if start > max(first, 1) and (size := size_of(lines[start - 2])) <= room - keep:
                start -= 1
            elif end < min(last, len(lines)) and (size := size_of(lines[end])) <= room - keep:
                end += 1
            else:
                return
            room -= size

    head = heading.line if heading else line
    # Of a declaration too long to show from its head, the outline gives the head.
    if heading and line - head < _EXCERPT_LINES and cost(head, line - 1) <= room:
        grow(head, line)
        grow(head, heading.end_line)
        grow(explanation.matches.first_line(heading), end)
    else:
        grow(max(line - _LEAD_LINES, head if heading else 1), line, keep=room // 2)
        grow(start, heading.end_line if heading else len(lines))
        grow(head, end)
    if len(lines) <= _EXCERPT_LINES and cost(1, start - 1) + cost(end + 1, len(lines)) <= room:
        grow(1, len(lines))
    grow(start, len(lines))
    return start, end, room
