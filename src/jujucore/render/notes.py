"""Todos, handoffs and memory. A list's `notice` and `total` are shown as they are."""

from collections.abc import Iterable, Iterator
from typing import Final

from jujucore.render.forms import Data, Form, Forms
from jujucore.render.style import Style, lines_of


def _todos(data: Data, style: Style) -> Iterable[str]:
    columns = ("id", "status", "author", "content")
    return style.table(columns, [[todo[column] for column in columns] for todo in data["todos"]])


def _handoffs(data: Data, style: Style) -> Iterator[str]:
    word = style.word
    for handoff in data["handoffs"]:
        facts = (style.time(handoff["createdAt"]), handoff["author"])
        yield "  ".join([word(handoff["handoffId"], fg="yellow"), *map(word, facts)])
        yield from (f"    {style.text(line)}" for line in lines_of(handoff["summary"]))
        yield from (f"  next: {word(step)}" for step in handoff["nextSteps"])
        yield from (f"  blocker: {word(blocker)}" for blocker in handoff["blockers"])


def _memories(data: Data, style: Style) -> Iterator[str]:
    word = style.word
    for memory in data["memories"]:
        facts = [memory.get(key) for key in ("scope", "updatedAt", "author", "hash")]
        facts.append("archived" if memory.get("archived") else None)
        yield "  ".join([word(memory["name"], fg="magenta"), *map(word, filter(None, facts))])
        body = memory.get("content") or memory.get("excerpt", "")
        yield from (f"    {style.text(line)}" for line in lines_of(body))


FORMS: Final[Forms] = {
    "TodoList": Form(_todos, "todos id status content author updatedAt"),
    "HandoffMention": Form(
        lambda data, style: [f"Recorded as {style.word(data['handoffId'], fg='yellow')}."],
        "notice handoffId author createdAt summary",
    ),
    "HandoffList": Form(
        _handoffs, "handoffs handoffId author createdAt summary nextSteps blockers"
    ),
    "MemoryList": Form(
        _memories, "memories name scope author updatedAt archived hash content excerpt"
    ),
}
