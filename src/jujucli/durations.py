"""Lengths of time, as people type them."""

import re
from typing import Final

import click

_UNIT_MS: Final = {"s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000}
_PART: Final = r"([0-9]{1,9})([smhd])"


class Duration(click.ParamType[int]):
    """`90s`, `10m`, `1h30m` or `7d`, as milliseconds."""

    name = "duration"

    def convert(
        self, value: object, param: click.Parameter | None, ctx: click.Context | None
    ) -> int:
        typed = str(value).strip().lower()
        total = sum(int(number) * _UNIT_MS[unit] for number, unit in re.findall(_PART, typed))
        if not (total and re.fullmatch(f"(?:{_PART})+", typed)):
            self.fail(f"{value!r} is not a time such as 90s, 10m, 1h30m or 7d.", param, ctx)
        return total
