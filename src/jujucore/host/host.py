"""`Host`: which workspace a call means, and keeping it open for as long as the call runs."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Self

from jujucore.automation.runner import Runner
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs.workspace_fs import PathLike
from jujucore.policy import Principal
from jujucore.spelling import some_of
from jujucore.workspace import Workspace

if TYPE_CHECKING:
    from jujucore.automation.schedules import Schedules


class Host:
    """Closing a host closes its workspace, once every call has returned."""

    def __init__(self, workspace: Workspace) -> None:
        #: The one that a call means when it names none.
        self.workspace = workspace
        self.installation = workspace.installation
        self.closed = threading.Event()
        self._others: dict[str, Workspace] = {}
        self._leases = 0
        self._closing = False
        self._switching = False
        self._changed = threading.Condition()

    @cached_property
    def schedules(self) -> "Schedules":
        from jujucore.automation.schedules import Schedules

        def served() -> str:
            return self.workspace.workspace_id

        return Schedules(self.installation, self.lease, self.standing, served)

    @cached_property
    def runner(self) -> Runner:
        """Moves unattended work along, from its `start` until the host is drained."""
        return Runner([self.schedules], lambda: self.is_ready)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_ready(self) -> bool:
        return not (self._closing or self._switching)

    def workspaces(self, principal: Principal) -> list[Workspace]:
        """Those that the principal may use."""
        return [ws for ws in [self.workspace] if self.standing(principal, ws).scopes]

    def standing(self, principal: Principal, ws: Workspace) -> Principal:
        """A remote client has there only the scopes that both its login and its access give."""
        if not principal.is_remote:
            return principal
        allowed = self.installation.access.table.scopes(principal.name, ws.workspace_id)
        return Principal(principal.name, principal.scopes.intersection(allowed), is_remote=True)

    @contextmanager
    def lease(self, principal: Principal, workspace_id: str | None) -> Iterator[Workspace]:
        with self._changed:
            self._changed.wait_for(lambda: not self._switching)
            if self._closing:
                raise JujuError(ErrorCode.STALE_WORKSPACE, "The server is closing.")
            ws = self.workspace
            if workspace_id is not None and workspace_id != ws.workspace_id:
                ws = self._other(principal, workspace_id)
            self._leases += 1
        try:
            yield ws
        finally:
            with self._changed:
                self._leases -= 1
                self._changed.notify_all()

    def switch(self, root: PathLike) -> Workspace:
        """Serve another folder, once the calls in flight have ended. Refused while jobs run."""
        with self._changed:
            if not self.is_ready:
                raise JujuError(ErrorCode.BUSY, "The server is closing, or switching already.")
            self._switching, old = True, self.workspace
        try:
            _check_idle(old)
            new = old.beside(root)
            try:
                self._drain_for_switch(old)
            except BaseException:
                new.close()
                raise
            self.workspace = new
            old.hand_over(new)
            self.installation.approvals.deny_open(workspace_id=old.workspace_id)
            self.installation.audit.record_decision(old.workspace_id, "switch", new.workspace_id)
            return new
        finally:
            with self._changed:
                self._switching = False
                self._changed.notify_all()

    def drain(self) -> None:
        """Take no more calls, cut short those that wait, and let the rest finish."""
        for name in ("runner", "schedules"):  # While their runs can still be reached.
            if made := vars(self).get(name):
                made.close()
        with self._changed:
            self._closing = True
            self._changed.wait_for(lambda: not self._switching)
        for ws in (self.workspace, *self._others.values()):
            ws.interrupt()
        with self._changed:
            self._changed.wait_for(lambda: not self._leases)

    def close(self) -> None:
        self.drain()
        for ws in (*self._others.values(), self.workspace):
            ws.close()
        self.closed.set()

    def _other(self, principal: Principal, workspace_id: str) -> Workspace:
        root, table = self.installation.root_of(workspace_id), self.installation.access.table
        if root is None or not (principal.is_owner or table.scopes(principal.name, workspace_id)):
            message = "`workspaceId` is not the id of a workspace that is served here."
            raise JujuError(ErrorCode.WORKSPACE_MISMATCH, message)
        if workspace_id not in self._others:
            self._others[workspace_id] = self.workspace.beside(root)
        return self._others[workspace_id]

    def _drain_for_switch(self, old: Workspace) -> None:
        old.closing.set()
        try:
            with self._changed:
                seconds = old.fs.limits.lock_wait_ms / 1000
                is_drained = self._changed.wait_for(lambda: not self._leases, seconds)
            _check_idle(old)
            if not is_drained:
                raise JujuError(ErrorCode.BUSY, "Calls are still running here.")
        except JujuError:
            old.closing.clear()
            raise


def _check_idle(ws: Workspace) -> None:
    if job_ids := ws.jobs.own():
        recovery = "Let them end, or cancel them with `juju jobs ID --cancel`."
        raise JujuError(ErrorCode.BUSY, f"Jobs are running: {some_of(job_ids)}.", recovery=recovery)
