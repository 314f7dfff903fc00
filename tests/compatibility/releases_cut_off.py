"""Makes releases/cut-off-N.tar.gz: a project and its state folder after a kill.

A job was running, and a changeset was half-written. `releases.py` runs this in the project.
"""

import os
import signal
import sys
import time
from pathlib import Path

from jujucore import Workspace, Write

FILES = {
    ".gitignore": "cache/\n",
    "cache/old": "ignored until the job\n",
    **dict.fromkeys(("overwritten", "deleted", "saved later", "first", "second"), "work\n"),
}
COMMAND = "echo lost | tee overwritten 'saved later' .gitignore; rm deleted; touch made; sleep 60"


def use_and_die():
    ws = Workspace.open()
    ws.jobs.start(COMMAND)
    while not Path("made").exists():
        time.sleep(0.01)

    def die_once_the_first_is_written(*_):
        if Path("first").read_text() == "new\n":
            os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(die_once_the_first_is_written)
    ws.changes.make([Write("first", "new\n"), Write("second", "new\n")])


if __name__ == "__main__":
    use_and_die()
