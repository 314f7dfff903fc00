"""What the console does. Each action is one call of the core."""

from collections.abc import Callable, Mapping
from typing import Any

import attrs

from jujucore import ErrorCode, JujuError, Workspace
from jujucore.access.logins import named_scopes
from jujucore.policy import OWNER
from jujucore.wire import to_wire
from jujuhttp.console.requests import named, parsed
from jujuhttp.modes import Modes
from jujuhttp.site import Site


@attrs.frozen(kw_only=True)
class Order:
    """`id` is what the action is about, and `value` its mode, address, folder, name or digest."""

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
        """Only on the workspace and epoch that the owner was looking at."""
        fields = dict(body)
        seen = (fields.pop("workspaceId", None), fields.pop("workspaceEpoch", None))
        with self._host.lease(OWNER, None) as ws:
            if seen != (ws.workspace_id, ws.epoch):
                message = "The server has switched or restarted since this page was drawn."
                raise JujuError(ErrorCode.STALE_WORKSPACE, message, recovery="Look again.")
            order = parsed(fields, Order)
            if name != "switch":
                return to_wire(named(self._actions(ws, order), name)())
        # A switch waits for every lease to end, so this call must hold none.
        return self._host.switch(order.value).workspace_id

    def _actions(self, ws: Workspace, order: Order) -> dict[str, Callable[[], object]]:
        access, approvals, here = self._access, self._host.installation.approvals, ws.workspace_id
        return {
            "approve": lambda: approvals.approve(order.id, always=order.always),
            "deny": lambda: approvals.deny(order.id),
            "drop": lambda: ws.policy.drop(order.id),
            "approve-login": lambda: access.consent.approve(order.id, named_scopes(order.scopes)),
            "deny-login": lambda: access.consent.deny(order.id),
            "undo": lambda: ws.changes.rollback(order.id).warnings,
            "cancel": lambda: ws.jobs.stop(order.id, audit=True),
            "recover": lambda: self._recover(ws, order),
            "trust": lambda: self._set_trust(ws, order.value),
            "revoke-desktop": lambda: ws.desktop.consent.revoke(),
            "public-url": lambda: self._set_public_url(here, order.value),
            "add-client": lambda: self._add_client(order),
            "access": lambda: access.allow(
                order.id, here, named_scopes(order.scopes), order.value or None
            ),
            "grant": lambda: self._grant(order),
            "revoke-grant": lambda: len(access.grants.revoke(order.value, order.id)),
            "revoke": lambda: access.revoke(order.id, here),
            "delete-client": lambda: access.delete(order.id, here, order.value),
        }

    def _grant(self, order: Order) -> object:
        return self._access.grants.add(
            order.value,
            order.id,
            read_only=order.read_only,
            duration=order.duration,
            reason=order.reason,
        )

    def _recover(self, ws: Workspace, order: Order) -> object:
        found = ws.changes.interrupted()
        if found is None or found.changeset_id != order.id:
            raise JujuError(ErrorCode.NOT_FOUND, "That change has been settled already.")
        return ws.changes.recover(order.value)

    def _set_trust(self, ws: Workspace, mode: str) -> None:
        """The owner's newest word counts, also over --trust."""
        ws.policy.set_trust(mode)
        self._modes.trust = None

    def _set_public_url(self, workspace_id: str, url: str) -> None:
        self._access.set_public_url(url.strip() or None, workspace_id)
        self._site.public_url = self._access.public_url

    def _add_client(self, order: Order) -> dict[str, Any]:
        client, secret = self._access.clients.add(
            order.value, order.redirect_uris, with_secret=order.with_secret
        )
        return {"clientId": client.client_id, "secret": secret}
