"""Several processes editing the same files."""

import subprocess
import sys

from tests.support import IS_LONG_RUN

PROCESSES, EDITS, FILES = (8, 200, 3) if IS_LONG_RUN else (3, 18, 3)
WRITER = f"""
import sys
from jujucore import Toolbox, Workspace
with Workspace.open() as ws:
    tools = Toolbox(ws, trust="edit")
    print(flush=True)
    sys.stdin.read()
    for n in range({EDITS}):
        edit = dict(path=str(n % {FILES}), find="end", replace=f"{{sys.argv[1]}}:{{n}} end")
        answer = tools.call("edit_file", edit)
        assert answer.ok, answer.error
"""


def test_no_edit_is_lost(project, tally):
    project.write({str(n): "end" for n in range(FILES)})
    project.open()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": project.root}
    writers = [
        project.enter_context(subprocess.Popen([sys.executable, "-c", WRITER, str(n)], **pipes))
        for n in range(PROCESSES)
    ]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait() for writer in writers] == [0] * PROCESSES

    found = [word for data in project.files().values() for word in data.decode().split()[:-1]]
    assert sorted(found) == sorted(f"{p}:{n}" for p in range(PROCESSES) for n in range(EDITS))
    assert len(project.open().changes.history()) == len(found)
    tally(f"edits by {PROCESSES} processes", len(found))
