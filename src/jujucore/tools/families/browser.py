"""A real browser, one observed step at a time."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

import attrs

from jujucore.config import Feature
from jujucore.ids import digest_of
from jujucore.policy import Action
from jujucore.tools.call import Call
from jujucore.tools.declaration import Effectful, Gateway, Prepared, tool
from jujucore.tools.envelope import MediaBlock
from jujucore.tools.paging import fitting, fitting_length
from jujucore.web.browser import HEIGHT, WIDTH, Move, Observation
from jujucore.wire import Between, size_of

_observing_tool = tool(
    Gateway.BROWSER, Action.EXECUTE, waits=True, has_media=True, feature=Feature.BROWSER
)


@attrs.frozen(kw_only=True)
class BrowserOpen(Effectful):
    url: Annotated[str, "Public, or on localhost."]
    width: Annotated[int, "Default 1280.", Between(200, 2000)] = WIDTH
    height: Annotated[int, "Default 800.", Between(200, 2000)] = HEIGHT
    screenshot: bool = False


@_observing_tool
def browser_open(call: Call, args: BrowserOpen) -> Prepared[Observation]:
    """Load a page in your own throwaway browser, and observe it. Requests reach only origins that
    you have opened or the owner lists, so open an app's API origin first."""
    browser = call.ws.browser
    origin = browser.check(args.url)
    preview = f"Open {args.url} in a browser, and let its pages reach {origin}."
    opening = partial(browser.open, args.url, width=args.width, height=args.height)
    return _observed(call, preview, opening, args.screenshot)


@attrs.frozen(kw_only=True)
class BrowserObserve(Effectful):
    screenshot: Annotated[bool, "Default true."] = True


@_observing_tool
def browser_observe(call: Call, args: BrowserObserve) -> Prepared[Observation]:
    """See the page: its accessibility snapshot with refs, a screenshot, and new console errors
    and failed requests."""
    preview = f"Look at {call.ws.browser.location(by=call.principal)} in the browser."
    return _observed(call, preview, call.ws.browser.observe, args.screenshot)


@attrs.frozen(kw_only=True)
class BrowserAction(Effectful, Move):
    observation_id: Annotated[str, "The latest."]
    screenshot: bool = False


@_observing_tool
def browser_action(call: Call, args: BrowserAction) -> Prepared[Observation]:
    """Do one thing on the observed page, and get the next observation."""
    aim = call.ws.browser.aim(args.observation_id, args, by=call.principal)
    acting = partial(call.ws.browser.carry_out, aim)
    return _observed(call, aim.description, acting, args.screenshot)


@attrs.frozen
class Closed:
    was_open: bool


@tool(Gateway.BROWSER, Action.CANCEL, waits=True, feature=Feature.BROWSER)
def browser_close(call: Call, args: Effectful) -> Prepared[Closed]:
    """Close your browser, and forget its cookies and origins."""
    return Prepared(
        "",
        lambda: "Close the browser.",
        lambda: Closed(call.ws.browser.end(by=call.principal)),
    )


def _observed(
    call: Call, preview: str, step: Callable[..., Observation], screenshot: bool
) -> Prepared[Observation]:
    return Prepared(
        digest_of(preview),
        lambda: preview,
        lambda: _fitted(call, step(screenshot=screenshot, by=call.principal)),
        doing="using the browser",
    )


def _fitted(call: Call, seen: Observation) -> Observation:
    if seen.screenshot:
        call.media = MediaBlock("image/png", seen.screenshot)
    room, share = call.room, call.room // 6
    bare = attrs.evolve(
        seen,
        console_errors=fitting(call, seen.console_errors, share),
        failed_requests=fitting(call, seen.failed_requests, share),
        dialogs=fitting(call, seen.dialogs, share),
        snapshot="",
    )
    length = fitting_length(seen.snapshot, room - size_of(bare))
    if length < len(seen.snapshot):
        call.truncated, length = True, seen.snapshot.rfind("\n", 0, length) + 1 or length
        call.warnings.append("The snapshot is cut short; a larger maxBytes shows more.")
    return attrs.evolve(bare, snapshot=seen.snapshot[:length])
