"""Clients that introduce themselves: by RFC 7591, or by the address of a metadata document."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, Final

import anyio
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from jujucore import ErrorCode, JujuError
from jujucore.access import Client, ClientKind
from jujucore.access.metadata import ClientMetadata, is_document_url
from jujucore.web import fetch_public
from jujuhttp.guards import Refusal
from jujuhttp.limits import RateLimit, small_body
from jujuhttp.oauth.discovery import AUTH_METHODS, GRANT_TYPES
from jujuhttp.site import Site

#: From an https URL to the document there. It raises `JujuError`.
Fetcher = Callable[[str], bytes]

_DOCUMENT_BYTES: Final = 16 * 1024
_DOCUMENT_SECONDS: Final = 5
# RFC 6749 allows only printable ASCII in a description, and no quote or backslash.
_UNFIT_FOR_DESCRIPTION: Final = re.compile(r'[^ -~]|["\\]')


class RegistrationEndpoint:
    def __init__(self, site: Site, attempts: RateLimit, fetch: Fetcher | None) -> None:
        self._site = site
        self._clients = site.access.clients
        self._attempts = attempts
        self._fetch = fetch or partial(
            fetch_public, most_bytes=_DOCUMENT_BYTES, seconds=_DOCUMENT_SECONDS
        )
        # A slow host must not take the threads that calls need.
        self._fetching = anyio.CapacityLimiter(4)

    async def register(self, request: Request) -> Response:
        if not self._site.settings.dynamic_clients:
            raise Refusal(403, "access_denied", "The owner has switched registration off.")
        self._attempts.take()
        metadata = _metadata(await small_body(request))
        method = metadata.auth_method or "client_secret_basic"
        if method not in AUTH_METHODS:
            description = f"token_endpoint_auth_method must be one of {', '.join(AUTH_METHODS)}."
            raise Refusal(400, "invalid_client_metadata", description)
        add = partial(self._add, metadata, kind=ClientKind.DYNAMIC, with_secret=method != "none")
        client, secret = await anyio.to_thread.run_sync(add)
        answer = {
            "client_id": client.client_id,
            "client_id_issued_at": int(client.registered_at.timestamp()),
            **({"client_secret": secret, "client_secret_expires_at": 0} if secret else {}),
            "client_name": client.name,
            "redirect_uris": client.redirect_uris,
            "token_endpoint_auth_method": method,
            "grant_types": GRANT_TYPES,
            "response_types": ["code"],
        }
        return JSONResponse(answer, 201)

    async def client(self, client_id: str) -> Client:
        """Find the client that asks to log in, fetching its metadata document if needed."""
        known = self._clients.find(client_id)
        if is_document_url(client_id):
            if not self._site.settings.client_documents:
                raise Refusal(
                    400, "invalid_client", "The owner has switched metadata documents off."
                )
            if known is None or not self._clients.is_fresh(known):
                return await anyio.to_thread.run_sync(
                    self._from_document, client_id, limiter=self._fetching
                )
        if known is None:
            raise Refusal(
                400, "invalid_client", "This client is not known. Add the connector again."
            )
        return known

    def _from_document(self, url: str) -> Client:
        try:
            metadata = _metadata(self._fetch(url))
        except JujuError:
            # The cause would tell a stranger which names and ports exist around this machine.
            raise Refusal(
                400, "invalid_client", "The client's document could not be fetched."
            ) from None
        if not metadata.is_document_for(url):
            description = (
                "The client's document must name its own address, and allow the method none."
            )
            raise Refusal(400, "invalid_client", description)
        return self._add(metadata, kind=ClientKind.DOCUMENT, document_url=url)[0]

    def _add(self, metadata: ClientMetadata, **how: Any) -> tuple[Client, str | None]:
        try:
            return self._clients.add(metadata.name, metadata.redirect_uris, **how)
        except JujuError as error:
            if error.code is not ErrorCode.INVALID_INPUT:
                raise
            description = _UNFIT_FOR_DESCRIPTION.sub("?", f"{error.message} {error.recovery}")
            raise Refusal(400, "invalid_redirect_uri", description) from None


def _metadata(raw: bytes) -> ClientMetadata:
    if metadata := ClientMetadata.parse(raw):
        return metadata
    description = "The metadata must be a JSON object with redirect_uris, a list of strings."
    raise Refusal(400, "invalid_client_metadata", description)
