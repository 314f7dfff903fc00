"""An approval of an edit is bound to the lines that it changes, and not to the whole file."""

import json
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from jujucore.fs.by_path import read_plain


class Basis(NamedTuple):
    """The lines of one file that an edit replaces, as checksums, since they may be secret."""

    path: str
    size: int
    lines: Sequence[int]

    @classmethod
    def of(cls, path: str, size: int, lines: Sequence[bytes]) -> "Basis":
        return cls(path, size, sorted({zlib.crc32(line.rstrip(b"\r\n")) for line in lines}))


def changed_paths(root: Path, stored: str) -> list[str]:
    """The files that have lost one of those lines, so that the edit cannot be as it was shown."""
    changed = []
    for basis in (Basis(*each) for each in json.loads(stored)):
        content = read_plain(root / basis.path, 4 * basis.size + 2**20)
        if not {*basis.lines} <= {*Basis.of("", 0, content.split(b"\n")).lines}:
            changed.append(basis.path)
    return changed
