"""Todos, handoffs and memory."""

from collections.abc import Iterable, Iterator
from typing import Final

from jujucli.render.plain import Data, Renderers, lines_of, table
from jujucli.terminal import text, word


def _todos(data: Data) -> Iterable[str]:
    columns = ("id", "status", "author", "content")
    return table(columns, [[todo[column] for column in columns] for todo in data["todos"]])


def _handoffs(data: Data) -> Iterator[str]:
    for handoff in data["handoffs"]:
        facts = (handoff["createdAt"], handoff["author"])
        yield "  ".join([word(handoff["handoffId"], fg="yellow"), *map(word, facts)])
        yield from (f"    {text(line)}" for line in lines_of(handoff["summary"]))
        yield from (f"  next: {word(step)}" for step in handoff["nextSteps"])
        yield from (f"  blocker: {word(blocker)}" for blocker in handoff["blockers"])


def _memories(data: Data) -> Iterator[str]:
    for memory in data["memories"]:
        facts = [memory.get(key) for key in ("scope", "updatedAt", "author", "hash")]
        facts.append("archived" if memory.get("archived") else None)
        yield "  ".join([word(memory["name"], fg="magenta"), *map(word, filter(None, facts))])
        body = memory.get("content") or memory.get("excerpt", "")
        yield from (f"    {text(line)}" for line in lines_of(body))


BY_RESULT: Final[Renderers] = {
    "TodoList": _todos,
    "HandoffMention": lambda data: [f"Recorded as {word(data['handoffId'], fg='yellow')}."],
    "HandoffList": _handoffs,
    "MemoryList": _memories,
}
