"""macOS, through screencapture and osascript. Untried: only the commands' arguments are tested."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Final

from jujucore.config import Limits
from jujucore.desktop.backend import Point, Scene
from jujucore.desktop.gestures import Button, Direction, Key
from jujucore.desktop.programs import DesktopPrograms
from jujucore.desktop.results import Element, Size, Window
from jujucore.errors import os_errors
from jujucore.wire import from_wire

if TYPE_CHECKING:
    from PIL.Image import Image

_SCRIPT: Final = str(Path(__file__).with_name("macos.js"))


class MacOS:
    name = "macos (untried)"

    def __init__(self, programs: DesktopPrograms, limits: Limits) -> None:
        self._programs = programs
        self._osascript = programs.find("osascript")
        self._screencapture = programs.find("screencapture")
        # The script stops by itself, with what it has, before it would be timed out.
        self._bounds = (limits.desktop_elements, limits.desktop_text_length, limits.desktop_ms // 2)

    def scene(self) -> Scene:
        width, height, focus, title = self._ask("scene", *self._bounds)
        return Scene(Size(width, height), focus, title)

    def grab(self) -> "Image":
        from PIL import Image

        with os_errors("capture the screen"), TemporaryDirectory() as folder:
            path = f"{folder}/screen.png"
            self._programs.run([self._screencapture, "-x", "-m", "-t", "png", path])
            with Image.open(path) as image:
                return image.convert("RGB")

    def windows(self) -> tuple[list[Window], bool]:
        found, is_complete = self._ask("windows", *self._bounds)
        return [from_wire(each, Window) for each in found], is_complete

    def elements(self, title: str) -> tuple[list[Element], bool]:
        found, is_complete = self._ask("elements", *self._bounds, text=title)
        return [from_wire(each, Element) for each in found], is_complete

    def click(self, at: Point, button: Button, count: int) -> None:
        self._programs.run(self._argv("click", at, button, count))

    def scroll(self, at: Point, direction: Direction, count: int) -> None:
        self._programs.run(self._argv("scroll", at, direction, count))

    def drag(self, start: Point, end: Point, button: Button) -> None:
        self._programs.hold(self._argv("drag", start, end, button), self._argv("drop", end, button))

    def type(self, text: str) -> None:
        self._programs.run(self._argv("type"), text=text)

    def press(self, keys: Sequence[Key], count: int) -> None:
        self._programs.run(self._argv("press", [key.mac_code for key in keys], count))

    def hold(self, keys: Sequence[Key], seconds: float, check: Callable[[], object]) -> None:
        codes = [key.mac_code for key in keys]
        self._programs.hold(self._argv("down", codes), self._argv("up", codes), seconds, check)

    def _argv(self, verb: str, *arguments: object) -> list[str]:
        return [self._osascript, "-l", "JavaScript", _SCRIPT, verb, json.dumps(arguments)]

    def _ask(self, verb: str, *arguments: object, text: str = "") -> Any:
        return json.loads(self._programs.run(self._argv(verb, *arguments), text=text))
