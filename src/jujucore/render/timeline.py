"""The timeline as a story, and what a diff, an undo or a rewind does to each path."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime
from typing import Final

from jujucore.messages import clipped, counted, some_of
from jujucore.render.forms import Data, Form, Forms
from jujucore.render.style import Style

_MOST_LISTED: Final = 40
_LONGEST_LABEL: Final = 72
_IN_A_REWIND: Final = {
    "create": ("comes back", "green"),
    "modify": ("goes back ", "yellow"),
    "delete": ("is removed", "red"),
}
_IN_A_DIFF: Final = {
    "create": ("added   ", "green"),
    "modify": ("changed ", "yellow"),
    "delete": ("deleted ", "red"),
}


def story(
    points: Sequence[Data], changes_of: Callable[[str], Sequence[Data]], style: Style
) -> Iterator[str]:
    """Each turn stands where its newest point does, with its points beneath it in their order."""
    groups: dict[str, list[Data]] = {}
    for point in points:
        groups.setdefault(point["turnId"] or point["pointId"], []).append(point)
    for number, (key, own) in enumerate(groups.items()):
        if number:
            yield ""
        if not own[0]["turnId"]:
            yield from _point(own[0], changes_of, "", style)
            continue
        facts = [
            _time(own[-1]["time"]),
            style.word(own[-1]["by"], bold=True),
            _label(own[0]["turnLabel"], style),
        ]
        yield _joined([style.word(key, fg="magenta"), *facts, _summary(changes_of(key), style)])
        for point in reversed(own):
            is_the_turn = len(own) == 1 and point["label"] == point["turnLabel"]
            yield from _point(point, changes_of, "  ", style, is_told=is_the_turn)


def points(data: Data, style: Style) -> Iterator[str]:
    turn_id = None
    for point in data.get("points", [data]):
        if point["turnId"] not in (None, turn_id):
            yield _joined(
                [
                    style.word(point["turnId"], fg="magenta"),
                    style.word(point["by"], bold=True),
                    _label(point["turnLabel"] or "", style),
                ]
            )
        turn_id = point["turnId"]
        yield from _point(point, lambda _: (), "  " if turn_id else "", style)


def stat(files: Sequence[Data], style: Style) -> Iterator[str]:
    for file in files:
        yield _joined([_path_line(file, _IN_A_DIFF, style), _lines([file], style)])
    if files:
        yield _summary(files, style)


def patch(data: Data, style: Style) -> Iterable[str]:
    return style.diff(data["patch"])


def restores(files: Sequence[Data], style: Style, *, numbered: bool = False) -> Iterator[str]:
    """What comes back and what goes, and whose work that takes back."""
    shown = files if numbered else sorted(files, key=_by_concern)[:_MOST_LISTED]
    for number, file in enumerate(shown, 1):
        whose = style.word(f"({_by(_authors(file), style)})", dim=True) if file.get("by") else ""
        lead = f"{number:>{len(str(len(files)))}}" if numbered else ""
        yield "  " + _joined([lead, _path_line(file, _IN_A_REWIND, style), whose])
    if rest := sorted(files, key=_by_concern)[len(shown) :]:
        counts = Counter(
            (_IN_A_REWIND[f["op"]][0].strip(), f.get("by") and _authors(f)) for f in rest
        )
        for (fate, by), count in counts.items():
            yield f"  {fate}  {count:,} more" + (f"  ({style.word(_by(by, style))})" if by else "")


def not_restored(missed: Sequence[Data], style: Style) -> Iterator[str]:
    for each in missed[:_MOST_LISTED]:
        why = style.word(f"{each['path']}: {each['reason']}")
        yield f"  {style.word('not restored', fg='red')}  {why}"
    if len(missed) > _MOST_LISTED:
        yield f"  and {len(missed) - _MOST_LISTED:,} more that are not"


def rewound(data: Data, style: Style) -> Iterator[str]:
    yield from restores(data["files"], style)
    yield from not_restored(data["notRestored"], style)
    if data["changesetId"] and (left := len(data["notRestored"])):
        again = style.call("rewind", point=data["pointId"])
        yield f"Rewound, but for {counted(left, 'path')}. To try the rest again: {again}"
        yield f"To take the rewind back: {style.call('rewind', point=data['undoPointId'])}"
    elif data["changesetId"]:
        yield f"Rewound. To take that back: {style.call('rewind', point=data['undoPointId'])}"


def _rewound(data: Data, style: Style) -> Iterator[str]:
    yield from rewound(data, style)
    if not data["changesetId"]:
        yield "Nothing has changed." if data["files"] else "The folder is as it was then."


def _point(
    point: Data,
    changes_of: Callable[[str], Sequence[Data]],
    indent: str,
    style: Style,
    *,
    is_told: bool = False,
) -> Iterator[str]:
    lead = [style.word(point["pointId"], fg="yellow"), _time(point["time"])]
    if point.get("isGap"):
        yield indent + _joined(
            [*lead, style.word("not recorded:", fg="red"), style.word(point["label"])]
        )
        return
    files = changes_of(point["pointId"])
    label = point["label"] or some_of([file["path"] for file in files], 3)
    who = "" if indent or point["cause"] == "outside" else style.word(point["by"], bold=True)
    marks = [style.word(f"[{name}]", fg="cyan") for name in point["names"]]
    undone = style.word("(undone)", dim=True) if point.get("isUndone") else ""
    facts = [
        f"{point['cause']:7}",
        who,
        *([] if is_told else [_label(label, style), _summary(files, style)]),
        undone,
        *marks,
    ]
    yield indent + _joined([*lead, *facts])
    for file in files:
        if file.get("summary"):
            yield f"{indent}    {style.word(file['path'])}: {style.word(file['summary'])}"


def _summary(files: Sequence[Data], style: Style) -> str:
    kinds = Counter(file["kind"] for file in files)
    parts = [counted(kinds["file"], "file") if kinds["file"] else ""]
    parts.append(f"{kinds['ignored']:,} ignored" if kinds["ignored"] else "")
    parts.append(counted(kinds["secret"], "secret") if kinds["secret"] else "")
    parts.append("git" if kinds["git"] else "")
    counts = ", ".join(filter(None, parts))
    return " ".join(
        filter(None, [_lines(files, style), style.word(f"({counts})", dim=True) if counts else ""])
    )


def _lines(files: Sequence[Data], style: Style) -> str:
    added, removed = (sum(file.get(key) or 0 for file in files) for key in ("added", "removed"))
    if not (added or removed):
        return ""
    return f"{style.word(f'+{added:,}', fg='green')} {style.word(f'-{removed:,}', fg='red')}"


def _path_line(file: Data, words: dict[str, tuple[str, str]], style: Style) -> str:
    fate, colour = words[file["op"]]
    path = file["path"] + ("/" if file.get("type") == "directory" and file["kind"] != "git" else "")
    about = file.get("summary") or (file["kind"] if file["kind"] != "file" else "")
    if file["kind"] == "git" and file["op"] != "modify":
        about = "the whole repository"
    return f"{style.word(fate, fg=colour)}  {style.word(path)}" + (
        f": {style.word(about)}" if about else ""
    )


def _by_concern(file: Data) -> tuple[bool, bool]:
    """A list that is cut must still show git, secrets and the owner's own work."""
    is_a_persons = bool({"owner", "background"} & {*(file.get("by") or "").split(", ")})
    return file["kind"] not in ("git", "secret"), not is_a_persons or file["kind"] == "ignored"


