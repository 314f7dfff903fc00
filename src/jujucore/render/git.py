"""A repository, much as git shows it."""

from collections.abc import Iterator
from typing import Final

from jujucore.messages import counted
from jujucore.render.forms import Data, Form, Forms
from jujucore.render.style import Style, lines_of


def _status(data: Data, style: Style) -> Iterator[str]:
    branch = data["branch"] or "(detached)"
    state = [
        f"{branch}...{data['upstream']}" if "upstream" in data else branch,
        (data["head"] or "(no commit)")[:12],
        *(f"{side} {data[side]}" for side in ("ahead", "behind") if data.get(side)),
        f"({data['inProgress']} in progress)" if "inProgress" in data else "",
    ]
    yield f"## {style.word(' '.join(filter(None, state)), fg='green')}"
    for entry in data["entries"]:
        source = f"{entry['renamedFrom']} -> " if "renamedFrom" in entry else ""
        notes = [name for name in ("conflict", "submodule") if entry.get(name)]
        notes += [counted(entry["files"], "file")] if "files" in entry else []
        about = f" ({', '.join(notes)})" if notes else ""
        yield style.word(f"{entry['index']}{entry['worktree']} {source}{entry['path']}{about}")


def _commits(data: Data, style: Style) -> Iterator[str]:
    for commit in data["commits"]:
        facts = (commit[key] for key in ("date", "author", "subject"))
        yield "  ".join([style.word(commit["hash"][:12], fg="yellow"), *map(style.word, facts)])


def _shown(data: Data, style: Style) -> Iterator[str]:
    yield from _commits({"commits": [data["commit"]]}, style)
    yield from (f"    {style.text(line)}" for line in lines_of(data["commit"].get("body", "")))
    yield from style.diff(data["diff"])
    if data.get("content"):
        yield "==> The file in that commit <=="
        yield style.text(data["content"])


def _blame(data: Data, style: Style) -> Iterator[str]:
    yield from _commits(data, style)
    for line in data["lines"]:
        commit = style.word((line["hash"] or "uncommitted")[:12], fg="yellow")
        yield f"{commit} {line['line']}  {style.text(line['text'])}"


_COMMIT: Final = "hash subject author date parents body"

FORMS: Final[Forms] = {
    "GitStatus": Form(
        _status,
        "branch head upstream ahead behind inProgress"
        " entries path index worktree renamedFrom conflict submodule files",
    ),
    "Diff": Form(lambda data, style: style.diff(data["diff"]), "diff"),
    "Commits": Form(_commits, f"commits {_COMMIT}"),
    "Shown": Form(_shown, f"commit {_COMMIT} diff content"),
    "Blame": Form(_blame, f"lines line text commits {_COMMIT}"),
}
