"""uvicorn's server, made to drain the host before it ends."""

import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Final

import anyio
import uvicorn
from starlette.types import ASGIApp

from jujucore import Host

# For calls in flight to end by themselves, before the jobs that they wait for are ended.
_LAST_CALLS_SECONDS: Final = 1.5
_LAST_ANSWERS_SECONDS: Final = 2


class DrainingServer(uvicorn.Server):
    def __init__(self, app: ASGIApp, host: Host) -> None:
        config = uvicorn.Config(
            app,
            ws="none",
            lifespan="on",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=75,
        )
        super().__init__(config)
        self._host = host
        self._when_up: Callable[[], object] = lambda: None

    def run_on(self, listeners: list[socket.socket], when_up: Callable[[], object]) -> None:
        self._when_up = when_up
        self.run(listeners)

    def stop(self) -> None:
        self.should_exit = True

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._when_up()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        async def drain() -> None:
            with anyio.move_on_after(_LAST_CALLS_SECONDS):
                await closed.wait()
            await anyio.to_thread.run_sync(self._host.drain)
            with anyio.move_on_after(_LAST_ANSWERS_SECONDS):
                await closed.wait()
            for connection in list(self.server_state.connections):
                connection.transport.abort()

        closed = anyio.Event()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(drain)
            await super().shutdown(sockets)
            closed.set()

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn's own would raise the signal again, before the store is closed."""
        with ExitStack() as held:
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                    if (number, signal.getsignal(number)) == (signal.SIGHUP, signal.SIG_IGN):
                        continue  # As under nohup.
                    held.callback(
                        signal.signal, number, signal.signal(number, lambda *_: self.stop())
                    )
            yield
