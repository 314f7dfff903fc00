"""A real browser, one observed step at a time: `ws.browser`. Playwright loads on the first open."""

from jujucore.web.browser.chromium import find_chromium
from jujucore.web.browser.moves import Move, MoveKind
from jujucore.web.browser.observations import (
    HIDDEN,
    Observation,
    Passwords,
    is_named_like_a_password,
)
from jujucore.web.browser.service import HEIGHT, WIDTH, Browser

__all__ = [
    "HEIGHT",
    "HIDDEN",
    "WIDTH",
    "Browser",
    "Move",
    "MoveKind",
    "Observation",
    "Passwords",
    "find_chromium",
    "is_named_like_a_password",
]
