"""What one job may reach, as a table that every back end reads."""

from collections.abc import Mapping
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

import attrs


class Access(StrEnum):
    NONE = "none"
    READ = "read"
    WRITE = "write"


@attrs.frozen
class Confinement:
    #: By real path, parents first. The nearest entry at or above a path decides; else, READ.
    access: Mapping[Path, Access]
    #: The workspace's own, which lasts from one job to the next.
    temp: Path
    network: bool

    def above(self, path: Path) -> Access:
        return next((self.access[up] for up in path.parents if up in self.access), Access.READ)

    def inodes(self) -> dict[Path, int]:
        """Of what it guards. A file that is saved by a rename outside sheds its mount."""
        found = {}
        for path in (path for path, level in self.access.items() if level is not Access.WRITE):
            with suppress(OSError):
                found[path] = path.lstat().st_ino
        return found
