"""The documents from which a client learns how to log in: RFC 8414, RFC 9728 and the keys."""

from collections.abc import Callable
from typing import Any, Final

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from jujucore.policy import Scope
from jujuhttp.oauth.tokens import Tokens
from jujuhttp.site import Site

AUTH_METHODS: Final = ("none", "client_secret_basic", "client_secret_post")
GRANT_TYPES: Final = ("authorization_code", "refresh_token")


def discovery_routes(site: Site, tokens: Tokens) -> list[Route]:
    def server() -> dict[str, Any]:
        issuer, registers = site.issuer, site.settings.dynamic_clients
        return {
            "issuer": issuer,
            "authorization_endpoint": f"{issuer}/authorize",
            "token_endpoint": f"{issuer}/token",
            "revocation_endpoint": f"{issuer}/revoke",
            **({"registration_endpoint": f"{issuer}/register"} if registers else {}),
            "jwks_uri": f"{issuer}/.well-known/jwks.json",
            "scopes_supported": [*Scope, "offline_access"],
            "response_types_supported": ["code"],
            "response_modes_supported": ["query"],
            "grant_types_supported": GRANT_TYPES,
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": AUTH_METHODS,
            "revocation_endpoint_auth_methods_supported": AUTH_METHODS,
            "authorization_response_iss_parameter_supported": True,
            "client_id_metadata_document_supported": site.settings.client_documents,
        }

    def resource() -> dict[str, Any]:
        return {
            "resource": site.resource,
            "resource_name": "JUJU",
            "authorization_servers": [site.issuer],
            "scopes_supported": list(Scope),
            "bearer_methods_supported": ["header"],
        }

    def route(name: str, document: Callable[[], dict[str, Any]]) -> Route:
        async def answer(_: Request) -> Response:
            return JSONResponse(document())

        return Route(f"/.well-known/{name}", answer)

    return [
        route("oauth-authorization-server", server),
        # For MCP clients that look only here. RFC 9728 would have this one name the origin.
        route("oauth-protected-resource", resource),
        route("oauth-protected-resource/mcp", resource),
        route("jwks.json", tokens.public_keys),
    ]
