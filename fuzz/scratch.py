"""A new project for each example, as cheaply as it can be had."""

import os
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from hypothesis import settings

from jujucore import Installation
from jujucore.installation import STORE_FILE
from tests.support import IS_LONG_RUN, Project

# In memory a sync costs nothing. The long run stays on the real disk.
_FOLDER = "/dev/shm" if os.access("/dev/shm", os.W_OK) and not IS_LONG_RUN else None


def examples(*, quick):
    """For a property whose examples cost too much for the usual number in `make test`."""
    return settings().max_examples if IS_LONG_RUN else quick


@contextmanager
def scratch_project():
    with tempfile.TemporaryDirectory(dir=_FOLDER) as base, Project(Path(base)) as project:
        project.state.mkdir()
        (project.state / STORE_FILE).write_bytes(_empty_store())
        yield project


@cache
def _empty_store():
    with tempfile.TemporaryDirectory() as state:
        Installation(state).close()
        return Path(state, STORE_FILE).read_bytes()
