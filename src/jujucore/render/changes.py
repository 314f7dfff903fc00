"""Plans, changesets and the audit trail."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Final

from jujucore.messages import counted
from jujucore.render.code import place
from jujucore.render.forms import Data, Form, Forms
from jujucore.render.style import Style, lines_of

_OP_COLOURS: Final = {"create": "green", "delete": "red", "modify": "yellow", "move": "cyan"}
_FILES_IN_LOG: Final = 8
_FILES_IN_A_CHANGE: Final = 20

DIFF_CUT: Final = "(the rest of this diff is left out)"


def _changed(data: Data, style: Style) -> Iterator[str]:
    """A plan shows its diffs. A change that is made has one line for each file."""
    if data.get("planId"):
        yield from with_diffs(data["files"], style)
        for each in data.get("leftovers", ()):
            yield f"Left as it is: {place(each, style)}: {style.word(each['text'])}"
        apply = style.call("apply_changes", planId=data["planId"], planHash=data["planHash"])
        yield f"Nothing has changed yet. To apply: {apply}"
        return
    lines = list(_made(data["files"], style))
    if not data["changesetId"]:
        yield "Nothing has changed."
    elif len(lines) == 1:
        yield f"{lines[0]} ({style.word(data['changesetId'], fg='yellow')})"
    else:
        yield from (*lines, recorded(data, style))


def _made(files: Iterable[Data], style: Style) -> Iterator[str]:
    """After the first few, the files that have no note of their own are only counted."""
    others = defaultdict[str, list[str]](list)
    for number, file in enumerate(files):
        diff = file["diff"] or ""
        if number < _FILES_IN_A_CHANGE or _notes(lines_of(diff)):
            yield _file_line(file, style) + _size(diff, style)
        else:
            others[file["op"]].append(posixpath.dirname(file["path"]))
    for op, folders in others.items():
        where = f" in {shared}/" if (shared := posixpath.commonpath(folders)) else ""
        yield style.word(f"{op} {counted(len(folders), 'more path')}{where}")


def _notes(lines: Iterable[str]) -> list[str]:
    return [
        each for each in takewhile(lambda line: line.startswith("("), lines) if each != DIFF_CUT
    ]


def recorded(data: Data, style: Style) -> str:
    return f"Recorded as {style.word(data['changesetId'], fg='yellow')}."


def changesets(data: Data, style: Style) -> Iterator[str]:
    word = style.word
    for changeset in data["changesets"]:
        undoes = f" of {changeset['undoes']}" if "undoes" in changeset else ""
        facts = [
            style.time(changeset["createdAt"]),
            changeset["principal"],
            changeset["source"] + undoes,
        ]
        status = word(changeset["status"], fg=None if changeset["status"] == "committed" else "red")
        status += "" if changeset.get("undoable", True) else "  (can no longer be undone)"
        yield "  ".join([word(changeset["changesetId"], fg="yellow"), *map(word, facts), status])
        files = changeset["files"]
        if any(file["diff"] is not None for file in files):
            yield from with_diffs(files, style)
            continue
        yield from (f"    {_file_line(file, style)}" for file in files[:_FILES_IN_LOG])
        if len(files) > _FILES_IN_LOG:
            yield f"    and {len(files) - _FILES_IN_LOG:,} more"


def events(data: Data, style: Style) -> Iterable[str]:
    columns = ("operationId", "principal", "tool", "phase", "code", "subject", "target")
    headings = ("time", "operation", "by", "tool", "phase", "code", "subject", "target")
    rows = [
        [style.time(each["at"]), *(each.get(c, "") for c in columns)] for each in data["events"]
    ]
    return style.table(headings, rows)


def with_diffs(files: Iterable[Data], style: Style) -> Iterator[str]:
    for file in files:
        yield _file_line(file, style)
        yield from style.diff(file["diff"] or "")


def _file_line(file: Data, style: Style) -> str:
    word = style.word
    target = f" -> {word(file['destination'])}" if "destination" in file else ""
    kind = f" ({word(file['type'])})" if "type" in file else ""
    return f"{word(file['op'], fg=_OP_COLOURS.get(file['op']))} {word(file['path'])}{target}{kind}"


def _size(diff: str, style: Style) -> str:
    """The counts of lines, unless the diff ends in a note that it is cut, and its first notes."""
    lines = lines_of(diff)
    notes = _notes(lines)
    hunks = diff.partition("\n@@")[2]
    if hunks and not lines[-1].startswith("("):
        added, removed = hunks.count("\n+"), hunks.count("\n-")
        notes.insert(0, f"+{added} -{removed}")
    return "".join(f" {style.word(note)}" for note in notes)


_FILES: Final = "changesetId files path op hash diff destination type"
_CHANGED: Final = Form(
    _changed, f"{_FILES} planId planHash expiresAt leftovers line text", tells_cuts=True
)

FORMS: Final[Forms] = {
    "Changed": _CHANGED,
    "Plan": _CHANGED,
    "RenamePlan": _CHANGED,
    "Changesets": Form(
        changesets, f"{_FILES} changesets status source principal createdAt undoes undoable"
    ),
    "AuditEvents": Form(
        events,
        "events seq operationId at principal tool phase durationMs inputDigest code subject"
        " target approvalId",
    ),
}
