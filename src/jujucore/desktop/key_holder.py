"""Presses, waits and releases, in a process of its own, so that no key stays down if JUJU dies.

Its one argument is JSON: the command that presses, the one that releases, the seconds between
them, and the seconds that each may take. The end of its input, or a signal, ends the wait early.
"""

import json
import os
import select
import signal
import subprocess
import sys


def hold(press: list[str], release: list[str], seconds: float, timeout: float) -> None:
    signalled, signalling = os.pipe()
    os.set_blocking(signalling, False)
    signal.set_wakeup_fd(signalling)
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    try:
        subprocess.run(press, stdin=subprocess.DEVNULL, timeout=timeout, check=True)
        select.select([sys.stdin.fileno(), signalled], [], [], seconds)
    finally:
        subprocess.run(release, stdin=subprocess.DEVNULL, timeout=timeout, check=True)


if __name__ == "__main__":
    hold(*json.loads(sys.argv[1]))
