"""Finds the browser. It imports no Playwright, so that it can say when that is missing."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Final

from jujucore.config import Settings, machine
from jujucore.errors import ErrorCode, JujuError
from jujucore.process.environment import trusted_program

_NAMES: Final = ("chromium", "chromium-browser", "google-chrome", "microsoft-edge")
_MAC_APPS: Final = ("Chromium", "Google Chrome", "Microsoft Edge")


def find_chromium(settings: Settings, root: Path) -> str:
    """The path of Chromium. It raises `NOT_SUPPORTED` if that or Playwright is missing."""
    if find_spec("playwright") is None:
        recovery = "The owner can run `juju setup browser`, which says how to install it."
        raise JujuError(ErrorCode.NOT_SUPPORTED, "Playwright is not installed.", recovery=recovery)
    found = [trusted_program(name, root, settings) for name in _NAMES]
    found += [f"/Applications/{app}.app/Contents/MacOS/{app}" for app in _MAC_APPS]
    if settings.browser_program:
        found = [str(machine.typed_path(settings.browser_program))]
    for path in found:
        if path and os.path.isfile(path) and os.access(path, os.X_OK):
            return path
    recovery = "The owner can install Chromium or Chrome, or set `browserProgram` in config.toml."
    raise JujuError(ErrorCode.NOT_SUPPORTED, "Chromium was not found.", recovery=recovery)
