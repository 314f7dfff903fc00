"""Ordering new rows so that SQLite's pages fill up.

SQLite begins a new page when the next row does not fit the last one. With rows of a few kilobytes
that leaves an eighth of the file empty. The sizes only decide an order, so they need not be exact.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from typing import Final, TypeVar

T = TypeVar("T")

_PAGE: Final = 4096
_ROOM: Final = _PAGE - 8
_ROW_OVERHEAD: Final = 4
_CELL_OVERHEAD: Final = 11
_MOST_IN_PAGE, _LEAST_IN_PAGE = _PAGE - 35, 489


def filling_pages(rows: Iterable[T], size_of: Callable[[T], int]) -> Iterator[T]:
    """Yield each time the largest row that still fits the page."""
    waiting = sorted(rows, key=lambda row: _in_page(size_of(row)))
    sizes, room = [_in_page(size_of(row)) for row in waiting], _ROOM
    while waiting:
        if (at := bisect_right(sizes, room) - 1) < 0:
            at, room = len(sizes) - 1, _ROOM
        room -= sizes.pop(at)
        yield waiting.pop(at)


def _in_page(size: int) -> int:
    """What a row takes of its page. The rest fills overflow pages (sqlite.org/fileformat)."""
    size += _ROW_OVERHEAD
    if size > _MOST_IN_PAGE:
        size = _LEAST_IN_PAGE + (size - _LEAST_IN_PAGE) % (_PAGE - 4)
    return (size if size <= _MOST_IN_PAGE else _LEAST_IN_PAGE) + _CELL_OVERHEAD
