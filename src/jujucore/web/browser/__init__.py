"""A real browser, one observed step at a time: `ws.browser`. Playwright loads on the first open."""

from jujucore.web.browser.moves import Move, Verb
from jujucore.web.browser.observations import Observation
from jujucore.web.browser.program import find_chromium
from jujucore.web.browser.service import Browser

__all__ = ["Browser", "Move", "Observation", "Verb", "find_chromium"]
