"""The owner's screen, mouse and keyboard: `ws.desktop`."""

from jujucore.desktop.backend import find_backend
from jujucore.desktop.consent import Consent, Mode
from jujucore.desktop.gestures import Button, Direction, Gesture, GestureKind, Hold
from jujucore.desktop.results import Accessibility, Frame, Status, Windows
from jujucore.desktop.service import Desktop

__all__ = [
    "Accessibility",
    "Button",
    "Consent",
    "Desktop",
    "Direction",
    "Frame",
    "Gesture",
    "GestureKind",
    "Hold",
    "Mode",
    "Status",
    "Windows",
    "find_backend",
]
