"""bubblewrap: mounts, and namespaces for processes and the network."""

import itertools
import os
import shutil
import stat
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Final

import attrs

from jujucore.config import machine
from jujucore.ids import new_id
from jujucore.process import child
from jujucore.process.environment import shell
from jujucore.process.sandbox import landlock
from jujucore.process.sandbox.confinement import TOP, Confinement, Launch, Permission

_TMP: Final = Path("/tmp")
_MAKING_MOUNT_POINTS: Final = threading.Lock()
_ALWAYS: Final = (
    *("--die-with-parent", "--new-session", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"),
)
_EVERYTHING: Final = ("--ro-bind", "/", "/")
_KERNELS: Final = ("--dev", "/dev", "--proc", "/proc")
# Root is used to these, and none of them gets past a read-only mount.
_LEFT_TO_ROOT: Final = ("CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER")

# It does what `keeper.py` does, without the cost of starting Python. Its own stderr is dropped, or
# the shell would announce a child that a signal has ended. The subshell says `started`, since a
# SIGTERM that came before it is there would reach only the trap.
_KEEPER: Final = """
trap : INT TERM HUP QUIT USR1 USR2
exec {errors}>&2 2>/dev/null {closed}
(echo started >&{line} || exit; exec "$@" 2>&{errors} {errors}>&- {line}>&-)
status=$?
kill -0 -1 && left=left
echo "ended $status $left" >&{line}
while kill -0 -1; do read -r -t 0.02 _ <&{line}; [ $? = 1 ] && break; done
"""


@attrs.frozen
class Bubblewrap:
    program: str
    #: Whether it can mount from a descriptor, which nobody can swap for a link meanwhile.
    takes_descriptors: bool

    @classmethod
    def working(cls, program: str) -> "Bubblewrap | str":
        """Try the program, since the kernel often does not let it work. A string says why not."""
        try:
            with ExitStack() as held:
                descriptor = os.open("/", os.O_RDONLY)
                held.callback(os.close, descriptor)
                for modern in (["--ro-bind-fd", str(descriptor), "/"], []):
                    options = [*modern, *_ALWAYS, *_EVERYTHING, *_KERNELS, "--unshare-net"]
                    argv = [program, *options, shell(), "-c", ":"]
                    if not (done := child.run(argv, 10, env={}, pass_fds=[descriptor])).exit_code:
                        return cls(program, bool(modern))
        except (OSError, child.TimedOut) as error:
            return str(error) or "it did not answer"
        return done.stderr.decode(errors="replace").strip() or f"status {done.exit_code}"

    def can_overlay(self, folders: Sequence[str]) -> bool:
        """Try it on these very folders. It needs bubblewrap 0.11, and not every disk allows it."""
        overlays = [word for folder in folders for word in _overlay(folder)]
        argv = [self.program, *_ALWAYS, *_EVERYTHING, *overlays, shell(), "-c", ":"]
        with suppress(OSError, child.TimedOut):
            return child.run(argv, 10, env={}).exit_code == 0
        return False

    @contextmanager
    def wrap(self, launch: Launch) -> Iterator[tuple[list[str], list[int]]]:
        """Yield the argv that runs the command in the sandbox, and the descriptors it needs."""
        with ExitStack() as stack:
            options, opened = self._options(launch), []
            for option, *source, target in _mounts(launch.confinement):
                if option.endswith("bind") and self.takes_descriptors and source[0] != os.devnull:
                    opened.append(pinned := _pinned(source[0]))
                    stack.callback(os.close, pinned)
                    option, source = f"{option}-fd", [str(pinned)]
                options += [option, *source, target]
            # In a file, the caller's variables are not on show in the list of processes.
            opened.append(file := _nameless_file())
            stack.callback(os.close, file)
            os.pwrite(file, b"".join(os.fsencode(option) + b"\0" for option in options), 0)
            # Landlock needs no_new_privs, under which a set-user-id bubblewrap could not work.
            if not os.stat(self.program).st_mode & stat.S_ISUID:
                landlock.bar_abstract_sockets()
            taken = {*launch.descriptors, *opened}
            keeper = _KEEPER.format(
                line=launch.line,
                errors=next(number for number in itertools.count(3) if number not in taken),
                closed=" ".join(f"{descriptor}<&-" for descriptor in launch.spent),
            )
            argv = [self.program, "--args", str(file), shell(), "-c", keeper, "juju"]
            if launch.stdin is child.Stdin.PTY:
                argv += [shutil.which("setsid", path=os.defpath) or "setsid", "-c"]
            yield [*argv, *launch.command], opened

    def _options(self, launch: Launch) -> list[str]:
        confinement, options = launch.confinement, [*_ALWAYS, "--chdir", str(launch.cwd)]
        if not confinement.network:
            options.append("--unshare-net")
        if confinement.at(TOP) is not Permission.NONE:
            options += _EVERYTHING
        options += _KERNELS
        if os.geteuid() == 0:
            options += [word for name in _LEFT_TO_ROOT for word in ("--cap-add", name)]
        for name, value in {**confinement.variables, **launch.callers_env}.items():
            options += ["--setenv", name, value]
        return options


def _mounts(confinement: Confinement) -> Iterator[tuple[str, ...]]:
    access, emptied = dict(confinement.access), []
    if access.get(TOP) is not Permission.WRITE and access.pop(TOP, None) is Permission.NONE:
        emptied.append(str(TOP))  # bubblewrap starts from an empty one.
    links = {path: target for path, target in confinement.links.items() if path.parent != _TMP}
    home = machine.home()
    folders = [home] if confinement.at(home) is Permission.NONE and home != _TMP else []
    if confinement.at(_TMP) is Permission.NONE:
        access.pop(_TMP, None)
        yield "--bind", str(confinement.temp), str(_TMP)
        # Commands write in the temp folder, so the way to a mount inside it is made elsewhere.
        in_tmp = (path for path in (*access, *links, *folders) if path.parts[1:2] == ("tmp",))
        for top in {Path(*path.parts[:3]) for path in in_tmp}:
            access.setdefault(top, Permission.NONE)
            _make_mount_point(confinement.temp / top.name, is_folder=top.is_dir())
    overlaid = confinement.shared_caches if confinement.has_overlays else ()
    for path, level in sorted(access.items()):
        if level is Permission.READ and path in overlaid:
            yield _overlay(str(path))
        elif level is not Permission.NONE:
            yield "--bind" if level is Permission.WRITE else "--ro-bind", str(path), str(path)
        elif path.is_dir():
            emptied.append(str(path))
            yield "--tmpfs", str(path)
        else:
            yield "--ro-bind", os.devnull, str(path)
    yield from (("--ro-bind", str(copy), str(path)) for path, copy in confinement.copies.items())
    yield from (("--symlink", target, str(path)) for path, target in links.items())
    yield from (("--dir", str(path)) for path in folders)
    yield from (("--remount-ro", path) for path in emptied)


def _overlay(folder: str) -> tuple[str, ...]:
    return "--overlay-src", folder, "--tmp-overlay", folder


def _make_mount_point(path: Path, *, is_folder: bool) -> None:
    """Make it before a running job can take the name, and move aside what is in the way."""
    make: Callable[[], None] = path.mkdir if is_folder else lambda: path.touch(exist_ok=False)
    with _MAKING_MOUNT_POINTS, suppress(OSError):
        try:
            make()
        except FileExistsError:
            if stat.S_IFMT(path.lstat().st_mode) != (stat.S_IFDIR if is_folder else stat.S_IFREG):
                path.rename(path.with_name(new_id("moved")))
                make()


def _pinned(path: str) -> int:
    descriptor = os.open(path, getattr(os, "O_PATH", 0))
    if os.readlink(f"/proc/self/fd/{descriptor}") != path:
        os.close(descriptor)
        raise OSError(0, "a path was replaced while the sandbox was being set up", path)
    return descriptor


def _nameless_file() -> int:
    # A Python built against an old C library, as conda's is, has no memfd_create.
    if in_memory := getattr(os, "memfd_create", None):
        return int(in_memory("bwrap"))
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())
