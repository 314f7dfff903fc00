"""What the console does. Each action is one call of the core."""

from collections.abc import Callable, Mapping
from typing import Any

import attrs

from jujucore import ErrorCode, JujuError, Workspace
from jujucore.access.logins import named_scopes
from jujucore.policy import OWNER
from jujucore.wire import to_wire
from jujucore.workspace import approve
from jujuhttp.console.views import named, parsed
from jujuhttp.modes import Modes
from jujuhttp.site import Site


@attrs.frozen(kw_only=True)
class ActionRequest:
    """An action's subject is `id`, and `value` is its mode, address, folder, name or digest."""

    id: str = ""
    value: str = ""
    scopes: tuple[str, ...] = ()
    redirect_uris: tuple[str, ...] = ()
    always: bool = False
    with_secret: bool = False
    read_only: bool = False
    duration: str | None = None
    reason: str = ""


class Actions:
    def __init__(self, site: Site, modes: Modes) -> None:
        self._site = site
        self._host = site.host
        self._access = site.access
        self._modes = modes

    def act(self, name: str, body: Mapping[str, Any]) -> Any:
        """Run an action, but only on the workspace and epoch that the owner was looking at."""
        fields = dict(body)
        seen = (fields.pop("workspaceId", None), fields.pop("workspaceEpoch", None))
        with self._host.lease(OWNER, None) as ws:
            if seen != (ws.workspace_id, ws.epoch):
                message = "The server has switched or restarted since this page was drawn."
                raise JujuError(ErrorCode.STALE_WORKSPACE, message, recovery="Look again.")
            request = parsed(fields, ActionRequest)
            if name != "switch":
                return to_wire(named(self._actions(ws, request), name)())
        # A switch waits for every lease to end, so this call must hold none.
        return self._host.switch(request.value).workspace_id

    def _actions(self, ws: Workspace, request: ActionRequest) -> dict[str, Callable[[], object]]:
        access, approvals, here = self._access, self._host.installation.approvals, ws.workspace_id
        return {
            "approve": lambda: approve(self._host.installation, request.id, always=request.always),
            "deny": lambda: approvals.deny(request.id),
            "drop": lambda: ws.policy.drop(request.id),
            "approve-login": lambda: access.consent.approve(
                request.id, named_scopes(request.scopes)
            ),
            "deny-login": lambda: access.consent.deny(request.id),
            "cancel": lambda: ws.jobs.stop(request.id, audit=True),
            "recover": lambda: self._recover(ws, request),
            "trust": lambda: self._set_trust(ws, request.value),
            "revoke-desktop": lambda: ws.desktop.consent.revoke(),
            "public-url": lambda: self._set_public_url(here, request.value),
            "add-client": lambda: self._add_client(request),
            "access": lambda: access.allow(
                request.id, here, named_scopes(request.scopes), request.value or None
            ),
            "grant": lambda: self._grant(request),
            "revoke-grant": lambda: len(access.grants.revoke(request.value, request.id)),
            "revoke": lambda: access.revoke(request.id, here),
            "delete-client": lambda: access.delete(request.id, here, request.value),
        }

    def _grant(self, request: ActionRequest) -> object:
        return self._access.grants.add(
            request.value,
            request.id,
            read_only=request.read_only,
            duration=request.duration,
            reason=request.reason,
        )

    def _recover(self, ws: Workspace, request: ActionRequest) -> object:
        found = ws.changes.interrupted()
        if found is None or found.changeset_id != request.id:
            raise JujuError(ErrorCode.NOT_FOUND, "That change has been settled already.")
        return ws.changes.recover(request.value)

    def _set_trust(self, ws: Workspace, mode: str) -> None:
        """Save the trust mode, which then also overrides --trust."""
        ws.policy.set_trust(mode)
        self._modes.trust = None

    def _set_public_url(self, workspace_id: str, url: str) -> None:
        self._access.set_public_url(url.strip() or None, workspace_id)
        self._site.public_url = self._access.public_url

    def _add_client(self, request: ActionRequest) -> dict[str, Any]:
        client, secret = self._access.clients.add(
            request.value, request.redirect_uris, with_secret=request.with_secret
        )
        return {"clientId": client.client_id, "secret": secret}
