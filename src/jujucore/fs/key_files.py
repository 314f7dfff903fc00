"""Writing a key into the state folder, whole and durably, for the owner alone to read."""

import os
from contextlib import suppress
from pathlib import Path

from jujucore.fs.handles import Folder
from jujucore.fs.os_disk import OsDisk


def write_key(path: Path, key: bytes, *, replace: bool) -> None:
    """Without `replace`, a key that another process has written meanwhile stays."""
    disk, temporary = OsDisk(), f"{path.name}.{os.urandom(4).hex()}"
    with Folder(disk, disk.open_root(path.parent), ".") as state:
        try:
            with state.create(temporary, 0o600) as file:
                file.write([key])
                disk.sync_file(file.handle)
            if replace:
                disk.rename(state.handle, temporary, state.handle, path.name)
            else:
                with suppress(FileExistsError):
                    state.move(temporary, state, path.name)
        finally:
            with suppress(FileNotFoundError):
                disk.unlink(state.handle, temporary)
        state.sync()
