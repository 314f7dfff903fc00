"""`serve`, with its two listeners, control socket and banner; and the console by itself."""

import errno
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Final

import anyio
import uvicorn
from starlette.types import ASGIApp, Receive, Scope, Send

from jujucore import ErrorCode, Host, JujuError, Profile, Results, Surface, Trust, __version__
from jujucore.config import Ask
from jujucore.config.settings import MCP_PORT
from jujucore.host import ControlSocket, FrontEnd
from jujucore.host.lifetime import Lifetime
from jujucore.web import claim_port, claim_tunnel
from jujuhttp.app import public_app
from jujuhttp.console import Console
from jujuhttp.modes import Modes
from jujuhttp.site import Site

# For calls in flight to end by themselves, before the jobs that they wait for are ended.
_LAST_CALLS_SECONDS: Final = 1.5
_LAST_ANSWERS_SECONDS: Final = 2


def serve(
    host: Host,
    *,
    port: int = MCP_PORT,
    console_port: int = 0,
    public_url: str | None = None,
    trust: Trust | str | None = None,
    profile: Profile | str | None = None,
    surface: Surface | str | None = None,
    results: Results | str = Results.JSON,
    ask: Ask | str = Ask.OWNER,
    announce: Callable[[str], object] = lambda line: sys.stderr.write(f"{line}\n"),
    announce_link: bool = True,
) -> None:
    """Serve on loopback until SIGTERM, SIGINT or `juju stop`. A port of 0 is any free one.

    That is the console's default, since a browser lets all pages from one port read its capability,
    even those of an earlier program.

    The host is drained by then, and is the caller's to close. If the banner goes to a log, keep
    the console's link out of it with `announce_link=False`.
    """
    modes = Modes.of(host, trust, profile, surface, ask, results)
    with ExitStack() as held:
        listeners = [_listen(port, "--port", held), _listen(console_port, "--console-port", held)]
        port, console_port = (listener.getsockname()[1] for listener in listeners)
        for own in (port, console_port):
            held.enter_context(claim_port(host.installation.folder, own))
        site = Site(host, port, public_url)
        if site.public_url:
            held.enter_context(claim_tunnel(host.installation.folder, site.public_url))
        console = Console(site, modes, console_port)
        server = DrainingServer(
            _by_port(public_app(site, modes), console.app(), console_port), host
        )
        front_end = FrontEnd(
            "http",
            server.stop,
            lambda: modes.toolbox(host).trust,
            lambda: site.resource,
            console.link,
        )
        held.enter_context(ControlSocket(host, front_end))
        link = console.link() if announce_link else "`juju console` prints its link"
        server.run_on(listeners, lambda: announce(_banner(site, modes, link)))


def serve_console(host: Host) -> None:
    """Serve only the console, until it is stopped or no page has called for a while."""
    modes = Modes.of(host, None, None, None, Ask.OWNER, Results.JSON)
    with ExitStack() as held:
        listener = _listen(0, "--console-port", held)
        port = listener.getsockname()[1]
        held.enter_context(claim_port(host.installation.folder, port))
        console = Console(Site(host, None, None), modes, port)
        server = DrainingServer(console.app(), host)
        front_end = FrontEnd(
            "console",
            server.stop,
            lambda: modes.toolbox(host).trust,
            console_link=console.link,
            is_resident=True,
        )
        held.enter_context(Lifetime(host, front_end, lambda: console.last_used_at))
        server.run_on([listener], host.workspace.record_in_background)


def _listen(port: int, option: str, held: ExitStack) -> socket.socket:
    # Only on a socket that names its protocol does asyncio switch off Nagle's delay.
    listener = held.enter_context(
        socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    )
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind(("127.0.0.1", port))
        listener.listen(2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            recovery = f"Choose another with {option}; `juju status` shows whether JUJU has it."
            raise JujuError(ErrorCode.BUSY, f"Port {port} is in use.", recovery=recovery) from None
        raise JujuError(
            ErrorCode.IO_ERROR, f"Could not listen on port {port}: {error.strerror}."
        ) from None
    return listener


def _by_port(public: ASGIApp, console: ASGIApp, console_port: int) -> ASGIApp:
    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        is_console = scope["type"] != "lifespan" and scope["server"][1] == console_port
        await (console if is_console else public)(scope, receive, send)

    return app


def _banner(site: Site, modes: Modes, link: str) -> str:
    toolbox, note = modes.toolbox(site.host), "this machine only; for a tunnel, set --public-url"
    if site.public_url:
        note = f"point the tunnel at http://127.0.0.1:{site.port}"
    return "\n".join(
        [
            f"juju {__version__} on HTTP, with the {modes.surface} surface",
            f"  URL      {site.resource} ({note})",
            f"  Trust    {toolbox.trust}, profile {toolbox.profile}",
            f"  Sandbox  {site.host.workspace.jobs.sandbox.backend}",
            f"  Console  {link}",
        ]
    )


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
        """Replace uvicorn's handlers, which raise the signal again before the store is closed."""
        with ExitStack() as held:
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                    if (number, signal.getsignal(number)) == (signal.SIGHUP, signal.SIG_IGN):
                        continue  # As under nohup.
                    held.callback(
                        signal.signal, number, signal.signal(number, lambda *_: self.stop())
                    )
            yield
