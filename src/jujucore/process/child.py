"""One command under its keeper, from its start until none of its processes is left."""

import os
import selectors
import signal
import socket
import struct
import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from enum import StrEnum
from typing import Final, Protocol

from jujucore.process import keeper
from jujucore.process.job_input import JobInput

STREAMS: Final = ("stdout", "stderr")

_TICK: Final = 0.05
# Enough for the likes of `tee` at the end of a process substitution to write their last.
_LINGER_SECONDS: Final = 0.1
_LAST_OUTPUT_SECONDS: Final = 2
_TERMINAL_SIZE: Final = struct.pack("HHHH", 40, 120, 0, 0)


class Stdin(StrEnum):
    CLOSED = "closed"
    PIPE = "pipe"
    PTY = "pty"


class Sink(Protocol):
    def write(self, data: bytes) -> None: ...


#: Gives the argv, for the keeper's line, the descriptors to pass, and what will close them.
Launcher = Callable[[int, list[int], ExitStack], list[str]]


class Process(ExitStack):
    """Leaving it kills all that is left. Signals go only to what descends from its own child."""

    def __init__(self, sinks: Mapping[str, Sink], job_input: JobInput, stdin: Stdin) -> None:
        super().__init__()
        self.has_started = False
        #: Why it did not start, if its keeper could tell.
        self.failure: str | None = None
        self.exit_code: int | None = None
        self.left_others = False
        self._sinks = sinks
        self._input = job_input
        self._stdin = stdin
        self._said = b""
        self._selector = self.enter_context(selectors.PollSelector())

    def start(self, launcher: Launcher, env: Mapping[str, str], *, is_bubblewrap: bool) -> None:
        """Raises `OSError`."""
        self._is_bubblewrap = is_bubblewrap
        with ExitStack() as theirs:
            self._line, far_end = socket.socketpair()
            self.enter_context(self._line)
            passed = [theirs.enter_context(far_end).fileno()]
            streams = self._terminal(theirs) if self._stdin is Stdin.PTY else self._pipes(theirs)
            self._child = subprocess.Popen(
                launcher(passed[0], passed, theirs),
                stdin=streams[0],
                stdout=streams[1],
                stderr=streams[2],
                cwd="/",
                env=env,
                pass_fds=passed,
                start_new_session=True,
            )
        self._selector.register(self._line, selectors.EVENT_READ, self._hear)
        self.callback(self._kill)

    @property
    def is_running(self) -> bool:
        return self.exit_code is None and self._has_keeper

    @property
    def final_exit_code(self) -> int:
        """Once it has been left. A command whose keeper told of no end was killed with it."""
        return 128 + signal.SIGKILL if self.exit_code is None else self.exit_code

    def pump(self) -> None:
        """Move input and output along, waiting a tick at most."""
        self._input.pump()
        for key, _ in self._selector.select(0.002 if self._input.is_backed_up else _TICK):
            data = b""
            with suppress(OSError):  # A terminal ends with EIO.
                data = os.read(key.fd, 256 * 1024)
            if data:
                key.data(data)
            else:
                self._selector.unregister(key.fd)

    def end(self, grace_seconds: float) -> None:
        """TERM for whatever still runs, and time to clean up."""
        if self.exit_code is not None:
            self._pump_while_kept(_LINGER_SECONDS)
        if self._has_keeper:
            self.left_others = self.exit_code is not None
            # bubblewrap itself would die of it, and take all with it at once.
            if self._is_bubblewrap:
                keeper.signal_all(keeper.descendants(self._child.pid), signal.SIGTERM)
            else:
                self._child.terminate()
            self._pump_while_kept(grace_seconds)

    @property
    def _has_keeper(self) -> bool:
        return self._line in self._selector.get_map()

    def _pump_while_kept(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self._has_keeper and time.monotonic() < deadline:
            self.pump()

    def _kill(self) -> None:
        if self._has_keeper:
            self._line.shutdown(socket.SHUT_WR)
            if self._is_bubblewrap:
                self._child.kill()
        deadline = time.monotonic() + _LAST_OUTPUT_SECONDS
        while self._selector.get_map() and time.monotonic() < deadline:
            self.pump()
        if self._has_keeper:
            self._child.kill()
        self._child.wait()

    def _hear(self, data: bytes) -> None:
        *lines, self._said = (self._said + data).split(b"\n")
        for line in lines:
            word, _, rest = line.decode(errors="replace").partition(" ")
            if word == "ended" and rest[:1].isdigit():
                self.exit_code = int(rest.split()[0])
            self.has_started |= word == "started"
            self.failure = rest if word == "failed" else self.failure

    def _pipes(self, theirs: ExitStack) -> list[int]:
        streams = [subprocess.DEVNULL]
        if self._stdin is Stdin.PIPE:
            streams[0], ours = os.pipe()
            theirs.callback(os.close, streams[0])
            self.enter_context(self._input.into(ours, is_terminal=False))
        for name in STREAMS:
            ours, far_end = os.pipe()
            self._read_from(ours, name)
            theirs.callback(os.close, far_end)
            streams.append(far_end)
        return streams

    def _terminal(self, theirs: ExitStack) -> list[int]:
        import fcntl
        import termios

        ours, far_end = os.openpty()
        self._read_from(ours, "stdout")
        theirs.callback(os.close, far_end)
        fcntl.ioctl(far_end, termios.TIOCSWINSZ, _TERMINAL_SIZE)
        self.enter_context(self._input.into(os.dup(ours), is_terminal=True))
        return [far_end] * 3

    def _read_from(self, descriptor: int, stream: str) -> None:
        self.callback(os.close, descriptor)
        self._selector.register(descriptor, selectors.EVENT_READ, self._sinks[stream].write)
