"""What the console shows and does. Each action is one call of the core."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Annotated, Any, Final, TypeVar

import attrs

from jujucore import ErrorCode, JujuError, Workspace, __version__
from jujucore.access.scopes import named_scopes
from jujucore.policy import OWNER, Policy
from jujucore.shapes import Between, Mismatch, from_wire, to_wire
from jujuhttp.endpoint import Modes
from jujuhttp.site import Site

_OUTPUT_BYTES: Final = 100_000
_T = TypeVar("_T")


@attrs.frozen(kw_only=True)
class Query:
    id: str = ""
    limit: Annotated[int, "How many of the newest.", Between(1, 100_000)] = 40


@attrs.frozen(kw_only=True)
class Order:
    """Each action takes the fields that it needs."""

    id: str = ""
    value: str = ""
    scopes: tuple[str, ...] = ()
    redirect_uris: tuple[str, ...] = ()
    always: bool = False
    with_secret: bool = False
    read_only: bool = False
    duration: str | None = None
    reason: str = ""


class Api:
    def __init__(self, site: Site, modes: Modes) -> None:
        self._site = site
        self._host = site.host
        self._access = site.access
        self._modes = modes

    def read(self, name: str, query: Mapping[str, Any]) -> Any:
        asked = _parsed(query, Query)
        with self._host.lease(OWNER, None) as ws:
            readers: dict[str, Callable[[], object]] = {
                "state": lambda: self._state(ws),
                "history": lambda: self._history(ws, asked.limit),
                "changeset": lambda: ws.changes.get(asked.id),
                "jobs": lambda: self._with_names(ws.jobs.list(limit=asked.limit)),
                "job": lambda: self._job(ws, asked.id),
                "audit": lambda: self._with_names(ws.policy.audit(limit=asked.limit)),
                "clients": lambda: tuple(self._access.summaries(ws.workspace_id)),
                "grants": self._grants,
                "desktop": lambda: ws.desktop.consent.current(),
                "standing": lambda: self._with_names(ws.policy.standing()),
            }
            return to_wire(_named(readers, name)())

    def act(self, name: str, body: Mapping[str, Any]) -> Any:
        """Only on the workspace and epoch that the owner was looking at."""
        fields = dict(body)
        seen = (fields.pop("workspaceId", None), fields.pop("workspaceEpoch", None))
        with self._host.lease(OWNER, None) as ws:
            if seen != (ws.workspace_id, ws.epoch):
                message = "The server has switched or restarted since this page was drawn."
                raise JujuError(ErrorCode.STALE_WORKSPACE, message, recovery="Look again.")
            order = _parsed(fields, Order)
            if name != "switch":
                return to_wire(_named(self._actions(ws, order), name)())
        # It waits for every lease to end, so it can hold none.
        return self._host.switch(order.value).workspace_id

    def _actions(self, ws: Workspace, order: Order) -> dict[str, Callable[[], object]]:
        access, here = self._access, ws.workspace_id
        return {
            "approve": lambda: self._asked(ws, order.id).approve(order.id, always=order.always),
            "deny": lambda: self._asked(ws, order.id).deny(order.id),
            "drop": lambda: ws.policy.drop(order.id),
            "approve-login": lambda: access.consent.approve(order.id, named_scopes(order.scopes)),
            "deny-login": lambda: access.consent.deny(order.id),
            "undo": lambda: ws.changes.rollback(order.id).warnings,
            "cancel": lambda: ws.jobs.cancel(order.id, most=1),
            "recover": lambda: self._recover(ws, order),
            "trust": lambda: self._set_trust(ws, order.value),
            "revoke-desktop": lambda: ws.desktop.consent.revoke(),
            "public-url": lambda: self._set_public_url(here, order.value),
            "add-client": lambda: self._add_client(order),
            "access": lambda: access.allow(order.id, here, named_scopes(order.scopes)),
            "grant": lambda: self._grant(order),
            "revoke-grant": lambda: len(access.grants.revoke(order.value, order.id)),
            "revoke": lambda: access.revoke(order.id, here),
            "delete-client": lambda: access.delete(order.id, here, order.value),
        }

    def _state(self, ws: Workspace) -> dict[str, Any]:
        interrupted, root_of = None, self._host.installation.root_of
        with suppress(JujuError):
            interrupted = ws.changes.interrupted(wait=False)
        try:
            trust, problem = str(self._modes.toolbox(self._host).trust), ws.fs.narrowing.problem
        except JujuError as error:
            # With its folder gone, the page must still be drawn, for the owner to switch away.
            trust, problem = "unknown", error.message
        logins = self._access.consent.pending()
        return {
            "version": __version__,
            "root": str(ws.root),
            "workspaceId": ws.workspace_id,
            "workspaceEpoch": ws.epoch,
            "url": self._site.resource,
            "publicUrl": self._site.public_url,
            "trustMode": trust,
            "sandbox": ws.jobs.sandbox.backend,
            "problems": [p for p in (problem, self._access.profiles.problem) if p],
            "approvals": self._waiting(ws),
            "logins": [
                to_wire(each) | {"root": str(root_of(each.workspace_id))} for each in logins
            ],
            "interrupted": to_wire(interrupted),
        }

    def _waiting(self, ws: Workspace) -> list[dict[str, Any]]:
        installation, near = self._host.installation, self._access.grants.around(ws.workspace_id)
        waiting = [each for each in installation.approvals.pending() if each.workspace_id in near]
        return [
            row | {"root": str(installation.root_of(row["workspaceId"]))}
            for row in self._with_names(waiting)
        ]

    def _asked(self, ws: Workspace, approval_id: str) -> Policy:
        """That of the workspace in which the approval waits, if this server can reach it."""
        installation = self._host.installation
        where = installation.approvals.get(approval_id).workspace_id
        is_near = where in self._access.grants.around(ws.workspace_id)
        return installation.policy(where) if is_near else ws.policy

    def _grants(self) -> list[dict[str, Any]]:
        rows = self._with_names(self._access.grants.all())
        for row in rows:
            policy = self._host.installation.policy(row["workspaceId"])
            row |= {"trustMode": policy.trust, "disabled": policy.is_disabled}
        return rows

    def _grant(self, order: Order) -> object:
        return self._access.grants.add(
            order.value,
            order.id,
            read_only=order.read_only,
            duration=order.duration,
            reason=order.reason,
        )

    def _history(self, ws: Workspace, limit: int) -> list[dict[str, Any]]:
        whole = ws.changes.history(limit=limit)
        brief = self._with_names(attrs.evolve(each, files=each.files[:3]) for each in whole)
        return [row | {"fileCount": len(c.files)} for row, c in zip(brief, whole, strict=True)]

    def _with_names(self, items: Iterable[object]) -> list[dict[str, Any]]:
        """With the id too, since a client chooses its own name."""
        rows = [to_wire(item) for item in items]
        clients = {name: self._access.clients.find(name) for name in {r["principal"] for r in rows}}
        names = {name: f"{c.name} ({name})" if c else name for name, c in clients.items()}
        return [row | {"clientName": names[row["principal"]]} for row in rows]

    def _recover(self, ws: Workspace, order: Order) -> object:
        found = ws.changes.interrupted()
        if found is None or found.changeset_id != order.id:
            raise JujuError(ErrorCode.NOT_FOUND, "That change has been settled already.")
        return ws.changes.recover(order.value)

    def _job(self, ws: Workspace, job_id: str) -> dict[str, Any]:
        job = ws.jobs.get(job_id, most=_OUTPUT_BYTES)
        return {**to_wire(job), "warnings": job.warnings}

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


def _parsed(given: Mapping[str, Any], kind: type[_T]) -> _T:
    try:
        return from_wire(given, kind, lenient=True)
    except Mismatch as mismatch:
        raise JujuError(ErrorCode.INVALID_INPUT, str(mismatch)) from None


def _named(table: Mapping[str, Callable[[], object]], name: str) -> Callable[[], object]:
    if name not in table:
        raise JujuError(ErrorCode.NOT_FOUND, "The console has no such thing.")
    return table[name]
