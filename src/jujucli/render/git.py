"""A repository, much as git shows it."""

from collections.abc import Iterator
from typing import Final

from jujucli.render.plain import Data, Renderers, diff, lines_of
from jujucli.terminal import text, word


def _status(data: Data) -> Iterator[str]:
    state = [data["branch"] or "(detached)", data["head"] or "(no commit)", data.get("inProgress")]
    yield f"## {word(' '.join(filter(None, state)), fg='green')}"
    for entry in data["entries"]:
        source = f"{entry['renamedFrom']} -> " if "renamedFrom" in entry else ""
        yield word(f"{entry['index']}{entry['worktree']} {source}{entry['path']}")


def _commits(data: Data) -> Iterator[str]:
    for commit in data["commits"]:
        facts = (commit[key] for key in ("date", "author", "subject"))
        yield "  ".join([word(commit["hash"][:12], fg="yellow"), *map(word, facts)])


def _shown(data: Data) -> Iterator[str]:
    yield from _commits({"commits": [data["commit"]]})
    yield from (f"    {text(line)}" for line in lines_of(data["commit"].get("body", "")))
    yield from diff(data["diff"])
    yield from map(text, lines_of(data.get("content", "")))


def _blame(data: Data) -> Iterator[str]:
    for line in data["lines"]:
        commit = word((line["hash"] or "(uncommitted)")[:13].ljust(13), fg="yellow")
        yield f"{commit} {line['line']:>5}  {text(line['text'])}"


BY_RESULT: Final[Renderers] = {
    "GitStatus": _status,
    "Diff": lambda data: diff(data["diff"]),
    "Commits": _commits,
    "Shown": _shown,
    "Blame": _blame,
}
