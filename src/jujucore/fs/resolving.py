"""Finding where a path leads, one name at a time. The kernel never follows a link."""

import os
from collections.abc import Callable, Container
from typing import Final, NamedTuple

import attrs

from jujucore.config import Limits
from jujucore.errors import JujuError
from jujucore.fs import paths
from jujucore.fs.disk import Kind, Stat
from jujucore.fs.handles import Folder
from jujucore.fs.paths import ROOT, Denial
from jujucore.fs.rules import PathRules
from jujucore.messages import clipped

#: Linux follows no more than this many in one path either.
MOST_LINKS: Final = 40


class Resolved(NamedTuple):
    #: As the disk spells it, with no link in it but perhaps its last name.
    path: str
    stat: Stat | None
    #: The other paths that it had on the way, one for each link that was followed.
    aliases: tuple[str, ...] = ()


@attrs.frozen
class Following:
    """How links are followed, and the rules that each name in their targets must pass."""

    rules: PathRules
    limits: Limits
    write: bool
    #: Whether a link that is the path's last name is followed too.
    last: bool
    #: Links that count as gone, since a change is about to remove or replace them.
    gone: Container[str]
    #: Makes an absolute path inside the root relative, and returns any other unchanged.
    relative: Callable[[str], str]


def resolve(root: Folder, path: str, following: Following | None = None) -> Resolved:
    """Walk down from the root. Without `following`, names are exact and a link ends the walk."""
    walk = _Walk(root, path, following)
    try:
        return walk.to_the_end()
    finally:
        walk.back_to(1)


def leads_to(path: str, reason: Denial) -> JujuError:
    """The refusal of a link's target, which it does not name, since no result may."""
    error = paths.denied(path, reason)
    error.message = f"{clipped(path, 200)} leads through a link to something {reason.value}."
    return error


class _Walk:
    def __init__(self, root: Folder, path: str, following: Following | None) -> None:
        self._path = path
        self._following = following
        #: `..` returns to the folder that the walk came from, so a moved one cannot lead outside.
        self._open = [root]
        #: The names still to take, the next one last. The first `_typed` are the caller's own.
        self._names = paths.names_of(path)[::-1]
        self._typed = len(self._names)
        self._aliases: list[str] = []

    def back_to(self, depth: int) -> None:
        while len(self._open) > depth:
            self._open.pop().close()

    def to_the_end(self) -> Resolved:
        while self._names:
            folder, name = self._open[-1], self._names.pop()
            is_typed = len(self._names) < self._typed
            self._typed = min(self._typed, len(self._names))
            if name == "..":
                if folder.path == ROOT:
                    raise self._refused("leaves the workspace")
                self._open.pop().close()
                continue
            found = folder.find(name, allow_look_alike=is_typed and self._following is not None)
            name, stat = found or (name, None)
            here = paths.join(folder.path, name)
            if self._aliases:
                self._check_on_the_way(here)
            if stat and stat.kind is Kind.SYMLINK and self._follows(here):
                self._follow(folder, name)
            elif not self._names:
                return Resolved(here, stat, tuple(self._aliases))
            elif stat and stat.kind is Kind.DIRECTORY:
                self._open.append(folder.folder(name))
            elif ".." in self._names:
                raise self._refused("is broken")
            else:
                return Resolved(self._with_the_rest(here), None, tuple(self._aliases))
        folder = self._open[-1]
        return Resolved(folder.path, folder.disk.fstat(folder.handle), tuple(self._aliases))

    def _follows(self, link: str) -> bool:
        how = self._following
        return how is not None and (how.last or bool(self._names)) and link not in how.gone

    def _follow(self, folder: Folder, name: str) -> None:
        assert self._following
        if len(self._aliases) == MOST_LINKS:
            raise self._refused("loops")
        link = paths.join(folder.path, name)
        alias = link if ".." in self._names else self._with_the_rest(link)
        paths.check_size(alias, self._following.limits)
        self._check(alias, write=self._following.write)
        self._aliases.append(alias)
        try:
            target = os.fsdecode(folder.disk.read_link(folder.handle, name))
        except OSError:
            raise self._refused("changed while it was read") from None
        if target.startswith("/"):
            if (target := self._following.relative(target)).startswith("/"):
                raise self._refused("leaves the workspace")
            self.back_to(1)
        self._names += (each for each in reversed(target.split("/")) if each not in ("", "."))

    def _with_the_rest(self, path: str) -> str:
        return "/".join([path, *reversed(self._names)])

    def _check_on_the_way(self, path: str) -> None:
        assert self._following
        paths.check_size(path, self._following.limits)
        if self._following.rules.hides(path):
            self._check(path, write=False)

    def _check(self, path: str, *, write: bool) -> None:
        assert self._following
        if reason := self._following.rules.denial(path, write=write):
            raise leads_to(self._path, reason) if self._aliases else paths.denied(path, reason)

    def _refused(self, cause: str) -> JujuError:
        error = paths.denied(self._path, Denial.SYMLINK)
        error.message = f"{clipped(self._path, 200)} leads through a link that {cause}."
        error.recovery = "Only a link that stays inside the workspace is followed."
        return error
