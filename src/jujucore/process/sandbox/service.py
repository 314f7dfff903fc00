"""Which sandbox a workspace's jobs get, and starting one inside it."""

import json
import os
import shutil
import socket
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Final

import attrs

from jujucore.config import SandboxMode, Settings, machine
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import WorkspaceFS
from jujucore.process import keeper
from jujucore.process.child import KeptChild, Sink, Stdin
from jujucore.process.environment import trusted_program
from jujucore.process.sandbox import landlock, seatbelt
from jujucore.process.sandbox.bubblewrap import Bubblewrap
from jujucore.process.sandbox.confinement import Confinement, Launch
from jujucore.process.sandbox.loopback import Entrance, Loopback
from jujucore.process.sandbox.planner import Planner

_INSTALL: Final = "The owner can run `juju doctor`, which says how to get a full sandbox."


class Backend(StrEnum):
    BUBBLEWRAP = "bubblewrap"
    SEATBELT = "seatbelt"
    LANDLOCK = "landlock"
    NONE = "none"

    @property
    def is_full(self) -> bool:
        """Landlock can protect nothing inside a writable workspace."""
        return self in (Backend.BUBBLEWRAP, Backend.SEATBELT)


class NetworkCut(StrEnum):
    """How much of the network a sandbox can take from a command."""

    ALL = "all"
    TCP = "tcp"
    NOTHING = "nothing"


