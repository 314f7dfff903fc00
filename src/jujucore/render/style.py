"""How the parts of a result are written. A terminal adds colours and escapes to this."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar


class Style:
    """Plain text for a model, in which contents stay exactly as they are."""

    #: What the reader calls those who change files.
    authors: ClassVar[Mapping[str, str]] = {
        "background": "the owner or a background job",
        "owner's program": "the owner or a program of theirs",
    }

    def text(self, content: str) -> str:
        return content

    def word(self, value: object, **colours: Any) -> str:
        """Write a path, name or id so that it stays on its line."""
        text = str(value)
        if text.isprintable():
            return text
        return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)

    def time(self, stamp: str) -> str:
        return stamp

    def diff(self, body: str) -> Iterable[str]:
        return lines_of(body)

    def table(self, headings: Sequence[str], rows: Sequence[Sequence[object]]) -> Iterable[str]:
        return ("  ".join(filter(None, map(self.word, row))) for row in rows)

    def call(self, tool: str, **arguments: object) -> str:
        """Write the call that the reader can make next."""
        return f"{tool} {json.dumps(arguments, separators=(',', ':'))}"


def lines_of(body: str) -> list[str]:
    return body.removesuffix("\n").split("\n") if body else []
