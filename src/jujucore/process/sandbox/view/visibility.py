"""Which paths may be shown to a client's command, and which of them a command can have made."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Final

import attrs

from jujucore.config import machine
from jujucore.fs import roots
from jujucore.fs.rules import PathRules
from jujucore.process.sandbox.symlinks import Resolved, is_within, resolve

# Any project's commands write in these, also those of a project that this process does not serve.
_INSTALLED_BY_COMMANDS: Final = frozenset({".venv", "venv", "node_modules"})


@attrs.frozen
class Visibility:
    root: str
    home: str
    #: The workspace and the package caches.
    writable: tuple[str, ...]
    #: Credentials, JUJU's state and `sandboxHidden`.
    forbidden: tuple[str, ...]

    def is_writable_by_commands(self, path: str) -> bool:
        """Whether a command may have put it there."""
        return (
            is_within(path, *self.writable)
            or not _INSTALLED_BY_COMMANDS.isdisjoint(path.split("/"))
            or roots.is_in_a_workspace(Path(path))
        )

    def resolve_trusted(self, typed: str | os.PathLike[str]) -> Resolved | None:
        """Resolve a path that the owner has named, unless a command could have redirected it."""
        place = resolve(typed)
        return (
            None if place is None or any(map(self.is_writable_by_commands, place.links)) else place
        )

    def may_show(self, path: str) -> bool:
        """Whether it is narrow enough to be one thing, and holds none of the root's neighbours."""
        return not (is_within(self.root, path) or self.is_off_limits(path))

    def is_off_limits(self, path: str) -> bool:
        return is_within(path, *self.forbidden) or _is_broad_or_secret(path, self.home)

    def is_among_programs_data(self, path: str) -> bool:
        """Programs keep packages beside their logins, in folders such as ~/.config."""
        name = path.removeprefix(f"{self.home}/").partition("/")[0]
        is_data = name.startswith(".") or name in ("Library", "snap")
        return is_data and not is_within(self.root, f"{self.home}/{name}")


@lru_cache(maxsize=4096)
def _is_broad_or_secret(path: str, _home: str) -> bool:
    if os.path.isdir(path):
        return machine.is_broad(Path(path)) or not PathRules().allows(path.lstrip("/"))
    # A file is shown only for what it proves to be, such as the certificates that a setting names.
    return not PathRules().allows(os.path.dirname(path).lstrip("/") or ".")
