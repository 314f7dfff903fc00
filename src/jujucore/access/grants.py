"""`installation.access.grants`: one more folder, for one principal, for a while."""

import os
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Final

import attrs

from jujucore.access.clients import Clients
from jujucore.access.table import AccessEntry, AccessTable, Validity
from jujucore.access.worktrees import WorktreeTable
from jujucore.config import Limits, machine
from jujucore.config.durations import milliseconds
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import roots
from jujucore.fs.workspace_fs import PathLike
from jujucore.ids import Clock
from jujucore.messages import clipped, well_formed
from jujucore.policy import Approvals, Principal, Scope
from jujucore.store import Store

_REMOTE_PREFIXES: Final = ("client_", "https://")


@attrs.frozen
class Grants:
    _store: Store
    _table: AccessTable
    _worktrees: WorktreeTable
    _clients: Clients
    _approvals: Approvals
    _limits: Limits
    _state_folder: Path
    _register: Callable[[Path], str]
    _clock: Clock

    def add(
        self,
        folder: PathLike,
        client: str,
        *,
        read_only: bool = False,
        duration: str | timedelta | None = None,
        reason: str = "",
    ) -> AccessEntry:
        """Grant a folder, in place of any earlier access. `client` is `local`, an id or a name."""
        name, limits = Principal.client(client).name, self._limits
        ms = limits.grant_ms if duration is None else milliseconds(duration)
        limits.check("longest_grant_ms", ms, "The grant's life in milliseconds")
        limits.check("grant_reason_length", len(reason), "The reason's length")
        root = self._checked(folder)
        with self._store.transaction(durable=True):
            if name.startswith(_REMOTE_PREFIXES):
                self._clients.mark_used(self._clients.get(name).client_id)
            workspace_id = self._register(root)
            others = set(self._table.workspaces(name)) - {workspace_id}
            limits.check("client_grants", len(others) + 1, "The number of its workspaces")
            scopes = [Scope.READ] if read_only else list(Scope)
            until = self._clock() + ms / 1000
            self._table.set(name, workspace_id, scopes, until, well_formed(reason))
            return next(e for e in self._table.entries(name) if e.workspace_id == workspace_id)

    def all(self) -> list[AccessEntry]:
        """Every grant, live or not, oldest first."""
        return [entry for entry in self._table.entries() if entry.is_grant]

    def revoke(self, folder: PathLike, client: str | None = None) -> list[AccessEntry]:
        """End one client's grant, or all. `folder` may be gone, or be a workspace's id."""
        typed, name = os.fspath(folder), client and Principal.client(client).name
        places = {os.path.abspath(machine.typed_path(typed))}
        places |= set() if "\0" in typed else {str(machine.real_path(typed))}
        with self._store.transaction(durable=True):
            ended = [
                grant
                for grant in self.all()
                if (grant.root in places or grant.workspace_id == typed)
                and name in (None, grant.principal)
            ]
            for grant in ended:
                self._table.set(grant.principal, grant.workspace_id, ())
                for workspace_id in self._with_worktrees([grant.workspace_id]):
                    self._approvals.deny_open(workspace_id=workspace_id, principal=grant.principal)
        if not ended:
            message = f"There is no such grant of {clipped(typed)}."
            raise JujuError(ErrorCode.NOT_FOUND, message, recovery="`juju grant list` lists them.")
        return ended

    def around(self, workspace_id: str | None) -> list[str]:
        """The ids that a server on this workspace can reach: its own, granted ones, worktrees."""
        granted = [grant.workspace_id for grant in self.all() if grant.status is Validity.LIVE]
        return self._with_worktrees([workspace_id, *granted] if workspace_id else granted)

    def _with_worktrees(self, parents: list[str]) -> list[str]:
        made = (each.workspace_id for parent in parents for each in self._worktrees.of(parent))
        return list(dict.fromkeys([*parents, *made]))

    def _checked(self, folder: PathLike) -> Path:
        try:
            return roots.checked_root(folder, self._state_folder, allow_unsafe=False)
        except JujuError as error:
            recovery = "Name the folder of one project."
            raise JujuError(
                error.code, error.message, recovery=recovery, detail=error.detail
            ) from None
