"""The code tools' results for people, with places as editors can follow them."""

from collections.abc import Callable, Iterable, Iterator
from typing import Final

from jujucli.render.plain import Data, Renderers
from jujucli.terminal import text, word


def place(item: Data) -> str:
    numbers = (item[key] for key in ("line", "startLine", "column") if item.get(key))
    return ":".join([word(item["path"], fg="magenta"), *(word(n, fg="green") for n in numbers)])


def leftovers(data: Data) -> Iterator[str]:
    return (f"Left as it is: {place(each)}: {word(each['text'])}" for each in data["leftovers"])


def _listing(key: str, *fields: str) -> Callable[[Data], Iterable[str]]:
    return lambda data: (
        f"{place(each)}: {' '.join(word(each[name]) for name in fields)}" for each in data[key]
    )


def _excerpts(items: Iterable[Data]) -> Iterator[str]:
    for each in items:
        yield f"{place(each)}  {word('; '.join(each.get('reasons') or [str(each.get('score'))]))}"
        yield from (f"    {text(line)}" for line in each["excerpt"].rstrip().split("\n"))


def _impact(data: Data) -> Iterator[str]:
    yield from (f"{place(each)}: imports {word(each['via'])}" for each in data["dependents"])
    yield from (f"Test: {word(path)}" for path in data["tests"])
    yield from (f"Limitation: {word(each)}" for each in data["limitations"])


BY_RESULT: Final[Renderers] = {
    "Symbols": _listing("symbols", "kind", "qualifiedName"),
    "SymbolText": lambda data: map(text, data["content"].removesuffix("\n").split("\n")),
    "Locations": _listing("locations", "text"),
    "Diagnostics": _listing("diagnostics", "severity", "message"),
    "Impact": _impact,
    "TaskContext": lambda data: _excerpts(data["files"]),
    "Passages": lambda data: _excerpts(data["matches"]),
}
