"""Approving a login, which is of use only while its server still serves the folder asked for."""

from collections.abc import Iterable, Sequence
from typing import Final

from jujucore.access import LoginRequest
from jujucore.errors import ErrorCode, JujuError
from jujucore.host.control_client import LiveServer
from jujucore.installation import Installation
from jujucore.policy import Scope

_ANSWER_SECONDS: Final = 2


def unserved(installation: Installation, requests: Sequence[LoginRequest]) -> dict[str, str]:
    """For each request whose server now serves another folder, by id, a sentence that says so."""
    servers = LiveServer.all(installation.folder, seconds=_ANSWER_SECONDS) if requests else []
    by_url = {server.status.url: server.status for server in servers if server.status}
    problems = {}
    for request in requests:
        server = by_url.get(request.resource)
        entry = installation.access.table.live(request.client_id, request.workspace_id)
        is_granted = entry is not None and entry.is_grant
        if server and server.workspace_id != request.workspace_id and not is_granted:
            problems[request.id] = (
                f"This login is for {installation.root_of(request.workspace_id)}, which is not"
                f" served now: the server is on {server.root}."
            )
    return problems


def approve_login(
    installation: Installation, request_id: str, scopes: Iterable[Scope] | None = None
) -> LoginRequest:
    consent = installation.access.consent
    if problem := unserved(installation, [consent.get(request_id)]).get(request_id):
        recovery = "Switch back, or deny it and have the client log in again."
        raise JujuError(ErrorCode.WORKSPACE_MISMATCH, problem, recovery=recovery)
    return consent.approve(request_id, scopes)
