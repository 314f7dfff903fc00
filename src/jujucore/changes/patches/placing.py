"""Where a hunk goes. A place must be the only one, or be singled out by a number or an anchor."""

import time
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from typing import Final

import attrs

from jujucore.changes.nearest import PLAIN_LOOKING, nearest
from jujucore.changes.patches.model import Hunk, bare, failed
from jujucore.errors import ErrorCode, JujuError
from jujucore.spelling import clipped, some_of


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


class Placer:
    """Places each hunk against the file as it was before any of them."""

    def __init__(self, path: str, lines: list[str], deadline: float) -> None:
        self._path = path
        self._deadline = deadline
        self._lines = [line.removesuffix("\n") for line in lines]
        self._views: dict[Callable[[str], str], _View] = {}
        #: The previous hunk's line number, and how far it lay from that.
        self._drift = (0, 0)

    def place(self, hunk: Hunk, number: int) -> Placed:
        if time.monotonic() > self._deadline:
            message = f"Placing the hunks of {self._path} took past the limit scanMs."
            raise JujuError(ErrorCode.TIMEOUT, message, recovery="Give them line numbers.")
        try:
            placed = self._with_context(hunk, number) if hunk.old else self._addition(hunk, number)
        except JujuError as error:
            error.message = f"{self._path}, hunk {number}: {error.message}"
            error.detail |= {"path": self._path, "hunk": number}
            raise
        self._drift = (0, 0) if hunk.start is None else (hunk.start, placed.at - hunk.start)
        return placed

    def confined(self, hunk: Hunk) -> Hunk:
        """With no number beside it, a heading that is in the file is an anchor."""
        if hunk.start is None and hunk.heading and self._lines_like(hunk.heading):
            return attrs.evolve(hunk, anchors=(hunk.heading,))
        return hunk

    def strays_from_heading(self, placed: Placed) -> bool:
        """Whether a hunk lies where neither its number nor its heading says."""
        hunk = placed.hunk
        if not hunk.heading or placed.at == hunk.start:
            return False
        if like := self._lines_like(hunk.heading):
            return like[0] >= placed.at + len(hunk.old)
        return hunk.start is None

    def _addition(self, hunk: Hunk, number: int) -> Placed:
        """With no context, there is only the anchor or the number to go by."""
        if hunk.anchors and not hunk.at_end:
            places = [at + 1 for at in self._anchored(hunk.anchors)]
            return Placed(hunk, number, self._only(hunk, places))
        if hunk.at_end or hunk.start is None:
            return Placed(hunk, number, len(self._lines))
        if (at := self._stated(hunk)[0]) > len(self._lines):
            raise failed(f"it adds after line {at}, but there are only {len(self._lines)} lines.")
        return Placed(hunk, number, max(at, 0))

    def _with_context(self, hunk: Hunk, number: int) -> Placed:
        anchors = self._anchored(hunk.anchors) if hunk.anchors else None
        for attempt in _with_and_without_blank_end(hunk):
            old = [bare(line) for line in attempt.old]
            for at in self._stated(hunk)[:1] if not (anchors or hunk.at_end) else ():
                if self._lines[at : at + len(old)] == old:
                    return Placed(attempt, number, at)
            for likeness, difference in _LIKENESSES:
                places = self._view(likeness).places(old)
                if attempt.at_end:
                    places = [at for at in places if at + len(old) == len(self._lines)]
                if anchors is not None:
                    places = _first_after(anchors, places, only=difference is not None)
                if len(places) > 1 and difference is not None:
                    raise failed(f"it fits only but for {difference}, and {_in_several(places)}.")
                if places:
                    at = self._only(attempt, places)
                    self._check_no_rival(attempt, at, anchors)
                    return Placed(attempt, number, at, difference)
        raise self._no_place(hunk)

    def _stated(self, hunk: Hunk) -> list[int]:
        """Where its number says, first allowing for the error of a hunk above it."""
        if hunk.start is None:
            return []
        above, drift = self._drift
        return [max(hunk.start + drift * (hunk.start > above), 0), hunk.start]

    def _check_no_rival(self, hunk: Hunk, at: int, anchors: list[int] | None) -> None:
        """An exact fit somewhere else must not win over a near fit where the patch points."""
        if hunk.at_end or at in self._stated(hunk) or not (anchors or self._stated(hunk)):
            return
        near = self._view(_plain_looking).places([bare(line) for line in hunk.old])
        meant = _first_after(anchors, near, only=False) if anchors else self._stated(hunk)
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
        if len(places) > 1 and hunk.heading and len(above := self._lines_like(hunk.heading)) == 1:
            places = _first_after(above, places, only=False) or places
        if len(places) > 1:
            raise failed(
                f"it fits {_in_several(places)}.",
                "Add context lines, the right line number, or an `@@` line that lies above it.",
                lines=[at + 1 for at in places[:50]],
            )
        return places[0]

    def _anchored(self, anchors: Sequence[str]) -> list[int]:
        """The lines that the innermost anchor may mean."""
        found: list[int] | None = None
        for anchor in anchors:
            like = self._lines_like(anchor)
            found = (
                like if found is None else _first_after([at + 1 for at in found], like, only=False)
            )
            if not found:
                near = nearest(self._content(), anchor)
                raise failed(f"the anchor {clipped(anchor)!r} is not there. {near or ''}".rstrip())
        return found or []

    def _lines_like(self, anchor: str) -> list[int]:
        """Whole lines, or else lines that begin so: models write `class A` for `class A(B):`.

        Of an anchor of several lines, the last counts.
        """
        run = anchor.split("\n")
        if whole := self._view(str.strip).places(run):
            return [at + len(run) - 1 for at in whole]
        ends_in_word = anchor[-1].isalnum() or anchor[-1] == "_"

        def begins(line: str) -> bool:
            following = line[len(anchor) : len(anchor) + 1]
            splits_word = ends_in_word and (following.isalnum() or following == "_")
            return line.startswith(anchor) and not splits_word

        view = self._view(str.strip)
        return sorted(
            at for line in filter(begins, view.beginning(anchor)) for at in view.places([line])
        )

    def _no_place(self, hunk: Hunk) -> JujuError:
        old, new = ([bare(line) for line in side] for side in (hunk.old, hunk.new))
        if elsewhere := self._view(str).places(old):
            where = "at the end of the file" if hunk.at_end else "below its anchor"
            return failed(f"its lines are not {where}, but at line {elsewhere[0] + 1}.")
        near = nearest(self._content(), "\n".join(old))
        is_applied = len(new) > 1 and self._view(str).places(new)
        applied = " The file already has its new lines." if is_applied else ""
        problem = f"its lines are not in the file.{applied} {near or 'Nothing is close to them.'}"
        return failed(
            problem, "Read the file again, and copy the context and removed lines exactly."
        )

    def _content(self) -> str:
        return "".join(f"{line}\n" for line in self._lines)

    def _view(self, likeness: Callable[[str], str]) -> "_View":
        if likeness not in self._views:
            self._views[likeness] = _View(self._lines, likeness)
        return self._views[likeness]


class _View:
    """The file's lines under one likeness, indexed, so that many hunks cost one pass."""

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


def _with_and_without_blank_end(hunk: Hunk) -> list[Hunk]:
    """Models take the end of a file's last line for an empty line after it."""
    last = hunk.lines[-1]
    if last.mark == " " and not bare(last.text) and len(hunk.old) > 1:
        return [hunk, attrs.evolve(hunk, lines=hunk.lines[:-1])]
    return [hunk]


def _first_after(anchors: list[int], places: list[int], *, only: bool) -> list[int]:
    """For each anchor the first place from it on; with `only`, every one, to see if it is alone."""
    if only:
        return places[bisect_left(places, anchors[0]) :]
    following = {bisect_left(places, anchor) for anchor in anchors}
    return [places[at] for at in sorted(following) if at < len(places)]


def _in_several(places: list[int]) -> str:
    return f"in {len(places)} places (lines {some_of([at + 1 for at in places], 10)})"
