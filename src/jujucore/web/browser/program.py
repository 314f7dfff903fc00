"""Finding the user's Chromium, and how it is started."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Final

from jujucore.config import Settings, machine
from jujucore.errors import ErrorCode, JujuError
from jujucore.process.environment import INHERITED, trusted_program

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


def flags(proxy_port: int) -> list[str]:
    return [
        # A dev server's certificate is its own making, and plain http to it is allowed anyway.
        "--allow-insecure-localhost",
        # The rest leave it no way to the network but the proxy.
        f"--proxy-server=socks5://127.0.0.1:{proxy_port}",
        "--proxy-bypass-list=<-loopback>",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--disable-quic",
        "--webrtc-ip-handling-policy=disable_non_proxied_udp",
        "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    ]


def environment() -> dict[str, str | float | bool]:
    wanted = {*INHERITED, "PATH"}
    return {name: value for name, value in machine.environment().items() if name in wanted}
