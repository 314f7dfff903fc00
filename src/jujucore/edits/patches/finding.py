"""Finding runs of lines, anchors and indented blocks in a file."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import takewhile

from jujucore.edits.patches.model import failed
from jujucore.messages import clipped
from jujucore.text.nearest import nearest


class LineFinder:
    def __init__(self, lines: list[str]) -> None:
        self.lines = [line.removesuffix("\n") for line in lines]
        self._views: dict[Callable[[str], str], View] = {}
        self._block_ends: dict[int, int] = {}

    def anchored(self, anchors: Sequence[str]) -> list[int]:
        """The lines that the innermost anchor may mean."""
        found: list[int] | None = None
        for anchor in anchors:
            like = self.lines_like(anchor)
            found = (
                like if found is None else first_after([at + 1 for at in found], like, only=False)
            )
            if not found:
                near = nearest(self.content(), anchor)
                raise failed(f"the anchor {clipped(anchor)!r} is not there. {near or ''}".rstrip())
        return found or []

    def lines_like(self, anchor: str) -> list[int]:
        """Find whole lines, or else their starts, as models write `class A` for `class A(B):`.

        Of an anchor of several lines, the last counts.
        """
        run = anchor.split("\n")
        if whole := self.view(str.strip).places(run):
            return [at + len(run) - 1 for at in whole]
        ends_in_word = anchor[-1].isalnum() or anchor[-1] == "_"

        def begins(line: str) -> bool:
            following = line[len(anchor) : len(anchor) + 1]
            splits_word = ends_in_word and (following.isalnum() or following == "_")
            return line.startswith(anchor) and not splits_word

        view = self.view(str.strip)
        return sorted(
            at for line in filter(begins, view.beginning(anchor)) for at in view.places([line])
        )

    def end_of_block(self, anchor: int) -> int:
        """Find where the lines that are indented under an anchor end."""
        if anchor not in self._block_ends:
            depth = _indentation(self.lines[anchor])
            ends = (
                at
                for at in range(anchor + 1, len(self.lines))
                if _ends_block(self.lines[at], depth)
            )
            self._block_ends[anchor] = next(ends, len(self.lines))
        return self._block_ends[anchor]

    def content(self) -> str:
        return "".join(f"{line}\n" for line in self.lines)

    def view(self, likeness: Callable[[str], str]) -> "View":
        if likeness not in self._views:
            self._views[likeness] = View(self.lines, likeness)
        return self._views[likeness]


class View:
    """An index of the file's lines under one way of comparing, so many hunks cost one pass."""

    def __init__(self, lines: list[str], likeness: Callable[[str], str]) -> None:
        self.lines = [likeness(line) for line in lines]
        self._likeness = likeness
        self._index: dict[str, list[int]] = {}
        for at, line in enumerate(self.lines):
            self._index.setdefault(line, []).append(at)

    def beginning(self, start: str) -> Iterator[str]:
        at = bisect_left(self._sorted, start)
        following = (self._sorted[n] for n in range(at, len(self._sorted)))
        return takewhile(lambda line: line.startswith(start), following)

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self._index)

    def places(self, wanted: list[str]) -> list[int]:
        wanted = [self._likeness(line) for line in wanted]
        rarest = min(range(len(wanted)), key=lambda at: len(self._index.get(wanted[at], ())))
        starts = (at - rarest for at in self._index.get(wanted[rarest], ()) if at >= rarest)
        return [at for at in starts if self.lines[at : at + len(wanted)] == wanted]


def first_after(anchors: list[int], places: list[int], *, only: bool) -> list[int]:
    """Find the first place after each anchor, or with `only` all, to see if it is alone."""
    if only:
        return places[bisect_left(places, anchors[0]) :]
    following = {bisect_left(places, anchor) for anchor in anchors}
    return [places[at] for at in sorted(following) if at < len(places)]


def _indentation(line: str) -> int:
    return len(line) - len(line.lstrip())


def _ends_block(line: str, depth: int) -> bool:
    """Whether the line ends a block. A blank line or the end of a long signature does not."""
    return line.lstrip()[:1] not in ("", ")", "{") and _indentation(line) <= depth
