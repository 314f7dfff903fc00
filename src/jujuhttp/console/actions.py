"""What the console does. Each action is one call of the core."""

import os
import re
from collections.abc import Callable, Mapping
from typing import Any, Final

import attrs

from jujucore import ErrorCode, JujuError, Workspace
from jujucore.access.grants import LOCAL
from jujucore.access.logins import named_scopes
from jujucore.errors import EXPLANATIONS
from jujucore.host.login_approval import approve_login
from jujucore.policy import OWNER
from jujucore.wire import to_wire
from jujucore.workspace import approve
from jujuhttp.console.views import Views, named, parsed
from jujuhttp.modes import Modes
from jujuhttp.site import Site

_FOR_A_SHELL: Final = re.compile(r"`| --\w")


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
    prefix: str | None = None
    reason: str = ""


class Actions:
    def __init__(self, site: Site, modes: Modes) -> None:
        self._site = site
        self._host = site.host
        self._access = site.access
        self._modes = modes
        self._views = Views(site, modes)

    def act(self, name: str, body: Mapping[str, Any]) -> Any:
        """Run an action, but only on the workspace and epoch that the owner was looking at."""
        try:
            return self._act(name, body)
        except JujuError as error:
            # Advice that is meant for a model or for the command line is of no use in a form.
            if error.recovery == EXPLANATIONS[error.code][1] or _FOR_A_SHELL.search(error.recovery):
                error.recovery = ""
            raise

    def _act(self, name: str, body: Mapping[str, Any]) -> Any:
        fields = dict(body)
        seen = (fields.pop("workspaceId", None), fields.pop("workspaceEpoch", None))
        with self._host.lease(OWNER, None) as ws:
            if seen != (ws.workspace_id, ws.epoch):
                message = "The server has switched or restarted since this page was drawn."
                raise JujuError(ErrorCode.STALE_WORKSPACE, message, recovery="Look again.")
            request = parsed(fields, ActionRequest)
            if name != "switch":
                return to_wire(named(self._actions(ws, request), name)())
            folder = _folder(ws, request.value)
        # A switch waits for every lease to end, so this call must hold none.
        return str(self._host.switch(folder).root)

    def _actions(self, ws: Workspace, request: ActionRequest) -> dict[str, Callable[[], object]]:
        access, approvals, here = self._access, self._host.installation.approvals, ws.workspace_id
        return {
            "approve": lambda: self._approve(request),
            "deny": lambda: approvals.deny(request.id, request.reason),
            "drop": lambda: ws.policy.drop(request.id),
            "approve-login": lambda: approve_login(
                self._host.installation, request.id, named_scopes(request.scopes)
            ),
            "deny-login": lambda: access.consent.deny(request.id),
            "cancel": lambda: ws.jobs.stop(request.id, audit=True),
            "recover": lambda: self._recover(ws, request),
            "trust": lambda: self._set_trust(ws, request.value),
            "revoke-desktop": lambda: ws.desktop.consent.revoke(),
            "public-url": lambda: self._set_public_url(here, request.value),
            "add-client": lambda: self._add_client(request),
            "access": lambda: self._set_access(ws, request),
            "grant": lambda: self._grant(ws, request),
            "revoke-grant": lambda: len(access.grants.revoke(request.value, request.id)),
            "revoke": lambda: access.revoke(request.id, here),
            "delete-client": lambda: access.delete(request.id, here, request.value),
        }

    def _approve(self, request: ActionRequest) -> dict[str, bool]:
        installation = self._host.installation
        approve(
            installation,
            request.id,
            always=request.always,
            prefix=request.prefix,
            duration=request.duration,
        )
        return {"stands": installation.approvals.standing.has(request.id)}

    def _set_access(self, ws: Workspace, request: ActionRequest) -> object:
        if scopes := named_scopes(request.scopes):
            _check_in_place(ws)
        self._access.allow(request.id, ws.workspace_id, scopes, request.value or None)
        return self._views.in_force(request.id, scopes, ws.workspace_id)

    def _grant(self, ws: Workspace, request: ActionRequest) -> object:
        if request.id != LOCAL and not self._access.clients.find(request.id):
            raise JujuError(ErrorCode.NOT_FOUND, "Choose one of the known clients.")
        made = self._access.grants.add(
            _folder(ws, request.value),
            request.id,
            read_only=request.read_only,
            duration=request.duration,
            reason=request.reason,
        )
        return self._views.grant_rows([made])[0]

    def _recover(self, ws: Workspace, request: ActionRequest) -> object:
        found = ws.changes.interrupted()
        if found is None or found.changeset_id != request.id:
            raise JujuError(ErrorCode.NOT_FOUND, "That change has been settled already.")
        return ws.changes.recover(request.value)

    def _set_trust(self, ws: Workspace, mode: str) -> dict[str, object]:
        """Save the trust mode, which then also overrides --trust, and say what came of that."""
        _check_in_place(ws)
        policy = ws.policy
        is_changed = {policy.trust, self._modes.trust or policy.trust} != {mode}
        before = len(policy.pending()) + len(policy.unused())
        policy.set_trust(mode)
        self._modes.trust = None
        return {
            "isChanged": is_changed,
            "lapsed": before - len(policy.pending()) - len(policy.unused()),
            "inForce": self._modes.toolbox(self._host).trust,
        }

    def _set_public_url(self, workspace_id: str, url: str) -> str | None:
        self._access.set_public_url(url.strip() or None, workspace_id)
        self._site.public_url = self._access.public_url
        return self._site.public_url

    def _add_client(self, request: ActionRequest) -> dict[str, Any]:
        if not request.value.strip():
            raise JujuError(ErrorCode.INVALID_INPUT, "Give the client a name.")
        client, secret = self._access.clients.add(
            request.value, request.redirect_uris, with_secret=request.with_secret
        )
        return {"clientId": client.client_id, "name": client.name, "secret": secret}


def _folder(ws: Workspace, typed: str) -> str:
    """A relative path starts at the served folder, since the page has no other to start from."""
    if not typed.strip():
        raise JujuError(ErrorCode.INVALID_INPUT, "Enter the path of a folder.")
    return os.path.join(ws.root, os.path.expanduser(typed.lstrip()))


def _check_in_place(ws: Workspace) -> None:
    try:
        ws.fs.locate(".")
    except JujuError as error:
        message = f"Nothing was saved, as {ws.root} has been moved, removed or replaced."
        raise JujuError(
            error.code, message, recovery="Switch to where the project is now."
        ) from None