class Sandbox:
    def __init__(self, fs: WorkspaceFS, settings: Settings, state: Path, temp: Path) -> None:
        self.planner = Planner(
            fs,
            settings,
            state,
            temp,
            can_mount=lambda: self.backend is Backend.BUBBLEWRAP,
            can_overlay=cache(self._can_overlay),
        )
        self.temp = temp
        #: The path and the complaint of a bubblewrap that is installed and does not work.
        self.broken_bubblewrap: tuple[str, str] | None = None
        self._fs = fs
        self._settings = settings
        self._state = state
        self._backend: Backend | None = None
        self._bubblewrap: Bubblewrap | None = None
        self._loopback: Loopback | None = None
        self._choosing = threading.Lock()

    @property
    def backend(self) -> Backend:
        """The back end is found on first use, by trying each one."""
        with self._choosing:
            self._backend = self._backend or self._choose()
            return self._backend

    @property
    def can_cut_network(self) -> bool:
        """Whether the back end can do so by itself, without the workspace's loopback."""
        backend = self.backend
        return backend.is_full or (backend is Backend.LANDLOCK and landlock.can_cut_network())

    @property
    def cut(self) -> NetworkCut:
        """What an offline job loses."""
        if self.backend.is_full:
            return NetworkCut.ALL
        if self.backend is Backend.NONE:
            return NetworkCut.NOTHING
        if landlock.can_cut_udp() or self.shares_loopback:
            return NetworkCut.ALL
        return NetworkCut.TCP if landlock.can_cut_network() else NetworkCut.NOTHING

    @property
    def shares_loopback(self) -> bool:
        """Whether the workspace's offline jobs can reach each other's ports."""
        return self._entrance() is not None

    @property
    def allows_network(self) -> bool:
        return self._settings.network and self._settings.sandbox != SandboxMode.STRICT

    def require_cut(self) -> None:
        """Raise if the network cannot be cut at all."""
        if self.cut is NetworkCut.NOTHING:
            raise _unsupported(f"The network cannot be cut off, as the sandbox is {self.backend}.")

    def network_for(self, asked: bool | None) -> bool:
        """Decide whether a job has the network, or raise if the settings cannot be met here."""
        is_strict, backend = self._settings.sandbox == SandboxMode.STRICT, self.backend
        if is_strict and not backend.is_full:
            raise _unsupported(
                f'`sandbox = "strict"` needs a full sandbox, and this one is {backend}.'
            )
        hidden = (self._state, *map(machine.real_path, self._settings.sandbox_hidden))
        if backend is Backend.LANDLOCK and any(p.is_relative_to(self._fs.root) for p in hidden):
            raise _unsupported(
                "Landlock cannot hide JUJU's state or `sandboxHidden` inside the workspace."
            )
        if not self.allows_network:
            self.require_cut()
        return asked is not False and self.allows_network

    def close(self) -> None:
        if self._loopback:
            self._loopback.close()

    def temp_inside(self) -> str | None:
        """Return the temp folder as a command sees it, or None if commands share the system's."""
        usual = None if self.backend is Backend.NONE else str(self.temp)
        return "/tmp" if self.backend is Backend.BUBBLEWRAP else usual

    def start(
        self,
        command: Sequence[str],
        confinement: Confinement,
        cwd: Path,
        env: Mapping[str, str],
        sinks: Mapping[str, Sink],
        stdin: Stdin = Stdin.CLOSED,
        *,
        callers_env: Mapping[str, str] = {},
        pass_fds: Sequence[int] = (),
        is_job: bool = False,
    ) -> KeptChild:
        """Start a command in the sandbox, under a keeper. The calling thread must outlive it.

        `callers_env` goes to the command alone. Only a job joins the workspace's loopback.
        """
        entrance = self._entrance() if is_job and not confinement.network else None
        if entrance:
            # The namespace cuts the network, and the back end need not.
            confinement = attrs.evolve(confinement, network=True)
        enter, spent = entrance or Entrance()
        confinement.temp.mkdir(mode=0o700, exist_ok=True)
        line, far_end = socket.socketpair()
        launch = Launch(
            command, confinement, cwd, env, callers_env, stdin, far_end.fileno(), pass_fds, spent
        )
        wrap = self._bubblewrap.wrap if self._bubblewrap else self._wrap_in_keeper
        with line, far_end, wrap(launch) as (argv, opened):
            return KeptChild(
                [*enter, *argv],
                sinks,
                stdin,
                line,
                is_bubblewrap=self._bubblewrap is not None,
                env=env,
                pass_fds=[*launch.descriptors, *opened],
                start_new_session=True,
            )

    @contextmanager
    def _wrap_in_keeper(self, launch: Launch) -> Iterator[tuple[list[str], list[int]]]:
        """Yield the argv that runs the command under `keeper.py`, and the descriptors it needs."""
        confinement, opened = launch.confinement, []
        env = {**launch.env, **confinement.variables}
        orders: dict[str, object] = {
            "argv": launch.command,
            "cwd": str(launch.cwd),
            "env": {**env, **launch.callers_env},
            "tty": launch.stdin is Stdin.PTY,
            "close": launch.spent,
        }
        with ExitStack() as stack, tempfile.TemporaryFile(dir=self._state, buffering=0) as file:
            if self.backend is Backend.SEATBELT:
                variables = [f"{name}={value}" for name, value in launch.callers_env.items()]
                inside = ["/usr/bin/env", *variables, "/bin/sh", "-c", 'exec "$@"', "juju"]
                argv = [*seatbelt.argv(confinement), *inside, *launch.command]
                orders |= {"argv": argv, "env": env | seatbelt.variables(confinement)}
            elif self.backend is Backend.LANDLOCK:
                orders["ruleset"] = ruleset = landlock.ruleset(confinement)
                stack.callback(os.close, ruleset)
                opened.append(ruleset)
            os.pwrite(source := file.fileno(), json.dumps(orders).encode(), 0)
            python = [sys.executable, "-I", "-S", keeper.__file__]
            yield [*python, str(launch.line), str(source)], [*opened, source]

    def _can_overlay(self, folders: tuple[str, ...]) -> bool:
        return self._bubblewrap is not None and self._bubblewrap.can_overlay(folders)

    def _entrance(self) -> Entrance | None:
        is_on_linux = self.backend in (Backend.BUBBLEWRAP, Backend.LANDLOCK)
        return self._loopback.entrance() if is_on_linux and self._loopback else None

    def _choose(self) -> Backend:
        if self._settings.sandbox == SandboxMode.OFF:
            return Backend.NONE
        if os.access(seatbelt.PROGRAM, os.X_OK):
            return Backend.SEATBELT
        if program := trusted_program("bwrap", self._fs.root, self._settings):
            if isinstance(tried := Bubblewrap.working(program), str):
                self.broken_bubblewrap = program, tried
            else:
                self._bubblewrap = tried
        self._loopback = Loopback(
            self._state / "locks" / f"loopback-{self.temp.name}",
            nsenter=trusted_program("nsenter", self._fs.root, self._settings)
            or shutil.which("nsenter", path=os.defpath),
            bwrap=program if self._bubblewrap else None,
        )
        if self._bubblewrap:
            return Backend.BUBBLEWRAP
        return Backend.LANDLOCK if landlock.is_available() else Backend.NONE


def _unsupported(message: str) -> JujuError:
    return JujuError(ErrorCode.NOT_SUPPORTED, message, recovery=_INSTALL)
