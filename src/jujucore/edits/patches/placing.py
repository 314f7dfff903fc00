"""Where a hunk goes. A place must be the only one, or be singled out by a number or an anchor.

Hunks are meant in order, so each is looked for after the one before, and only then above it.

A place above is taken only if none follows and it is unique, or if a number or an anchor names it.
Anchors and hunks of context alone may be stacked, and `*** End of File` confines a hunk to the end.
A first hunk in the `*** Begin Patch` format takes the only place after which the others fit in
order.
"""

import time
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Final, NamedTuple

import attrs

from jujucore.edits.patches.finding import LineFinder, first_after
from jujucore.edits.patches.model import Hunk, bare, failed
from jujucore.errors import ErrorCode, JujuError
from jujucore.messages import clipped, some_of
from jujucore.text.nearest import PLAIN_LOOKING, nearest


def _plain_looking(line: str) -> str:
    body = line.lstrip()
    return line[: len(line) - len(body)] + body.translate(PLAIN_LOOKING).rstrip() if body else ""


# Tried in turn. None of them forgives a difference in indentation.
_LIKENESSES: Final[Sequence[tuple[Callable[[str], str], str | None]]] = (
    (str, None),
    (str.rstrip, "trailing white space"),
    (_plain_looking, "the style of quotes, dashes or spaces"),
)


@attrs.frozen
class Placed:
    hunk: Hunk
    number: int
    #: The index of its first old line in the file.
    at: int
    #: What had to be overlooked for it to fit.
    difference: str | None = None


class _Scope(NamedTuple):
    """A part of the file in which a hunk is looked for."""

    #: The lines on which it may begin.
    lines: range
    #: If given, only the first place from each of these lines on counts.
    anchors: list[int] | None = None


