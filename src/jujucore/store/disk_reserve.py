"""Room that is set aside on the store's disk, since SQLite needs some even to open or delete."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Final

RESERVE_BYTES: Final = 1024 * 1024


class DiskReserve:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path = folder / "reserve"

    def free_bytes(self) -> float:
        """The room on the disk. One that does not say counts as having plenty."""
        with suppress(OSError):
            if (usage := shutil.disk_usage(self._folder)).total:
                return usage.free
        return float("inf")

    def keep(self) -> None:
        """Set the room aside, unless that is done or the disk is short of it."""
        with suppress(OSError):
            if not self._path.exists() and self.free_bytes() > 3 * RESERVE_BYTES:
                flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
                with open(os.open(self._path, flags, 0o600), "wb") as file:
                    file.write(bytes(RESERVE_BYTES))

    def release_if_needed(self) -> None:
        if self.free_bytes() < RESERVE_BYTES:
            with suppress(OSError):
                self._path.unlink()
