"""A new project for each example, as cheaply as it can be had."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

from hypothesis import settings

from tests.support import IS_LONG_RUN, Project

# In memory a sync costs nothing. The long run stays on the real disk.
_FOLDER = "/dev/shm" if os.access("/dev/shm", os.W_OK) and not IS_LONG_RUN else None


def examples(*, quick):
    """For a property whose examples cost too much for the usual number in `make test`."""
    return settings().max_examples if IS_LONG_RUN else quick


@contextmanager
def scratch_folder():
    with tempfile.TemporaryDirectory(dir=_FOLDER) as base:
        yield Path(base)


@contextmanager
def scratch_project():
    with scratch_folder() as base, Project(base) as project:
        yield project
