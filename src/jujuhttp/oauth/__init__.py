"""OAuth 2.1 on the wire. Clients, consent and logins themselves are `jujucore.access`."""

from starlette.routing import Route

from jujuhttp.limits import RateLimit
from jujuhttp.oauth.authorization import AuthorizationEndpoint
from jujuhttp.oauth.discovery import discovery_routes
from jujuhttp.oauth.registration import Fetcher, RegistrationEndpoint
from jujuhttp.oauth.token_endpoint import TokenEndpoint
from jujuhttp.oauth.tokens import Tokens
from jujuhttp.site import Site

__all__ = ["Fetcher", "oauth_routes"]


def oauth_routes(site: Site, tokens: Tokens, fetch: Fetcher | None) -> list[Route]:
    attempts = RateLimit(site.limits.logins_per_minute)
    registering, granting = RegistrationEndpoint(site, attempts, fetch), TokenEndpoint(site, tokens)
    authorizing = AuthorizationEndpoint(site, attempts, registering)
    return [
        *discovery_routes(site, tokens),
        Route("/register", registering.register, methods=["POST"]),
        Route("/authorize", authorizing.begin),
        Route("/authorize/{request_id}", authorizing.wait),
        Route("/token", granting.token, methods=["POST"]),
        Route("/revoke", granting.revoke, methods=["POST"]),
    ]
