"""The main job with what only Linux has turned off, as near to a Mac as these tests get."""

import json
import subprocess
import sys

import pytest

from tests.support import needs

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it turns Linux's facilities off")

LINUX_ONLY = "inotify_init1,renameat2,statx,pidfd_open,memfd_create,landlock_create_ruleset,openat2"
JOB = """
import json
from jujucore import Toolbox, Workspace

with Workspace.open() as ws:
    tools = Toolbox(ws, trust="trusted")

    def call(name, /, **arguments):
        envelope = tools.call(name, arguments)
        assert envelope.ok, envelope.error
        return envelope.data

    call("timeline_mark", name="start")
    seen = {"before": call("verify_changes")["status"]}
    path = call("search_code", query="a - b")["matches"][0]["path"]
    call("edit_file", path=path, find="a - b", replace="a + b")
    call("write_file", path="NOTES", content="mended")
    seen["after"] = call("verify_changes")["status"]
    call("git_commit", message="Mend the sum", paths=[path])
    seen["sandbox"] = call("run_command", command="git clean -fdxq; rm shop.py")["sandbox"]
    ws.timeline.rewind("start")
    print(json.dumps({**seen, "isWatched": ws.tree.is_watched}))
"""


@pytest.mark.programs
def test_a_fix_is_verified_committed_and_rewound(project):
    test = "import unittest, shop\nclass T(unittest.TestCase):\n"
    test += "    def test(self): assert shop.add(1, 2) == 3\n"
    project.git_init({"shop.py": "def add(a, b): return a - b\n", "test_shop.py": test})
    project.commit({".gitignore": ".env\n__pycache__\n"})
    project.write({".env": "A=1\n"})
    project.open().close()
    before = project.files(), project.git("rev-parse", "HEAD")
    no_calls = [needs("strace"), "-f", "--seccomp-bpf", "-qq", "-o", "/dev/null"]
    no_calls += ["-e", f"trace={LINUX_ONLY}", "-e", f"inject={LINUX_ONLY}:error=ENOSYS"]
    no_proc = [needs("unshare"), "-rm", "sh", "-c", 'mount -t tmpfs none /proc && exec "$@"', "sh"]

    argv = [*no_calls, *no_proc, sys.executable, "-c", JOB]
    done = subprocess.run(argv, cwd=project.root, capture_output=True, text=True, timeout=120)

    assert done.returncode == 0, done.stderr
    seen = {"before": "failed", "after": "passed", "sandbox": "none", "isWatched": False}
    assert json.loads(done.stdout) == seen
    assert (project.files(), project.git("rev-parse", "HEAD")) == before
