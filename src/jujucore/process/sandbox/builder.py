"""A confinement while it is being put together."""

import os
from collections.abc import Iterable
from pathlib import Path

from jujucore.process.sandbox.confinement import Confinement, Permission
from jujucore.process.sandbox.symlinks import Resolved, folders_above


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

    def take_away_writing(self, kept: Iterable[str]) -> None:
        writable = {path for path, level in self._access.items() if level is Permission.WRITE}
        self._access |= dict.fromkeys(writable.difference(kept), Permission.READ)

    def confinement(self, temp: Path, *, network: bool) -> Confinement:
        access = {
            Path(path): level
            for path, level in sorted(self._access.items(), key=lambda pair: pair[0].split("/"))
            # A writable folder inside another is a mount of its own, which cannot be renamed.
            if level is Permission.WRITE or level is not self._above(path)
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
        )

    def _above(self, path: str) -> Permission:
        return next(filter(None, map(self._access.get, folders_above(path))), Permission.READ)
