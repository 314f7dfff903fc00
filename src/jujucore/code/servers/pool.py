"""A workspace's servers: started when needed, and again when they die, hang or go out of date."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import attrs

from jujucore.code.servers.connection import ResponseError, ServerGone
from jujucore.code.servers.layouts import fitted
from jujucore.code.servers.registry import ServerSpec, missing, spec_for
from jujucore.code.servers.session import ServerSession
from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.fs import WorkspaceFS
from jujucore.fs.paths import ROOT
from jujucore.installation import Installation
from jujucore.messages import clipped
from jujucore.policy import Policy
from jujucore.process.environment import job_environment, virtual_environment
from jujucore.process.helper_process import HelperProcess
from jujucore.process.sandbox import Sandbox
from jujucore.tree import Tree, TreeSnapshot

T = TypeVar("T")


@attrs.define
class _ServerSlot:
    lock: threading.Lock = attrs.Factory(threading.Lock)
    session: ServerSession | None = None
    dependencies: object = None
    #: The spec with the project's layout, and what that was worked out from.
    spec: ServerSpec | None = None
    fitted_to: object = None

    def close(self) -> None:
        session, self.session = self.session, None
        if session:
            session.process.close()


class Servers:
    def __init__(
        self,
        fs: WorkspaceFS,
        tree: Tree,
        sandbox: Sandbox,
        installation: Installation,
        policy: Policy,
    ) -> None:
        self._fs = fs
        self._tree = tree
        self._sandbox = sandbox
        self._policy = policy
        self._state, self._settings = installation.folder, installation.settings
        self._slots: dict[str, _ServerSlot] = {}
        self._is_closed = False

    def spec_for(self, path: str) -> ServerSpec:
        spec = spec_for(path, self._fs.root, self._state, self._settings)
        if spec.needs_sandbox and not self._sandbox.can_cut_network:
            raise missing(
                f"{spec.name} may run the project's build scripts, and there is no sandbox.",
                "The owner can install bubblewrap, or set `unsandboxed = true` for this server.",
            )
        return spec

    def use(self, spec: ServerSpec, work: Callable[[ServerSession], T]) -> T:
        """Run `work` on the server, one caller at a time. If the server dies, try once more."""
        limit, slot = (
            self._fs.limits.language_server_ms,
            self._slots.setdefault(spec.name, _ServerSlot()),
        )
        deadline = time.monotonic() + limit / 1000
        if not slot.lock.acquire(timeout=limit / 1000):
            raise JujuError(ErrorCode.BUSY, f"{spec.name} is busy with other calls.")
        try:
            with suppress(ServerGone):
                return self._attempt(slot, spec, work, deadline)
            return self._attempt(slot, spec, work, deadline)
        except ServerGone:
            message = f"The language server {spec.name} ended, or did not keep to the protocol."
            raise JujuError(ErrorCode.IO_ERROR, message, recovery="Use search_code.") from None
        except TimeoutError:
            message = (
                f"{spec.name} did not answer within"
                f" {self._fs.limits.in_words('language_server_ms')}."
            )
            recovery = "Try again. The next call restarts the language server."
            raise JujuError(ErrorCode.TIMEOUT, message, recovery=recovery) from None
        except ResponseError as error:
            said = clipped(str(error).replace(f"{self._fs.root}/", ""), 300)
            raise JujuError(ErrorCode.INVALID_INPUT, f"{spec.name} declined: {said}") from None
        finally:
            slot.lock.release()

    def close(self) -> None:
        self._is_closed = True
        for slot in list(self._slots.values()):
            if session := slot.session:
                session.process.stop()
            with slot.lock:
                slot.close()

    def _attempt(
        self,
        slot: _ServerSlot,
        spec: ServerSpec,
        work: Callable[[ServerSession], T],
        deadline: float,
    ) -> T:
        if self._is_closed:
            raise JujuError(ErrorCode.STALE_WORKSPACE, "The workspace is closing.")
        snapshot = self._tree.snapshot()
        if slot.fitted_to != (snapshot, spec):
            slot.fitted_to, slot.spec = (snapshot, spec), fitted(spec, self._fs, snapshot)
        spec = slot.spec or spec
        accepted = self._policy.accepted_dependencies()
        dependencies = (spec, accepted, self._dependencies(snapshot))
        if slot.dependencies != dependencies or not snapshot.is_whole:
            slot.close()
        if slot.session is None:
            slot.session = ServerSession(spec, self._start(spec, accepted), self._fs.root, snapshot)
            slot.dependencies = dependencies
        try:
            slot.session.process.keep_alive()
            slot.session.begin(snapshot, deadline)
            return work(slot.session)
        except (JujuError, ResponseError):
            raise
        except (KeyError, TypeError, AttributeError):  # An answer of another shape.
            slot.close()
            raise ServerGone from None
        except BaseException:
            slot.close()
            raise

    def _dependencies(self, snapshot: TreeSnapshot) -> object:
        """The package folders' times. Nothing watches them, so a change restarts the server."""
        root, venv = self._fs.root, virtual_environment(self._fs)
        folders = [root / path for path, _ in snapshot.ignored if path.endswith("node_modules")]
        folders += sorted((root / venv).glob("lib/*/site-packages")) if venv else ()
        found = {}
        for folder in folders:
            with suppress(OSError):
                found[folder] = folder.lstat().st_mtime_ns
        return found

    def _start(self, spec: ServerSpec, dependencies: frozenset[str] | None) -> HelperProcess:
        sandbox, root = self._sandbox, self._fs.root
        env = job_environment(self._fs, ROOT, self._settings, sandbox.temp_inside())
        folders = env["PATH"].split(os.pathsep)
        path = os.pathsep.join(each for each in folders if not Path(each).is_relative_to(root))
        temp = sandbox.temp_inside() or str(sandbox.temp)
        if spec.known:
            env |= {name: value.format(temp=temp) for name, value in spec.known.variables.items()}
        if spec.is_built_in:
            kept = {name: env[name] for name in ("CONDA_PREFIX", "VIRTUAL_ENV") if name in env}
            env = kept | {"HOME": temp, "TMPDIR": temp}
        idle_seconds = self._fs.limits.language_server_idle_ms / 1000
        env["PATH"] = path
        with os_errors(f"start {spec.name}"):
            confinement = sandbox.planner.for_reading(
                self._tree.survey(), env, spec.argv, dependencies
            )
        return HelperProcess(sandbox, confinement, root, spec.argv, env, idle_seconds)
