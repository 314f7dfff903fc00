"""The real system calls, in their real order."""

import re
import subprocess
import sys

import pytest

from tests.support import needs

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="strace is for Linux")

SCRIPT = """
import os
from jujucore import Toolbox, Workspace
with Workspace.open() as ws:
    tools = Toolbox(ws, trust="edit")
    tools.call("write_file", {"path": "warm", "content": ""})
    os.access("BEGIN", 0)
    assert all(tools.call(*call).ok for call in %r)
    os.access("END", 0)
"""


def traced(project, calls):
    project.open()
    log = project.base / "trace"
    options = ["-fy", "-o", log, "-e", "trace=fsync,fdatasync,/^rename,/access"]
    argv = [needs("strace"), *options, sys.executable, "-c", SCRIPT % (calls,)]
    subprocess.run(argv, cwd=project.root, check=True)
    between = log.read_text().partition("BEGIN")[2].partition("END")[0]
    names = {"-wal": "journal", ".tmp": "staged file", "project": "folder"}
    return [
        next((f"sync {name}" for end, name in names.items() if path.endswith(end)), path)
        if "sync" in call
        else "rename"
        for call, path in re.findall(r"(\w*sync|rename\w*)\(\d+<([^>]*)>", between)
    ]


def test_an_edit_syncs_five_times_in_the_right_order(project):
    project.write({"a": "1"})
    edit = {"path": "a", "find": "1", "replace": "2", "idempotencyKey": "k"}
    assert traced(project, [("edit_file", edit)]) == [
        "sync journal",  # the audit intent, and the key's reservation
        "sync journal",  # the changeset's intent, and the backup
        "sync staged file",
        "rename",  # to the name that says that it is whole
        "rename",  # the exchange
        "sync folder",
        "sync journal",  # the verdict, the receipt and the audit result
    ]


def test_reads_are_audited_without_a_sync(project):
    project.write({"a": "1"})
    assert traced(project, [("read_files", {"paths": "a"})] * 100) == []
    assert sum(event.tool == "read_files" for event in project.open().policy.audit()) == 100
