"""The public listener. Nothing on it can approve anything."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Final

import anyio
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from jujucore import ErrorCode, Host, JujuError, Profile, Results, Surface, Trust
from jujucore.config import Ask
from jujucore.config.settings import MCP_PORT
from jujuhttp.endpoint import Endpoint
from jujuhttp.guards import Refusal, RequestGuard, check_host_and_origin, is_forwarded
from jujuhttp.modes import Modes
from jujuhttp.oauth import Fetcher, oauth_routes
from jujuhttp.oauth.tokens import Tokens
from jujuhttp.site import Site

_log: Final = logging.getLogger("jujuhttp")


def create_app(
    host: Host,
    *,
    port: int = MCP_PORT,
    public_url: str | None = None,
    trust: Trust | str | None = None,
    profile: Profile | str | None = None,
    surface: Surface | str | None = None,
    results: Results | str = Results.JSON,
    ask: Ask | str = Ask.OWNER,
    fetch: Fetcher | None = None,
) -> ASGIApp:
    """An ASGI app to serve on loopback at `port`, with its lifespan. The host is yours to close.

    `fetch` stands in for the way in which clients' metadata documents are fetched.
    """
    return public_app(
        Site(host, port, public_url), Modes.of(host, trust, profile, surface, ask, results), fetch
    )


def public_app(site: Site, modes: Modes, fetch: Fetcher | None = None) -> ASGIApp:
    tokens = Tokens(site)
    endpoint = Endpoint(site, tokens, modes)

    async def health(_: Request) -> Response:
        return JSONResponse({"ok": True})

    def ready(_: Request) -> Response:
        host = site.host
        if host.installation.store.is_gone or not (host.is_ready and host.has_root):
            raise Refusal(503, "temporarily_unavailable", "The server is not ready.")
        return JSONResponse({"ok": True})

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        site.host.hold_clients_to(modes.profile)
        site.host.runner.start()
        site.host.work_in_background()
        try:
            async with endpoint.running():
                yield
        finally:
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(site.host.runner.close)

    def check(headers: Headers) -> None:
        if site.public_url is None and is_forwarded(headers):
            description = (
                "This server takes no forwarded requests until its owner sets a public URL."
            )
            challenge = {"WWW-Authenticate": 'Bearer realm="juju"'}
            raise Refusal(401, "setup_required", description, challenge)
        check_host_and_origin(headers, site.hosts(), site.origins())

    app = Starlette(
        routes=[
            *(Route(path, endpoint) for path in ("/mcp", "/mcp/")),
            Route("/healthz", health),
            Route("/ready", ready),
            *oauth_routes(site, tokens, fetch),
        ],
        exception_handlers={Refusal: _refused, JujuError: _refused},
        lifespan=lifespan,
    )
    # Starlette would build such a redirect from the Host header.
    app.router.redirect_slashes = False
    if not site.settings.allowed_origins:
        return RequestGuard(app, check)
    for_pages = CORSMiddleware(
        app,
        site.settings.allowed_origins,
        allow_methods=["GET", "POST"],
        allow_headers=["*"],
        expose_headers=["Retry-After", "WWW-Authenticate"],
    )
    return RequestGuard(for_pages, check)


async def _refused(_: Request, error: Exception) -> Response:
    if isinstance(error, Refusal):
        return error.response()
    if isinstance(error, JujuError) and error.code is ErrorCode.BUSY:
        return Refusal(429, "slow_down", error.message, {"Retry-After": "60"}).response()
    # Its message may name the state folder, which is no business of a stranger's.
    _log.warning("A request failed: %s", error)
    description = "The server cannot answer now."
    if isinstance(error, JujuError) and error.detail.get("stateIsGone"):
        description = f"{error.message} {error.recovery}"
    return Refusal(503, "temporarily_unavailable", description).response()
