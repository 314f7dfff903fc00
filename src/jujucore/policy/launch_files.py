"""Clients and editors start the programs that these files name, so changing one is executing."""

import os
from pathlib import Path
from typing import Final

from jujucore.fs import paths
from jujucore.fs.globs import Glob

#: Clients load whatever lies in these.
LAUNCH_FOLDERS: Final = (
    ".clinerules/hooks",
    ".github/hooks",
    ".opencode/plugin",
    ".opencode/plugins",
    ".opencode/tool",
    ".opencode/tools",
)
_FILES: Final = (
    ".mcp.json",
    ".claude/settings*.json",
    ".codex/config.toml",
    ".codex/hooks.json",
    ".cursor/hooks.json",
    ".cursor/mcp.json",
    ".gemini/settings.json",
    ".opencode/package.json",
    ".vscode/mcp.json",
    ".vscode/tasks.json",
    "opencode.json",
    "opencode.jsonc",
)
LAUNCH_FILES: Final = (*_FILES, *(f"{folder}/**" for folder in LAUNCH_FOLDERS))

_ANYWHERE: Final = Glob(*(f"**/{glob}" for glob in (*LAUNCH_FILES, *LAUNCH_FOLDERS)))
_WITH_RULES: Final = Glob(
    ".claude/settings*.json",
    ".codex/config.toml",
    ".gemini/settings.json",
    "opencode.json",
    "opencode.jsonc",
)
_FOLDERS: Final = frozenset(glob.partition("/")[0] for glob in LAUNCH_FILES)
_AT_ROOT: Final = {
    *(glob.replace("*", infix) for glob in _FILES for infix in ("", ".local")),
    ".opencode/opencode.json",
    ".opencode/opencode.jsonc",
    *LAUNCH_FOLDERS,
}


def is_launch_name(path: str, *, is_link: bool = False) -> bool:
    """Whether the name alone makes it a launch file, or a link in the place of such a folder."""
    folded = paths.folded_path(path)
    return _ANYWHERE.matches(folded) or (is_link and paths.split(folded)[1] in _FOLDERS)


def holds_a_clients_rules(path: str) -> bool:
    """Whether this can say what a client may not do, so that removing it allows more."""
    return _WITH_RULES.matches(paths.folded_path(path))


def at_root(root: Path) -> set[str]:
    """The root's launch files and folders, whether or not they exist, and what those hold."""
    found = set(_AT_ROOT)
    for folder in LAUNCH_FOLDERS:
        try:
            found.update(f"{folder}/{name}" for name in os.listdir(f"{root}/{folder}"))
        except OSError:
            continue
    return found


class LaunchFiles:
    """Those programs do follow links, so what the root's launch files lead to counts as well."""

    def __init__(self, root: Path) -> None:
        self._targets, self._folders = set[str](), set[str]()
        present = {name for name in _FOLDERS if os.path.lexists(f"{root}/{name}")}
        for name in at_root(root) if present else ():
            if name.partition("/")[0] in present:
                target = paths.folded_path(os.path.relpath(os.path.realpath(root / name), root))
                self._targets.add(target)
                if name in LAUNCH_FOLDERS:
                    self._folders.add(target)

    def includes(self, path: str, *, is_link: bool = False) -> bool:
        """A link counts where it could stand for a folder that holds one."""
        folded = paths.folded_path(path)
        if _ANYWHERE.matches(folded) or folded in self._targets:
            return True
        if any(paths.is_within(folded, folder) for folder in self._folders):
            return True
        holds_target = any(paths.is_within(target, folded) for target in self._targets)
        return is_link and (holds_target or paths.split(folded)[1] in _FOLDERS)
