"""Keeping the values of secret files out of a job's output, before it reaches the disk."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Final

from jujucore.secrets import Secrets
from jujucore.tree.secret_files import read_secrets

_WATCHED_FILES: Final = 32


class CurrentValues:
    """Those that a job began with, and any that its secret files have been given since."""

    def __init__(self, root: Path, paths: Sequence[str], secrets: Secrets) -> None:
        self._root = root
        self._paths = sorted(paths, key=lambda path: path.count("/"))[:_WATCHED_FILES]
        self._values = secrets.values
        self._stamps = dict.fromkeys(self._paths, 0)

    def __call__(self) -> Collection[bytes]:
        stamps = {path: _stamp(self._root / path) for path in self._paths}
        if changed := [path for path in self._paths if stamps[path] != self._stamps[path]]:
            self._values |= read_secrets(self._root, changed).values
        self._stamps = stamps
        return self._values


def _stamp(path: Path) -> int:
    try:
        return os.stat(path).st_ctime_ns
    except OSError:
        return 0
