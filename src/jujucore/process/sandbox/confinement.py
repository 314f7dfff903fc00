"""What one job may reach, as a table that every back end reads."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Final

import attrs

from jujucore.process.child import Stdin

TOP: Final = Path("/")


class Permission(StrEnum):
    NONE = "none"
    READ = "read"
    WRITE = "write"


@attrs.frozen
class Confinement:
    #: By real path, parents first. The nearest entry at or above a path decides; else, READ.
    access: Mapping[Path, Permission]
    #: The workspace's own, which lasts from one job to the next.
    temp: Path
    network: bool
    #: The links in hidden folders that lead to what is seen, each with its target.
    links: Mapping[Path, str] = attrs.Factory(dict)
    #: Paths with what is mounted there in their place, such as settings without their token.
    copies: Mapping[Path, Path] = attrs.Factory(dict)
    #: More for the job's environment. Where nothing can be mounted, some point to such copies.
    variables: Mapping[str, str] = attrs.Factory(dict)
    #: The settings files whose tokens the job does not get, by whichever means.
    without_tokens: tuple[str, ...] = ()
    #: Those of other projects in view. Their values can still be in git's history, or in copies.
    secret_files: tuple[str, ...] = ()
    #: What the job's caller should be told about it.
    warnings: tuple[str, ...] = ()

    def at(self, path: Path) -> Permission:
        return self.access.get(path) or self.above(path)

    def above(self, path: Path) -> Permission:
        return next((self.access[up] for up in path.parents if up in self.access), Permission.READ)

    def inodes(self) -> dict[Path, int]:
        """Return the guarded paths' inodes. A file that is saved by a rename loses its mount."""
        found = {}
        for path in (path for path, level in self.access.items() if level is not Permission.WRITE):
            with suppress(OSError):
                found[path] = os.lstat(path).st_ino
        return found


@attrs.frozen
class Launch:
    """A command that is about to start, with all that a back end needs to wrap it."""

    command: Sequence[str]
    confinement: Confinement
    cwd: Path
    env: Mapping[str, str]
    callers_env: Mapping[str, str]
    stdin: Stdin
    #: The socket on which the keeper reports.
    line: int
    #: The descriptors that the command inherits, and those that are closed before it starts.
    pass_fds: Sequence[int]
    spent: Sequence[int]

    @property
    def descriptors(self) -> list[int]:
        return [self.line, *self.pass_fds, *self.spent]
