"""The programs that media needs, and what to install when one is missing."""

from importlib.util import find_spec
from pathlib import Path
from typing import Final

from jujucore.config import Settings
from jujucore.errors import ErrorCode, JujuError
from jujucore.process.environment import trusted_program

_FFMPEG: Final = "`apt install ffmpeg` or `brew install ffmpeg`"
INSTALL: Final = {
    "Pillow": "`juju setup media`, which says how to install it",
    "ffmpeg": _FFMPEG,
    "ffprobe": _FFMPEG,
    "tesseract": "`apt install tesseract-ocr` or `brew install tesseract`",
}


class MediaPrograms:
    def __init__(self, root: Path, settings: Settings) -> None:
        self._root = root
        self._settings = settings

    def find(self, name: str) -> str | None:
        """Return a program's path, or for Pillow the folder that it is imported from."""
        if name != "Pillow":
            return trusted_program(name, self._root, self._settings)
        spec = find_spec("PIL")
        return str(Path(spec.origin).parent.parent) if spec and spec.origin else None

    def require(self, name: str) -> str:
        if found := self.find(name):
            return found
        message = f"This needs {name}, which is not installed."
        raise JujuError(
            ErrorCode.NOT_SUPPORTED, message, recovery=f"The owner can run {INSTALL[name]}."
        )

    def missing(self) -> list[str]:
        return [name for name in INSTALL if not self.find(name)]
