"""Remembering what was read from a file or folder, since every job needs it again."""

import os
import time
from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Final, TypeVar

T = TypeVar("T")

#: The coarsest timestamps in use, FAT's. A file can change twice in this time, and keep its own.
TIMESTAMP_GRAIN_NS: Final = 2 * 10**9


def cached_by_stat(read: Callable[[str], T], most: int = 4096) -> Callable[[str], T]:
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
        if stat.st_ctime_ns > time.time_ns() - TIMESTAMP_GRAIN_NS:
            return read(path)
        return remembered(path, (stat.st_dev, stat.st_ino, stat.st_size, stat.st_ctime_ns))

    return current
