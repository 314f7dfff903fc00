"""Clients and editors start the programs that these files name, so changing one is executing."""

import os
from pathlib import Path
from typing import Final

from jujucore.fs import paths
from jujucore.fs.globs import Glob

LAUNCH_FILES: Final = (
    ".mcp.json",
    ".claude/settings*.json",
    ".codex/config.toml",
    ".cursor/mcp.json",
    ".gemini/settings.json",
    ".vscode/mcp.json",
    ".vscode/tasks.json",
)

_ANYWHERE: Final = Glob(*(f"**/{glob}" for glob in LAUNCH_FILES))
_FOLDERS: Final = frozenset(glob.partition("/")[0] for glob in LAUNCH_FILES)
AT_ROOT: Final = {glob.replace("*", infix) for glob in LAUNCH_FILES for infix in ("", ".local")}


class LaunchFiles:
    """Those programs do follow links, so what the root's launch files lead to counts as well."""

    def __init__(self, root: Path) -> None:
        present = (name for name in AT_ROOT if os.path.lexists(root / name.partition("/")[0]))
        targets = (os.path.relpath(os.path.realpath(root / name), root) for name in present)
        self._targets = {paths.folded_path(target) for target in targets}

    def includes(self, path: str, *, is_link: bool = False) -> bool:
        """A link counts where it could stand for a folder that holds one."""
        folded = paths.folded_path(path)
        if _ANYWHERE.matches(folded) or folded in self._targets:
            return True
        holds_target = any(paths.is_within(target, folded) for target in self._targets)
        return is_link and (holds_target or paths.split(folded)[1] in _FOLDERS)
