"""How many examples a property gets, and a new project for each, as cheaply as it can be had."""

import os
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.support import IS_LONG_RUN, Project

# In memory a sync costs nothing. The long run stays on the real disk.
_FOLDER = "/dev/shm" if os.access("/dev/shm", os.W_OK) and not IS_LONG_RUN else None


def examples(*, quick):
    """For a property whose examples cost too much for the usual number in `make test`."""
    return settings().max_examples if IS_LONG_RUN else quick


class _Enough(BaseException):
    """Hypothesis lets this through."""


def explore(check, *strategies, quick, long):
    """Draw `quick` examples, or in the long run until `check` has counted `long` crashes.

    One example can have a thousand times the crashes of another. It is small already, and
    shrinking it would take minutes.
    """
    counts = []

    @settings(phases=[Phase.generate], max_examples=long if IS_LONG_RUN else quick)
    @given(st.tuples(*strategies))
    def run(drawn):
        counts.append(check(*drawn))
        if sum(counts) >= long:
            raise _Enough

    with suppress(_Enough):
        run()
    return sum(counts)


@contextmanager
def scratch_folder():
    with tempfile.TemporaryDirectory(dir=_FOLDER) as base:
        yield Path(base)


@contextmanager
def scratch_project():
    with scratch_folder() as base, Project(base) as project:
        yield project
