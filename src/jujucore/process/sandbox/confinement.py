"""What one job may reach, as a table that every back end reads."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Final

import attrs

from jujucore.process.child import Stdin
from jujucore.process.sandbox.symlinks import Resolved, folders_above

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
    #: What is read-only to a contained job, as the timeline has no copy of it.
    past_quota: tuple[Path, ...] = ()
    #: What is read-only to it, as files in there are hard-linked from outside the project.
    hard_linked: tuple[Path, ...] = ()
    #: The package caches that a contained job cannot change.
    shared_caches: tuple[Path, ...] = ()
    #: Whether it can write in them all the same, to a layer that ends with it.
    has_overlays: bool = False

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


class ConfinementBuilder:
    """A later entry for a path replaces an earlier one."""

    def __init__(self) -> None:
        self._access: dict[str, Permission] = {}
        self._links: dict[str, str] = {}
        self.copies: dict[str, str] = {}
        #: Each path in a hidden folder, with the folder that is mounted there.
        self.mounts: dict[str, str] = {}
        self.variables: dict[str, str] = {}
        self.without_tokens: list[str] = []
        self.secret_files: list[str] = []
        self.warnings: list[str] = []
        self.hidden_dependencies: list[str] = []
        self.past_quota: list[str] = []
        self.hard_linked: list[str] = []
        self.shared_caches: list[str] = []
        self.has_overlays = False

    def at(self, path: str) -> Permission:
        return self._access.get(path) or self._above(path)

    def give(self, level: Permission, found: Iterable[Resolved | str | Path]) -> None:
        """A bare path must be a real one. If nothing is there, it is passed over."""
        for each in found:
            if isinstance(each, Resolved):
                self._access[each.real] = level
                if level is not Permission.NONE:
                    self._links.update(each.links)
            elif os.path.lexists(each):
                self._access[str(each)] = level

    def show(self, resolved: Iterable[Resolved]) -> None:
        """Make these readable. What is writable, or has an entry of its own, stays as it is."""
        for place in resolved:
            self._links.update(place.links)
            if self._above(place.real) is not Permission.WRITE:
                self._access.setdefault(place.real, Permission.READ)

    def make_read_only(self, real: Collection[str]) -> None:
        """Nothing at or below these stays writable, and what is hidden stays hidden."""
        inner = (path for path in self._access if any(up in real for up in folders_above(path)))
        self.give(Permission.READ, [p for p in (*real, *inner) if self.at(p) is Permission.WRITE])

    def take_away_writing(self) -> None:
        writable = {path for path, level in self._access.items() if level is Permission.WRITE}
        self._access |= dict.fromkeys(writable, Permission.READ)

    def confinement(self, temp: Path, *, network: bool) -> Confinement:
        access = {
            Path(path): level
            for path, level in sorted(self._access.items(), key=lambda pair: pair[0].split("/"))
            # A writable folder inside another is a mount of its own, which cannot be renamed.
            if level is Permission.WRITE
            or level is not self._above(path)
            or path in self.shared_caches
        }
        return Confinement(
            access,
            temp,
            network,
            links={
                Path(p): to for p, to in self._links.items() if self._above(p) is Permission.NONE
            },
            copies={
                Path(path): Path(copy)
                for path, copy in (self.copies | self.mounts).items()
                if path in self.mounts or self.at(path) is not Permission.NONE
            },
            variables=self.variables,
            without_tokens=tuple(self.without_tokens),
            secret_files=tuple(self.secret_files),
            warnings=tuple(dict.fromkeys(self.warnings)),
            past_quota=tuple(map(Path, self.past_quota)),
            hard_linked=tuple(map(Path, self.hard_linked)),
            shared_caches=tuple(map(Path, self.shared_caches)),
            has_overlays=self.has_overlays,
        )

    def _above(self, path: str) -> Permission:
        return next(filter(None, map(self._access.get, folders_above(path))), Permission.READ)
