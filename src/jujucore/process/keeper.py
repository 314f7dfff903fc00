"""A program of its own, which stands between JUJU and a command that is not under bubblewrap.

It runs with `python -I -S`, so it imports the standard library alone, and little of that. On its
line to JUJU it says `started`, or `failed REASON`; then `ended STATUS`, with ` left` if other
processes remain. It passes SIGTERM on to all of them, and kills them all when the line closes,
as it does however JUJU dies.
"""

import os
import select
import signal
import sys

_NO_NEW_PRIVILEGES, _CHILD_SUBREAPER, _RESTRICT_SELF = 38, 36, 446
_CAPABILITY_VERSION = 0x20080522
# CAP_CHOWN, CAP_DAC_OVERRIDE and CAP_FOWNER, which root is used to. None gets past Landlock.
_LEFT_TO_ROOT = 0b1011


def syscall(number: int, *arguments: int | bytes) -> int:
    return _libc("syscall", number, *arguments)


def restrict(ruleset: int) -> None:
    """Put this thread under a Landlock ruleset, and close that."""
    try:
        _libc("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
        syscall(_RESTRICT_SELF, ruleset, 0)
    finally:
        os.close(ruleset)


def descendants(ancestor: int) -> list[int]:
    """List a process's descendants, parents first. The list is empty where there is no /proc."""
    children: dict[int, list[int]] = {}
    for name in os.listdir("/proc") if os.path.isdir("/proc/self") else ():
        try:
            with open(f"/proc/{int(name)}/stat", "rb") as file:
                state, parent = file.read().rpartition(b")")[2].split()[:2]
        except (OSError, ValueError):
            continue
        if state != b"Z":
            children.setdefault(int(parent), []).append(int(name))
    found = children.pop(ancestor, [])
    for pid in found:
        found += children.pop(pid, [])
    return found


def signal_all(pids: list[int], number: int) -> bool:
    """Send a signal, and return whether any process was there. A negative id is a group."""
    reached = False
    for pid in pids:
        try:
            os.kill(pid, number)
            reached = True
        except (ProcessLookupError, PermissionError):  # macOS says EPERM for a group of zombies.
            pass
    return reached


def _libc(function: str, *arguments: int | bytes) -> int:
    import ctypes

    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    result: int = getattr(ctypes.CDLL(None, use_errno=True), function)(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _start(source: int, line: int) -> int | None:
    import json

    with open(source, "rb") as file:
        orders = json.load(file)
    for descriptor in orders["close"]:
        os.close(descriptor)
    failure, report = os.pipe()
    if not (child := os.fork()):
        try:
            os.setsid()
            if orders["tty"]:
                import fcntl
                import termios

                fcntl.ioctl(0, termios.TIOCSCTTY, 0)
            for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
                signal.signal(ignored_by_python, signal.SIG_DFL)
            os.chdir(orders["cwd"])
            if "ruleset" in orders:
                restrict(orders["ruleset"])
                _drop_capabilities()
            os.execvpe(orders["argv"][0], orders["argv"], orders["env"])
        except OSError as error:
            name = f": {os.fsdecode(error.filename)!r}" if error.filename else ""
            os.write(report, f"{error.strerror}{name}".encode())
        finally:
            os._exit(127)
    os.close(report)
    reason = os.read(failure, 1000)
    _say(line, b"failed " + reason if reason else b"started")
    return None if reason else child


def _drop_capabilities() -> None:
    import struct

    kept = _LEFT_TO_ROOT if os.geteuid() == 0 else 0
    header = struct.pack("=Ii", _CAPABILITY_VERSION, 0)
    try:
        _libc("capset", header, struct.pack("=6I", kept, kept, 0, 0, 0, 0))
    except PermissionError:  # This root never had those.
        _libc("capset", header, bytes(24))


def _say(line: int, words: bytes) -> None:
    try:  # noqa: SIM105
        os.write(line, words + b"\n")
    except OSError:
        pass


def _keep(line: int, source: int) -> None:
    os.set_inheritable(line, False)
    if sys.platform == "linux":
        # Orphans then stay our descendants, even those that make a session of their own.
        _libc("prctl", _CHILD_SUBREAPER, 1, 0, 0, 0)
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    for number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    # Before `started` is said, since SIGTERM may follow that at once.
    signal.set_wakeup_fd(wake)
    if (child := _start(source, line)) is None:
        return

    def send(number: int) -> bool:
        return signal_all(descendants(os.getpid()) if sys.platform == "linux" else [-child], number)

    has_ended = False
    while True:
        try:
            while (reaped := os.waitpid(-1, os.WNOHANG))[0]:
                if reaped[0] == child:
                    has_ended, status = True, os.waitstatus_to_exitcode(reaped[1])
                    code = status if status >= 0 else 128 - status
                    _say(line, b"ended %d%b" % (code, b" left" if send(0) else b""))
        except ChildProcessError:
            if not send(0):
                return
        ready = select.select([line, woken], [], [], 0.02 if has_ended else 1)[0]
        if line in ready:
            break
        if ready and signal.SIGTERM in os.read(woken, 4096):
            send(signal.SIGTERM)
    # Until none is left, since one may have forked meanwhile.
    for _ in range(1000):
        if not send(signal.SIGKILL):
            break


if __name__ == "__main__":
    _keep(int(sys.argv[1]), int(sys.argv[2]))
