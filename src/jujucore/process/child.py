"""The one way in which the core starts a child process, reads its output and ends it.

`Child` is a plain program, and `run` takes one to its end. `KeptChild` is a command under a
keeper, which `Sandbox.start` returns.
"""

import fcntl
import io
import math
import os
import selectors
import signal
import socket
import struct
import subprocess
import sys
import termios
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import IO, Final, NamedTuple, Protocol, TypedDict, Unpack, cast

from jujucore.process import keeper

STREAMS: Final = ("stdout", "stderr")
TICK_SECONDS: Final = 0.05

# Enough for the likes of `tee` at the end of a process substitution to write their last.
_LINGER_SECONDS: Final = 0.1
_LAST_OUTPUT_SECONDS: Final = 2
_COMPLAINT_BYTES: Final = 1000
_TERMINAL_SIGNALS: Final = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT)
_TERMINAL_SIZE: Final = struct.pack("HHHH", 40, 120, 0, 0)


class Stdin(StrEnum):
    CLOSED = "closed"
    PIPE = "pipe"
    PTY = "pty"


class Sink(Protocol):
    def write(self, data: bytes) -> None: ...


class Capture:
    """A sink that keeps output in memory, and drops what comes once it is past `max_bytes`."""

    def __init__(self, max_bytes: float = math.inf) -> None:
        self.data = bytearray()
        self._max_bytes = max_bytes

    @property
    def is_full(self) -> bool:
        return len(self.data) > self._max_bytes

    def write(self, data: bytes) -> None:
        if not self.is_full:
            self.data += data


class ChildOptions(TypedDict, total=False):
    #: Without it, the child inherits JUJU's environment.
    env: Mapping[str, str]
    cwd: str | Path
    pass_fds: Sequence[int]
    #: Keeps the terminal's signals away from the child.
    start_new_session: bool


class Child(ExitStack):
    """A running program. Leaving the `with` block sends it `stop_signal`, and waits for its end.

    `pump` passes each stream to its sink. Without a sink, the caller reads `stdout` itself, and
    stderr is dropped. Writing to `stdin` never blocks.
    """

    stdin: IO[bytes]
    stdout: IO[bytes]

    def __init__(
        self,
        argv: Sequence[str],
        sinks: Mapping[str, Sink],
        stdin: Stdin = Stdin.CLOSED,
        stop_signal: int = signal.SIGKILL,
        **options: Unpack[ChildOptions],
    ) -> None:
        super().__init__()
        self._stop_signal = stop_signal
        self._selector = selectors.PollSelector()
        options.setdefault("cwd", "/")
        pipe, null = subprocess.PIPE, subprocess.DEVNULL
        streams = [pipe if stdin is Stdin.PIPE else null, pipe, pipe if "stderr" in sinks else null]
        with ExitStack() as ours, ExitStack() as theirs:
            if stdin is Stdin.PTY:
                terminal, far_end = os.openpty()
                theirs.callback(os.close, far_end)
                self.stdout = ours.enter_context(io.FileIO(terminal))
                self.stdin = ours.enter_context(io.FileIO(os.dup(terminal), "w"))
                fcntl.ioctl(far_end, termios.TIOCSWINSZ, _TERMINAL_SIZE)
                streams = [far_end] * 3
            self._popen = subprocess.Popen(
                argv,
                bufsize=0,
                stdin=streams[0],
                stdout=streams[1],
                stderr=streams[2],
                preexec_fn=_signal_reset() if options.get("start_new_session") else None,
                **options,
            )
            self.push(ours.pop_all())
        self.enter_context(self._popen)
        self.callback(self._stop)
        if stdin is not Stdin.PTY:
            self.stdin = cast(IO[bytes], self._popen.stdin)
            self.stdout = cast(IO[bytes], self._popen.stdout)
        if stdin is not Stdin.CLOSED:
            os.set_blocking(self.stdin.fileno(), False)
        for name, stream in zip(STREAMS, (self.stdout, self._popen.stderr), strict=True):
            if stream and name in sinks:
                self._selector.register(stream, selectors.EVENT_READ, sinks[name].write)

    def send(self, data: bytes) -> None:
        """Have `pump` write this as the child's whole input."""
        self._selector.register(self.stdin, selectors.EVENT_WRITE, bytearray(data))

    def pump(self, seconds: float = TICK_SECONDS) -> None:
        """Move input and output along, waiting at most so long for some."""
        for key, _ in self._selector.select(seconds):
            if key.events == selectors.EVENT_WRITE:
                self._write(key.data)
                continue
            try:
                data = os.read(key.fd, 256 * 1024)
            except BlockingIOError:
                continue
            except OSError:  # A terminal ends with EIO.
                data = b""
            if data:
                key.data(data)
            else:
                self._selector.unregister(key.fd)

    def wait(self, seconds: float) -> int | None:
        """Pump until it ends and return its exit status, or return None after so many seconds."""
        deadline, pause = time.monotonic() + seconds, 0.00002
        while self._selector.get_map() or self._popen.poll() is None:
            if (left := deadline - time.monotonic()) <= 0:
                return None
            if self._selector.get_map():
                self.pump(left)
            elif not self._wait_for_exit(left):
                # The end comes just after the pipes close; `Popen.wait` would sleep a millisecond.
                time.sleep(min(pause := pause * 2, left))
        return self._popen.returncode

    def _wait_for_exit(self, seconds: float) -> bool:
        """Block until the child ends or the time is up, or return False if the system cannot."""
        if sys.platform != "linux":
            return False
        try:
            descriptor = os.pidfd_open(self._popen.pid)
        except (AttributeError, OSError):
            return False
        with io.FileIO(descriptor), selectors.PollSelector() as selector:
            selector.register(descriptor, selectors.EVENT_READ)
            selector.select(seconds)
        return True

    def _write(self, unsent: bytearray) -> None:
        try:
            del unsent[: self.stdin.write(unsent) or 0]
        except BrokenPipeError:
            unsent.clear()
        if not unsent:
            self._selector.unregister(self.stdin)
            self.stdin.close()

    def _stop(self) -> None:
        self._popen.send_signal(self._stop_signal)
        self._popen.wait()


