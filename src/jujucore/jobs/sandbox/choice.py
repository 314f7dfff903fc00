"""Which sandbox a workspace's jobs get, and starting one inside it."""

import json
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import Final

from jujucore.config import SandboxMode, Settings, machine
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import WorkspaceFS
from jujucore.jobs import keeper
from jujucore.jobs.environment import trusted_program
from jujucore.jobs.sandbox import landlock, seatbelt
from jujucore.jobs.sandbox.bubblewrap import Bubblewrap
from jujucore.jobs.sandbox.confinement import Confinement
from jujucore.jobs.sandbox.planning import Planner

_INSTALL: Final = "The owner can install bubblewrap, and allow it user namespaces."


class Backend(StrEnum):
    BUBBLEWRAP = "bubblewrap"
    SEATBELT = "seatbelt"
    LANDLOCK = "landlock"
    NONE = "none"

    @property
    def is_full(self) -> bool:
        """Landlock can protect nothing inside a writable workspace."""
        return self in (Backend.BUBBLEWRAP, Backend.SEATBELT)


class Sandbox:
    def __init__(self, fs: WorkspaceFS, settings: Settings, state: Path, temp: Path) -> None:
        self.planner = Planner(fs, settings, state, temp)
        self.temp = temp
        self._fs = fs
        self._settings = settings
        self._state = state
        self._backend: Backend | None = None
        self._bubblewrap: Bubblewrap | None = None
        self._choosing = threading.Lock()

    @property
    def backend(self) -> Backend:
        """Found by trying, once."""
        with self._choosing:
            self._backend = self._backend or self._choose()
            return self._backend

    @property
    def can_cut_network(self) -> bool:
        backend = self.backend
        return backend.is_full or (backend is Backend.LANDLOCK and landlock.can_cut_network())

    def network_for(self, asked: bool | None) -> bool:
        """Whether a job gets the network. Raises if it cannot be run as the settings demand."""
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
        network = asked is not False and self._settings.network and not is_strict
        if not (network or self.can_cut_network):
            raise _unsupported(f"The network cannot be cut off, as the sandbox is {backend}.")
        return network

    def temp_inside(self) -> str | None:
        """The temp folder's path as a command sees it; None if commands share the system's."""
        usual = None if self.backend is Backend.NONE else str(self.temp)
        return "/tmp" if self.backend is Backend.BUBBLEWRAP else usual

    def argv(
        self,
        command: Sequence[str],
        confinement: Confinement,
        cwd: Path,
        env: Mapping[str, str],
        callers_env: Mapping[str, str],
        *,
        has_terminal: bool = False,
        line: int,
        passed: list[int],
        held: ExitStack,
    ) -> list[str]:
        """What starts a keeper that speaks on `line`, and under it the command.

        `callers_env` goes to the command alone. Descriptors that must be inherited are added to
        `passed`, and closed by `held`.
        """
        if self._bubblewrap:
            start = self._bubblewrap.argv(confinement, cwd, callers_env, line, passed, held)
            if has_terminal:
                start += [shutil.which("setsid", path=os.defpath) or "setsid", "-c"]
            return [*start, *command]
        orders: dict[str, object] = {
            "argv": command,
            "cwd": str(cwd),
            "env": {**env, **callers_env},
            "tty": has_terminal,
        }
        if self.backend is Backend.SEATBELT:
            variables = [f"{name}={value}" for name, value in callers_env.items()]
            inside = ["/usr/bin/env", *variables, "/bin/sh", "-c", 'exec "$@"', "juju", *command]
            orders |= {"argv": [*seatbelt.argv(confinement), *inside], "env": env}
        elif self.backend is Backend.LANDLOCK:
            orders["ruleset"] = ruleset = landlock.ruleset(confinement)
            held.callback(os.close, ruleset)
            passed.append(ruleset)
        file = held.enter_context(tempfile.TemporaryFile(dir=self._state, buffering=0))  # noqa: SIM115
        os.pwrite(file.fileno(), json.dumps(orders).encode(), 0)
        passed.append(file.fileno())
        return [sys.executable, "-I", "-S", keeper.__file__, str(line), str(file.fileno())]

    def _choose(self) -> Backend:
        if self._settings.sandbox == SandboxMode.OFF:
            return Backend.NONE
        if os.access(seatbelt.PROGRAM, os.X_OK):
            return Backend.SEATBELT
        if program := trusted_program("bwrap", self._fs.root, self._settings):
            self._bubblewrap = Bubblewrap.working(program)
        if self._bubblewrap:
            return Backend.BUBBLEWRAP
        return Backend.LANDLOCK if landlock.is_available() else Backend.NONE


def _unsupported(message: str) -> JujuError:
    return JujuError(ErrorCode.NOT_SUPPORTED, message, recovery=_INSTALL)
