"""A lazy result that can resume where it stopped."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from itertools import islice
from typing import Final, Generic, NamedTuple, TypeVar

import attrs

from jujucore.messages import some_of
from jujucore.tree import TreeEntry

T = TypeVar("T")


class Position(NamedTuple):
    key: str = ""
    line: int = 0


START: Final = Position()


@attrs.frozen
class Scan(Generic[T]):
    """`steps` gives each item with the position that finds it again.

    Between items it gives positions alone, so that a caller can stop on time. `warnings` speaks of
    what has been passed so far.
    """

    steps: Generator[tuple[Position, T | None], None, None]
    warnings: Callable[[], tuple[str, ...]]

    def take(self, most: int | None = None) -> tuple[T, ...]:
        with closing(self.steps):
            return tuple(islice((item for _, item in self.steps if item is not None), most))


def left_out(unread: Sequence[str], ignored: Sequence[TreeEntry]) -> tuple[str, ...]:
    notes = []
    if ignored:
        names = some_of([entry.key for entry in ignored])
        notes.append(f"These ignored paths were left out (includeIgnored shows them): {names}.")
    if unread:
        notes.append(f"These paths were left out as unreadable or too deep: {some_of(unread)}.")
    return tuple(notes)
