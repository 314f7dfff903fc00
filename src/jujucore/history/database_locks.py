"""Keeping a SQLite database still while it is copied, by the locks that its own readers take.

The bytes are those of sqlite.org/lockingv3.html and sqlite.org/walformat.html. With a rollback
journal, commits wait. In WAL mode they go on, and only add to the end of the log.
"""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Final

from jujucore.errors import JujuError
from jujucore.fs import Folder, OpenFile

#: In the main file, the start and length of what a writer must lock to change it.
_SHARED: Final = (2**30 + 2, 510)
#: In the log's index, the first reader's slot stops checkpoints, and the last a restart of the log.
_READ_SLOTS: Final = (123, 127)
_WAIT_SECONDS: Final = 0.5


@contextmanager
def held_still(folder: Folder, name: str) -> Iterator[bool]:
    """Yield whether the locks could be had."""
    is_held, deadline = False, time.monotonic() + _WAIT_SECONDS
    with ExitStack() as files:
        with suppress(OSError, JujuError):
            _lock(files.enter_context(folder.file(name, linked_ok=True)), *_SHARED, deadline)
            if folder.stat(f"{name}-shm"):
                index = files.enter_context(folder.file(f"{name}-shm", linked_ok=True))
                for slot in _READ_SLOTS:
                    _lock(index, slot, 1, deadline)
            is_held = True
        yield is_held


def _lock(file: OpenFile, start: int, length: int, deadline: float) -> None:
    while True:
        try:
            return file.disk.lock_shared(file.handle, start, length)
        except BlockingIOError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.001)
