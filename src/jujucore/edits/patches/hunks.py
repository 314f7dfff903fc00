"""From a file's hunks to edits. Context lines are never written, and so keep their bytes."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from typing import Final, NamedTuple

import attrs

from jujucore.edits.patches.model import Hunk, bare, failed, short_of_its_counts
from jujucore.edits.patches.placing import Placed, Placer
from jujucore.messages import clipped
from jujucore.text.lines import lines_of, with_lf
from jujucore.text.splicing import Document, Edit

#: The lines of context that git and `diff -u` put on each side of a change.
_USUAL_CONTEXT: Final = 3


class _Run(NamedTuple):
    """A replacement of the file's lines `start:end` by `lines`."""

    start: int
    end: int
    lines: list[str]
    verbatim: bool
    hunk: int


def edits_for(
    document: Document, hunks: Sequence[Hunk], *, is_exact: bool, deadline: float
) -> tuple[list[Edit], list[str]]:
    """Turn hunks into edits and warnings. With `is_exact`, they were made from this very file."""
    lines, source = lines_of(document.content), lines_of(document.source)
    placer, runs, warnings = Placer(document.path, lines, deadline), list[_Run](), []
    # A missing final newline stays missing, unless the patch says that this changes.
    wants_newline = not lines or lines[-1].endswith("\n")
    changing = list(_that_change(map(placer.confined, hunks)))
    if lines and not is_exact and [(hunk.start, hunk.old) for _, hunk in changing] == [(0, [])]:
        raise failed(
            f"{document.path} exists, but its hunk is that of a new file.",
            "To add at the top, give the first line as context. To replace it all, use write_file.",
            path=document.path,
        )
    for (number, hunk), placed in zip(changing, placer.place_all(changing), strict=True):
        if _is_cut_off(hunk, lines, placed.at):
            raise short_of_its_counts(document.path, hunk)
        if placed.difference:
            warnings.append(
                f"{document.path}, hunk {number}, was applied although it differs in"
                f" {placed.difference}."
            )
        if hunk.heading and hunk.start is None and not hunk.anchors:
            warnings.append(
                f"{document.path} has no line {clipped(hunk.heading)!r}, so hunk {number} went by"
                f" its context alone, to line {placed.at + 1}."
            )
        runs += _runs(placed, source, is_exact)
        had, has = (all(line.endswith("\n") for line in side) for side in (hunk.old, hunk.new))
        if had != has and placed.at + len(placed.hunk.old) == len(lines):
            wants_newline = has
    runs.sort(key=lambda run: (run.start, run.end))
    for one, other in pairwise(runs):
        if one.end > other.start:
            problem = f"{document.path}: hunks {one.hunk} and {other.hunk} change the same lines."
            raise failed(problem, "Join them into one.", path=document.path, hunk=other.hunk)
    return _edits(lines, source, runs, wants_newline), warnings


def _is_cut_off(hunk: Hunk, lines: list[str], at: int) -> bool:
    """Whether the lines that its header promises could be real, and are not just miscounted."""
    (old, new), end = hunk.missing, at + len(hunk.old)
    if old == new == 0 or min(old, new) < 0 or end + old > len(lines):
        return False
    if old == new and not any(map(str.strip, lines[end : end + old])):
        return False  # Blank context was trimmed from the end of the patch.
    # Another change would bring context of its own, unless the file ends there.
    # Context counts on both sides, so a hunk that is short on one side alone has lost none.
    needed = _USUAL_CONTEXT if min(old, new) else 1
    looks_whole = hunk.trailing_context >= needed and max(old, new) <= _USUAL_CONTEXT
    return not looks_whole or end + old == len(lines)


def _that_change(hunks: Iterable[Hunk]) -> Iterator[tuple[int, Hunk]]:
    """Drop the hunks that change nothing, and use them to place the hunks after them."""
    leading: list[Hunk] = []
    for number, hunk in enumerate(hunks, 1):
        if not hunk.changes:
            leading.append(hunk)
            continue
        if leading and hunk.start is None:
            if leading[-1].lines and not (hunk.old or hunk.anchors or hunk.at_end):
                context = leading.pop()
                hunk = attrs.evolve(context, lines=context.lines + hunk.lines)
            above = (
                anchor
                for each in leading
                for anchor in (*each.anchors, "\n".join(map(bare, each.old)).strip())
            )
            hunk = attrs.evolve(hunk, anchors=(*filter(None, above), *hunk.anchors))
        leading.clear()
        yield number, hunk


def _runs(placed: Placed, source: list[str], is_exact: bool) -> Iterator[_Run]:
    hunk, at = placed.hunk, placed.at
    # A patch that has the file's own line endings, byte for byte, also means those that it adds.
    shows_endings = any(line.endswith("\n") for line in hunk.old) or any(
        line.endswith("\r\n") for line in hunk.new
    )
    verbatim = (is_exact or shows_endings) and source[at : at + len(hunk.old)] == hunk.old
    for is_context, group in groupby(hunk.lines, key=lambda line: line.mark == " "):
        lines = list(group)
        removed = sum(line.mark != "+" for line in lines)
        if not is_context:
            added = [line.text for line in lines if line.mark == "+"]
            yield _Run(at, at + removed, added, verbatim, placed.number)
        at += removed


def _edits(
    lines: list[str], source: list[str], runs: list[_Run], wants_newline: bool
) -> list[Edit]:
    starts = list(accumulate(map(len, lines), initial=0))
    edits = []
    for run in runs:
        whole = (line if line.endswith("\n") else f"{line}\n" for line in run.lines)
        text = "".join(whole if run.verbatim else map(with_lf, whole))
        edits.append(Edit(starts[run.start], starts[run.end], text, run.verbatim))
    if not runs or runs[-1].end < len(lines):
        return edits

    # The runs that touch the end of the file become one, whose ends are then put right.
    last, run = edits.pop(), runs[-1]
    while edits and edits[-1].end == last.start:
        earlier = edits.pop()
        last = Edit(earlier.start, last.end, earlier.text + last.text, last.verbatim)
    if lines and last.start == starts[-1] and not lines[-1].endswith("\n"):
        has_crlf = len(source) > 1 and source[-2].endswith("\r\n") and last.verbatim
        last = last._replace(text=("\r\n" if has_crlf else "\n") + last.text)
    if not wants_newline and last.text:
        is_open = bool(run.lines) and not run.lines[-1].endswith("\n")
        last = last._replace(text=last.text[:-1] if is_open else bare(last.text))
    elif not wants_newline and last.start:
        last = last._replace(start=last.start - 1)
    return [*edits, last]
