"""The SDK's server over a `Toolbox`, and its life from the first line to the last."""

import asyncio
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any, Final, cast

import anyio
import mcp_types as types
from mcp import MCPError
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from jujucore import Envelope, Host, JujuError, Profile, Surface, Toolbox, Trust, __version__
from jujucore.config import Ask, Results, chosen
from jujucore.host import ControlSocket, FrontEnd
from jujucore.tools import ErrorInfo
from jujucore.tools.asking import Channel, answer_call
from jujucore.tools.toolbox import ToolList
from jujucore.wire import compact_json
from jujustdio.reader import LineReader, Rejected, private_stdin
from jujustdio.relay import Relay
from jujustdio.roots import Unopened, client_folders
from jujustdio.writer import LineWriter, private_stdout

# Long enough for calls that were piped in just before the end, and short enough that a client
# which closes the pipe to stop us need not go on to kill.
_LAST_CALLS_SECONDS: Final = 1.5
_LAST_ANSWERS_SECONDS: Final = 2


def serve(
    host: Host | Unopened,
    *,
    trust: Trust | str | None = None,
    profile: Profile | str | None = None,
    surface: Surface | str | None = None,
    results: Results | str = Results.JSON,
    ask: Ask | str = Ask.OWNER,
    announce: Callable[[str], object] = lambda line: sys.stderr.write(f"{line}\n"),
) -> None:
    """Serve as the client `local` until the input ends, SIGTERM, SIGINT or `juju stop`.

    The host is drained by then, and is the caller's to close.
    """

    form = chosen(Results, results)

    def toolbox_of(host: Host) -> Toolbox:
        toolbox = Toolbox(
            host, principal="local", trust=trust, profile=profile, surface=surface, results=results
        )
        tools = toolbox.list()
        announce(
            f"juju {__version__} on stdio: {toolbox.surface} surface, {len(tools)} tools,"
            f" {len(compact_json(tools).encode()):,} bytes; trust {toolbox.trust},"
            f" profile {toolbox.profile}"
        )
        return toolbox

    if isinstance(host, Host):
        served = _Served(host, toolbox_of(host), toolbox_of, form)
    else:
        served = _Served(
            host, ToolList.of(host.settings, "local", profile, surface, form), toolbox_of, form
        )
    try:
        anyio.run(_run, served, chosen(Ask, ask))
    except* (BrokenPipeError, ConnectionResetError, anyio.BrokenResourceError):
        served.drain()


class _Served(ExitStack):
    """The host and its tools. Where there is none at the start, the first call may open one."""

    def __init__(
        self,
        host: Host | Unopened,
        tools: Toolbox | ToolList,
        toolbox_of: Callable[[Host], Toolbox],
        results: Results,
    ) -> None:
        super().__init__()
        self.tools = tools
        self.results = results
        self.limits = host.workspace.fs.limits if isinstance(host, Host) else host.settings.limits
        self._host = host
        self._toolbox_of = toolbox_of
        self._stop: Callable[[], object] = lambda: None
        self._opening = threading.Lock()

    def start(self, stop: Callable[[], object]) -> None:
        self._stop = stop
        if isinstance(self._host, Host) and isinstance(self.tools, Toolbox):
            self._go_live(self._host, self.tools)

    def toolbox_in(self, folders: Sequence[str]) -> Toolbox:
        """The tools of the host, which is opened in one of these folders if there is none yet."""
        with self._opening:
            if isinstance(self._host, Unopened):
                host = self._host.open_first(folders)
                self._go_live(host, self._toolbox_of(host))
            assert isinstance(self.tools, Toolbox)
            return self.tools

    def drain(self) -> None:
        if isinstance(self._host, Host):
            self._host.drain()

    def _go_live(self, host: Host, toolbox: Toolbox) -> None:
        front_end = FrontEnd("stdio", self._stop, lambda: toolbox.trust)
        self.enter_context(ControlSocket(host, front_end))
        host.work_in_background()
        self._host, self.tools = host, toolbox


