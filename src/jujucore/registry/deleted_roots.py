"""Making a deleted root again, so that a rewind can fill it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from jujucore.errors import os_errors
from jujucore.policy.workspace_table import SET_ASIDE
from jujucore.registry.known_folders import KnownFolders


@contextmanager
def made_again(folders: KnownFolders, root: Path) -> Iterator[None]:
    """If a workspace's folder is gone from this path, put an empty one there with its identity.

    A folder that is still empty after the block goes again, since the old one may only have moved.
    """
    lost = [
        each for each in folders.table.all() if each.root == root and each.birthmark != SET_ASIDE
    ]
    if not lost or root.is_symlink() or root.exists():
        yield
        return
    known, missing = lost[-1], [path for path in (root, *root.parents) if not path.exists()]
    try:
        with os_errors(f"make {root} again"):
            root.mkdir(parents=True)
        folders.reassign(known.workspace_id, root)
        yield
    finally:
        with suppress(OSError):
            root.rmdir()
            folders.table.set_folder(known.workspace_id, root, known.birthmark)
            for path in missing[1:]:
                path.rmdir()
