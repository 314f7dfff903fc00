import re
import statistics
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support import Project

ROUNDS = 7


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as base, Project(Path(base)) as project:
        yield project


def megabytes(pid, field):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def compare(title, target, measured, against):
    """The two take turns, so that a busy machine slows both."""
    times = ([], [])
    for _ in range(ROUNDS):
        for work, taken in zip((measured, against), times, strict=True):
            began = time.perf_counter()
            work()
            taken.append((time.perf_counter() - began) * 1000)
    ours, theirs = map(statistics.median, times)
    print(f"{title}: {ours:,.0f} ms / {theirs:,.0f} ms = {ours / theirs:.1f} (at most {target})")
