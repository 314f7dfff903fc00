"""The `charset` that a workspace's .editorconfig files give to a path."""

import re
from collections.abc import Container
from contextlib import suppress
from functools import lru_cache
from typing import Final

import attrs

from jujucore.errors import JujuError
from jujucore.fs import paths
from jujucore.fs.globs import Glob
from jujucore.fs.workspace_fs import WorkspaceFS

EDITORCONFIG: Final = ".editorconfig"

_CHARSETS: Final = {
    "latin1": "latin-1",
    "utf-8": "utf-8",
    "utf-8-bom": "utf-8-sig",
    "utf-16be": "utf-16-be",
    "utf-16le": "utf-16-le",
}


@attrs.frozen
class _EditorConfig:
    is_root: bool
    sections: list[tuple[Glob, str | None]]


class Charsets:
    """Looks up charsets. It caches the files that it reads, so make one for each operation."""

    def __init__(self, fs: WorkspaceFS, existing: Container[str] | None = None) -> None:
        """If `existing` is given, only those paths are looked for."""
        self._fs = fs
        self._existing = existing
        self._above: dict[str, list[str]] = {}
        self._files: dict[str, _EditorConfig] = {}

    def of(self, path: str) -> str | None:
        for folder in self._config_folders(paths.split(path)[0]):
            if folder not in self._files:
                raw = self._fs.read_optional(paths.join(folder, EDITORCONFIG))
                self._files[folder] = _parse(raw or b"")
            file = self._files[folder]
            for glob, charset in reversed(file.sections):
                if glob.matches(paths.below(path, folder)):
                    return charset
            if file.is_root:
                break
        return None

    def _config_folders(self, folder: str) -> list[str]:
        """The folders at or above this one that have an .editorconfig, nearest first."""
        if folder not in self._above:
            if self._existing is None:
                self._above[folder] = self._fs.folders_containing(EDITORCONFIG, folder)[::-1]
            else:
                own = [folder] if paths.join(folder, EDITORCONFIG) in self._existing else []
                higher = (
                    [] if folder == paths.ROOT else self._config_folders(paths.split(folder)[0])
                )
                self._above[folder] = own + higher
        return self._above[folder]


@lru_cache(maxsize=64)
def _parse(raw: bytes) -> _EditorConfig:
    is_root, section, sections = False, None, []
    for line in map(str.strip, raw.decode("utf-8-sig", "replace").split("\n")):
        key, _, value = (part.strip().lower() for part in line.partition("="))
        if line.startswith("[") and line.endswith("]"):
            # Here `**.py` crosses folders, which git's wildcards write as `**/*.py`.
            section = re.sub(r"(^|/)\*\*(?=[^/])", r"\1**/*", line[1:-1])
        elif section is None:
            is_root = is_root or (key, value) == ("root", "true")
        elif key == "charset":
            with suppress(JujuError):
                sections.append((Glob(section, any_depth=True), _CHARSETS.get(value)))
    return _EditorConfig(is_root, sections)
