"""Which guarded files a running job still cannot write, so that a change there is not its own."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Final

from jujucore.fs import descriptors

_MOST_PATHS: Final = 32


class ReadOnlyMounts:
    """A file that is saved by a rename loses its mount, which its new inode shows.

    Each is kept open, as a later save could otherwise get the old inode's number again.
    """

    def __init__(self, mounted: Iterable[Path] = ()) -> None:
        self._open: dict[Path, int] = {}
        for path in islice(sorted(mounted, key=lambda path: len(path.parts)), _MOST_PATHS):
            with suppress(OSError):
                self._open[path] = descriptors.open_to_read(path, os.O_NOFOLLOW)

    def cover(self, path: Path) -> bool:
        mount = path if path in self._open else path.parent
        with suppress(KeyError, OSError):
            is_mounted = os.path.samestat(os.fstat(self._open[mount]), mount.lstat())
            # Another name of the same file may be writable.
            found = path.lstat() if os.path.lexists(path) else None
            return is_mounted and not (found and stat.S_ISREG(found.st_mode) and found.st_nlink > 1)
        return False

    def close(self) -> None:
        while self._open:
            descriptors.close(self._open.popitem()[1])
