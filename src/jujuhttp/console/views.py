"""What the console shows."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Annotated, Any, Final, TypeVar

import attrs

from jujucore import ErrorCode, JujuError, Workspace, __version__
from jujucore.policy import OWNER
from jujucore.wire import Between, Mismatch, from_wire, to_wire
from jujuhttp.modes import Modes
from jujuhttp.site import Site

_T = TypeVar("_T")

_OUTPUT_BYTES: Final = 100_000


def parsed(given: Mapping[str, Any], kind: type[_T]) -> _T:
    try:
        return from_wire(given, kind, lenient=True)
    except Mismatch as mismatch:
        raise mismatch.as_error() from None


def named(table: Mapping[str, Callable[[], object]], name: str) -> Callable[[], object]:
    if name not in table:
        raise JujuError(ErrorCode.NOT_FOUND, "The console has no such thing.")
    return table[name]


@attrs.frozen(kw_only=True)
class ViewQuery:
    id: str = ""
    limit: Annotated[int, "How many of the newest.", Between(1, 100_000)] = 40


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
                "jobs": lambda: self._with_names(ws.jobs.list(limit=asked.limit)),
                "job": lambda: self._job(ws, asked.id),
                "audit": lambda: self._with_names(ws.policy.audit(limit=asked.limit)),
                "clients": lambda: tuple(self._access.summaries(ws.workspace_id)),
                "grants": self._grants,
                "desktop": lambda: ws.desktop.consent.current(),
                "standing": lambda: self._with_names(ws.policy.standing()),
            }
            return to_wire(named(readers, name)())

    def _state(self, ws: Workspace) -> dict[str, Any]:
        interrupted, root_of = None, self._host.installation.root_of
        with suppress(JujuError):
            interrupted = ws.changes.interrupted(wait=False)
        try:
            trust, problems = str(self._modes.toolbox(self._host).trust), ws.notices()
        except JujuError as error:
            # With its folder gone, the page must still be drawn, for the owner to switch away.
            trust, problems = "unknown", [error.message]
        logins = self._access.consent.pending()
        return {
            "version": __version__,
            "root": str(ws.root),
            "workspaceId": ws.workspace_id,
            "workspaceEpoch": ws.epoch,
            "url": self._site.resource if self._site.port else None,
            "publicUrl": self._site.public_url,
            "trustMode": trust,
            "sandbox": ws.jobs.sandbox.backend,
            "problems": [p for p in (*problems, self._access.profiles.problem) if p],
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

    def _grants(self) -> list[dict[str, Any]]:
        rows = self._with_names(self._access.grants.all())
        for row in rows:
            policy = self._host.installation.policy(row["workspaceId"])
            row |= {"trustMode": policy.trust, "disabled": policy.is_disabled}
        return rows

    def _with_names(self, items: Iterable[object]) -> list[dict[str, Any]]:
        """Add each client's name, with its id, since a client chooses its own name."""
        rows = [to_wire(item) for item in items]
        clients = {name: self._access.clients.find(name) for name in {r["principal"] for r in rows}}
        names = {name: f"{c.name} ({name})" if c else name for name, c in clients.items()}
        return [row | {"clientName": names[row["principal"]]} for row in rows]

    def _job(self, ws: Workspace, job_id: str) -> dict[str, Any]:
        job = ws.jobs.get(job_id, max_bytes=_OUTPUT_BYTES)
        return {**to_wire(job), "warnings": job.warnings}
