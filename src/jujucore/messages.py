"""Small helpers for messages: near names, short lists, sizes, times and clean text."""

import difflib
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence

_SURROGATE = re.compile("[\ud800-\udfff]")
_UNIT_MS = {"day": 86_400_000, "hour": 3_600_000, "minute": 60_000, "second": 1000}


def near_names(typed: str, known: Iterable[str], most: int = 3) -> list[str]:
    """The known names that `typed` most likely meant, best first."""
    by_letters: dict[str, list[str]] = {}
    for name in known:
        by_letters.setdefault(_letters(name), []).append(name)
    wanted = _letters(typed[:200])
    close = difflib.get_close_matches(wanted, by_letters, most, cutoff=0.7)
    if not close and len(wanted) > 2:
        close = [
            name for name in by_letters if len(name) > 2 and (wanted in name or name in wanted)
        ]
    return [name for letters in close for name in by_letters[letters]][:most]


def miswritten(name: str, present: Collection[str]) -> str | None:
    """If `name` is missing, a present name that differs from it only in case or padding."""
    twins = (each for each in present if each.strip().casefold() == name.casefold())
    return None if name in present else next(twins, None)


def did_you_mean(names: Sequence[str]) -> str:
    """A sentence to append to a message, or nothing."""
    return f" Did you mean {' or '.join(names)}?" if names else ""


def some_of(names: Sequence[object], most: int = 5) -> str:
    shown = ", ".join(str(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def size_in_words(size: float) -> str:
    """A number of bytes as people say it, such as "4 MiB" or "1.5 GiB"."""
    if size < 1024:
        return counted(round(size), "byte")
    for unit in ("KiB", "MiB", "GiB", "TiB"):
        size /= 1024
        if size < 1023.5 or unit == "TiB":
            break
    return f"{_rounded(size)} {unit}"


def duration_in_words(ms: int) -> str:
    """A length of time as people say it, such as "90 seconds" or "1.5 days"."""
    if 0 < ms < 1000:
        return counted(ms, "millisecond")
    fitting = [(unit, size) for unit, size in _UNIT_MS.items() if size <= ms] or [("second", 1000)]
    # A whole number of a smaller unit is exact, so it is preferred while it is short.
    whole = ((unit, size) for unit, size in fitting if ms % size == 0 and ms // size < 1000)
    unit, size = next(whole, fitting[0])
    number = _rounded(ms / size)
    return f"1 {unit}" if number == "1" else f"{number} {unit}s"


def amount_in_words(limit_name: str, amount: int) -> str:
    """An amount in the unit that ends a limit's name, as in `file_bytes` or `git_ms`."""
    if limit_name.endswith("_bytes"):
        return size_in_words(amount)
    if limit_name.endswith("_ms"):
        return duration_in_words(amount)
    if limit_name.endswith("_days"):
        return counted(amount, "day")
    return f"{amount:,}"


def clipped(text: str, length: int = 80) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def describe_character(character: str) -> str:
    names = {"\t": "TAB", "\n": "LINE FEED", "\r": "CARRIAGE RETURN"}
    name = names.get(character) or unicodedata.name(character, "")
    return f"{character!r} ({f'U+{ord(character):04X} {name}'.strip()})"


def well_formed(text: str) -> str:
    """Replace lone surrogates, which stand for undecodable bytes in a file's name, by U+FFFD."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _letters(name: str) -> str:
    return re.sub(r"[-_ ]", "", name.casefold())


def _rounded(number: float) -> str:
    return f"{number:.1f}".removesuffix(".0") if number < 100 else f"{number:,.0f}"
