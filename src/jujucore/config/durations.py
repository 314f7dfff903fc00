"""Lengths of time, as people type them."""

import re
from datetime import timedelta
from typing import Final

from jujucore.errors import ErrorCode, JujuError
from jujucore.messages import clipped

_UNIT_MS: Final = {"s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000}
_PART: Final = r"([0-9]{1,12})([smhd])"


def milliseconds(duration: str | timedelta) -> int:
    """Convert a duration, which must be a second or more."""
    typed, total = str(duration).strip().lower(), 0
    if isinstance(duration, timedelta):
        total = int(duration.total_seconds()) * 1000
    elif re.fullmatch(f"(?:{_PART}){{1,4}}", typed):
        total = sum(int(number) * _UNIT_MS[unit] for number, unit in re.findall(_PART, typed))
    if total < 1:
        message = f"{clipped(str(duration))!r} is not a length of time."
        raise JujuError(ErrorCode.INVALID_INPUT, message, recovery="Write 90s, 10m, 1h30m or 7d.")
    return total
