"""Knowing a password again, wherever a page repeats it."""

import json
import re
from collections.abc import Iterable
from typing import Final
from urllib.parse import quote, quote_plus

from jujucore.secrets import MASK

HIDDEN: Final = MASK.decode()

# A shorter password is hidden only where it stands alone, or no text would be left.
_SHORTEST_INSIDE: Final = 4
_LONGEST_SOUGHT: Final = 256


class Passwords:
    """Those that were seen lately. They are only ever in memory."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._known: dict[str, None] = {}
        self._pattern: re.Pattern[str] | None = None

    def add(self, values: Iterable[str]) -> None:
        if new := [value for value in values if value and value not in self._known]:
            self._known = dict.fromkeys([*self._known, *new][-self._most :])
            forms = {form for value in self._known for form in _forms(value)}
            longest_first = sorted(forms, key=len, reverse=True)
            self._pattern = re.compile("|".join(map(_sought, longest_first)))

    def hide(self, text: str) -> str:
        return self._pattern.sub(HIDDEN, text) if self._pattern else text


def _forms(value: str) -> set[str]:
    """As a snapshot, a script or an address would show it."""
    sent = quote_plus(value, "*", errors="replace").replace("~", "%7E")
    escaped = (quote(value, safe, errors="replace") for safe in ("", "!'()*"))
    return {value, " ".join(value.split()) or value, json.dumps(value)[1:-1], sent, *escaped}


def _sought(form: str) -> str:
    escaped = re.escape(form[:_LONGEST_SOUGHT]) + "(?s:.*)" * (len(form) > _LONGEST_SOUGHT)
    return escaped if len(form) >= _SHORTEST_INSIDE else rf"(?<!\w){escaped}(?!\w)"


def is_named_like_a_password(name: str) -> bool:
    return bool(re.search(r"(?i)pass(word|phrase|code|wort)|\bpin\b", name))
