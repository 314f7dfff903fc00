"""Giving tokens for a code or a refresh token, and taking them back."""

import base64
import re
from collections.abc import Callable
from typing import Any, Final
from urllib.parse import unquote_plus

import anyio
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from jujucore.access import Login
from jujucore.policy import Scope
from jujuhttp.guards import Refusal, credentials
from jujuhttp.limits import RateLimit, small_body
from jujuhttp.oauth.discovery import GRANT_TYPES
from jujuhttp.oauth.forms import check_resource, parameters
from jujuhttp.oauth.tokens import Tokens
from jujuhttp.site import Site

_VERIFIER: Final = re.compile(r"[A-Za-z0-9._~-]{43,128}")

_Form = dict[str, str]


class TokenEndpoint:
    def __init__(self, site: Site, tokens: Tokens) -> None:
        self._site = site
        self._access = site.access
        self._tokens = tokens
        # Only failures count, so that a stranger cannot keep real clients from refreshing.
        self._failures = RateLimit(site.limits.logins_per_minute)

    async def token(self, request: Request) -> Response:
        return await self._answer(request, self._grant)

    async def revoke(self, request: Request) -> Response:
        return await self._answer(request, self._revoke)

    async def _answer(
        self, request: Request, work: Callable[[str, _Form], dict[str, Any]]
    ) -> Response:
        try:
            form = parameters(await small_body(request))
            client_id = self._client_id(request, form)
            return JSONResponse(await anyio.to_thread.run_sync(work, client_id, form))
        except Refusal:
            self._failures.take()
            raise

    def _client_id(self, request: Request, form: _Form) -> str:
        client_id, secret = form.get("client_id", ""), form.get("client_secret")
        if (encoded := credentials(request.headers, "Basic")) is not None:
            try:
                client_id, secret = map(
                    unquote_plus, base64.b64decode(encoded).decode().split(":", 1)
                )
            except ValueError:
                client_id = ""
        if not self._access.clients.is_authentic(client_id, secret):
            challenge = {"WWW-Authenticate": 'Basic realm="juju"'}
            raise Refusal(
                401, "invalid_client", "The client is not known, or its secret is wrong.", challenge
            )
        in_form = form.get("client_id", client_id), form.get("client_secret", secret)
        if in_form != (client_id, secret):
            raise Refusal(400, "invalid_request", "The header's and the form's credentials differ.")
        return client_id

    def _grant(self, client_id: str, form: _Form) -> dict[str, Any]:
        check_resource(self._site, form)
        match form:
            case {"grant_type": "authorization_code", "code": code, "code_verifier": verifier}:
                login, refresh_token = self._for_code(
                    client_id, code, verifier, form.get("redirect_uri")
                )
                scopes = login.scopes
            case {"grant_type": "refresh_token", "refresh_token": old}:
                login, scopes, refresh_token = self._for_refresh(
                    client_id, old, form.get("scope", "")
                )
            case {"grant_type": kind} if kind not in GRANT_TYPES:
                raise Refusal(400, "unsupported_grant_type", "That grant type is not offered.")
            case _:
                raise Refusal(400, "invalid_request", "A parameter is missing.")
        return {
            "access_token": self._tokens.issue(login, scopes),
            "token_type": "Bearer",
            "expires_in": self._tokens.seconds,
            "refresh_token": refresh_token,
            "scope": " ".join(scopes),
        }

    def _for_code(
        self, client_id: str, code: str, verifier: str, redirect_uri: str | None
    ) -> tuple[Login, str]:
        redeem, resource = self._access.consent.redeem, self._site.resource
        started = _VERIFIER.fullmatch(verifier) and redeem(
            code, verifier, client_id, redirect_uri, resource
        )
        if not started:
            raise Refusal(400, "invalid_grant", "The code is wrong, used or expired, or not yours.")
        return started

    def _for_refresh(
        self, client_id: str, old: str, asked: str
    ) -> tuple[Login, tuple[Scope, ...], str]:
        login = self._access.logins.of_token(old)
        if login and (login.client_id, login.resource) == (client_id, self._site.resource):
            if not (scopes := login.scopes_among(asked)):
                raise Refusal(400, "invalid_scope", "The login has none of those scopes.")
            if new := self._access.logins.rotate(old):
                return login, scopes, new
        raise Refusal(
            400, "invalid_grant", "The refresh token is wrong, used or expired, or not yours."
        )

    def _revoke(self, client_id: str, form: _Form) -> dict[str, Any]:
        """End the login that a token belongs to. An unknown token is no error, by RFC 7009."""
        if "token" not in form:
            raise Refusal(400, "invalid_request", "token is missing.")
        found = self._tokens.login_of(form["token"])
        login = found[0] if found else self._access.logins.of_token(form["token"])
        if login and login.client_id != client_id:
            raise Refusal(400, "invalid_grant", "The token is not yours.")
        if login:
            self._access.logins.end(login.login_id)
        return {}
