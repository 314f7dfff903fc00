"""Clients and editors start the programs that these files name, so changing one is executing."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Final

from jujucore.fs import paths
from jujucore.fs.globs import Glob
from jujucore.fs.resolving import MOST_LINKS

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
    return _AT_ROOT | _in_launch_folders(root, LAUNCH_FOLDERS)


def _in_launch_folders(root: Path, names: Iterable[str]) -> set[str]:
    found = set[str]()
    for folder in (name for name in names if name.endswith(LAUNCH_FOLDERS)):
        try:
            found.update(f"{folder}/{name}" for name in os.listdir(f"{root}/{folder}"))
        except OSError:
            continue
    return found


class LaunchFiles:
    """Those programs do follow links, so what a launch file leads through and to counts as well.

    The root's launch files are always looked at. `links` has the project's other links.
    """

    def __init__(self, root: Path, links: Iterable[str] = ()) -> None:
        present = {name for name in _FOLDERS if os.path.lexists(f"{root}/{name}")}
        names = {n for n in (at_root(root) if present else ()) if n.partition("/")[0] in present}
        for link in links:
            folder, name = paths.split(link)
            if is_launch_name(link):
                names.add(link)
            elif name in _FOLDERS:
                names.update(paths.join(folder, n) for n in _AT_ROOT if paths.is_within(n, name))
        names.update(_in_launch_folders(root, names))
        #: The launch files, and all that they lead through and to, relative to the root.
        self.reached = {
            os.path.relpath(path, root) for name in names for path in _on_the_way(root, name)
        }
        self._targets = set(map(paths.folded_path, self.reached))

    def includes(self, path: str, *, is_link: bool = False) -> bool:
        """A link counts where it could stand for a folder that holds one."""
        folded = paths.folded_path(path)
        if _ANYWHERE.matches(folded) or not self._targets.isdisjoint(
            (folded, *paths.parents(folded))
        ):
            return True
        return is_link and (
            paths.split(folded)[1] in _FOLDERS
            or any(paths.is_within(target, folded) for target in self._targets)
        )


def _on_the_way(root: Path, name: str) -> Iterator[str]:
    """The absolute path as it reads at each link that the system follows, and at the end."""
    here, names, links = str(root), name.split("/")[::-1], 0
    while names and links <= MOST_LINKS:
        path = os.path.normpath(os.path.join(here, names.pop()))
        try:
            target = os.readlink(path)
        except OSError:
            here = path
            continue
        yield path if ".." in names else os.path.join(path, *reversed(names))
        here, links = "/" if target.startswith("/") else here, links + 1
        names += reversed(target.split("/"))
    if not names:
        yield here
