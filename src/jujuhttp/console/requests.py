"""A request of the console's page: its fields, and the thing that it names."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from jujucore import ErrorCode, JujuError
from jujucore.wire import Mismatch, from_wire

_T = TypeVar("_T")


def parsed(given: Mapping[str, Any], kind: type[_T]) -> _T:
    try:
        return from_wire(given, kind, lenient=True)
    except Mismatch as mismatch:
        raise mismatch.as_error() from None


def named(table: Mapping[str, Callable[[], object]], name: str) -> Callable[[], object]:
    if name not in table:
        raise JujuError(ErrorCode.NOT_FOUND, "The console has no such thing.")
    return table[name]
