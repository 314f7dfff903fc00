"""The timeline as a story, and what a diff, an undo or a rewind does to each path."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime
from typing import Final

from jujucli.render.plain import Data, Renderers, diff
from jujucli.terminal import word
from jujucore.messages import clipped, counted, some_of

_MOST_LISTED: Final = 40
_LONGEST_LABEL: Final = 72
_AUTHORS: Final = {
    "owner": "you",
    "owner's command": "a command of yours",
    "background": "you or a background job",
}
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


def story(points: Sequence[Data], changes_of: Callable[[str], Sequence[Data]]) -> Iterator[str]:
    """Each turn stands where its newest point does, with its points beneath it in their order."""
    groups: dict[str, list[Data]] = {}
    for point in points:
        groups.setdefault(point["turnId"] or point["pointId"], []).append(point)
    for number, (key, own) in enumerate(groups.items()):
        if number:
            yield ""
        if not own[0]["turnId"]:
            yield from _point(own[0], changes_of, "")
            continue
        facts = [
            _time(own[-1]["time"]),
            word(own[-1]["by"], bold=True),
            _label(own[0]["turnLabel"]),
        ]
        yield _joined([word(key, fg="magenta"), *facts, _summary(changes_of(key))])
        for point in reversed(own):
            is_the_turn = len(own) == 1 and point["label"] == point["turnLabel"]
            yield from _point(point, changes_of, "  ", is_told=is_the_turn)


def points(data: Data) -> Iterator[str]:
    for point in data.get("points", [data]):
        yield from _point(point, lambda _: (), "")


def stat(files: Sequence[Data]) -> Iterator[str]:
    for file in files:
        yield _joined([_path_line(file, _IN_A_DIFF), _lines([file])])
    if files:
        yield _summary(files)


def patch(data: Data) -> Iterable[str]:
    return diff(data["patch"])


def restores(files: Sequence[Data], *, numbered: bool = False) -> Iterator[str]:
    """What comes back and what goes, and whose work that takes back."""
    shown = files if numbered else sorted(files, key=_by_concern)[:_MOST_LISTED]
    for number, file in enumerate(shown, 1):
        whose = word(f"({_by(file['by'])})", dim=True) if file.get("by") else ""
        lead = f"{number:>{len(str(len(files)))}}" if numbered else ""
        yield "  " + _joined([lead, _path_line(file, _IN_A_REWIND), whose])
    if rest := sorted(files, key=_by_concern)[len(shown) :]:
        counts = Counter((_IN_A_REWIND[f["op"]][0].strip(), f.get("by")) for f in rest)
        for (fate, by), count in counts.items():
            yield f"  {fate}  {count:,} more" + (f"  ({word(_by(by))})" if by else "")


def not_restored(missed: Sequence[Data]) -> Iterator[str]:
    for each in missed[:_MOST_LISTED]:
        why = word(f"{each['path']}: {each['reason']}")
        yield f"  {word('not restored', fg='red')}  {why}"
    if len(missed) > _MOST_LISTED:
        yield f"  and {len(missed) - _MOST_LISTED:,} more that are not"


def rewound(data: Data) -> Iterator[str]:
    yield from restores(data["files"])
    yield from not_restored(data["notRestored"])
    if data["changesetId"] and data["notRestored"]:
        yield f"To try the rest again: juju rewind {word(data['pointId'], fg='yellow')}"
    if data["changesetId"]:
        yield f"Rewound. To take that back: juju rewind {word(data['undoPointId'], fg='yellow')}"


def _point(
    point: Data, changes_of: Callable[[str], Sequence[Data]], indent: str, *, is_told: bool = False
) -> Iterator[str]:
    lead = [word(point["pointId"], fg="yellow"), _time(point["time"])]
    if point.get("isGap"):
        yield indent + _joined([*lead, word("not recorded:", fg="red"), word(point["label"])])
        return
    files = changes_of(point["pointId"])
    label = point["label"] or some_of([file["path"] for file in files], 3)
    who = "" if indent or point["cause"] == "outside" else word(point["by"], bold=True)
    marks = [word(f"[{name}]", fg="cyan") for name in point["names"]]
    undone = word("(undone)", dim=True) if point.get("isUndone") else ""
    facts = [
        f"{point['cause']:7}",
        who,
        *([] if is_told else [_label(label), _summary(files)]),
        undone,
        *marks,
    ]
    yield indent + _joined([*lead, *facts])
    for file in files:
        if file.get("summary"):
            yield f"{indent}    {word(file['path'])}: {word(file['summary'])}"


def _summary(files: Sequence[Data]) -> str:
    kinds = Counter(file["kind"] for file in files)
    parts = [counted(kinds["file"], "file") if kinds["file"] else ""]
    parts.append(f"{kinds['ignored']:,} ignored" if kinds["ignored"] else "")
    parts.append(counted(kinds["secret"], "secret") if kinds["secret"] else "")
    parts.append("git" if kinds["git"] else "")
    counts = ", ".join(filter(None, parts))
    return " ".join(filter(None, [_lines(files), word(f"({counts})", dim=True) if counts else ""]))


def _lines(files: Sequence[Data]) -> str:
    added, removed = (sum(file.get(key) or 0 for file in files) for key in ("added", "removed"))
    if not (added or removed):
        return ""
    return f"{word(f'+{added:,}', fg='green')} {word(f'-{removed:,}', fg='red')}"


def _path_line(file: Data, words: dict[str, tuple[str, str]]) -> str:
    fate, colour = words[file["op"]]
    path = file["path"] + ("/" if file.get("type") == "directory" and file["kind"] != "git" else "")
    about = file.get("summary") or (file["kind"] if file["kind"] != "file" else "")
    if file["kind"] == "git" and file["op"] != "modify":
        about = "the whole repository"
    return f"{word(fate, fg=colour)}  {word(path)}" + (f": {word(about)}" if about else "")


def _by_concern(file: Data) -> tuple[bool, bool]:
    """A list that is cut must still show git, secrets and the owner's own work."""
    is_a_persons = bool({"owner", "background"} & {*(file.get("by") or "").split(", ")})
    return file["kind"] not in ("git", "secret"), not is_a_persons or file["kind"] == "ignored"


def _by(authors: str) -> str:
    return "changed by " + ", ".join(_AUTHORS.get(name, name) for name in authors.split(", "))


def _label(label: str) -> str:
    return word(clipped(" ".join(label.split()), _LONGEST_LABEL))


def _time(stamp: str) -> str:
    local = datetime.fromisoformat(stamp).astimezone()
    return f"{local:%T}" if local.date() == date.today() else f"{local:%F %R}"


def _joined(parts: Iterable[str]) -> str:
    return "  ".join(filter(None, parts)).rstrip()


BY_RESULT: Final[Renderers] = {
    "Point": points,
    "Points": points,
    "TimelineDiff": patch,
    "Rewound": rewound,
}
