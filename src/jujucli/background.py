"""Starting a `juju` that outlives this one. `juju hook` loads this, so it imports little."""

import os
import sys
from collections.abc import Callable


def state_folder() -> str:
    if named := os.environ.get("JUJU_CONFIG_DIR"):
        return os.path.expanduser(named)
    import platformdirs

    return platformdirs.user_config_dir("juju-mcp")


def start(command: str, root: os.PathLike[str], *options: str) -> Callable[[], bool]:
    """Start a command that ends once it is idle, and return a way to ask whether it still runs.

    It holds none of our streams, for which some callers would wait.
    """
    import subprocess

    argv = [sys.executable, "-P", "-m", "jujucli", command, "--until-idle", *options]
    child = subprocess.Popen(
        [*argv, "--root", os.fspath(root)],
        cwd="/",
        env=os.environ | {"JUJU_CONFIG_DIR": os.path.abspath(state_folder())},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    return lambda: child.poll() is None
