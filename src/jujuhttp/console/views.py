"""What the console shows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any, Final, TypeVar

import attrs

from jujucore import ErrorCode, JujuError, Workspace, __version__
from jujucore.access import AccessEntry
from jujucore.access.service import InForce
from jujucore.host.login_approval import unserved
from jujucore.jobs.results import JobEntry
from jujucore.policy import OWNER, Scope
from jujucore.wire import Between, Mismatch, from_wire, to_wire
from jujuhttp.console import audit_rows
from jujuhttp.modes import Modes
from jujuhttp.site import Site

_T = TypeVar("_T")

_OUTPUT_BYTES: Final = 50_000


def parsed(given: Mapping[str, Any], kind: type[_T]) -> _T:
    try:
        return from_wire(given, kind, lenient=True)
    except Mismatch as mismatch:
        raise mismatch.as_error() from None


def named(table: Mapping[str, Callable[[], object]], name: str) -> Callable[[], object]:
    if name not in table:
        raise JujuError(ErrorCode.NOT_FOUND, "The console has no such page or item.")
    return table[name]


@attrs.frozen(kw_only=True)
class ViewQuery:
    id: str = ""
    limit: Annotated[int, "How many of the newest.", Between(1, 100_000)] = 40
    stdout: Annotated[int, "The offset up to which the page has this stream.", Between(0)] = 0
    stderr: Annotated[int, "Likewise.", Between(0)] = 0
    text: str = ""
    outcome: str = ""


class Views:
    def __init__(self, site: Site, modes: Modes) -> None:
        self._site = site
        self._host = site.host
        self._access = site.access
        self._modes = modes

    def read(self, name: str, query: Mapping[str, Any]) -> Any:
        asked = parsed(query, ViewQuery)
        with self._host.lease(OWNER, None) as ws:
            readers: dict[str, Callable[[], object]] = {
                "state": lambda: self._state(ws),
                "jobs": lambda: self._with_names(_jobs(ws, asked)),
                "job": lambda: _job(ws, asked),
                "audit": lambda: self._audit(ws, asked),
                "approval": lambda: self._approval(asked.id),
                "clients": lambda: self._clients(ws),
                "grants": lambda: self.grant_rows(self._access.grants.all()),
                "desktop": lambda: ws.desktop.consent.current(),
                "standing": lambda: self._standing(ws),
            }
            return to_wire(named(readers, name)())

    def _state(self, ws: Workspace) -> dict[str, Any]:
        interrupted, root_of = None, self._host.installation.root_of
        with suppress(JujuError):
            interrupted = ws.changes.interrupted(wait=False)
        try:
            # What was held back has its card in the Inbox.
            carded = {each.notice for each in ws.policy.held_back()}
            problems = [notice for notice in ws.notices() if notice not in carded]
            trust = str(self._modes.toolbox(self._host).trust)
        except JujuError as error:
            # With its folder gone, the page must still be drawn, for the owner to switch away.
            trust, problems = "unknown", [error.message]
        logins, approvals = self._access.consent.pending(), self._host.installation.approvals
        login_problems = unserved(self._host.installation, logins)
        near = self._access.grants.around(ws.workspace_id)
        return {
            "version": __version__,
            "root": str(ws.root),
            "workspaceId": ws.workspace_id,
            "workspaceEpoch": ws.epoch,
            "url": self._site.resource if self._site.port else None,
            "publicUrl": self._site.public_url,
            "trustMode": trust,
            "savedTrustMode": ws.policy.trust,
            "startedTrustMode": self._modes.trust,
            "sandbox": ws.jobs.sandbox.backend,
            "problems": [p for p in (*problems, self._access.profiles.problem) if p],
            "approvals": self._with_roots(a for a in approvals.pending() if a.workspace_id in near),
            "unusedApprovals": self._with_roots(
                attrs.evolve(a, preview="") for a in approvals.unused() if a.workspace_id in near
            ),
            "logins": [
                to_wire(each)
                | {"root": str(root_of(each.workspace_id)), "problem": login_problems.get(each.id)}
                for each in logins
            ],
            "interrupted": to_wire(interrupted),
        }

    def in_force(self, principal: str, given: Sequence[Scope], workspace_id: str) -> InForce:
        is_served = workspace_id == self._host.workspace.workspace_id
        return self._access.in_force(
            principal, given, is_served=is_served, profile=self._modes.profile
        )

    def grant_rows(self, grants: Sequence[AccessEntry]) -> list[dict[str, Any]]:
        rows, served = self._with_names(grants), self._host.workspace.workspace_id
        for row, grant in zip(rows, grants, strict=True):
            policy = self._host.installation.policy(grant.workspace_id)
            trust = (grant.workspace_id == served and self._modes.trust) or policy.trust
            in_force = self.in_force(grant.principal, grant.scopes, grant.workspace_id)
            row |= {
                "trustMode": trust,
                "disabled": policy.is_disabled,
                "inForce": to_wire(in_force),
            }
        return rows

    def _clients(self, ws: Workspace) -> list[dict[str, Any]]:
        admitted = {each.client_id for each in self._access.clients.admitted()}
        return [
            to_wire(each)
            | {
                "isAdmitted": each.client_id in admitted,
                "inForce": to_wire(self.in_force(each.client_id, each.scopes, ws.workspace_id)),
            }
            for each in self._access.summaries(ws.workspace_id)
        ]

    def _approval(self, approval_id: str) -> dict[str, Any] | None:
        try:
            return self._with_roots([self._host.installation.approvals.get(approval_id)])[0]
        except JujuError as error:
            if error.code is ErrorCode.NOT_FOUND:
                return None
            raise

    def _standing(self, ws: Workspace) -> list[dict[str, Any]]:
        near = map(self._host.installation.policy, self._access.grants.around(ws.workspace_id))
        return self._with_roots(each for policy in near for each in policy.standing())

    def _audit(self, ws: Workspace, asked: ViewQuery) -> list[dict[str, Any]]:
        events = audit_rows.newest(ws, asked.text, asked.outcome or None, asked.limit)
        return [
            row | audit_rows.details(ws, event)
            for row, event in zip(self._with_names(events), events, strict=True)
        ]

    def _with_roots(self, items: Iterable[object]) -> list[dict[str, Any]]:
        root_of = self._host.installation.root_of
        return [row | {"root": str(root_of(row["workspaceId"]))} for row in self._with_names(items)]

    def _with_names(self, items: Iterable[object]) -> list[dict[str, Any]]:
        """Add each client's name, alone and with its id, since a client chooses its own name."""
        rows = [to_wire(item) for item in items]
        clients = {name: self._access.clients.find(name) for name in {r["principal"] for r in rows}}
        for row in rows:
            client = clients[principal := row["principal"]]
            row["name"] = client.name if client else None
            row["clientName"] = f"{client.name} ({principal})" if client else principal
        return rows


def _jobs(ws: Workspace, asked: ViewQuery) -> list[JobEntry]:
    if not asked.id:
        return ws.jobs.list(limit=asked.limit)
    entry = audit_rows.kept_job(ws, asked.id)
    return [entry] if entry else []


def _job(ws: Workspace, asked: ViewQuery) -> dict[str, Any]:
    """A job with the output that the page lacks. Only the first answer has its whole command."""
    had = (asked.stdout, asked.stderr)
    job, offsets = ws.jobs.get_since(asked.id, had, by=OWNER, max_bytes=_OUTPUT_BYTES)
    command = None if any(had) else ws.jobs.command_of(asked.id)
    return {**to_wire(job), "warnings": job.warnings, "offsets": offsets, "command": command}
