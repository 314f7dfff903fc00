"""One thing to do on a page."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Annotated, Final

import attrs

from jujucore.errors import ErrorCode, JujuError
from jujucore.wire import Between


class MoveKind(StrEnum):
    CLICK = "click"
    TYPE = "type"
    SELECT = "select"
    KEY = "key"
    SCROLL = "scroll"
    NAVIGATE = "navigate"
    WAIT = "wait"
    CLOSE_POPUP = "close_popup"


# What each needs, and what more it takes.
_FIELDS: Final[Mapping[MoveKind, tuple[set[str], set[str]]]] = {
    MoveKind.CLICK: ({"ref"}, set()),
    MoveKind.TYPE: ({"ref", "text"}, {"key"}),
    MoveKind.SELECT: ({"ref", "text"}, set()),
    MoveKind.KEY: ({"key"}, {"ref"}),
    MoveKind.SCROLL: (set(), {"ref", "pixels"}),
    MoveKind.NAVIGATE: (set(), {"url"}),
    MoveKind.WAIT: (set(), {"text", "ms"}),
    MoveKind.CLOSE_POPUP: (set(), set()),
}


# Without slots, so that a tool's arguments can inherit it beside their own base.
@attrs.frozen(kw_only=True, slots=False)
class Move:
    action: MoveKind
    ref: Annotated[str | None, "The element, such as e7."] = None
    role: Annotated[str | None, "With name, instead of ref."] = None
    name: str | None = None
    nth: Annotated[int | None, "Which match, from 1.", Between(1)] = None
    text: Annotated[str | None, "To fill in, select or wait for."] = attrs.field(
        default=None, repr=False
    )
    key: Annotated[str | None, "Such as Enter or Control+a; also after type."] = None
    url: Annotated[str | None, "May be relative; none reloads."] = None
    pixels: Annotated[int | None, "Down; negative is up.", Between(-(10**6), 10**6)] = None
    ms: Annotated[int | None, "How long to wait.", Between(1)] = None
    accept_dialog: Annotated[bool, "Else a confirm or prompt is dismissed."] = False

    def check_fields(self) -> None:
        if self.action not in _FIELDS:
            raise _invalid(f"`action` must be one of {', '.join(MoveKind)}.")
        if (self.ref and self.role) or (not self.role and (self.name or self.nth)):
            raise _invalid("Name the element by `ref`, or else by `role` and `name`.")
        given = {f for f in ("text", "key", "url", "pixels", "ms") if getattr(self, f) is not None}
        given |= {"ref"} if self.ref or self.role else set()
        needed, taken = _FIELDS[self.action]
        for field in sorted(needed - given):
            raise _invalid(f"{self.action} needs `{field}`.")
        for field in sorted(given - needed - taken):
            raise _invalid(f"{self.action} takes no `{field}`.")


def _invalid(message: str) -> JujuError:
    return JujuError(ErrorCode.INVALID_INPUT, message)
