"""Running the system's desktop programs. They are not jobs: the sandbox hides the display."""

import json
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Final

from jujucore.config import Settings, machine
from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.messages import clipped, duration_in_words
from jujucore.process import child
from jujucore.process.environment import trusted_program

_INHERITED: Final = ("DISPLAY", "HOME", "XAUTHORITY", "XAUTHLOCALHOSTNAME")
_HOLDER: Final = str(Path(__file__).with_name("key_holder.py"))


class DesktopPrograms:
    def __init__(self, root: Path, settings: Settings) -> None:
        self._root = root
        self._settings = settings
        self._seconds = settings.limits.desktop_ms / 1000
        inherited = machine.environment()
        env = {name: inherited[name] for name in _INHERITED if name in inherited}
        self._options = child.ChildOptions(env=env | {"LC_ALL": "C.UTF-8"}, start_new_session=True)

    def find(self, name: str) -> str:
        if found := trusted_program(name, self._root, self._settings):
            return found
        raise JujuError(
            ErrorCode.NOT_SUPPORTED,
            f"The desktop needs the program {name}, outside the project.",
            recovery=f"Ask the owner to install {name} with the system's package manager.",
        )

    def run(self, argv: Sequence[str], *, text: str = "", may_fail: bool = False) -> str:
        """Return what it prints, given `text` as input, or nothing if it fails with `may_fail`."""
        name = Path(argv[0]).name
        try:
            with os_errors(f"run {name}"):
                done = child.run(argv, self._seconds, data=text.encode(), **self._options)
        except child.TimedOut:
            message = (
                f"{name} did not finish within {duration_in_words(round(self._seconds * 1000))}"
                " (the limit desktopMs)."
            )
            raise JujuError(
                ErrorCode.TIMEOUT,
                message,
                recovery="Take a new snapshot to see the desktop as it is now.",
            ) from None
        if done.exit_code and not may_fail:
            raise _failed(name, done.stderr)
        return "" if done.exit_code else done.stdout.decode(errors="replace").removesuffix("\n")

    def hold(
        self,
        press: Sequence[str],
        release: Sequence[str],
        seconds: float = 0,
        check: Callable[[], object] = lambda: None,
    ) -> None:
        """Run `press`, and later `release` whatever happens. `check` raises to release early."""
        order = json.dumps([press, release, seconds, self._seconds])
        argv, exit_code = [sys.executable, "-I", "-S", _HOLDER, order], None
        # SIGTERM, or the end of its input if JUJU dies, makes the holder release the keys at once.
        with (
            os_errors("press the keys"),
            child.Child(argv, {}, child.Stdin.PIPE, signal.SIGTERM, **self._options) as holder,
        ):
            while exit_code is None:
                check()
                exit_code = holder.wait(child.TICK_SECONDS)
        if exit_code:
            raise _failed(Path(press[0]).name, b"it could not press or release")


def _failed(name: str, complaint: bytes) -> JujuError:
    said = clipped(" ".join(complaint.decode(errors="replace").split()), 300)
    recovery = "Ask the owner to check the desktop with `juju setup desktop`."
    return JujuError(ErrorCode.IO_ERROR, f"{name} failed: {said}", recovery=recovery)
