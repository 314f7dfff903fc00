"""The `*** Begin Patch` format."""

import re
from typing import Final

from jujucore.edits.patches.model import Hunk, Section, body_lines, cut_off, failed
from jujucore.messages import clipped

BEGIN: Final = "*** Begin Patch"

_END: Final = "*** End Patch"
_END_OF_FILE: Final = "*** End of File"
HEADER: Final = re.compile(r"\*\*\* (Add File|Delete File|Update File|Move to):(.*)")
_NUMBERS: Final = re.compile(r"-(\d{1,9})(?:,(\d{1,9}))? \+\d+(?:,\d+)?(?: @@(.*))?")


def parse(lines: list[str]) -> list[Section]:
    """Parse lines that have no endings. What surrounds the markers is passed over."""
    sections: list[Section] = []
    while (begin := _find(lines, BEGIN)) is not None:
        end = _find(lines[begin:], _END)
        if end is None:
            raise cut_off(f"there is no `{_END}`")
        _pass_over(lines[:begin])
        sections += _sections(lines[begin + 1 : begin + end])
        lines = lines[begin + end + 1 :]
    _pass_over(lines)
    return sections


def _pass_over(lines: list[str]) -> None:
    for line in lines:
        if HEADER.match(line) or line.startswith(("@@", "+")):
            raise failed(f"`{clipped(line)}` is not between `{BEGIN}` and `{_END}`.")


def _find(lines: list[str], marker: str) -> int | None:
    """Find a marker. A padded one could be context, so it counts only if no plain one does."""
    for strip in (str.rstrip, str.strip):
        for index, line in enumerate(lines):
            if strip(line).removesuffix(" ***") == marker:
                return index
    return None


def _sections(lines: list[str]) -> list[Section]:
    blocks: list[tuple[str, str, list[str]]] = []
    for line in lines:
        in_hunks = bool(blocks) and blocks[-1][0] in ("Update File", "Move to")
        if header := HEADER.match(line if in_hunks else line.lstrip()):
            if not (path := header[2].strip().removesuffix(" ***").strip(" `")):
                raise failed(f"`{line.strip()}` names no file.")
            blocks.append((header[1], path, []))
        elif blocks:
            blocks[-1][2].append(line)
        elif line.strip():
            raise failed(f"Expected `*** Update File:` or the like, not {clipped(line)!r}.")
    sections: list[Section] = []
    for kind, path, body in blocks:
        if kind == "Add File":
            sections.append(Section(None, path, [_added(path, body)]))
        elif kind == "Update File":
            sections.append(Section(path, path, _hunks(path, body)))
        elif kind == "Delete File":
            if any(line.strip() for line in body):
                raise failed(f"`*** Delete File: {path}` takes no lines.", path=path)
            sections.append(Section(path, None))
        else:
            moved = sections[-1] if sections else None
            if not moved or moved.hunks or moved.old_path != moved.new_path or moved.is_rename:
                raise failed("`*** Move to:` must come directly after `*** Update File:`.")
            moved.new_path, moved.is_rename, moved.hunks = path, True, _hunks(path, body)
    return sections


def _added(path: str, body: list[str]) -> Hunk:
    while body and body[-1].strip() in ("", _END_OF_FILE):
        body = body[:-1]
    if body and body[0].startswith("@@"):
        body = body[1:]
    for line in body:
        if line and not line.startswith(("+", "\\ ")):
            problem = f"Each line of the new file {path} must begin with `+`: {clipped(line)!r}."
            raise failed(problem, path=path)
    return Hunk(body_lines([f"{line or '+'}\n" for line in body]))


def _hunks(path: str, body: list[str]) -> list[Hunk]:
    hunks: list[Hunk] = []
    headers: list[str] = []
    written: list[str] = []

    def close(at_end: bool = False) -> None:
        while written and not written[-1]:
            written.pop()
        if written:
            hunks.append(_hunk(headers, written, at_end))
            headers.clear()
            written.clear()

    if [line[:4] for line in body[:2]] == ["--- ", "+++ "] and body[1].endswith(path):
        body = body[2:]
    for line in body:
        if line.startswith("@@"):
            close()
            headers.append(line[2:].strip())
        elif line.rstrip() == _END_OF_FILE:
            close(at_end=True)
        elif line.startswith("*** "):
            raise failed(f"In {path}, {clipped(line)!r} is not a known marker.", path=path)
        elif written or line:
            written.append(line)
    close()
    if headers:
        raise failed(f"In {path}, the last `@@` has no lines after it.", path=path)
    return hunks


def _hunk(headers: list[str], written: list[str], at_end: bool) -> Hunk:
    start, anchors, heading = None, [], ""
    for header in headers:
        if numbers := _NUMBERS.fullmatch(header):
            adds_only = all(line.startswith("+") for line in written)
            start, heading = max(int(numbers[1]) - (not adds_only), 0), (numbers[3] or "").strip()
        elif anchor := header.removesuffix("@@").strip():
            anchors.append(anchor)
    lines = body_lines([f"{line}\n" for line in written])
    return Hunk(lines, start, tuple(anchors), heading, at_end, is_sequential=True)
