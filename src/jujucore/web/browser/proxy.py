"""A session's SOCKS5 proxy. Each connection that the browser makes is judged and pinned here.

Playwright's own routing sees neither redirects nor every kind of worker.
"""

import asyncio
import ipaddress
from asyncio import StreamReader, StreamWriter
from contextlib import AsyncExitStack, closing, suppress
from typing import Final

from jujucore.errors import ErrorCode, JujuError
from jujucore.web.addresses import AddressPolicy
from jujucore.web.origins import Origin, plain_host

_TLS_HANDSHAKE: Final = 0x16
# From RFC 1928: the one command that is served, the kinds of address, and our answers.
_CONNECT: Final = 1
_NAME: Final = 3
_ADDRESS_BYTES: Final = {1: 4, 4: 16}
_NO_LOGIN: Final = b"\5\0"
_CONNECTED: Final = b"\5\0\0\1" + bytes(6)
_REFUSED: Final = b"\5\2\0\1" + bytes(6)
_CHUNK: Final = 65_536


class Proxy:
    def __init__(self, policy: AddressPolicy) -> None:
        self._policy = policy
        self._tasks: set[asyncio.Task[None]] = set()
        self._faults: dict[Origin, str] = {}
        self.allowed = policy.listed

    async def listen(self, held: AsyncExitStack) -> int:
        server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        held.callback(server.close)
        return int(server.sockets[0].getsockname()[1])

    def require(self, origin: Origin) -> None:
        if origin not in self.allowed:
            message = f"{origin} is not an allowed origin."
            recovery = "browser_open allows the origin that it names."
            raise JujuError(ErrorCode.FORBIDDEN, message, recovery=recovery)

    def fault(self, url: str) -> JujuError | None:
        """Why a request failed, if it failed here. The browser is told no reasons."""
        try:
            origin = Origin.of("http" + url[2:] if url.startswith("ws") else url)
            self.require(origin)
        except JujuError as error:
            return error if error.code is ErrorCode.FORBIDDEN else None
        problem = self._faults.get(origin)
        return JujuError(ErrorCode.IO_ERROR, problem) if problem else None

    def _accept(self, reader: StreamReader, writer: StreamWriter) -> None:
        self._tasks.add(task := asyncio.create_task(self._serve(reader, writer)))
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: writer.close())

    async def _serve(self, reader: StreamReader, writer: StreamWriter) -> None:
        with suppress(OSError, EOFError, ValueError, KeyError):
            host, port = await _destination(reader, writer)
            origins = [each for each in self.allowed if (each.host, each.port) == (host, port)]
            if not (origins and (upstream := await self._connect(origins[0]))):
                writer.write(_REFUSED)
                return
            with closing(upstream[1]):
                writer.write(_CONNECTED)
                # SOCKS names no scheme, so the first byte must tell.
                first = await reader.readexactly(1)
                scheme = "https" if first[0] == _TLS_HANDSHAKE else "http"
                if Origin(scheme, host, port) in self.allowed:
                    upstream[1].write(first)
                    await asyncio.gather(_relay(reader, upstream[1]), _relay(upstream[0], writer))

    async def _connect(self, origin: Origin) -> tuple[StreamReader, StreamWriter] | None:
        self._faults.pop(origin, None)
        try:
            addresses = await asyncio.to_thread(self._policy.addresses, origin, loopback=True)
        except JujuError as error:
            self._faults[origin] = error.message
            return None
        for address in addresses:
            with suppress(OSError):
                return await asyncio.open_connection(address, origin.port)
        fault = f"Nothing answers at {origin}."
        if any(ipaddress.ip_address(address).is_loopback for address in addresses):
            fault += " A job's server is out of reach unless it was started with `network: true`."
        self._faults[origin] = fault
        return None


async def _destination(reader: StreamReader, writer: StreamWriter) -> tuple[str, int]:
    _, methods = await reader.readexactly(2)
    await reader.readexactly(methods)
    writer.write(_NO_LOGIN)
    _, command, _, kind = await reader.readexactly(4)
    if command != _CONNECT:
        raise ValueError(command)
    if kind == _NAME:
        host = (await reader.readexactly((await reader.readexactly(1))[0])).decode()
    else:
        host = str(ipaddress.ip_address(await reader.readexactly(_ADDRESS_BYTES[kind])))
    return plain_host(host), int.from_bytes(await reader.readexactly(2))


async def _relay(source: StreamReader, sink: StreamWriter) -> None:
    with closing(sink), suppress(OSError):
        while chunk := await source.read(_CHUNK):
            sink.write(chunk)
            await sink.drain()
