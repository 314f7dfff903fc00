"""Entering a workspace as a schedule's principal, with the authority that it has now."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

import attrs

from jujucore.automation.reach import Reach
from jujucore.automation.schedules.records import Terms
from jujucore.config import Profile, stricter
from jujucore.errors import ErrorCode, JujuError
from jujucore.policy import OWNER, Action, Principal
from jujucore.workspace import Workspace


@attrs.define
class Door:
    reach: Reach
    standing: Callable[[Principal, Workspace], Principal]
    #: The profile that this process holds clients to, in place of the saved one.
    profile: Profile | None = None

    @contextmanager
    def enter(self, terms: Terms, workspace_id: str) -> Iterator[Workspace]:
        """Raises unless the principal may run commands there.

        Any process may take a slot, so the answer does not depend on the folder that it serves.
        """
        place = terms.places[workspace_id]
        visitor = Principal(terms.principal, is_remote=place.needs_access)
        visitor = OWNER if place.is_its_own else visitor
        with self.reach(visitor, workspace_id) as ws:
            scopes = self.standing(visitor, ws).scopes.intersection(terms.scopes)
            actor = Principal(terms.principal, scopes)
            refusal = actor.refusal(Action.EXECUTE, self._profile_in(ws, terms))
            if terms.needs_login and not ws.installation.access.logins.count(terms.principal):
                refusal = "its logins have ended"
            if refusal:
                message = f"{terms.principal} may not run commands there: {refusal}."
                raise JujuError(ErrorCode.FORBIDDEN, message)
            yield ws

    def as_owner(self, workspace_id: str) -> AbstractContextManager[Workspace]:
        """To see a run to its end, whatever has become of its principal."""
        return self.reach(OWNER, workspace_id)

    def _profile_in(self, ws: Workspace, terms: Terms) -> Profile:
        if terms.actor.is_owner:
            return Profile.BUILDER
        profile = stricter(terms.profile, self.profile or ws.installation.settings.profile)
        profile = stricter(profile, ws.installation.access.profiles.of(terms.principal))
        return stricter(profile, ws.fs.narrowing.hints.profile)