def _server(served: _Served, ask: Ask) -> Server[Any]:
    async def list_tools(
        _: ServerRequestContext[Any], params: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        if params and params.cursor:
            raise MCPError(types.INVALID_PARAMS, "The list of tools has no such cursor.")
        tools = await anyio.to_thread.run_sync(served.tools.list)
        return types.ListToolsResult.model_validate({"tools": tools})

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        if not isinstance(toolbox := served.tools, Toolbox):
            folders = await client_folders(context, params)
            if isinstance(folders, types.InputRequiredResult):
                return folders
            try:
                toolbox = await anyio.to_thread.run_sync(served.toolbox_in, folders)
            except JujuError as error:
                return _failure(error, served.results)
        if client := context.session.client_params:
            toolbox.introduce(client.client_info.name)
        channel = _channel(context, params)
        result = await answer_call(toolbox, ask, channel, params.name, params.arguments)
        kind = types.InputRequiredResult if "inputRequests" in result else types.CallToolResult
        return kind.model_validate(result)

    server = Server[Any](
        "juju",
        version=__version__,
        instructions=served.tools.instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        get_tool_input_schema=lambda _: None,
    )
    server.middleware.clear()  # The SDK's tracing. JUJU has no telemetry.
    return server


def _channel(context: ServerRequestContext[Any], params: types.CallToolRequestParams) -> Channel:
    session = context.session

    async def show_form(message: str, schema: dict[str, Any]) -> dict[str, Any]:
        try:
            return (await session.elicit_form(message, schema, context.request_id)).model_dump()
        except (MCPError, ValueError):
            return {}

    able = session.client_capabilities.elicitation if session.client_capabilities else None
    return Channel(
        has_forms=able is not None and (able.form is not None or able.url is None),
        show_form=None if context.protocol_version in MODERN_PROTOCOL_VERSIONS else show_form,
        state=params.request_state,
        answers={key: each.model_dump() for key, each in (params.input_responses or {}).items()},
        report=lambda seconds, doing: session.report_progress(seconds, None, doing),
    )


def _failure(error: JujuError, results: Results) -> types.CallToolResult:
    return types.CallToolResult.model_validate(Envelope(error=ErrorInfo.of(error)).to_mcp(results))


def _refusal(rejected: Rejected, results: Results) -> SessionMessage:
    if rejected.is_tool_call and rejected.request_id is not None:
        result = _failure(rejected.error, results)
        body = result.model_dump(by_alias=True, mode="json", exclude_none=True)
        return SessionMessage(
            types.JSONRPCResponse(jsonrpc="2.0", id=rejected.request_id, result=body)
        )
    error = types.ErrorData(code=rejected.code, message=rejected.error.message)
    return SessionMessage(types.JSONRPCError(jsonrpc="2.0", id=rejected.request_id, error=error))


async def _run(served: _Served, ask: Ask) -> None:
    async def reject(rejected: Rejected) -> None:
        await to_client.send(_refusal(rejected, served.results))

    async def wind_down() -> None:
        writer.hurry()
        with anyio.move_on_after(_LAST_CALLS_SECONDS):
            await relay.all_answered()
        await anyio.to_thread.run_sync(served.drain)
        with anyio.move_on_after(_LAST_ANSWERS_SECONDS):
            await relay.all_answered()

    async def stop_on_signal() -> None:
        is_under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
        hang_up = [] if is_under_nohup else [signal.SIGHUP]
        with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, *hang_up) as signals:
            async for _ in signals:
                stop()

    def stop() -> None:
        reader.stop()
        writer.hurry()

    loop = asyncio.get_running_loop()
    with private_stdin() as wire_in, private_stdout() as wire_out, served:
        reader, writer = LineReader(wire_in, served.limits, reject), LineWriter(wire_out)
        # The SDK only iterates over the one, and writes to and flushes the other.
        streams = (cast("anyio.AsyncFile[str]", stream) for stream in (reader, writer))
        async with (
            stdio_server(*streams) as (from_client, to_client),
            anyio.create_task_group() as watchers,
        ):
            if threading.current_thread() is threading.main_thread():
                watchers.start_soon(stop_on_signal)
            served.start(lambda: loop.call_soon_threadsafe(stop))
            relay = Relay(from_client, to_client)
            await relay.run(_server(served, ask), wind_down)
            watchers.cancel_scope.cancel()
