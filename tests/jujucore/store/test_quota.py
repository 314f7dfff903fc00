"""What the state folder really takes on the disk stays within historyBytes."""

import os
import signal
import subprocess
import sys

MB = 1024 * 1024
QUOTA = 12 * MB
#: The empty store, and the room that is set aside.
OVERHEAD = 2 * MB

KILLED_IN_A_LOOK = """
import os
from jujucore import Workspace
from jujucore.history.stored import History
History.add_point = lambda *_: os.kill(os.getpid(), 9)
Workspace.open().timeline.mark()
"""


def taken(project):
    return sum(path.stat().st_size for path in project.state.rglob("*") if path.is_file())


def test_churn_stays_within_the_quota_with_the_log_and_the_free_pages(project):
    timeline = project.open(limits={"history_bytes": QUOTA}).timeline
    for _ in range(8):
        project.write({"dev.db": os.urandom(3 * MB)})
        timeline.mark()
        assert taken(project) < QUOTA + OVERHEAD


def test_what_a_killed_look_left_gives_way(project):
    project.write({"dump": os.urandom(8 * MB)})
    done = subprocess.run([sys.executable, "-c", KILLED_IN_A_LOOK], cwd=project.root)
    assert done.returncode == -signal.SIGKILL
    project.write({"dump": (data := os.urandom(8 * MB))})
    timeline = project.open(limits={"history_bytes": QUOTA}).timeline

    timeline.mark("start")

    assert taken(project) < QUOTA + OVERHEAD
    project.write({"dump": "overwritten"})
    timeline.rewind("start")
    assert project.files() == {"dump": data}


def test_a_lower_quota_gives_the_room_back_at_the_next_sweep(project, clock):
    timeline = project.open().timeline
    for _ in range(5):
        project.write({"dev.db": os.urandom(2 * MB)})
        timeline.mark()
    project.close()
    clock.advance(minutes=61)

    project.open(limits={"history_bytes": 5 * MB})

    assert taken(project) < 5 * MB + OVERHEAD
