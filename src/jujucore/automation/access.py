"""The way into workspaces for unattended work, with the authority that its principal has now."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Final

import attrs

from jujucore.config import Profile, stricter
from jujucore.errors import ErrorCode, JujuError
from jujucore.installation import Installation
from jujucore.policy import OWNER, Action, Principal
from jujucore.workspace import Workspace

#: How `UnattendedAccess.enter` says that the principal may not be there.
NO_ACCESS: Final = (ErrorCode.FORBIDDEN, ErrorCode.WORKSPACE_MISMATCH)


@attrs.frozen
class Mandate:
    """What a principal had when it proposed. What it has today can only narrow that."""

    principal: Principal
    profile: Profile = Profile.BUILDER
    #: The workspaces that a local client was started on. In any other it needs an access row.
    own: tuple[str, ...] = ()
    #: It was logged in, and its work stops while it has no login.
    needs_login: bool = False


@attrs.define
class UnattendedAccess:
    """Opens workspaces through the host's methods, handed in since the host is a higher layer."""

    installation: Installation
    #: It raises once access has ended.
    lease: Callable[[Principal, str], AbstractContextManager[Workspace]]
    #: The principal, with only the scopes that it has in that workspace.
    standing: Callable[[Principal, Workspace], Principal]
    #: The id of the served workspace.
    served: Callable[[], str]
    #: False while the host closes, or switches its folder.
    is_ready: Callable[[], bool]
    #: The profile that this process holds clients to, in place of the saved one.
    profile: Profile | None = None

    def mandate(self, by: Principal, profile: Profile, workspace_ids: Iterable[str]) -> Mandate:
        access, served = self.installation.access, self.served()
        if by.is_remote:
            return Mandate(by, profile, (), access.logins.count(by.name) > 0)
        made = [w.workspace_id for w in access.worktrees.of(served) if w.principal == by.name]
        return Mandate(by, profile, tuple(sorted({served, *made}.intersection(workspace_ids))))

    @contextmanager
    def enter(self, mandate: Mandate, workspace_id: str, action: Action) -> Iterator[Workspace]:
        """Any process may do the work, so a local client gains or loses nothing by its folder."""
        by = mandate.principal
        is_at_home = by.is_owner or workspace_id in mandate.own
        visitor = OWNER if is_at_home else attrs.evolve(by, is_remote=True)
        with self.lease(visitor, workspace_id) as ws:
            ws.policy.check_enabled()
            actor = attrs.evolve(by, scopes=by.scopes & self.standing(visitor, ws).scopes)
            profile = stricter(ws.profile_of(by, self.profile), mandate.profile)
            refusal = actor.refusal(action, profile)
            if mandate.needs_login and not self.installation.access.logins.count(by.name):
                refusal = "its logins have ended"
            if refusal:
                message = f"This is forbidden to {by.name} in {workspace_id}: {refusal}."
                raise JujuError(ErrorCode.FORBIDDEN, message)
            yield ws

    def as_owner(self, workspace_id: str) -> AbstractContextManager[Workspace]:
        """Open a workspace to see work to its end, whatever has become of its principal."""
        return self.lease(OWNER, workspace_id)

    def tree_digest(self, workspace_id: str) -> str:
        with self.as_owner(workspace_id) as ws:
            return ws.verify.tree_digest()

    def is_for_another_server(self, mandate: Mandate, workspace_id: str) -> bool:
        """A login without a grant counts only in a process that serves that folder."""
        access, name = self.installation.access, mandate.principal.name
        if not mandate.principal.is_remote:
            return False
        entry = access.table.live(name, workspace_id)
        if entry is None and (worktree := access.worktrees.find(workspace_id)):
            entry = access.table.live(name, worktree.parent_id)
        return entry is not None and not entry.is_grant and entry.workspace_id != self.served()

    def will_pass(self, error: JujuError) -> bool:
        """Whether the same is worth trying again, with nobody's help."""
        return error.code is ErrorCode.BUSY or not self.is_ready()
