"""`installation.access`: the owner's controls over clients."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import attrs

from jujucore.access.clients import Client, Clients, is_client_id, origin_of
from jujucore.access.consent import LoginRequests
from jujucore.access.grants import Grants
from jujucore.access.logins import Logins
from jujucore.access.profiles import ProfileCaps
from jujucore.access.table import AccessTable
from jujucore.access.worktrees import WorktreeTable
from jujucore.config import Profile, Settings, stricter
from jujucore.config.settings import SETTINGS_FILE
from jujucore.errors import ErrorCode, JujuError
from jujucore.ids import Clock, digest_of
from jujucore.policy import Action, Approvals, Audit, Scope
from jujucore.policy.authority import PROFILES, SCOPES
from jujucore.store import Store

if TYPE_CHECKING:
    from jujucore.access.keys import SigningKey


@attrs.frozen
class ClientSummary(Client):
    #: In the workspace that was asked about.
    scopes: tuple[Scope, ...]
    logins: int
    workspaces: int
    #: Of its logins and access, so that `allow` and `delete` can tell if they have changed.
    digest: str
    #: When that access ends, if it is a grant.
    expires_at: datetime | None = None


@attrs.frozen
class InForce:
    """The scopes that a principal can really use, and why they differ from those it was given."""

    scopes: tuple[Scope, ...]
    notes: tuple[str, ...]


class Access:
    def __init__(
        self,
        store: Store,
        audit: Audit,
        approvals: Approvals,
        settings: Settings,
        folder: Path,
        register: Callable[[Path], str],
        clock: Clock,
    ) -> None:
        limits = settings.limits
        self.clients = Clients(store, limits, clock)
        self.logins = Logins(store, limits, clock)
        self.table = AccessTable(store, audit, clock)
        self.consent = LoginRequests(
            store, self.clients, self.logins, self.table, audit, limits, clock
        )
        self.worktrees = WorktreeTable(store)
        tables = (self.table, self.worktrees, self.clients)
        self.grants = Grants(store, *tables, approvals, limits, folder, register, clock)
        self.profiles = ProfileCaps(folder)
        self._store = store
        self._audit = audit
        self._approvals = approvals
        self._settings = settings
        self._folder = folder

    @property
    def public_url(self) -> str | None:
        """The URL that the owner last set in the console, or else the one in config.toml."""
        saved = self.console_url
        if saved or not self._settings.public_url:
            return origin_of(saved) if saved else None
        try:
            return origin_of(self._settings.public_url)
        except JujuError as error:
            message = f"`publicUrl` in {self._folder / SETTINGS_FILE}: {error.message}"
            raise JujuError(ErrorCode.CONFIG_INVALID, message, recovery=error.recovery) from None

    @property
    def console_url(self) -> str | None:
        saved: str | None = self._store.rows("SELECT public_url FROM server_settings")[0][0]
        return saved

    def forget_console_url(self) -> None:
        self._store.write("UPDATE server_settings SET public_url = NULL")

    def set_public_url(self, url: str | None, workspace_id: str) -> None:
        origin = origin_of(url) if url else None
        with self._store.transaction(durable=True):
            self._store.write("UPDATE server_settings SET public_url = ?", origin)
            self._audit.record_decision(workspace_id, "public_url", origin or "none")

    def signing_key(self, *, anew: bool = False) -> "SigningKey":
        """The key for access tokens. Those that an earlier one signed are void after `anew`."""
        from jujucore.access.keys import load_key

        return load_key(self._store, self._folder, anew=anew)

    def summaries(self, workspace_id: str) -> list[ClientSummary]:
        return [self.summary(client.client_id, workspace_id) for client in self.clients.all()]

    def summary(self, client_id: str, workspace_id: str) -> ClientSummary:
        client = self.clients.get(client_id)
        logins, workspaces = self.logins.count(client_id), self.table.workspaces(client_id)
        entry = self.table.live(client_id, workspace_id)
        return ClientSummary(
            **attrs.asdict(client, recurse=False),
            scopes=entry.scopes if entry else (),
            expires_at=entry.expires_at if entry else None,
            logins=logins,
            workspaces=len(workspaces),
            digest=digest_of([client_id, logins, workspaces, entry is not None and entry.is_grant]),
        )

    def in_force(
        self,
        principal: str,
        given: Sequence[Scope],
        *,
        is_served: bool = False,
        profile: Profile | None = None,
    ) -> InForce:
        """What comes of the scopes `given` in a folder. `profile` replaces the saved one."""
        scopes, notes = tuple(given), []
        if is_client_id(principal):
            logged_in = self.logins.scopes_of(principal)
            scopes = tuple(scope for scope in given if scope in logged_in)
            if given and not logged_in:
                notes.append("It has no login, so it can do nothing until it logs in.")
            elif lacking := [scope for scope in given if scope not in logged_in]:
                notes.append(
                    f"Its login lacks {' and '.join(lacking)}, so it must log in again for that."
                )
        elif is_served:
            scopes = tuple(Scope)
            notes.append(
                "This grant limits nothing for a client that is started in this folder."
                " It counts only for one that is started in another."
            )
        profile = stricter(profile or self._settings.profile, self.profiles.of(principal))
        allowed = {SCOPES[action] for action in PROFILES[profile] if action is not Action.PLAN}
        if not allowed.issuperset(scopes):
            notes.append(f"The profile {profile} lets it change nothing and run nothing.")
        return InForce(tuple(scope for scope in scopes if scope in allowed), tuple(notes))

    def allow(
        self, client_id: str, workspace_id: str, scopes: Iterable[Scope], digest: str | None = None
    ) -> None:
        """Set a client's scopes; none is no access. A call needs the scope in its login too.

        A grant keeps its end. With the `digest` of a summary, one that has ended since is refused.
        """
        with self._store.transaction(durable=True):
            self._check_unchanged(client_id, workspace_id, digest)
            self.table.set_scopes(self.clients.get(client_id).client_id, workspace_id, scopes)
            self.clients.mark_used(client_id)

    def revoke(self, client_id: str, workspace_id: str) -> int:
        """End its logins everywhere, and count them. It may ask to log in again."""
        with self._store.transaction(durable=True):
            self.consent.withdraw_all(self.clients.get(client_id).client_id)
            self._approvals.deny_open(principal=client_id)
            self.table.record_revocation(client_id)
            self._audit.record_decision(workspace_id, "revoke", client_id)
            return self.logins.end_all(client_id)

    def delete(self, client_id: str, workspace_id: str, digest: str | None = None) -> None:
        """Delete a client with its logins, access and approvals. Its history and audit stay."""
        with self._store.transaction(durable=True):
            self._check_unchanged(client_id, workspace_id, digest)
            self.revoke(client_id, workspace_id)
            for each in self.table.entries(client_id):
                self.table.set(client_id, each.workspace_id, ())
            self._approvals.standing.drop_all(client_id)
            self.clients.remove(client_id)
            self._audit.record_decision(workspace_id, "delete_client", client_id)

    def sweep(self) -> None:
        self.consent.sweep()
        self.logins.sweep()
        self.clients.sweep()

    def _check_unchanged(self, client_id: str, workspace_id: str, digest: str | None) -> None:
        if digest not in (None, self.summary(client_id, workspace_id).digest):
            message = f"The logins or access of {client_id} have changed. Nothing was done."
            raise JujuError(ErrorCode.STALE_WORKSPACE, message, recovery="Look at it again.")
