"""`installation.access.grants`: one more folder, for one principal, for a while."""

import difflib
import os
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Final

import attrs

from jujucore.access.clients import Clients, is_client_id
from jujucore.access.table import AccessEntry, AccessTable, Validity
from jujucore.access.worktrees import WorktreeTable
from jujucore.config import Limits, machine
from jujucore.config.durations import milliseconds
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import roots
from jujucore.fs.workspace_fs import PathLike
from jujucore.ids import Clock
from jujucore.messages import clipped, did_you_mean, well_formed
from jujucore.policy import Approvals, Principal, Scope
from jujucore.store import Store

#: The principal of every client on stdio.
LOCAL: Final = "local"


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
        """Grant a folder to `local`, a client's id or a script's principal.

        It replaces an earlier grant. What a login gave there holds again once it ends.
        """
        name, limits = Principal.client(client).name, self._limits
        ms = limits.grant_ms if duration is None else milliseconds(duration)
        limits.check_duration("longest_grant_ms", ms, "A grant")
        limits.check("grant_reason_length", len(reason), "The reason's length")
        root = roots.checked_project(folder, self._state_folder)
        with self._store.transaction(durable=True):
            self._refuse_mistaken(name)
            if is_client_id(name):
                self._clients.mark_used(self._clients.get(name).client_id)
            workspace_id = self._register(root)
            others = set(self._table.workspaces(name)) - {workspace_id}
            limits.check("client_grants", len(others) + 1, "The number of this client's workspaces")
            scopes = [Scope.READ] if read_only else list(Scope)
            until = self._clock() + ms / 1000
            lasting = self._table.lasting_scopes(name, workspace_id)
            self._table.set(name, workspace_id, scopes, until, well_formed(reason), lasting)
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
                self._table.set(grant.principal, grant.workspace_id, grant.lasting_scopes)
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

    def _refuse_mistaken(self, name: str) -> None:
        """Refuse a client's shown name or a slip in an id, as that would be a grant to nobody."""
        if name == LOCAL or self._clients.find(name):
            return
        # Only clients that the owner has let in count, or a stranger could take a script's name.
        known = {LOCAL: LOCAL} | {each.client_id: each.name for each in self._clients.admitted()}
        typed = name.strip().casefold()
        meant = [each for each, shown in known.items() if shown.casefold() == typed]
        if meant := meant or difflib.get_close_matches(typed, known.keys() - {LOCAL}, 1, 0.8):
            message = f"No client has the id {clipped(name)!r}.{did_you_mean(meant[:3])}"
            recovery = "`juju auth clients --all` lists the ids."
            raise JujuError(ErrorCode.NOT_FOUND, message, recovery=recovery)
