"""A parsed patch, whichever format it came in."""

import re
from typing import Any, NamedTuple

import attrs

from jujucore.errors import ErrorCode, JujuError
from jujucore.messages import clipped
from jujucore.text.git_forms import git_blob_id


class Line(NamedTuple):
    #: " " for context, "-" or "+".
    mark: str
    #: With its ending as written; a line that the patch says has no newline has none.
    text: str


@attrs.frozen
class Hunk:
    lines: tuple[Line, ...]
    #: The index of the first old line, or of the line that an addition goes before.
    start: int | None = None
    #: Lines, or runs of lines, that lie above the hunk, outermost first.
    anchors: tuple[str, ...] = ()
    #: What follows a unified header. Unlike an anchor it need not be in the file.
    heading: str = ""
    at_end: bool = False
    #: Whether its format says that it goes to the first place after the hunk before it.
    is_sequential: bool = False
    #: If the patch ends in this hunk, how many more old and new lines its header promises.
    missing: tuple[int, int] = (0, 0)

    @property
    def old(self) -> list[str]:
        return [line.text for line in self.lines if line.mark != "+"]

    @property
    def new(self) -> list[str]:
        return [line.text for line in self.lines if line.mark != "-"]

    @property
    def changes(self) -> bool:
        return any(line.mark != " " for line in self.lines)

    @property
    def trailing_context(self) -> int:
        """The number of context lines after its last change."""
        marks = "".join(line.mark for line in self.lines)
        return len(marks) - len(marks.rstrip(" "))


@attrs.define
class Section:
    """What a patch does to one file. A path of None is a file that does not exist."""

    old_path: str | None
    new_path: str | None
    hunks: list[Hunk] = attrs.Factory(list)
    #: From git, whose sections all speak of the tree as it was before the patch.
    is_git: bool = False
    #: From git's `index` line: how the object ids begin.
    old_blob: str = ""
    new_blob: str = ""
    #: In a series, each commit builds on the one before.
    commit: int = 0
    #: The names in its `---` and `+++` lines, even if one stands for a missing file.
    compared: tuple[str | None, str | None] = (None, None)
    is_rename: bool = False
    is_copy: bool = False
    #: Whether git says that a renamed or copied file also changes.
    is_dissimilar: bool = False
    executable: bool | None = None
    #: Whether the paths begin with `a/` and `b/` or the like; None if only their looks can tell.
    has_prefixes: bool | None = None
    #: Lines after its hunks that begin with `-`, and were taken for a list or a rule.
    prose: list[str] = attrs.Factory(list)

    @property
    def name(self) -> str:
        return self.new_path or self.old_path or "/dev/null"


def is_id_of(abbreviated: str, raw: bytes) -> bool:
    """Whether this is git's id for these very bytes. Models invent `index` lines too."""
    ids = (git_blob_id(raw, algorithm) for algorithm in ("sha1", "sha256"))
    return len(abbreviated) > 3 and any(each.startswith(abbreviated) for each in ids)


def failed(problem: str, recovery: str | None = None, **detail: Any) -> JujuError:
    return JujuError(ErrorCode.PATCH_FAILED, problem, recovery=recovery, detail=detail)


def cut_off(sign: str, otherwise: str = "") -> JujuError:
    recovery = f"Send all of it. If that was all, {otherwise}." if otherwise else "Send all of it."
    return failed(f"The patch is cut off: {sign}.", recovery)


def short_of_its_counts(path: str, hunk: Hunk) -> JujuError:
    old, new = len(hunk.old), len(hunk.new)
    return cut_off(
        f"a hunk of {path} ends after {old} old and {new} new lines, where its header says"
        f" {old + hunk.missing[0]} and {new + hunk.missing[1]}",
        "correct the counts",
    )


def in_no_hunk(path: str, line: str) -> JujuError:
    return failed(
        f"After {path}, {clipped(line)!r} looks like a change, but is in no hunk.",
        "Begin each hunk with `@@`, and each of its lines with a space, `+` or `-`.",
        path=path,
    )


def bare(line: str) -> str:
    """The line without its ending."""
    return line[:-2] if line.endswith("\r\n") else line.removesuffix("\n")


def body_lines(written: list[str], old_count: int | None = None) -> tuple[Line, ...]:
    """Parse a hunk's lines. One with no mark counts as context, so it must be in the file.

    Not so an empty one among nothing but additions, as it would match all too well.
    """
    marks = "".join(line[0] if bare(line) else "_" for line in written)
    if re.fullmatch(r"\+[+_]*\+\\?", marks) and marks.count("_") != old_count:
        written = [line if bare(line) else f"+{line}" for line in written]
    lines: list[Line] = []
    for line in written:
        if line.startswith("\\ ") and lines:  # "No newline at end of file", in any language.
            lines[-1] = Line(lines[-1].mark, lines[-1].text.removesuffix("\n"))
        elif line.startswith(("+", "-", " ")):
            lines.append(Line(line[0], line[1:]))
        else:
            lines.append(Line(" ", line))
    return tuple(lines)


def is_fence(line: str) -> bool:
    return line.startswith(("```", "~~~"))
