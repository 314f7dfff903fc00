"""The `juju` command. A command parses, calls the core and prints; it holds no rule."""

import sys


def main() -> None:
    if sys.platform == "win32":
        sys.exit("JUJU does not run on native Windows; install it inside WSL.")
    from jujucli.app import juju

    juju(prog_name="juju")
