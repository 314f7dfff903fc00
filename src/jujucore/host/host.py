"""`Host`: which workspace a call means, and keeping it open for as long as the call runs."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from jujucore.errors import ErrorCode, JujuError
from jujucore.policy import Principal
from jujucore.workspace import Workspace


class Host:
    """Closing a host closes its workspace, once every call has returned."""

    def __init__(self, workspace: Workspace) -> None:
        #: The one that a call means when it names none.
        self.workspace = workspace
        self._leases = 0
        self._closing = False
        self._changed = threading.Condition()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def workspaces(self, principal: Principal) -> list[Workspace]:
        """Those that the principal may use."""
        return [self.workspace]

    @contextmanager
    def lease(self, principal: Principal, workspace_id: str | None) -> Iterator[Workspace]:
        with self._changed:
            if self._closing:
                raise JujuError(ErrorCode.STALE_WORKSPACE, "The server is closing.")
            wanted = self.workspace.workspace_id if workspace_id is None else workspace_id
            found = [ws for ws in self.workspaces(principal) if ws.workspace_id == wanted]
            if not found:
                message = "`workspaceId` is not the id of a workspace that is served here."
                raise JujuError(ErrorCode.WORKSPACE_MISMATCH, message)
            self._leases += 1
        try:
            yield found[0]
        finally:
            with self._changed:
                self._leases -= 1
                self._changed.notify_all()

    def drain(self) -> None:
        """Take no more calls, cut short those that wait, and let the rest finish."""
        with self._changed:
            self._closing = True
        self.workspace.interrupt()
        with self._changed:
            self._changed.wait_for(lambda: not self._leases)

    def close(self) -> None:
        self.drain()
        self.workspace.close()