def _signal_reset() -> Callable[[], None] | None:
    """Keep a child from inheriting the signals that `nohup` or a script's `&` has JUJU ignore.

    It is None where there are none, since such a hook makes the start of a child slower.
    """
    ignored = [each for each in _TERMINAL_SIGNALS if signal.getsignal(each) == signal.SIG_IGN]

    def reset() -> None:
        for each in ignored:
            signal.signal(each, signal.SIG_DFL)

    return reset if ignored else None


class TimedOut(Exception):
    """A program ran past its time, and was killed."""


class Finished(NamedTuple):
    exit_code: int
    stdout: bytes
    stderr: bytes


def run(
    argv: Sequence[str],
    seconds: float = math.inf,
    *,
    data: bytes = b"",
    max_bytes: float = math.inf,
    **options: Unpack[ChildOptions],
) -> Finished:
    """Run a program to its end, with `data` as its input and with no keeper or sandbox.

    Once a stream is past `max_bytes` the program is killed, and the caller finds that stream too
    long. After `seconds` it is killed too, and `TimedOut` is raised.
    """
    deadline, stdout, stderr = time.monotonic() + seconds, Capture(max_bytes), Capture(max_bytes)
    sinks = {"stdout": stdout, "stderr": stderr}
    with Child(argv, sinks, Stdin.PIPE if data else Stdin.CLOSED, **options) as child:
        if data:
            child.send(data)
        exit_code = None
        while exit_code is None and not (stdout.is_full or stderr.is_full):
            if (left := deadline - time.monotonic()) <= 0:
                raise TimedOut(f"it took more than {seconds:g} seconds")
            exit_code = child.wait(min(left, TICK_SECONDS))
    exit_code = -signal.SIGKILL if exit_code is None else exit_code
    return Finished(exit_code, bytes(stdout.data), bytes(stderr.data))


class KeptChild(Child):
    """A command under its keeper, which reports on the socket `line` and ends all it has started.

    It takes over that socket. Signals go only to what descends from its own child. The sinks get
    nothing until the command has started, so a sandbox's own complaint goes to `failure`.
    """

    def __init__(
        self,
        argv: Sequence[str],
        sinks: Mapping[str, Sink],
        stdin: Stdin,
        line: socket.socket,
        *,
        is_bubblewrap: bool,
        **options: Unpack[ChildOptions],
    ) -> None:
        super().__init__(argv, sinks, stdin, **options)
        self._paused = [self._selector.unregister(fd) for fd in list(self._selector.get_map())]
        self.has_started = False
        self._complaint = Capture(_COMPLAINT_BYTES)
        self.left_others = False
        self._exit_code: int | None = None
        self._is_bubblewrap = is_bubblewrap
        self._unread = b""
        self._line = socket.socket(fileno=line.detach())
        self._selector.register(self._line, selectors.EVENT_READ, self._read_report)

    @property
    def is_running(self) -> bool:
        return self._exit_code is None and self._has_keeper

    @property
    def failure(self) -> str:
        """Why the command did not start."""
        said = self._complaint.data[:_COMPLAINT_BYTES].decode(errors="replace")
        return " ".join(said.split()) or "the sandbox failed"

    @property
    def exit_code(self) -> int:
        """The command's status at the end. If its keeper reported none, it was killed with that."""
        return 128 + signal.SIGKILL if self._exit_code is None else self._exit_code

    def terminate(self, grace_seconds: float) -> None:
        """Send SIGTERM to whatever still runs, and give it time to clean up."""
        if self._exit_code is not None:
            self._pump_while_kept(_LINGER_SECONDS)
        if self._has_keeper:
            self.left_others = self._exit_code is not None
            # bubblewrap itself would die of it, and take all with it at once.
            if self._is_bubblewrap:
                keeper.signal_all(keeper.descendants(self._popen.pid), signal.SIGTERM)
            else:
                self._popen.terminate()
            self._pump_while_kept(grace_seconds)

    @property
    def _has_keeper(self) -> bool:
        return self._line in self._selector.get_map()

    def _pump_while_kept(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self._has_keeper and time.monotonic() < deadline:
            self.pump()

    def _stop(self) -> None:
        with self._line:
            if self._has_keeper:
                self._line.shutdown(socket.SHUT_WR)
                if self._is_bubblewrap:
                    self._popen.kill()
            self._pump_while_kept(_LAST_OUTPUT_SECONDS)
            if self._has_keeper:
                self._popen.kill()
            self._resume_output()
            self.wait(_LAST_OUTPUT_SECONDS)
            self._popen.wait()

    def _resume_output(self) -> None:
        while self._paused:
            key = self._paused.pop(0)
            write = key.data if self.has_started else self._complaint.write
            self._selector.register(key.fileobj, key.events, write)

    def _read_report(self, data: bytes) -> None:
        *lines, self._unread = (self._unread + data).split(b"\n")
        for line in lines:
            word, _, rest = line.decode(errors="replace").partition(" ")
            if word == "ended" and rest[:1].isdigit():
                self._exit_code = int(rest.split()[0])
            elif word == "started":
                self.has_started = True
                self._resume_output()
            elif word == "failed":
                self._complaint.write(rest.encode())
