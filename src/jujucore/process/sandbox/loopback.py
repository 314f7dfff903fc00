"""The network namespace that a workspace's offline commands share. It has only a loopback.

No process lives in it between jobs: a descriptor keeps it. Each JUJU process that has one notes it
in a file that it keeps locked, and the next process opens the same namespace through /proc.
"""

import fcntl
import os
import sys
import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Final, NamedTuple

from jujucore.errors import JujuError
from jujucore.ids import new_id
from jujucore.process import child
from jujucore.process.environment import shell
from jujucore.process.sandbox import make_namespace
from jujucore.store import locks

_GET_OWNING_USER_NAMESPACE: Final = 0xB701
_WAIT_MS: Final = 10_000


class _NotAllowed(Exception):
    """The system does not let JUJU make a network namespace, or enter one."""


class Entrance(NamedTuple):
    """What to put before a program, so that it runs in the namespace."""

    argv: tuple[str, ...] = ()
    #: The program must inherit these, and has no further use for them.
    descriptors: tuple[int, ...] = ()


class Loopback:
    def __init__(self, folder: Path, nsenter: str | None, bwrap: str | None) -> None:
        self._folder = folder
        self._nsenter = nsenter
        self._bwrap = bwrap
        self._guard = threading.Lock()
        self._held = ExitStack()
        self._entrance: Entrance | None = None

    def entrance(self) -> Entrance | None:
        """Return the way into the namespace, or None where the system allows none."""
        with self._guard:
            if self._entrance is None and self._nsenter:
                try:
                    self._entrance = self._open(self._nsenter)
                except _NotAllowed:
                    self._nsenter = None
                except (OSError, JujuError, child.TimedOut):
                    pass  # The next job tries again.
            return self._entrance

    def close(self) -> None:
        with self._guard:
            self._entrance = self._nsenter = None
            self._held.close()

    def _open(self, nsenter: str) -> Entrance:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        with locks.FileLock(self._folder / "lock").hold(_WAIT_MS), ExitStack() as held:
            network = self._borrowed() or self._new()
            held.callback(os.close, network)
            owner = fcntl.ioctl(network, _GET_OWNING_USER_NAMESPACE)
            held.callback(os.close, owner)
            os.set_inheritable(owner, False)
            entrance = Entrance((nsenter, f"--net=/proc/self/fd/{network}"), (network,))
            if os.fstat(owner).st_ino != os.stat("/proc/self/ns/user").st_ino:
                as_user = (f"--user=/proc/self/fd/{owner}", "--preserve-credentials")
                entrance = Entrance((*entrance.argv, *as_user), (network, owner))
            trial = [*entrance.argv, *self._in_bubblewrap("--unshare-pid"), shell(), "-c", ":"]
            if child.run(trial, _WAIT_MS / 1000, env={}, pass_fds=entrance.descriptors).exit_code:
                raise _NotAllowed
            note = self._folder / new_id("holder")
            note.write_text(f"/proc/{os.getpid()}/fd/{network} {os.fstat(network).st_ino}")
            held.enter_context(locks.hold(note))
            held.callback(note.unlink, missing_ok=True)
            self._held.enter_context(held.pop_all())
        return entrance

    def _borrowed(self) -> int | None:
        for note in self._folder.glob("holder*"):
            if not locks.is_taken(note):
                note.unlink(missing_ok=True)
                continue
            with suppress(OSError):
                path, _, inode = note.read_text().partition(" ")
                # In another container, the same process id is another process.
                if os.readlink(path) == f"net:[{inode}]":
                    return _opened(path, inode)
        return None

    def _new(self) -> int:
        argv = [sys.executable, "-I", "-S", make_namespace.__file__]
        if self._bwrap:  # AppArmor may allow a user namespace to bubblewrap alone.
            argv = [*self._in_bubblewrap("--unshare-net"), shell(), "-c", "echo $$; read _"]
        with child.Child(argv, {}, child.Stdin.PIPE, env={}) as maker:
            try:
                if not (pid := maker.stdout.readline().strip()).isdigit():
                    raise _NotAllowed
                path = f"/proc/{int(pid)}/ns/net"
                return _opened(path, str(os.stat(path).st_ino))
            finally:
                maker.stdin.close()
                maker.wait(_WAIT_MS / 1000)

    def _in_bubblewrap(self, option: str) -> Sequence[str]:
        return (self._bwrap, option, "--ro-bind", "/", "/") if self._bwrap else ()


def _opened(path: str, inode: str) -> int:
    """Open that namespace, and raise if it is another, or the one in which JUJU has the network."""
    descriptor = os.open(path, os.O_RDONLY)
    found = os.fstat(descriptor).st_ino
    if str(found) != inode or found == os.stat("/proc/self/ns/net").st_ino:
        os.close(descriptor)
        raise OSError(0, "it is another namespace")
    return descriptor
