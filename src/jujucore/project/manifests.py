"""Manifests and tasks, and the folder that they are read from."""

import codecs
import posixpath
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any

import attrs

from jujucore.errors import JujuError
from jujucore.fs import Tree, WorkspaceFS, paths
from jujucore.fs.paths import ROOT
from jujucore.marks import digest_of, hash_of
from jujucore.shapes import OFF_WIRE
from jujucore.spelling import clipped, well_formed


@attrs.frozen
class Manifest:
    path: str
    name: str | None = None
    version: str | None = None


@attrs.frozen
class Task:
    #: Such as `npm:test`, or `npm:test@packages/web` in a sub-project.
    task_id: str
    command: str
    #: Changes with the command, and with the text that defines what it does.
    recipe_digest: str
    cwd: str = ROOT
    #: The part of that text which a person would want to see.
    definition: Annotated[str, OFF_WIRE] = ""
    #: What the program needs before arguments that it is to pass on.
    joint: Annotated[str, OFF_WIRE] = ""

    def command_with(self, args: Sequence[str]) -> str:
        return f"{self.command}{self.joint} {shlex.join(args)}" if args else self.command


@attrs.frozen
class Place:
    """The root, or a sub-project."""

    fs: WorkspaceFS
    tree: Tree
    folder: str

    def path(self, name: str) -> str:
        return paths.join(self.folder, name)

    def has(self, name: str) -> bool:
        return self.fs.peek(self.path(name)) is not None

    def read(self, name: str) -> bytes:
        """Nothing, if there is no such file that may be read."""
        with suppress(JujuError):
            path = paths.normalize(posixpath.normpath(self.path(name)), self.fs.limits)
            return (self.fs.read_optional(path) or b"").removeprefix(codecs.BOM_UTF8)
        return b""

    def and_above(self) -> Iterator["Place"]:
        return (attrs.evolve(self, folder=up) for up in (self.folder, *paths.parents(self.folder)))

    def wrapper(self, name: str) -> str | None:
        """The nearest such script, as a path from here."""
        steps = (n for n, place in enumerate(self.and_above()) if place.has(name))
        return next((("../" * n or "./") + name for n in steps), None)

    def manifest(self, name: str, table: Mapping[str, Any] | None = None) -> Manifest:
        values = ((table or {}).get(key) for key in ("name", "version"))
        texts = (clipped(value, 200) if isinstance(value, str) else None for value in values)
        return Manifest(self.path(name), *texts)

    def task(
        self, name: str, command: str, *sources: bytes, shown: str = "", joint: str = ""
    ) -> Task:
        task_id = well_formed(name if self.folder == ROOT else f"{name}@{self.folder}")
        digest = digest_of([command, self.folder, [hash_of(source) for source in sources]])
        return Task(task_id, command, digest, self.folder, shown, joint)
