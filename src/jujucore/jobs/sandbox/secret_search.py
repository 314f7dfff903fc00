"""What must stay hidden in a folder outside the workspace that a command is shown."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Final, NamedTuple

from jujucore.config import HINTS_FILE, Settings
from jujucore.config.documents import parse_json
from jujucore.errors import JujuError
from jujucore.fs import paths, roots
from jujucore.fs.by_path import read_plain
from jujucore.fs.ignores import CACHES, INSTALLED, MARKERS
from jujucore.fs.rules import PathRules
from jujucore.jobs.sandbox.trails import follow, is_within, until_changed

#: Each folder costs a stat for every job, and each secret file a mount.
MOST_FOLDERS: Final = 50_000
MOST_SECRETS: Final = 500


class _Listing(NamedTuple):
    folders: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()
    is_made_by_a_tool: bool = False
    is_repository: bool = False


class SecretSearch:
    """It goes by the rules that a workspace there would have, with that folder's own .juju.json."""

    def __init__(self, root: Path, state: Path, settings: Settings) -> None:
        self._root = str(root)
        self._state = state
        self._settings = settings
        self._lister = lru_cache(maxsize=1024)(self._new_lister)

    def at_top_of(self, top: str) -> list[str]:
        """The secret files directly in a folder."""
        hidden = self._lister(top, self._settings.secret_globs)(top).hidden
        return self._real([f"{top}/{name}" for name in hidden if name != ".git"], top)

    def all_in(self, top: str) -> list[str] | None:
        """The secret files, each `.git`, and the other repositories. None past a limit."""
        globs = (*self._settings.secret_globs, *_globs_in(f"{top}/{HINTS_FILE}"))
        list_folder, found, ahead = self._lister(top, globs), list[str](), [top]
        for count, folder in enumerate(ahead):
            if count >= MOST_FOLDERS or len(found) > MOST_SECRETS:
                return None
            listing = list_folder(folder)
            is_needed = folder == top or is_within(self._root, folder)
            if listing.is_repository and not is_needed:
                found.append(folder)
                continue
            found += (f"{folder}/{name}" for name in listing.hidden)
            if is_needed or not listing.is_made_by_a_tool:
                inner = (f"{folder}/{name}" for name in listing.folders)
                ahead += (path for path in inner if path != self._root)
        return self._real(found, top) if len(found) <= MOST_SECRETS else None

    def _real(self, found: list[str], top: str) -> list[str]:
        """A secret name may be a link, whose target then holds the secret."""
        real = (trail.real for trail in map(follow, found) if trail)
        return [
            path
            for path in real
            if is_within(path, top)
            and path != top
            and not (is_within(path, self._root) or is_within(self._root, path))
        ]

    def _new_lister(self, top: str, globs: tuple[str, ...]) -> Callable[[str], _Listing]:
        rules = roots.rules_for(Path(top), self._state, self._settings)(globs)
        return until_changed(partial(_listing, top, rules), 2 * MOST_FOLDERS)


def _listing(top: str, rules: PathRules, folder: str) -> _Listing:
    try:
        with os.scandir(folder) as entries:
            is_folder = {entry.name: entry.is_dir(follow_symlinks=False) for entry in entries}
    except OSError:
        return _Listing()
    hidden = rules.hidden_among(folder[len(top) + 1 :] or paths.ROOT, is_folder)
    left_out = {*hidden, *CACHES, *INSTALLED, "site-packages"}
    return _Listing(
        folders=tuple(name for name in is_folder if is_folder[name] and name not in left_out),
        hidden=tuple(hidden),
        is_made_by_a_tool=not is_folder.keys().isdisjoint(MARKERS),
        is_repository=is_folder.get(".git", False),
    )


@until_changed
def _globs_in(hints_file: str) -> tuple[str, ...]:
    with suppress(ValueError, TypeError, KeyError, JujuError):
        return tuple(map(str, parse_json(read_plain(Path(hints_file)))["secretGlobs"]))
    return ()
