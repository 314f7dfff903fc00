"""The part of one file that an answer shows: lines around a place, and the declarations near it."""

from collections.abc import Sequence
from typing import Final

import attrs

from jujucore.code.categories import Category
from jujucore.code.context.ranking import Candidate
from jujucore.code.outlines import Heading
from jujucore.code.sources import SourceFile
from jujucore.wire import compact_json, to_wire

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
    #: The declarations around the excerpt and nearest to it.
    outline: tuple[OutlineEntry, ...]


def excerpt_of(
    candidate: Candidate, source: SourceFile, headings: Sequence[Heading], line: int, room: int
) -> ContextFile:
    """The excerpt around `line`, in `room` bytes of JSON if that can be done."""

    def distance(heading: Heading) -> tuple[int, int]:
        away = max(heading.line - line, line - heading.end_line, 0)
        return (heading.kind in ("variable", "field") and away > 0), away

    nearest = sorted(headings, key=distance)[: min(_OUTLINE_ENTRIES, room // 300)]
    outline = [OutlineEntry(each.qualified_name, each.kind, each.line) for each in nearest]
    bare = ContextFile(
        source.path,
        source.hash,
        len(source.lines),
        len(source.lines),
        candidate.category,
        tuple(candidate.reasons[:_MOST_REASONS]),
        "",
        tuple(sorted(outline, key=lambda each: each.line)),
    )
    room -= size_of(bare)
    lines = source.lines[:-1] if source.text.endswith("\n") else source.lines
    line = min(line, len(lines))
    # From the head of a declaration that holds the line, if that is near.
    earliest = line - _EXCERPT_LINES // 2
    heads = [each.line for each in headings if earliest < each.line <= line <= each.end_line]
    head = 1 if len(lines) <= _EXCERPT_LINES else min(heads, default=max(line - _LEAD_LINES, 1))
    start, end = line, line
    room -= size_of(lines[line - 1])
    lead = room // 2
    while start > head and (size := size_of(lines[start - 2])) <= lead:
        start, lead, room = start - 1, lead - size, room - size
    last = min(len(lines), start + _EXCERPT_LINES - 1)
    while end < last and (size := size_of(lines[end])) <= room:
        end, room = end + 1, room - size
    while start > head and (size := size_of(lines[start - 2])) <= room:
        start, room = start - 1, room - size
    excerpt = "\n".join(lines[start - 1 : end]) + ("\n" if end < len(source.lines) else "")
    while room < 0 and excerpt:
        shorter = excerpt[: len(excerpt) // 2]
        excerpt, room = shorter, room + size_of(excerpt) - size_of(shorter)
    return attrs.evolve(bare, start_line=start, end_line=end, excerpt=excerpt)


def size_of(value: object) -> int:
    return len(compact_json(to_wire(value)).encode()) + 1
