"""X11: mss for pictures, and xdotool for windows and input."""

import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby
from typing import TYPE_CHECKING, Final

from jujucore.config import Limits
from jujucore.desktop.backend import Point, Scene
from jujucore.desktop.gestures import Button, Direction, Key
from jujucore.desktop.programs import DesktopPrograms
from jujucore.desktop.results import Box, Element, Size, Window
from jujucore.errors import ErrorCode, JujuError
from jujucore.messages import clipped

if TYPE_CHECKING:
    from mss import MSS
    from PIL.Image import Image

_BUTTONS: Final = {Button.LEFT: 1, Button.MIDDLE: 2, Button.RIGHT: 3}
_WHEEL: Final = {Direction.UP: 4, Direction.DOWN: 5, Direction.LEFT: 6, Direction.RIGHT: 7}
_DRAG_STEPS: Final = 8
#: For a character that the keyboard lacks, xdotool maps a spare key. The program must read that
#: mapping before it is taken back.
_SPARE_KEY_MS: Final = 160
_BOX: Final = re.compile(
    r"^(?:X=|Y=|WIDTH=|HEIGHT=|  (?:Absolute .*|Width|Height): +)(-?\d+)$", re.M
)


class X11:
    name = "x11"

    def __init__(
        self, programs: DesktopPrograms, limits: Limits, session: Mapping[str, str]
    ) -> None:
        self._programs = programs
        self._limits = limits
        self._session = session
        self._display = session["DISPLAY"]
        self._xdotool = programs.find("xdotool")

    def scene(self) -> Scene:
        # xdotool goes first: it can be timed out if the display hangs, and mss cannot.
        focused = self._focused()
        title = self._ask("getwindowname", focused) if focused else ""
        with self._connected() as display:
            whole = display.monitors[0]
        screen = Size(whole["width"], whole["height"])
        return Scene(screen, f"{self._display}/{focused}", self._clipped(title) or None)

    def grab(self) -> "Image":
        from PIL.Image import frombytes

        with self._connected() as display:
            shot = display.grab(display.monitors[0])
        return frombytes("RGB", shot.size, shot.bgra, "raw", "BGRX")

    def windows(self) -> tuple[list[Window], bool]:
        deadline = time.monotonic() + self._limits.desktop_ms / 1000
        focused, found = self._focused(), list[Window]()
        for window_id in self._ask("search", "--onlyvisible", "--name", ".").split():
            if len(found) == self._limits.desktop_elements or time.monotonic() > deadline:
                return found, False
            # A window that has closed meanwhile gives no answer.
            if box := self._box(window_id):
                title = self._clipped(self._ask("getwindowname", window_id))
                found.append(Window(window_id, title, box, window_id == focused))
        return found, True

    def elements(self, title: str) -> tuple[list[Element], bool]:
        from jujucore.desktop.atspi import read_elements

        return read_elements(self._session, title, self._limits)

    def click(self, at: Point, button: Button, count: int) -> None:
        self._do("mousemove", *at, "click", "--repeat", count, "--delay", 40, _BUTTONS[button])

    def scroll(self, at: Point, direction: Direction, count: int) -> None:
        self._do("mousemove", *at, "click", "--repeat", count, "--delay", 10, _WHEEL[direction])

    def drag(self, start: Point, end: Point, button: Button) -> None:
        press: list[object] = ["mousemove", *start, "mousedown", _BUTTONS[button]]
        # Programs know a drag by the motion on its way.
        for step in range(1, _DRAG_STEPS + 1):
            at = (a + (b - a) * step // _DRAG_STEPS for a, b in zip(start, end, strict=True))
            press += ["mousemove", *at, "sleep", 0.02]
        self._programs.hold(self._argv(*press), self._argv("mouseup", _BUTTONS[button]))

    def type(self, text: str) -> None:
        # xdotool would send the key Linefeed, which most programs ignore.
        for is_ascii, run in groupby(text.replace("\n", "\r"), str.isascii):
            if is_ascii:
                self._programs.run(self._argv("type", "--file", "-"), text="".join(run))
            else:
                # X takes a spare key's letter for a small one, unless Shift is down.
                names = (f"{'' if c == c.lower() else 'Shift_L+'}U{ord(c):04X}" for c in run)
                script = "".join(f"key --delay {_SPARE_KEY_MS} {name}\n" for name in names)
                self._programs.run(self._argv("-"), text=script)

    def press(self, keys: Sequence[Key], count: int) -> None:
        self._do("key", *["+".join(key.keysym for key in keys)] * count)

    def hold(self, keys: Sequence[Key], seconds: float, check: Callable[[], object]) -> None:
        names = [key.keysym for key in keys]
        press, release = self._argv("keydown", *names), self._argv("keyup", *reversed(names))
        self._programs.hold(press, release, seconds, check)

    def _focused(self) -> str:
        """Only with a window manager can xdotool tell which top window holds the focus."""
        return self._ask("getwindowfocus") or self._ask("getwindowfocus", "-f")

    def _box(self, window_id: str) -> Box | None:
        argv = self._argv("getwindowgeometry", "--shell", window_id)
        with suppress(JujuError):  # xdotool counts a title bar twice, so it is the second choice.
            argv = [self._programs.find("xwininfo"), "-id", window_id]
        numbers = _BOX.findall(self._programs.run(argv, may_fail=True))
        return Box(*map(int, numbers[-4:])) if len(numbers) >= 4 else None

    def _argv(self, *words: object) -> list[str]:
        return [self._xdotool, *map(str, words)]

    def _do(self, *words: object) -> None:
        self._programs.run(self._argv(*words))

    def _ask(self, *words: object) -> str:
        return self._programs.run(self._argv(*words), may_fail=True)

    def _clipped(self, title: str) -> str:
        return clipped(title, self._limits.desktop_text_length)

    @contextmanager
    def _connected(self) -> Iterator["MSS"]:
        from mss import MSS, ScreenShotError

        try:
            with MSS(display=self._display) as display:
                yield display
        except ScreenShotError as error:
            raise JujuError(
                ErrorCode.NOT_SUPPORTED,
                f"The display cannot be read: {clipped(str(error), 200)}",
                recovery="Ask the owner to check the DISPLAY and XAUTHORITY that JUJU has.",
            ) from error
