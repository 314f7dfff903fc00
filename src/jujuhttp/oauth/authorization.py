"""The browser's part of a login. It only waits: the owner answers elsewhere, on this machine."""

import re
from typing import Final
from urllib.parse import urlencode

import anyio
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from jujucore.access import Client, LoginTerms, RequestStatus
from jujucore.access.clients import is_registered
from jujucore.access.logins import scopes_in
from jujucore.policy import Scope
from jujuhttp.guards import Refusal, is_forwarded
from jujuhttp.limits import RateLimit
from jujuhttp.oauth import pages
from jujuhttp.oauth.forms import check_resource, parameters
from jujuhttp.oauth.registration import RegistrationEndpoint
from jujuhttp.site import Site, loopback_hosts

_COOKIE: Final = "juju_login"
_CHALLENGE: Final = re.compile(r"[A-Za-z0-9_-]{43}")
_LONGEST_STATE: Final = 4096


class AuthorizationEndpoint:
    def __init__(self, site: Site, attempts: RateLimit, registering: RegistrationEndpoint) -> None:
        self._site = site
        self._consent = site.access.consent
        self._attempts = attempts
        self._registering = registering

    async def begin(self, request: Request) -> Response:
        _refuse_head(request)
        # Until the client and its callback are known to belong together, nothing is sent there.
        try:
            self._attempts.take()
            given = parameters(request.scope["query_string"])
            client = await self._registering.client(given.get("client_id", ""))
            redirect_uri = _redirect_uri(client, given.get("redirect_uri"))
        except Refusal as refusal:
            return pages.problem(refusal.status, refusal.description, refusal.headers)
        try:
            terms = self._terms(client, redirect_uri, given)
        except Refusal as refusal:
            state = given.get("state", "")[:_LONGEST_STATE]
            return self._send_error(client.client_id, redirect_uri, state, refusal)
        workspace_id = self._site.host.workspace.workspace_id
        request_id, browser = await anyio.to_thread.run_sync(
            self._consent.request, terms, workspace_id
        )
        is_local_name = request.headers["host"].lower() in loopback_hosts(self._site.port)
        response = RedirectResponse(page := f"/authorize/{request_id}", 303)
        response.set_cookie(
            _COOKIE,
            browser,
            max_age=self._site.limits.login_request_ms // 1000,
            path=page,
            secure=is_forwarded(request.headers) or not is_local_name,
            httponly=True,
            samesite="lax",
        )
        return response

    def wait(self, request: Request) -> Response:
        _refuse_head(request)
        begun = request.path_params["request_id"], request.cookies.get(_COOKIE, "")
        if "status" in request.query_params:
            # The page's script asks whether to reload. That must not use up the code.
            return Response(status_code=204 if self._consent.is_waiting(*begun) else 205)
        visit = self._consent.visit(*begun)
        if visit is None:
            return pages.problem(404, "This login has expired, or was begun in another browser.")
        login, code = visit
        if code:
            return RedirectResponse(self._callback(login.redirect_uri, login.state, code=code), 303)
        if login.status is RequestStatus.DENIED:
            denial = Refusal(403, "access_denied", "The owner has denied this login.")
            return self._send_error(login.client_id, login.redirect_uri, login.state, denial)
        if login.status is RequestStatus.PENDING:
            return pages.waiting(login)
        return pages.problem(410, "This login is complete. You can close this page.")

    def _terms(self, client: Client, redirect_uri: str, given: dict[str, str]) -> LoginTerms:
        if "response_type" not in given:
            raise Refusal(400, "invalid_request", "response_type is missing.")
        if given["response_type"] != "code":
            raise Refusal(400, "unsupported_response_type", "response_type must be code.")
        challenge = given.get("code_challenge", "")
        if given.get("code_challenge_method") != "S256" or not _CHALLENGE.fullmatch(challenge):
            raise Refusal(400, "invalid_request", "PKCE with S256 is required.")
        if len(given.get("state", "")) > _LONGEST_STATE:
            raise Refusal(400, "invalid_request", "state is too long.")
        check_resource(self._site, given)
        named = set(given.get("scope", "").split()) - {"offline_access"}
        scopes = scopes_in(" ".join(named)) if named else tuple(Scope)
        if not scopes:
            raise Refusal(400, "invalid_scope", f"The scopes here are {' '.join(Scope)}.")
        return LoginTerms(
            client.client_id,
            redirect_uri,
            scopes,
            challenge,
            self._site.resource,
            given.get("state"),
        )

    def _send_error(
        self, client_id: str, redirect_uri: str, state: str | None, why: Refusal
    ) -> Response:
        back = self._callback(
            redirect_uri, state, error=why.error, error_description=why.description
        )
        if self._site.access.clients.may_redirect(client_id, redirect_uri):
            return RedirectResponse(back, 303)
        return pages.problem(why.status, why.description, back=back)

    def _callback(self, redirect_uri: str, state: str | None, **answer: str) -> str:
        """The callback's URL with the answer and, by RFC 9207, the issuer."""
        query = {**answer, **({"state": state} if state else {}), "iss": self._site.issuer}
        return f"{redirect_uri}{'&' if '?' in redirect_uri else '?'}{urlencode(query)}"


def _refuse_head(request: Request) -> None:
    """Starlette runs a GET route for HEAD too, which would begin a login or use up its code."""
    if request.method == "HEAD":
        raise Refusal(405, "invalid_request", "This page is for a browser.", {"Allow": "GET"})


def _redirect_uri(client: Client, named: str | None) -> str:
    if named is None and len(client.redirect_uris) == 1:
        return client.redirect_uris[0]
    if named is None or not is_registered(named, client.redirect_uris):
        raise Refusal(
            400, "invalid_request", "The callback is not one that this client registered."
        )
    return named
