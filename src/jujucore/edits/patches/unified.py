"""Unified diffs, with or without git's extra headers.

Models get a hunk's counts wrong, so its extent goes by its lines. Fences and prose around the diff
are passed over, but never a line that could be a change. The format has no end marker, so a patch
that is cut off is known by its last hunk's counts, an open fence, or half a header.

A last hunk that is up to three lines short is taken as miscounted if it ends before the file does,
with three lines of context, or with one where only one of its two counts is too high. An empty file
that is added last needs git's `index` line or the hunk `@@ -0,0 +0,0 @@`.
"""

import re
from typing import Final

import attrs

from jujucore.edits.patches import names
from jujucore.edits.patches.model import (
    Hunk,
    Section,
    bare,
    body_lines,
    cut_off,
    failed,
    in_no_hunk,
    is_fence,
    is_id_of,
    short_of_its_counts,
)
from jujucore.errors import JujuError
from jujucore.fs import paths
from jujucore.messages import clipped

_HUNK: Final = re.compile(r"@@ *-(\d{1,9})(?:,(\d{1,9}))? +\+\d+(?:,(\d{1,9}))? *(?:@@(.*))?")
_GIT_HEADER: Final = re.compile(
    r"(old mode|new mode|new file mode|deleted file mode|rename from|rename to|copy from|copy to"
    r"|index|similarity index|dissimilarity index) (.*)"
)
_BINARY: Final = re.compile(r"GIT binary patch$|Binary files (?:.* and )?(.*) differ$")
_NEXT_FILE: Final = ("diff -", "Index: ", "Only in ", "Binary files ", "*** End Patch")
_NEXT_COMMIT: Final = re.compile(r"(?:From|commit) [0-9a-f]{40}")
# An item of a list, or a rule. Either could also be a removed line, which only the file can tell.
_PROSE: Final = re.compile(r"- \S|--+ *$")
_SIGNATURE: Final = "-- "
#: The headers of git's that make a change with no hunk.
_CHANGING: Final = {"new mode", "new file mode", "deleted file mode", "rename to", "copy to"}
_HEADER_STARTS: Final = ("new ", "deleted ", "index ", "--", "+++", "@")
_LAST_HEADER: Final = re.compile(
    r"(new|deleted file) mode \d{6}|index \w+\.\.\w{7,}|\+\+\+ /dev/null.*|@@ -0,0 \+0,0 @@|-- "
)


def parse(lines: list[str], warnings: list[str]) -> list[Section]:
    """Parse lines that still have their endings."""
    return _Parser(lines, warnings).sections()


