"""The owner's screen, mouse and keyboard: `ws.desktop`."""

from jujucore.desktop.consent import Consent, Mode
from jujucore.desktop.gestures import Button, Direction, Gesture, Hold, Kind
from jujucore.desktop.service import Desktop
from jujucore.desktop.sights import Accessibility, Frame, Status, Windows

__all__ = [
    "Accessibility",
    "Button",
    "Consent",
    "Desktop",
    "Direction",
    "Frame",
    "Gesture",
    "Hold",
    "Kind",
    "Mode",
    "Status",
    "Windows",
]
