"""A script that holds a workspace until it is killed. It starts far sooner than a server."""

import subprocess
import sys
from contextlib import contextmanager


@contextmanager
def killed_after(project, line):
    """The block runs once the script has run `line`, and the script gets SIGKILL at its end."""
    script = f"import jujucore\nws = jujucore.Workspace.open()\n{line}\nprint(flush=True)\ninput()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=project.root, **pipes) as process:
        try:
            assert process.stdout.readline(), "the script has failed"
            yield
        finally:
            process.kill()