class _Parser:
    def __init__(self, lines: list[str], warnings: list[str]) -> None:
        self._lines = lines
        self._warnings = warnings
        self._at = 0
        #: Whether a fence or a heredoc has begun, so that a line may be its end.
        self._is_wrapped = False
        self._is_in_fence = False

    def sections(self) -> list[Section]:
        found: list[Section] = []
        commit = 0
        while self._at < len(self._lines):
            line = self._peek()
            if line.startswith("diff --git "):
                found.append(attrs.evolve(self._git_section(), commit=commit))
            elif self._at_names():
                found.append(self._with_names(Section(None, None, commit=commit)))
            elif line.startswith("@@") and found:
                found[-1].hunks.append(self._hunk(found[-1]))
            else:
                commit += bool(_NEXT_COMMIT.match(line))
                # A commit's message may say anything.
                self._pass_over(line, found[-1] if found and found[-1].commit == commit else None)
        if found:
            self._check_last_line(found[-1])
        return found

    def _check_last_line(self, section: Section) -> None:
        last = bare(self._lines[-1])
        is_half = len(last) > 1 and any(each.startswith(last) for each in ("diff --git ", "index "))
        if not section.hunks and last.startswith(_HEADER_STARTS):
            is_half |= not _LAST_HEADER.fullmatch(last)
        if is_half:
            raise cut_off(f"its last line is {clipped(last)!r}")

    def _pass_over(self, line: str, previous: Section | None) -> None:
        if line.startswith(("@@ -", "diff --cc ", "diff --combined ")):
            problem = "is a merge's diff" if line[0] == "d" else "has no `---` and `+++` lines"
            raise failed(f"{clipped(line)!r} {problem}, so it cannot be applied.")
        if binary := _BINARY.match(line):
            raise _binary(binary[1] or "a file")
        if previous and line.startswith(("+", "-")) and line != _SIGNATURE:
            if not _PROSE.match(line):
                raise in_no_hunk(previous.name, line)
            if line.strip("- ") and not any(each.strip("- ") for each in previous.prose):
                self._warn_of_prose(previous, line)
            previous.prose.append(line)
        self._is_wrapped |= is_fence(line.lstrip()) or "<<" in line
        self._is_in_fence ^= is_fence(line.lstrip())
        if line.startswith("Only in "):
            self._warnings.append(f"The patch does not hold this file: {clipped(line, 200)}")
        self._at += 1

    def _warn_of_prose(self, section: Section, line: str) -> None:
        self._warnings.append(
            f"After a hunk of {section.name}, the text from {clipped(line)!r} on was taken for"
            " prose, and left out. Check the diff."
        )

    def _peek(self, ahead: int = 0) -> str:
        at = self._at + ahead
        return bare(self._lines[at]) if at < len(self._lines) else ""

    def _is_near_end(self) -> bool:
        """Whether at most one line is left, which may be half a header."""
        return self._at >= len(self._lines) - 1

    def _at_names(self, ahead: int = 0) -> bool:
        return self._peek(ahead).startswith("--- ") and self._peek(ahead + 1).startswith("+++ ")

    def _git_section(self) -> Section:
        old, new = names.git_paths(self._peek().removeprefix("diff --git "))
        has_prefixes = old[1:2] == new[1:2] == "/" and old[0] != new[0]
        section = Section(old, new, is_git=True, has_prefixes=has_prefixes)
        self._at += 1
        keys = set()
        while header := _GIT_HEADER.match(self._peek()):
            keys.add(header[1])
            self._take_header(section, header[1], header[2])
            self._at += 1
        if _BINARY.match(self._peek()):
            raise _binary(new[2:] if has_prefixes else new)
        is_last = self._at == len(self._lines)
        if is_last and (section.is_rename or section.is_copy) and not new.endswith(section.name):
            raise cut_off(f"its last line does not name {new}")
        section = self._with_names(section) if self._at_names() else section
        is_new = section.old_path is None and section.new_blob
        if is_new and not (section.hunks or is_id_of(section.new_blob, b"")):
            raise cut_off(f"it ends before the lines of {new}")
        needs_hunks = section.is_dissimilar or keys.isdisjoint(_CHANGING)
        if needs_hunks and not section.hunks and self._is_near_end():
            raise cut_off(f"it ends before the changes to {new}")
        return section

    def _take_header(self, section: Section, key: str, value: str) -> None:
        mode = value.rpartition(" ")[2] if key == "index" or key.endswith("mode") else ""
        if mode == "120000":
            raise paths.denied(section.name, paths.Denial.SYMLINK)
        if mode == "160000":
            raise failed(f"{section.name} is a submodule, which a patch cannot change.")
        if key in ("new mode", "new file mode"):
            section.executable = mode.endswith("755")
        if key == "index":
            section.old_blob, _, section.new_blob = value.partition(" ")[0].partition("..")
        elif key == "similarity index":
            section.is_dissimilar = value != "100%"
        elif key == "new file mode":
            section.old_path = None
        elif key == "deleted file mode":
            section.new_path = None
        elif key.endswith(" from"):
            section.old_path = names.unquoted(value)
            section.is_rename, section.is_copy = key == "rename from", key == "copy from"
        elif key.endswith(" to"):
            section.new_path = names.unquoted(value)

    def _with_names(self, section: Section) -> Section:
        old_rest, new_rest = self._peek()[4:], self._peek(1)[4:]
        self._at += 2
        if not (section.is_rename or section.is_copy):
            was_new, was_deleted = (
                section.is_git and p is None for p in (section.old_path, section.new_path)
            )
            section.old_path = None if was_new else names.header_path(old_rest)
            section.new_path = None if was_deleted else names.header_path(new_rest)
        section.compared = (section.old_path, section.new_path)
        while self._at < len(self._lines) and not self._peek():
            self._at += 1
        if self._peek()[:1] in ("+", "-", " ") and not self._at_names():
            section.hunks.append(self._body(section, None))
        elif self._peek().startswith("@@"):
            section.hunks.append(first := self._hunk(section))
            if not first.old and names.is_dated_at_epoch(old_rest):
                section.old_path = None
            if not first.new and names.is_dated_at_epoch(new_rest):
                section.new_path = None
        if section.old_path is None and section.new_path is None:
            raise failed("A section of the patch names /dev/null on both sides.")
        return section

    def _hunk(self, section: Section) -> Hunk:
        header = self._peek()
        self._at += 1
        numbers = _HUNK.match(header)
        if numbers is None:
            hunk, heading = self._body(section, None), header.rstrip("@ ").rpartition("@@")[2]
            heading = heading.strip("@. ")
            # With no context and no number, the heading is all that there is to go by.
            anchors = (heading,) if heading and not hunk.old else ()
            return attrs.evolve(hunk, heading=heading, anchors=anchors)
        counts = int(numbers[2] or 1), int(numbers[3] or 1)
        hunk = self._body(section, counts)
        start = max(int(numbers[1]) - bool(hunk.old), 0)
        return attrs.evolve(hunk, start=start, heading=(numbers[4] or "").strip())

    def _body(self, section: Section, counts: tuple[int, int] | None) -> Hunk:
        block, old, new = list[str](), 0, 0
        counted_end = self._at + (self._counted_changes(counts) if counts else 0)
        while self._at < counted_end or not self._ends_hunk(
            section, counts and (old, new) == counts
        ):
            line = self._lines[self._at]
            block.append(line)
            old, new = old + (line[0] not in "+\\"), new + (line[0] not in "-\\")
            self._at += 1
        end = _start_of_prose(block)
        hunk = Hunk(body_lines(block[:end], old_count=counts and counts[0]))
        # Where the header promises more lines, only context would be missing from both sides.
        old_due, new_due = (
            (counts[0] - len(hunk.old), counts[1] - len(hunk.new)) if counts else (0, 0)
        )
        lacks_additions = new_due > max(old_due, 0)
        ends_in_addition = bool(hunk.lines) and hunk.lines[-1].mark == "+"
        if prose := next(filter(str.strip, map(bare, block[end:])), None):
            if lacks_additions and new_due <= len(block) - end:
                raise failed(
                    f"In {section.name}, the hunk's header counts {clipped(prose)!r} as a new line,"
                    " so it must begin with `+`.",
                    path=section.name,
                )
            if not (counts and old_due == new_due >= 0):
                if ends_in_addition:
                    raise failed(
                        f"After a hunk of {section.name}, {clipped(prose)!r} could be prose, or a"
                        " new line that lacks its `+`.",
                        "Begin each new line with `+`, and leave prose out.",
                        path=section.name,
                    )
                self._warn_of_prose(section, prose)
        is_last = self._at == len(self._lines) and not prose
        short = attrs.evolve(hunk, missing=(old_due, new_due))
        if lacks_additions and ends_in_addition and (is_last or _is_closing(self._peek())):
            raise short_of_its_counts(section.name, short)
        if is_last and self._is_in_fence:
            raise cut_off("its code fence is never closed", "close the fence")
        if is_last and not hunk.changes and counts != (0, 0):
            sign = f"the last hunk of {section.name} has no change"
            raise cut_off(sign, "begin its changes with `+` or `-`, or leave it out")
        return short if is_last else hunk

    def _counted_changes(self, counts: tuple[int, int]) -> int:
        """How far the changes reach if the header's counts are right, or 0 if they are not."""
        (old, new), reach = counts, 0
        for ahead in range(len(self._lines) - self._at):
            line = self._lines[self._at + ahead]
            if old == new == 0 or min(old, new) < 0 or line[:2] == "@@" or self._at_names(ahead):
                break
            old, new = old - (line[0] not in "+\\"), new - (line[0] not in "-\\")
            reach = ahead + 1 if line[0] in "+-" else reach
        return reach if old == new == 0 else 0

    def _ends_hunk(self, section: Section, is_complete: bool | None) -> bool:
        """Whether the hunk ends here. `is_complete` says whether it has met its counts."""
        line = self._peek()
        if self._at == len(self._lines) or line.startswith(("@@", *_NEXT_FILE)):
            return True
        if _NEXT_COMMIT.match(line):
            return True
        if _is_closing(line):
            # With nothing to close and more to come, it is context that lacks its space.
            return is_complete or self._is_wrapped or not self._next_text(1)
        # These could also be a removed "-- a" and an added "++ b". In git's own output they are.
        if self._at_names():
            return is_complete or (self._peek(2).startswith("@@") and not section.old_blob)
        if line.startswith("+++ ") and self._peek(1).startswith("@@"):
            return is_complete is not False
        if not is_complete:
            return False
        following = self._next_text()
        return not following.startswith(("+", "-", " ", "\\")) or following in ("---", _SIGNATURE)

    def _next_text(self, ahead: int = 0) -> str:
        return next(filter(None, map(self._peek, range(ahead, 20))), "")


def _start_of_prose(block: list[str]) -> int:
    """Find prose after the last change: it follows a blank line, and has no leading space."""
    end = max((at + 1 for at, line in enumerate(block) if line[0] in "+-\\"), default=0)
    for at in range(end, len(block)):
        if block[at][0] == " " or (at == end and bare(block[at])):
            end = at + 1
        elif bare(block[at]):
            break
    return end


def _is_closing(line: str) -> bool:
    return is_fence(line) or line == "EOF"


def _binary(name: str) -> JujuError:
    return failed(
        f"The patch to {name} is binary, which cannot be applied.",
        "Leave that file out of the patch; a command can copy it.",
        path=name,
    )
