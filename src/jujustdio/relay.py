"""Between the transport and the server, to know which requests are still unanswered.

The SDK cancels its handlers the moment that the input ends. A client that pipes in its calls and
closes the pipe would then get errors for work that was done.
"""

import logging
from collections.abc import Awaitable, Callable
from typing import Any

import anyio
import mcp_types as types
from anyio.abc import ObjectReceiveStream, ObjectSendStream
from mcp.server import Server
from mcp.shared.message import SessionMessage

_Incoming = SessionMessage | Exception

_log = logging.getLogger("jujustdio")


class Relay:
    def __init__(self, from_client: Any, to_client: Any) -> None:
        self._from_client = from_client
        self._to_client = to_client
        self._unanswered: set[str] = set()
        self._progress = anyio.Event()

    async def run(self, server: Server[Any], at_end: Callable[[], Awaitable[None]]) -> None:
        """Run the server. `at_end` runs when the input ends, before the server learns of it."""
        to_server, server_reads = anyio.create_memory_object_stream[_Incoming]()
        server_writes, from_server = anyio.create_memory_object_stream[SessionMessage]()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._inward, to_server, at_end)
            tasks.start_soon(self._outward, from_server)
            await server.run(server_reads, server_writes, server.create_initialization_options())

    async def all_answered(self) -> None:
        while self._unanswered:
            self._progress = anyio.Event()
            await self._progress.wait()

    async def _inward(
        self, to_server: ObjectSendStream[_Incoming], at_end: Callable[[], Awaitable[None]]
    ) -> None:
        async with to_server, self._from_client:
            async for item in self._from_client:
                match getattr(item, "message", None):
                    case types.JSONRPCRequest(id=request_id):
                        self._unanswered.add(str(request_id))
                    case types.JSONRPCNotification(method="notifications/cancelled", params=params):
                        self._settle((params or {}).get("requestId"))
                    case None:
                        _log.warning("A line of input is not a JSON-RPC message.")
                await to_server.send(item)
            await at_end()

    async def _outward(self, from_server: ObjectReceiveStream[SessionMessage]) -> None:
        async with from_server, self._to_client:
            async for item in from_server:
                await self._to_client.send(item)
                if isinstance(item.message, types.JSONRPCResponse | types.JSONRPCError):
                    self._settle(item.message.id)

    def _settle(self, request_id: object) -> None:
        self._unanswered.discard(str(request_id))
        self._progress.set()
