"""The `/mcp` endpoint. It checks the token and the limits before it reads the body."""

from collections import Counter
from contextlib import AbstractAsyncContextManager
from typing import Any

import anyio
import mcp_types as types
from mcp import MCPError
from mcp.server import CacheHint, Server, ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

from jujucore import Toolbox, __version__
from jujucore.config.limits import LONGEST_WAIT_MS
from jujucore.policy import Principal
from jujucore.policy import Scope as JujuScope
from jujucore.tools.asking import Channel, answer_call
from jujuhttp.guards import Refusal, credentials
from jujuhttp.limits import unless_stalled
from jujuhttp.modes import Modes
from jujuhttp.oauth.tokens import Tokens
from jujuhttp.site import Site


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
        # Plain JSON, as closing an event stream would have to cancel its call.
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
                {**scope, "user": principal}, unless_stalled(receive), send
            )
        finally:
            self._in_flight -= Counter([principal.name])

    def _authenticate(self, headers: Headers) -> Principal:
        token = credentials(headers, "Bearer")
        if token and (principal := self._tokens.verify(token)):
            return principal
        metadata = f"{self._site.issuer}/.well-known/oauth-protected-resource/mcp"
        how = f'resource_metadata="{metadata}", scope="{" ".join(JujuScope)}"'
        # By RFC 6750, a caller that brought no token is told of no error in it.
        error = "invalid_token" if token else "login_required"
        challenge = f'Bearer error="{error}", {how}' if token else f"Bearer {how}"
        raise Refusal(401, error, "Log in to use this server.", {"WWW-Authenticate": challenge})

    def _toolbox(self, context: ServerRequestContext[Any]) -> Toolbox:
        assert context.request is not None
        return self._modes.toolbox(self._site.host, context.request.scope["user"])

    async def _list_tools(
        self, context: ServerRequestContext[Any], params: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        if params and params.cursor:
            raise MCPError(types.INVALID_PARAMS, "The list of tools has no such cursor.")
        tools = await anyio.to_thread.run_sync(self._toolbox(context).list)
        return types.ListToolsResult.model_validate({"tools": tools})

    async def _call_tool(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        # No stream leads back to the client, so there is no progress, and a form must be a result.
        able = context.session.client_capabilities
        forms = (
            able.elicitation
            if able and context.protocol_version in MODERN_PROTOCOL_VERSIONS
            else None
        )
        channel = Channel(
            has_forms=forms is not None and (forms.form is not None or forms.url is None),
            state=params.request_state,
            answers={
                key: each.model_dump() for key, each in (params.input_responses or {}).items()
            },
            longest_wait=LONGEST_WAIT_MS / 1000,
        )
        toolbox, ask = self._toolbox(context), self._modes.ask
        result = await answer_call(toolbox, ask, channel, params.name, params.arguments)
        kind = types.InputRequiredResult if "inputRequests" in result else types.CallToolResult
        return kind.model_validate(result)
