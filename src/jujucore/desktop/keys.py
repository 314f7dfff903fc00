"""The keys that can be pressed. Only a name from this table ever reaches a program."""

import string
from collections.abc import Sequence
from typing import Final, NamedTuple

from jujucore.errors import ErrorCode, JujuError
from jujucore.messages import clipped, did_you_mean, near_names


class Key(NamedTuple):
    name: str
    keysym: str
    #: Its place on a US keyboard, as macOS numbers them.
    mac_code: int


_MAC_PLACES: Final = "asdfhgzxcv_bqweryt123465=97-80]ou[ip_lj'k;\\,/nm.__`"
_MAC_FUNCTION_KEYS: Final = (122, 120, 99, 118, 96, 97, 98, 100, 101, 109, 103, 111)
# fmt: off
_CHARACTERS: Final = {
    **{each: each for each in string.ascii_lowercase + string.digits},
    "-": "minus", "=": "equal", "[": "bracketleft", "]": "bracketright", "\\": "backslash",
    ";": "semicolon", "'": "apostrophe", ",": "comma", ".": "period", "/": "slash", "`": "grave",
}
_MODIFIERS: Final = (
    Key("ctrl", "Control_L", 59), Key("alt", "Alt_L", 58), Key("shift", "Shift_L", 56),
    Key("meta", "Super_L", 55),
)
_KEYS: Final = (
    *_MODIFIERS,
    Key("enter", "Return", 36), Key("tab", "Tab", 48), Key("space", "space", 49),
    Key("backspace", "BackSpace", 51), Key("delete", "Delete", 117), Key("escape", "Escape", 53),
    Key("left", "Left", 123), Key("right", "Right", 124), Key("down", "Down", 125),
    Key("up", "Up", 126), Key("home", "Home", 115), Key("end", "End", 119),
    Key("pageup", "Prior", 116), Key("pagedown", "Next", 121), Key("insert", "Insert", 114),
    *(Key(f"f{n}", f"F{n}", code) for n, code in enumerate(_MAC_FUNCTION_KEYS, 1)),
    *(Key(each, keysym, _MAC_PLACES.index(each)) for each, keysym in _CHARACTERS.items()),
)
_ALIASES: Final = {
    "control": "ctrl", "option": "alt", "cmd": "meta", "command": "meta", "super": "meta",
    "esc": "escape", "page_up": "pageup", "page_down": "pagedown", " ": "space",
    **{f"arrow{way}": way for way in ("left", "right", "up", "down")},
}
# fmt: on
_NAMED: Final = {name: key for key in _KEYS for name in (key.name, key.keysym.lower())}


def chord(names: Sequence[str]) -> tuple[Key, ...]:
    """Keys that are down together, modifiers first: `["ctrl", "s"]`, or `["ctrl+s"]`."""
    if isinstance(names, str) or not names:
        raise JujuError(ErrorCode.INVALID_INPUT, "`keys` must be a list of at least one key.")
    found = dict.fromkeys(map(_key, names[0].split("+") if len(names) == 1 else names))
    return tuple(sorted(found, key=lambda key: key not in _MODIFIERS))


def _key(name: str) -> Key:
    if key := _NAMED.get(_ALIASES.get(name.lower(), name.lower())):
        return key
    words = ", ".join(key.name for key in _KEYS if len(key.name) > 1)
    raise JujuError(
        ErrorCode.INVALID_INPUT,
        f"There is no key {clipped(name)!r}.{did_you_mean(near_names(name, _NAMED, 1))}",
        recovery=f"Name keys that are down together: unshifted characters, or {words}.",
    )
