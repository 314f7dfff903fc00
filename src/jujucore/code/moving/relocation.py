"""A move as the resolvers see it: where each file goes, and where imports lead before and after."""

from collections.abc import Mapping
from typing import NamedTuple

import attrs

from jujucore.code.languages.imports import Import, Miss, Resolver
from jujucore.fs import paths
from jujucore.text.splicing import Edit


class Rewrite(NamedTuple):
    edits: list[Edit]
    #: The lines of the imports that break, and that could not be mended.
    left: list[int]


class Relocation:
    def __init__(self, moves: Mapping[str, str], before: Resolver) -> None:
        """`moves` has the new path of each file and folder that moves."""
        self.moves = moves
        self.before = before
        old, origins = before.layout, {new: path for path, new in moves.items()}
        layout = attrs.evolve(
            old,
            files=frozenset(moves.get(path, path) for path in old.files),
            imports={moves.get(path, path): found for path, found in old.imports.items()},
            declared=lambda path: old.declared(origins.get(path, path)),
            read=lambda path: "" if path in moves else old.read(origins.get(path, path)),
        )
        self.after = type(before)(layout)

    def moved(self, path: str) -> str:
        """Where a path will be. It need not exist."""
        for above in (path, *paths.parents(path.lstrip("/"))):
            if above in self.moves:
                return self.moves[above] + path[len(above) :]
        return path

    def files(self, path: str, written: Import) -> frozenset[str]:
        """The files to which an import in `path` leads now."""
        return _files(self.before, path, written)

    def files_after(self, path: str, written: Import) -> frozenset[str]:
        """The files to which it will lead, from wherever `path` will be."""
        return _files(self.after, self.moved(path), written)

    def breaks(self, path: str, written: Import) -> bool:
        return not self.files_after(path, written) >= {*map(self.moved, self.files(path, written))}


def _files(resolver: Resolver, path: str, written: Import) -> frozenset[str]:
    target = written.target
    found = Miss.DYNAMIC if target is None else resolver.resolve(path, target, written)
    return frozenset() if isinstance(found, Miss) else found