class Placer:
    """Places each hunk against the file as it was before any of them."""

    def __init__(self, path: str, lines: list[str], deadline: float) -> None:
        self._path = path
        self._deadline = deadline
        self._finder = LineFinder(lines)
        self._lines = self._finder.lines
        #: The previous hunk's line number, and how far it lay from that.
        self._drift = (0, 0)
        self._previous: Placed | None = None
        self._waiting: deque[tuple[int, Hunk]] = deque()

    def place_all(self, numbered: Sequence[tuple[int, Hunk]]) -> Iterator[Placed]:
        self._waiting.extend(numbered)
        while self._waiting:
            number, hunk = self._waiting.popleft()
            placed = self._place(hunk, number)
            self._drift = (0, 0) if hunk.start is None else (hunk.start, placed.at - hunk.start)
            # An addition that names no place goes to the end, wherever it stands in the patch.
            if hunk.old or hunk.anchors or hunk.start is not None:
                self._previous = placed
            yield placed

    def confined(self, hunk: Hunk) -> Hunk:
        """Take a heading that is in the file for an anchor, if the hunk has no number."""
        if hunk.start is None and hunk.heading and self._finder.lines_like(hunk.heading):
            return attrs.evolve(hunk, anchors=(hunk.heading,))
        return hunk

    def _place(self, hunk: Hunk, number: int) -> Placed:
        if time.monotonic() > self._deadline:
            message = f"Placing the hunks of {self._path} took longer than the limit scanMs."
            raise JujuError(ErrorCode.TIMEOUT, message, recovery="Give the hunks line numbers.")
        try:
            placed = self._with_context(hunk, number) if hunk.old else self._addition(hunk, number)
            self._check_below_heading(placed)
        except JujuError as error:
            error.message = f"{self._path}, hunk {number}: {error.message}"
            error.detail |= {"path": self._path, "hunk": number}
            raise
        return placed

    def _check_below_heading(self, placed: Placed) -> None:
        hunk = placed.hunk
        like = (
            self._finder.lines_like(hunk.heading)
            if hunk.heading and placed.at != hunk.start
            else []
        )
        if like and like[0] >= placed.at + len(hunk.old):
            raise failed(
                f"it fits at line {placed.at + 1}, which is not below {clipped(hunk.heading)!r}.",
                "Copy the lines from below that heading, or correct the heading.",
            )

    def _addition(self, hunk: Hunk, number: int) -> Placed:
        """Place a hunk that has no context, by its anchor or its number."""
        if hunk.anchors and not hunk.at_end:
            places = [at + 1 for at in self._finder.anchored(hunk.anchors)]
            later = places[bisect_left(places, self._after_previous(hunk) + 1) :]
            if self._goes_first(hunk):
                later = later[:1]
            return Placed(hunk, number, self._only(hunk, later or places))
        if hunk.at_end or hunk.start is None:
            return Placed(hunk, number, len(self._lines))
        if (at := self._stated(hunk)[0]) > len(self._lines):
            raise failed(f"it adds after line {at}, but there are only {len(self._lines)} lines.")
        return Placed(hunk, number, max(at, 0))

    def _with_context(self, hunk: Hunk, number: int) -> Placed:
        for scope in self._scopes(hunk):
            for attempt in _with_and_without_blank_end(hunk):
                if placed := self._within(scope, attempt, number):
                    return placed
        raise self._no_place(hunk)

    def _scopes(self, hunk: Hunk) -> Iterator[_Scope]:
        anchors = self._finder.anchored(hunk.anchors) if hunk.anchors else None
        after, end = self._after_previous(hunk), len(self._lines)
        first = [after] if self._goes_first(hunk) else None
        if after and anchors is None:
            yield _Scope(range(after, end), first)
        elif after and anchors:
            split = bisect_left(anchors, after)
            if later := anchors[split:]:
                yield _Scope(range(after, end), later[:1] if first else later)
            if split:
                # The hunk before may lie under the same anchor.
                yield _Scope(range(after, self._finder.end_of_block(anchors[split - 1])), first)
                self._check_not_on_both_sides(hunk, anchors[split - 1], after)
        yield _Scope(range(end), anchors)

    def _check_not_on_both_sides(self, hunk: Hunk, anchor: int, after: int) -> None:
        """Refuse a repeated anchor in flat text, where nothing shows how far it reaches."""
        is_repeated = self._previous and self._previous.hunk.anchors == hunk.anchors
        if is_repeated and hunk.start is None and self._finder.end_of_block(anchor) <= after:
            places = self._finder.view(str).places([bare(line) for line in hunk.old])
            places = places[bisect_left(places, anchor) :]
            if places and places[0] < after <= places[-1]:
                raise _ambiguous(places)

    def _within(self, scope: _Scope, hunk: Hunk, number: int) -> Placed | None:
        old, stated = [bare(line) for line in hunk.old], self._stated(hunk)
        for at in stated[:1] if not (hunk.anchors or hunk.at_end) else ():
            if self._lines[at : at + len(old)] == old:
                return Placed(hunk, number, at)
        for likeness, difference in _LIKENESSES:
            places = self._finder.view(likeness).places(old)
            places = [at for at in places if at in scope.lines or at in stated]
            if hunk.at_end:
                places = [at for at in places if at + len(old) == len(self._lines)]
            if scope.anchors is not None:
                places = first_after(scope.anchors, places, only=difference is not None)
            if len(places) > 1 and difference is not None:
                raise failed(
                    f"it fits only if one ignores {difference}, and {_in_several(places)}."
                )
            if places:
                at = self._only(hunk, places)
                self._check_no_rival(hunk, at, scope.anchors)
                return Placed(hunk, number, at, difference)
        return None

    def _after_previous(self, hunk: Hunk) -> int:
        """The line from which a hunk follows the one before, or 0 if it need not follow."""
        if not (previous := self._previous):
            return 0
        if hunk.start is not None and hunk.start < (previous.hunk.start or 0):
            return 0
        shared = 0 if hunk.is_sequential else previous.hunk.trailing_context
        return previous.at + len(previous.hunk.old) - shared

    def _goes_first(self, hunk: Hunk) -> bool:
        """Whether it takes the first of several places that follow the hunk before."""
        return hunk.is_sequential and hunk.start is None and self._previous is not None

    def _latest_end(self) -> int:
        """The line by which a hunk must end for all after it to follow in order; 0 if none can."""
        end = len(self._lines)
        for _, hunk in reversed(self._waiting):
            if old := [bare(line) for line in _with_and_without_blank_end(hunk)[-1].old]:
                places = self._finder.view(_plain_looking).places(old)
                end = max((at for at in places if at + len(old) <= end), default=0)
        return end

    def _stated(self, hunk: Hunk) -> list[int]:
        """The place that its number gives, allowing first for the error of a hunk above."""
        if hunk.start is None:
            return []
        above, drift = self._drift
        return [max(hunk.start + drift * (hunk.start > above), 0), hunk.start]

    def _check_no_rival(self, hunk: Hunk, at: int, anchors: list[int] | None) -> None:
        """Refuse an exact fit elsewhere, if there is a near fit where the patch points."""
        if hunk.at_end or at in self._stated(hunk) or not (anchors or self._stated(hunk)):
            return
        near = self._finder.view(_plain_looking).places([bare(line) for line in hunk.old])
        meant = first_after(anchors, near, only=False) if anchors else self._stated(hunk)
        if at not in meant and (rivals := [each for each in meant if each in near]):
            raise failed(
                f"it fits at line {at + 1}, but points to line {rivals[0] + 1}, where only white"
                " space or the style of quotes differs.",
                "Copy those lines exactly.",
            )

    def _only(self, hunk: Hunk, places: list[int]) -> int:
        places = [at for at in self._stated(hunk) if at in places][:1] or places
        if len(places) > 1 and not all(line.endswith("\n") for line in hunk.old):
            places = [at for at in places if at + len(hunk.old) == len(self._lines)] or places
        if (
            len(places) > 1
            and hunk.heading
            and len(above := self._finder.lines_like(hunk.heading)) == 1
        ):
            places = first_after(above, places, only=False) or places
        if len(places) > 1 and hunk.is_sequential and not self._previous:
            end = self._latest_end()
            places = [at for at in places if at + len(hunk.old) <= end] or places
        if len(places) > 1:
            raise _ambiguous(places)
        return places[0]

    def _no_place(self, hunk: Hunk) -> JujuError:
        old, new = ([bare(line) for line in side] for side in (hunk.old, hunk.new))
        if elsewhere := self._finder.view(str).places(old):
            where = "at the end of the file" if hunk.at_end else "below its anchor"
            return failed(f"its lines are not {where}, but at line {elsewhere[0] + 1}.")
        near = nearest(self._finder.content(), "\n".join(old))
        is_applied = len(new) > 1 and self._finder.view(str).places(new)
        applied = " The file already has its new lines." if is_applied else ""
        problem = f"its lines are not in the file.{applied} {near or 'Nothing is close to them.'}"
        return failed(
            problem, "Read the file again, and copy the context and removed lines exactly."
        )


def _with_and_without_blank_end(hunk: Hunk) -> list[Hunk]:
    """Try the hunk without its last line too, as models add an empty one at the end."""
    last = hunk.lines[-1]
    if last.mark == " " and not bare(last.text) and len(hunk.old) > 1:
        return [hunk, attrs.evolve(hunk, lines=hunk.lines[:-1])]
    return [hunk]


def _ambiguous(places: list[int]) -> JujuError:
    return failed(
        f"it fits {_in_several(places)}.",
        "Add context lines, the right line number, or an `@@` line that lies above it.",
        lines=[at + 1 for at in places[:50]],
    )


def _in_several(places: list[int]) -> str:
    return f"in {len(places)} places (lines {some_of([at + 1 for at in places], 10)})"
