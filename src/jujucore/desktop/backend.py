"""What each kind of desktop must do, in screen coordinates, and which kind this machine has."""

import sys
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias

from jujucore.config import Settings, machine
from jujucore.desktop.gestures import Button, Direction, Key
from jujucore.desktop.results import Element, Size, Window
from jujucore.errors import ErrorCode, JujuError

if TYPE_CHECKING:
    from PIL.Image import Image

Point: TypeAlias = tuple[int, int]


class Scene(NamedTuple):
    screen: Size
    #: The same for as long as one window of one display has the focus.
    focus: str
    title: str | None


class DesktopBackend(Protocol):
    """Making one looks at no screen. A list comes with whether it is complete."""

    name: str

    def scene(self) -> Scene: ...
    def grab(self) -> "Image": ...
    def windows(self) -> tuple[list[Window], bool]: ...
    def elements(self, title: str) -> tuple[list[Element], bool]: ...
    def click(self, at: Point, button: Button, count: int) -> None: ...
    def scroll(self, at: Point, direction: Direction, count: int) -> None: ...
    def drag(self, start: Point, end: Point, button: Button) -> None: ...
    def type(self, text: str) -> None: ...
    def press(self, keys: Sequence[Key], count: int) -> None: ...
    def hold(self, keys: Sequence[Key], seconds: float, check: Callable[[], object]) -> None: ...


def find_backend(root: Path, settings: Settings, platform: str = sys.platform) -> DesktopBackend:
    from jujucore.desktop.programs import DesktopPrograms

    if platform == "darwin":
        _require_libraries("PIL")
        from jujucore.desktop.macos import MacOS

        return MacOS(DesktopPrograms(root, settings), settings.limits)
    session = machine.environment()
    # Under Wayland DISPLAY is often set too, but reaches only some windows.
    if session.get("WAYLAND_DISPLAY") or session.get("XDG_SESSION_TYPE") == "wayland":
        raise JujuError(
            ErrorCode.NOT_SUPPORTED,
            "This is a Wayland session, whose screen and input JUJU cannot reach.",
            recovery="Ask the owner to start JUJU in an X11 session, or under Xvfb.",
        )
    if not session.get("DISPLAY"):
        raise JujuError(
            ErrorCode.NOT_SUPPORTED,
            "There is no display: JUJU was started without DISPLAY.",
            recovery="Ask the owner to start JUJU in an X11 session, or to have the client pass"
            " on DISPLAY, XAUTHORITY and DBUS_SESSION_BUS_ADDRESS.",
        )
    _require_libraries("PIL", "jeepney", "mss")
    from jujucore.desktop.x11 import X11

    return X11(DesktopPrograms(root, settings), settings.limits, session)


def _require_libraries(*names: str) -> None:
    if missing := [name for name in names if find_spec(name) is None]:
        raise JujuError(
            ErrorCode.NOT_SUPPORTED,
            f"The desktop needs Python libraries that are missing: {', '.join(missing)}.",
            recovery="The owner can run `juju setup desktop`, which says how to install them.",
        )
