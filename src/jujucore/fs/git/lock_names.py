"""What the release freeze and the lock on refs share: their files' name."""

import os
from pathlib import Path

from jujucore.fs.git.repository import Repository


def lock_name(place: Path) -> str:
    """The same in all checkouts of a repository. A folder outside any has its own."""
    repository = Repository.around(place)
    shared = os.stat(repository.folders[1] if repository else place)
    return f"{shared.st_dev}-{shared.st_ino}"
