"""Running the system's desktop programs. They are not jobs: the sandbox hides the display."""

import json
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Final

from jujucore.config import Settings, machine
from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.messages import clipped
from jujucore.process.environment import trusted_program

_INHERITED: Final = ("DISPLAY", "HOME", "XAUTHORITY", "XAUTHLOCALHOSTNAME")
_HOLDER: Final = str(Path(__file__).with_name("key_holder.py"))
_LOOK_EVERY: Final = 0.05


class DesktopPrograms:
    def __init__(self, root: Path, settings: Settings) -> None:
        self._root = root
        self._settings = settings
        self._seconds = settings.limits.desktop_ms / 1000
        inherited = machine.environment()
        self._environment = {name: inherited[name] for name in _INHERITED if name in inherited}
        self._environment["LC_ALL"] = "C.UTF-8"

    def find(self, name: str) -> str:
        if found := trusted_program(name, self._root, self._settings):
            return found
        raise JujuError(
            ErrorCode.NOT_SUPPORTED,
            f"The desktop needs the program {name}, outside the project.",
            recovery=f"Ask the owner to install {name} with the system's package manager.",
        )

    def run(self, argv: Sequence[str], *, text: str = "", may_fail: bool = False) -> str:
        """What it prints, given `text` as its input. Empty if it may fail, and does."""
        name = Path(argv[0]).name
        try:
            with os_errors(f"run {name}"):
                done = subprocess.run(
                    argv,
                    input=text.encode(),
                    capture_output=True,
                    timeout=self._seconds,
                    env=self._environment,
                    cwd="/",
                    start_new_session=True,
                )
        except subprocess.TimeoutExpired:
            message = f"{name} took past the limit desktopMs."
            raise JujuError(ErrorCode.TIMEOUT, message, recovery="Look again.") from None
        if done.returncode and not may_fail:
            raise _failed(name, done.stderr)
        return "" if done.returncode else done.stdout.decode(errors="replace").removesuffix("\n")

    def hold(
        self,
        press: Sequence[str],
        release: Sequence[str],
        seconds: float = 0,
        check: Callable[[], object] = lambda: None,
    ) -> None:
        """`release` follows `press` whatever happens. `check` raises to end the time between."""
        order = json.dumps([press, release, seconds, self._seconds])
        with (
            os_errors("press the keys"),
            subprocess.Popen(
                [sys.executable, "-I", "-S", _HOLDER, order],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=self._environment,
                cwd="/",
                start_new_session=True,
            ) as holder,
        ):
            while holder.returncode is None:
                check()
                with suppress(subprocess.TimeoutExpired):
                    holder.wait(_LOOK_EVERY)
        if holder.returncode:
            raise _failed(Path(press[0]).name, b"it could not press or release")


def _failed(name: str, complaint: bytes) -> JujuError:
    said = clipped(" ".join(complaint.decode(errors="replace").split()), 300)
    recovery = "Ask the owner to check the desktop with `juju setup desktop`."
    return JujuError(ErrorCode.IO_ERROR, f"{name} failed: {said}", recovery=recovery)
