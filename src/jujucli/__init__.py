"""The `juju` command. A command parses, calls the core and prints; it holds no rule."""

import atexit
import gc
import sys


def main() -> None:
    if sys.platform == "win32":
        sys.exit("JUJU does not run on native Windows; install it inside WSL.")
    # Starting makes many objects and no garbage, and the usual pace would cost it a fifth.
    gc.set_threshold(100_000, 10, 10)
    # Nor is anything left to collect at the end, as all is closed by then.
    atexit.register(gc.freeze)
    if sys.argv[1:2] == ["hook"] and sys.argv[2:] not in (["-h"], ["--help"]):
        from jujucli import hook

        sys.exit(hook.run(sys.argv[2:]))
    from jujucli.app import juju

    juju(prog_name="juju-mcp" if sys.argv[0].endswith("juju-mcp") else "juju")
