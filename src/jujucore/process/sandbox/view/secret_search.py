"""What must stay hidden in a folder outside the workspace that a command is shown."""

import os
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Final, NamedTuple

from jujucore.config import HINTS_FILE, Settings
from jujucore.config.documents import parse_json
from jujucore.errors import JujuError
from jujucore.fs import paths, roots
from jujucore.fs.by_path import read_plain
from jujucore.fs.git.ignores import CACHES, INSTALLED, MARKERS
from jujucore.fs.globs import Glob
from jujucore.fs.rules import PathRules
from jujucore.fs.stat_cache import cached_by_stat
from jujucore.process.sandbox.symlinks import is_within, resolve_all
from jujucore.secrets import Secrets
from jujucore.tree.secret_files import read_secrets

#: Each folder costs a stat for every job, and each secret file a mount.
MOST_FOLDERS: Final = 50_000
MOST_SECRETS: Final = 500


class SearchFailed(Exception):
    """Not all of a folder's secret files can be found. The text says why."""


class _Listing(NamedTuple):
    folders: tuple[str, ...] = ()
    suspects: tuple[str, ...] = ()
    is_made_by_a_tool: bool = False
    is_repository: bool = False
    has_hints: bool = False


class SecretSearch:
    """Finds a folder's secrets by the rules of a workspace there, with its own .juju.json."""

    def __init__(self, root: Path, state: Path, settings: Settings) -> None:
        self._root = str(root)
        self._state = state
        self._settings = settings
        self._rules_and_lister = lru_cache(maxsize=1024)(self._new_rules_and_lister)

    def at_top_of(self, top: str) -> list[str]:
        """The secret files directly in a folder."""
        rules, list_folder = self._rules_and_lister(top, ())
        hidden = rules.hidden_among(paths.ROOT, list_folder(top).suspects)
        return self._real([f"{top}/{name}" for name in hidden if name != ".git"], top)

    def all_in(self, top: str) -> list[str]:
        """List the secret files, each `.git` and other repositories, or raise `SearchFailed`."""
        rules, list_folder = self._rules_and_lister(top, _globs_in(f"{top}/{HINTS_FILE}"))
        found, ahead = set[str](), [top]
        for count, folder in enumerate(ahead):
            if count >= MOST_FOLDERS:
                raise SearchFailed(f"it has more than {MOST_FOLDERS:,} folders to search")
            listing = list_folder(folder)
            is_needed = folder == top or is_within(self._root, folder)
            if listing.is_repository and not is_needed:
                found.add(folder)
                continue
            if listing.has_hints and folder != top:
                found.update(self.all_in(folder))
            hidden = listing.suspects and rules.hidden_among(_inside(top, folder), listing.suspects)
            found.update(f"{folder}/{name}" for name in hidden)
            if is_needed or not listing.is_made_by_a_tool:
                inner = (f"{folder}/{name}" for name in listing.folders if name not in hidden)
                ahead += (path for path in inner if path != self._root)
        if len(found) > MOST_SECRETS:
            raise SearchFailed(f"it has more than {MOST_SECRETS} secret files")
        return self._real(sorted(found), top)

    def _real(self, found: list[str], top: str) -> list[str]:
        """A secret name may be a link, whose target then holds the secret."""
        return [
            path
            for path, _ in resolve_all(found)
            if is_within(path, top)
            and path != top
            and not (is_within(path, self._root) or is_within(self._root, path))
        ]

    def _new_rules_and_lister(
        self, top: str, globs: tuple[str, ...]
    ) -> tuple[PathRules, Callable[[str], _Listing]]:
        make_rules = roots.rules_for(Path(top), self._state, self._settings)
        rules = make_rules((*self._settings.secret_globs, *globs))
        return rules, cached_by_stat(partial(_listing, top, rules), 2 * MOST_FOLDERS)


@cached_by_stat
def secrets_in(file: str) -> Secrets:
    path = Path(file)
    return read_secrets(path.parent, [path.name])


def _listing(top: str, rules: PathRules, folder: str) -> _Listing:
    try:
        with os.scandir(folder) as entries:
            is_folder = {entry.name: entry.is_dir(follow_symlinks=False) for entry in entries}
    except OSError:
        return _Listing()
    left_out = {*CACHES, *INSTALLED, "site-packages"}
    return _Listing(
        folders=tuple(name for name in is_folder if is_folder[name] and name not in left_out),
        suspects=tuple(rules.suspects_among(_inside(top, folder), is_folder)),
        is_made_by_a_tool=not is_folder.keys().isdisjoint(MARKERS),
        is_repository=is_folder.get(".git", False),
        has_hints=HINTS_FILE in is_folder,
    )


def _inside(top: str, folder: str) -> str:
    return folder[len(top) + 1 :] or paths.ROOT


@cached_by_stat
def _globs_in(hints_file: str) -> tuple[str, ...]:
    if not os.path.lexists(hints_file):
        return ()
    try:
        globs = parse_json(read_plain(Path(hints_file))).get("secretGlobs", [])
        Glob(*globs, any_depth=True)
        return (globs,) if isinstance(globs, str) else tuple(globs)
    except (ValueError, TypeError, AttributeError, JujuError):
        raise SearchFailed(f"{hints_file} is not valid") from None
