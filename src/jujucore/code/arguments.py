"""Checks of what a script passes, which no tool's schema has seen."""

from collections.abc import Iterable, Sequence

from jujucore.errors import ErrorCode, JujuError
from jujucore.messages import well_formed


def listed(given: Sequence[str]) -> Sequence[str]:
    """The argument as a list, where one string stands for a list of one."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def check_text(**texts: object) -> None:
    for name, text in texts.items():
        if not isinstance(text, str) or well_formed(text) != text:
            raise JujuError(ErrorCode.INVALID_INPUT, f"`{name}` must be a string of valid Unicode.")


def check_positive(**numbers: int | None) -> None:
    for name, number in numbers.items():
        if number is not None and not (isinstance(number, int) and number >= 1):
            raise JujuError(ErrorCode.INVALID_INPUT, f"`{name}` must be a whole number from 1.")
