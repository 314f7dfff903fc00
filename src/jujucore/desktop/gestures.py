"""What a caller may ask of the mouse and keyboard. Only the key names here reach a program."""

import json
import re
import string
from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated, ClassVar, Final, NamedTuple

import attrs

from jujucore.config import Limits
from jujucore.desktop.results import Size
from jujucore.errors import ErrorCode, JujuError
from jujucore.messages import clipped, did_you_mean, near_names
from jujucore.wire import Between, Mismatch, from_wire, to_wire

_MAC_PLACES: Final = "asdfhgzxcv_bqweryt123465=97-80]ou[ip_lj'k;\\,/nm.__`"
_MAC_FUNCTION_KEYS: Final = (122, 120, 99, 118, 96, 97, 98, 100, 101, 109, 103, 111)
# fmt: off
_CHARACTERS: Final = {
    **{each: each for each in string.ascii_lowercase + string.digits},
    "-": "minus", "=": "equal", "[": "bracketleft", "]": "bracketright", "\\": "backslash",
    ";": "semicolon", "'": "apostrophe", ",": "comma", ".": "period", "/": "slash", "`": "grave",
}
_ALIASES: Final = {
    "control": "ctrl", "option": "alt", "cmd": "meta", "command": "meta", "super": "meta",
    "esc": "escape", "page_up": "pageup", "page_down": "pagedown", " ": "space",
    **{f"arrow{way}": way for way in ("left", "right", "up", "down")},
}
# fmt: on
#: How much longer it takes to type a character that the keyboard may lack.
_SLOWER: Final = 10
_NOT_TYPABLE: Final = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f]")


class Key(NamedTuple):
    name: str
    keysym: str
    #: Its place on a US keyboard, as macOS numbers them.
    mac_code: int


_MODIFIERS: Final = (
    Key("ctrl", "Control_L", 59),
    Key("alt", "Alt_L", 58),
    Key("shift", "Shift_L", 56),
    Key("meta", "Super_L", 55),
)
_KEYS: Final = (
    *_MODIFIERS,
    Key("enter", "Return", 36),
    Key("tab", "Tab", 48),
    Key("space", "space", 49),
    Key("backspace", "BackSpace", 51),
    Key("delete", "Delete", 117),
    Key("escape", "Escape", 53),
    Key("left", "Left", 123),
    Key("right", "Right", 124),
    Key("down", "Down", 125),
    Key("up", "Up", 126),
    Key("home", "Home", 115),
    Key("end", "End", 119),
    Key("pageup", "Prior", 116),
    Key("pagedown", "Next", 121),
    Key("insert", "Insert", 114),
    *(Key(f"f{n}", f"F{n}", code) for n, code in enumerate(_MAC_FUNCTION_KEYS, 1)),
    *(Key(each, keysym, _MAC_PLACES.index(each)) for each, keysym in _CHARACTERS.items()),
)
_NAMED: Final = {name: key for key in _KEYS for name in (key.name, key.keysym.lower())}


def chord(names: Sequence[str]) -> tuple[Key, ...]:
    """Parse keys that are down together, modifiers first: `["ctrl", "s"]` or `["ctrl+s"]`."""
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


class GestureKind(StrEnum):
    CLICK = "click"
    TYPE = "type"
    KEY = "key"
    SCROLL = "scroll"
    DRAG = "drag"


class Button(StrEnum):
    LEFT = "left"
    MIDDLE = "middle"
    RIGHT = "right"


class Direction(StrEnum):
    UP = "up"
    DOWN = "down"
    LEFT = "left"
    RIGHT = "right"


#: The fields that each kind needs, and those that it also takes.
_FIELDS: Final = {
    GestureKind.CLICK: (("x", "y"), ("button", "count")),
    GestureKind.TYPE: (("text",), ()),
    GestureKind.KEY: (("keys",), ("count",)),
    GestureKind.SCROLL: (("x", "y", "direction"), ("count",)),
    GestureKind.DRAG: (("x", "y", "toX", "toY"), ("button",)),
}


# Without slots, so that a tool's arguments can inherit it beside their own base.
@attrs.frozen(kw_only=True, slots=False)
class Gesture:
    action: GestureKind
    x: Annotated[int | None, "In the snapshot's picture; for click, scroll, drag."] = None
    y: int | None = None
    to_x: Annotated[int | None, "Where a drag ends."] = None
    to_y: int | None = None
    text: Annotated[str | None, "Typed into the focused field.", Between(1)] = None
    keys: Annotated[tuple[str, ...] | None, 'Down together: ["ctrl","s"].'] = None
    button: Button | None = None
    direction: Direction | None = None
    count: Annotated[int | None, "Clicks, presses or notches; default 1.", Between(1, 50)] = None

    def alone(self) -> "Gesture":
        """Return the gesture without the fields that a subclass adds."""
        return Gesture(**{name: getattr(self, name) for name in attrs.fields_dict(Gesture)})

    def check_fields(self) -> None:
        given = to_wire(self)
        try:
            from_wire(given, Gesture)
        except Mismatch as mismatch:
            raise _invalid(str(mismatch)) from None
        needed, optional = _FIELDS[self.action]
        if missing := [name for name in needed if name not in given]:
            raise _invalid(f"{self.action} needs `{'`, `'.join(missing)}`.")
        if surplus := [name for name in given if name not in ("action", *needed, *optional)]:
            raise _invalid(f"{self.action} takes no `{'`, `'.join(surplus)}`.")

    def check(self, picture: Size, limits: Limits) -> None:
        self.check_fields()
        for x, y in self.points():
            if not (0 <= x < picture.width and 0 <= y < picture.height):
                raise _invalid(
                    f"({x}, {y}) is outside the picture of {picture.width} by {picture.height}."
                )
        if self.keys is not None:
            _check_keys(self.keys, limits)
        if self.text is not None:
            length = sum(1 if each.isascii() else _SLOWER for each in self.text)
            what = f"The text's length, at {_SLOWER} for a character beyond ASCII,"
            limits.check("desktop_text_length", length, what)
            if _NOT_TYPABLE.search(self.text):
                raise _invalid("`text` may hold no control character but tab and line feed.")

    def points(self) -> list[tuple[int, int]]:
        pairs = ((self.x, self.y), (self.to_x, self.to_y))
        return [(x, y) for x, y in pairs if x is not None and y is not None]

    def describe(self) -> str:
        _, *fields = to_wire(self).items()
        shown = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in fields)
        return " ".join([self.action, *shown])


@attrs.frozen
class Hold:
    """Keys that stay down for a time."""

    keys: tuple[str, ...]
    duration_ms: int

    action: ClassVar[str] = "hold"

    def check(self, _: Size, limits: Limits) -> None:
        _check_keys(self.keys, limits)
        if self.duration_ms < 1:
            raise _invalid("`durationMs` must be at least 1.")
        limits.check("desktop_hold_ms", self.duration_ms, "`durationMs`")

    def describe(self) -> str:
        return f"hold {'+'.join(key.name for key in chord(self.keys))} for {self.duration_ms} ms"


def _check_keys(names: tuple[str, ...], limits: Limits) -> None:
    limits.check("desktop_keys", len(chord(names)), "The number of keys")


def _invalid(message: str) -> JujuError:
    return JujuError(ErrorCode.INVALID_INPUT, message)
