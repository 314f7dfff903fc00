"""The owner's screen, mouse and keyboard: `ws.desktop`."""

from jujucore.desktop.backend import find_backend
from jujucore.desktop.consent import ConsentMode
from jujucore.desktop.gestures import Button, Direction, Gesture, GestureKind, Hold
from jujucore.desktop.results import Accessibility, DesktopStatus, Frame, Windows
from jujucore.desktop.service import Desktop

__all__ = [
    "Accessibility",
    "Button",
    "ConsentMode",
    "Desktop",
    "DesktopStatus",
    "Direction",
    "Frame",
    "Gesture",
    "GestureKind",
    "Hold",
    "Windows",
    "find_backend",
]