def _authors(file: Data) -> str:
    """An ignored file that changed while nothing ran is more often a program's than a person's."""
    names, is_ignored = file["by"].split(", "), file["kind"] == "ignored"
    return ", ".join("owner's program" if is_ignored and n == "owner" else n for n in names)


def _by(authors: str, style: Style) -> str:
    return "changed by " + ", ".join(style.authors.get(name, name) for name in authors.split(", "))


def _label(label: str, style: Style) -> str:
    return style.word(clipped(" ".join(label.split()), _LONGEST_LABEL))


def _time(stamp: str) -> str:
    local = datetime.fromisoformat(stamp).astimezone()
    return f"{local:%T}" if local.date() == date.today() else f"{local:%F %R}"


def _joined(parts: Iterable[str]) -> str:
    return "  ".join(filter(None, parts)).rstrip()


_POINT: Final = "pointId time cause by label names turnId turnLabel isUndone isGap"
_FILES: Final = "files path op kind type by summary added removed"

FORMS: Final[Forms] = {
    "Point": Form(points, _POINT),
    "Points": Form(points, f"points {_POINT}"),
    "TimelineDiff": Form(patch, f"patch {_FILES}"),
    "Rewound": Form(_rewound, f"pointId undoPointId changesetId notRestored reason {_FILES}"),
}
