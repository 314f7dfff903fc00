"""Resolving a path, and noting the links on the way.

A plan is made for every job and looks at a few hundred paths, so these are plain strings.
"""

import errno
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Final, NamedTuple

from jujucore.config import machine

_MOST_LINKS: Final = 40


class Resolved(NamedTuple):
    real: str
    #: Each link that was passed, with its target. A sandbox that hides one must make it again.
    links: Mapping[str, str]

    def to(self, real: str) -> "Resolved":
        return Resolved(real, self.links)


def resolve(typed: str | os.PathLike[str]) -> Resolved | None:
    """Resolve a path that is absolute or begins with `~`. It gives None if nothing is there."""
    path = machine.with_home(typed)
    if not (path.startswith("/") and os.path.exists(path)):
        return None
    real, links, ahead = "", {}, path.split("/")[::-1]
    passed = 0
    while ahead:
        name = ahead.pop()
        if name == "..":
            real = real.rpartition("/")[0]
        elif name not in ("", "."):
            try:
                target = os.readlink(step := f"{real}/{name}")
            except OSError as error:
                if error.errno != errno.EINVAL:
                    return None
                real = step
                continue
            if (passed := passed + 1) > _MOST_LINKS:
                return None
            links[step] = target
            real = "" if target.startswith("/") else real
            ahead += target.split("/")[::-1]
    return Resolved(real or "/", links)


def resolve_all(typed: Iterable[str | os.PathLike[str]]) -> list[Resolved]:
    return [place for place in map(resolve, typed) if place]


def is_within(path: str, *folders: str) -> bool:
    """Whether the path is one of the folders, or lies below one."""
    return any(path == each or path.startswith(f"{each.rstrip('/')}/") for each in folders)


def folders_above(path: str) -> Iterator[str]:
    """The folders that hold a path, nearest first."""
    while path != "/":
        yield (path := path.rpartition("/")[0] or "/")
