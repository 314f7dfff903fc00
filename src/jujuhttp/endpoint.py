"""`/mcp`: the token first, then the bounds, and only then the body."""

from collections import Counter
from contextlib import AbstractAsyncContextManager
from typing import Any, Final

import anyio
import attrs
import mcp_types as types
from mcp.server import CacheHint, Server, ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import Headers
from starlette.types import Message, Receive, Scope, Send

from jujucore import Host, Profile, Surface, Toolbox, Trust, __version__
from jujucore.config import chosen
from jujucore.policy import Principal
from jujucore.policy import Scope as JujuScope
from jujuhttp.guards import Refusal
from jujuhttp.oauth.tokens import Tokens
from jujuhttp.site import Site

_SILENCE_SECONDS: Final = 30


@attrs.define
class Modes:
    """Those chosen for this run. None means the saved setting."""

    trust: Trust | None
    profile: Profile | None
    surface: Surface

    @classmethod
    def of(cls, host: Host, trust: str | None, profile: str | None, surface: str | None) -> "Modes":
        return cls(
            chosen(Trust, trust) if trust else None,
            chosen(Profile, profile) if profile else None,
            chosen(Surface, surface or host.installation.settings.tool_surface or Surface.COMPACT),
        )

    def toolbox(self, host: Host, principal: Principal | str = "local") -> Toolbox:
        return Toolbox(
            host, principal=principal, trust=self.trust, profile=self.profile, surface=self.surface
        )


class Endpoint:
    def __init__(self, site: Site, tokens: Tokens, modes: Modes) -> None:
        self._site = site
        self._tokens = tokens
        self._modes = modes
        self._in_flight = Counter[str]()
        server = Server[Any](
            "juju",
            version=__version__,
            instructions=modes.toolbox(site.host, Principal("", is_remote=True)).instructions,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            get_tool_input_schema=lambda _: None,
            cache_hints={"tools/list": CacheHint(0, "private")},
        )
        server.middleware.clear()  # The SDK's tracing. JUJU has no telemetry.
        # With a plain JSON answer, the SDK lets a call run on when its connection drops.
        self._manager = StreamableHTTPSessionManager(
            server,
            stateless=True,
            json_response=True,
            max_request_body_size=site.limits.message_bytes,
        )

    def running(self) -> AbstractAsyncContextManager[None]:
        return self._manager.run()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        principal, limits = self._authenticate(Headers(scope=scope)), self._site.limits
        if scope["method"] != "POST":
            # A stream for the server's own messages would hold a place, and stay empty.
            raise Refusal(405, "invalid_request", "Calls are POSTed.", {"Allow": "POST"})
        if self._in_flight[principal.name] >= limits.client_calls:
            raise Refusal(429, "slow_down", "This client has too many calls in flight.")
        if self._in_flight.total() >= limits.http_calls or not self._site.host.is_ready:
            raise Refusal(503, "temporarily_unavailable", "The server cannot take a call now.")
        self._in_flight[principal.name] += 1
        try:
            await self._manager.handle_request(
                {**scope, "user": principal}, _in_time(receive), send
            )
        finally:
            self._in_flight -= Counter([principal.name])

    def _authenticate(self, headers: Headers) -> Principal:
        kind, _, token = headers.get("authorization", "").partition(" ")
        if principal := kind.lower() == "bearer" and self._tokens.verify(token.strip()):
            return principal
        metadata = f"{self._site.issuer}/.well-known/oauth-protected-resource/mcp"
        parts = ['error="invalid_token"'] * bool(token)
        parts += [f'resource_metadata="{metadata}"', f'scope="{" ".join(JujuScope)}"']
        challenge = {"WWW-Authenticate": f"Bearer {', '.join(parts)}"}
        raise Refusal(401, "invalid_token", "Log in to use this server.", challenge)

    def _toolbox(self, context: ServerRequestContext[Any]) -> Toolbox:
        assert context.request is not None
        return self._modes.toolbox(self._site.host, context.request.scope["user"])

    async def _list_tools(
        self, context: ServerRequestContext[Any], _: object
    ) -> types.ListToolsResult:
        tools = await anyio.to_thread.run_sync(self._toolbox(context).list)
        return types.ListToolsResult.model_validate({"tools": tools})

    async def _call_tool(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        envelope = await self._toolbox(context).acall(params.name, params.arguments)
        return types.CallToolResult.model_validate(envelope.to_mcp())


def _in_time(receive: Receive) -> Receive:
    """A body that stalls would hold its place among the calls in flight for good."""
    is_due = True

    async def receive_in_time() -> Message:
        nonlocal is_due
        with anyio.move_on_after(_SILENCE_SECONDS if is_due else None):
            message = await receive()
            is_due = message.get("more_body", False)
            return message
        return {"type": "http.disconnect"}

    return receive_in_time
