"""The owner's screen, mouse and keyboard."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, TypeVar

import attrs

from jujucore.config import Feature
from jujucore.desktop import (
    Accessibility,
    ConsentMode,
    DesktopStatus,
    Frame,
    Gesture,
    Hold,
    Windows,
)
from jujucore.policy import Action
from jujucore.tools.call import Call
from jujucore.tools.declaration import Arguments, Effectful, Gateway, Prepared, tool
from jujucore.tools.envelope import MediaBlock
from jujucore.tools.paging import fitting
from jujucore.wire import Between, size_of

R = TypeVar("R")
L = TypeVar("L", Windows, Accessibility)

_with_consent = partial(
    tool,
    Gateway.DESKTOP,
    Action.EXECUTE,
    waits=True,
    feature=Feature.DESKTOP,
    check_replay=lambda ws, _: ws.desktop.consent.require(ConsentMode.VIEW),
)
_gives_text = _with_consent()
_gives_frame = _with_consent(has_media=True)


@tool(Gateway.DESKTOP, Action.READ, feature=Feature.DESKTOP)
def desktop_status(call: Call, args: Arguments) -> DesktopStatus:
    """Learn whether the owner lets you see or control the desktop. It looks at no screen."""
    return call.ws.desktop.status()


@_gives_text
def desktop_windows(call: Call, args: Effectful) -> Prepared[Windows]:
    """List the visible windows, with a snapshotId."""

    def look() -> Windows:
        return _fitted(call, call.ws.desktop.windows(by=call.principal), "windows")

    return _looking(call, "List the windows on your desktop, with their titles.", look)


@_gives_frame
def desktop_capture(call: Call, args: Effectful) -> Prepared[Frame]:
    """See the screen, and get a snapshotId to act on. All coordinates are this picture's."""

    def look() -> Frame:
        return _shown(call, call.ws.desktop.capture(by=call.principal))

    return _looking(call, "Take a picture of your whole screen.", look)


@attrs.frozen(kw_only=True)
class DesktopAccessibility(Effectful):
    title: Annotated[str, "Only windows whose title holds this.", Between(0, 200)] = ""


@_gives_text
def desktop_accessibility(call: Call, args: DesktopAccessibility) -> Prepared[Accessibility]:
    """Read windows' controls, text and boxes, with a snapshotId. The active window is first."""

    def look() -> Accessibility:
        found = call.ws.desktop.accessibility(args.title, by=call.principal)
        return _fitted(call, found, "elements")

    which = f" whose title holds {args.title!r}" if args.title else ""
    return _looking(call, f"Read the text and controls of your windows{which}.", look)


@attrs.frozen(kw_only=True)
class DesktopAction(Gesture, Effectful):
    snapshot_id: str


@_gives_frame
def desktop_action(call: Call, args: DesktopAction) -> Prepared[Frame]:
    """Click, type, press keys, scroll or drag, once for each snapshot, and see the next."""
    return _acting(call, args.snapshot_id, args.alone())


@attrs.frozen(kw_only=True)
class GameStep(Effectful):
    snapshot_id: str
    keys: tuple[str, ...]
    duration_ms: Annotated[int, "Default 200.", Between(1)] = 200


@_gives_frame
def game_step(call: Call, args: GameStep) -> Prepared[Frame]:
    """Hold keys for a moment, release them, and see the next frame."""
    return _acting(call, args.snapshot_id, Hold(args.keys, args.duration_ms))


def _looking(call: Call, preview: str, look: Callable[[], R]) -> Prepared[R]:
    return Prepared(call.ws.desktop.check_view().revision, lambda: preview, look)


def _acting(call: Call, snapshot_id: str, step: Gesture | Hold) -> Prepared[Frame]:
    desktop, by = call.ws.desktop, call.principal
    preview = desktop.preview(snapshot_id, step, by=by)
    return Prepared(
        snapshot_id,
        lambda: preview,
        lambda: _shown(call, desktop.act(snapshot_id, step, by=by)),
    )


def _fitted(call: Call, found: L, field: str) -> L:
    """Cut the list in `field` to fit the page."""
    listed: dict[str, Any] = {field: ()}
    room = call.room - size_of(attrs.evolve(found, **listed))
    listed[field] = fitting(call, getattr(found, field), room)
    call.truncated |= not found.complete
    return attrs.evolve(found, **listed, complete=not call.truncated)


def _shown(call: Call, frame: Frame) -> Frame:
    call.media = MediaBlock(frame.mime_type, frame.data)
    return frame
