"""A rewind of 20,000 deleted small files, beside one that syncs them one after the other."""

import shutil
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

from jujucore.history import syncing
from tests.support import Project

FILES = 20_000


def main():
    with tempfile.TemporaryDirectory() as base, Project(Path(base)) as project:
        project.write({f"src/{n // 20}/{n}.py": f"x = {n}\n" * 20 for n in range(FILES)})
        timeline = project.open().timeline
        timeline.mark("start")

        def rewind():
            shutil.rmtree(project.root / "src")
            timeline.mark()
            began = time.monotonic()
            timeline.rewind("start")
            return time.monotonic() - began

        with mock.patch.object(syncing, "_MOST_OPEN", 1):
            singly = rewind()
        batched = rewind()
    sys.stdout.write(f"{batched:.1f} s, or {batched / singly:.2f} times {singly:.1f} s\n")


if __name__ == "__main__":
    main()
