"""Following a path to its end, with the links on the way, and remembering what files say.

A plan is made for every job and looks at a few hundred paths, so these are plain strings.
"""

import errno
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache, wraps
from typing import Final, NamedTuple, TypeVar

from jujucore.config import machine

T = TypeVar("T")

_MOST_LINKS: Final = 40
# A file that has changed so recently could change again, and keep its timestamps.
_YOUNG_NS: Final = 2 * 10**9


class Trail(NamedTuple):
    real: str
    #: Each link that was passed, with its target. A sandbox that hides one must make it again.
    links: Mapping[str, str]

    def to(self, real: str) -> "Trail":
        return Trail(real, self.links)


def follow(typed: str | os.PathLike[str]) -> Trail | None:
    """The trail of an absolute path, or of one that begins with `~`. None if it leads nowhere."""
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
    return Trail(real or "/", links)


def follow_all(typed: Iterable[str | os.PathLike[str]]) -> list[Trail]:
    return [trail for trail in map(follow, typed) if trail]


def is_within(path: str, *folders: str) -> bool:
    """Whether the path is one of the folders, or lies below one."""
    return any(path == each or path.startswith(f"{each.rstrip('/')}/") for each in folders)


def folders_above(path: str) -> Iterator[str]:
    """The folders that hold a path, nearest first."""
    while path != "/":
        yield (path := path.rpartition("/")[0] or "/")


def until_changed(read: Callable[[str], T], most: int = 4096) -> Callable[[str], T]:
    """Remember what a function makes of a file or folder, for as long as its stat is the same."""

    @lru_cache(maxsize=most)
    def remembered(path: str, _stamp: object) -> T:
        return read(path)

    @wraps(read)
    def current(path: str) -> T:
        try:
            stat = os.stat(path)
        except (OSError, ValueError):
            return read(path)
        if stat.st_ctime_ns > time.time_ns() - _YOUNG_NS:
            return read(path)
        return remembered(path, (stat.st_dev, stat.st_ino, stat.st_size, stat.st_ctime_ns))

    return current
