"""Reading a file by its path: for git's files and secret ones, which no tool may reach."""

import stat
from contextlib import suppress
from pathlib import Path
from typing import Final

from jujucore.fs.descriptors import reading

_LARGEST_FILE: Final = 256 * 1024 * 1024


def read_plain(path: Path, largest: int = _LARGEST_FILE) -> bytes:
    """A regular file's bytes, or no bytes for anything else."""
    with suppress(OSError, ValueError):
        found = path.stat()
        if stat.S_ISREG(found.st_mode) and found.st_size <= largest:
            with reading(path) as file:
                return file.read()
    return b""


def read_end(path: Path, count: int) -> bytes:
    """A regular file's last bytes, or no bytes for anything else."""
    with suppress(OSError, ValueError):
        found = path.stat()
        if stat.S_ISREG(found.st_mode):
            with reading(path) as file:
                file.seek(max(found.st_size - count, 0))
                return file.read(count)
    return b""
