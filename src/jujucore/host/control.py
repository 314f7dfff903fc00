"""A live server's socket, for what only it can do: status, stop, switch and a console link.

Each request and each answer is one line of JSON. A server is known by its answer, never by a stored
process id.
"""

import json
import os
import socket
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Final, Self

import attrs

from jujucore.config import Trust
from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.host.host import Host
from jujucore.ids import new_id
from jujucore.version import __version__
from jujucore.wire import compact_json, to_wire

SOCKETS: Final = "sockets"
ANSWER_SECONDS: Final = 3
WORK_SECONDS: Final = 45

_LONGEST_PATH: Final = 100


@attrs.frozen
class ServerStatus:
    server_id: str
    pid: int
    version: str
    transport: str
    root: str
    workspace_id: str
    workspace_epoch: str
    trust_mode: str
    jobs: int
    url: str | None = None


@attrs.frozen
class FrontEnd:
    """What a front-end tells its socket about itself."""

    transport: str
    stop: Callable[[], object]
    trust: Callable[[], Trust]
    url: Callable[[], str | None] = lambda: None
    console_link: Callable[[], str | None] = lambda: None


class ControlSocket(ExitStack):
    """The socket of a live server. A caller that asks it to stop waits until it has."""

    def __init__(self, host: Host, front_end: FrontEnd) -> None:
        super().__init__()
        self._host = host
        self._front_end = front_end
        self._id = new_id("srv")
        self._closed = threading.Event()

    def __enter__(self) -> Self:
        path = self._host.installation.folder / SOCKETS / f"{self._id}.sock"
        listener = self.enter_context(socket.socket(socket.AF_UNIX))
        # It gets its name only once it listens, as clients remove a socket that refuses them.
        with (
            os_errors("open the control socket"),
            short_address(path.with_suffix(".new")) as address,
        ):
            listener.bind(address)
            os.chmod(address, 0o600)
            listener.listen()
            os.rename(address, Path(address).with_suffix(".sock"))
        threading.Thread(target=self._accept, args=[listener], name=self._id, daemon=True).start()
        self.callback(self._close, listener, path)
        return self

    def _close(self, listener: socket.socket, path: Path) -> None:
        self._closed.set()
        path.unlink(missing_ok=True)
        with suppress(OSError):
            listener.shutdown(socket.SHUT_RDWR)

    def _accept(self, listener: socket.socket) -> None:
        while not self._closed.is_set():
            try:
                connection, _ = listener.accept()
                threading.Thread(target=self._talk, args=[connection], daemon=True).start()
            except (OSError, RuntimeError):
                # A shortage of descriptors or threads passes, and the owner must then get through.
                self._closed.wait(0.1)

    def _talk(self, connection: socket.socket) -> None:
        connection.settimeout(ANSWER_SECONDS)
        with connection, suppress(OSError, ValueError), connection.makefile("rb") as lines:
            request = json.loads(lines.readline(65_536))
            try:
                answer = {"data": self._answer(request if isinstance(request, dict) else {})}
            except JujuError as error:
                answer = {"error": [error.code, error.message, error.recovery]}
            connection.sendall(compact_json(answer).encode() + b"\n")
            if request == {"command": "stop"}:
                self._host.closed.wait(WORK_SECONDS + 1)

    def _answer(self, request: dict[str, Any]) -> Any:
        match request:
            case {"command": "console"}:
                return self._front_end.console_link()
            case {"command": "switch", "root": str(root)}:
                self._host.switch(root)
            case {"command": "stop"}:
                self._front_end.stop()
                return None
            case {"command": "status"}:
                pass
            case _:
                raise JujuError(
                    ErrorCode.NOT_SUPPORTED, f"JUJU {__version__} does not know that request."
                )
        return self._status()

    def _status(self) -> Any:
        ws, front_end, trust = self._host.workspace, self._front_end, "unknown"
        # A server whose store or root has gone bad must still be found, to be stopped.
        with suppress(JujuError):
            trust = front_end.trust()
        status = ServerStatus(
            server_id=self._id,
            pid=os.getpid(),
            version=__version__,
            transport=front_end.transport,
            root=str(ws.root),
            workspace_id=ws.workspace_id,
            workspace_epoch=ws.epoch,
            trust_mode=trust,
            jobs=len(self._host.jobs()),
            url=front_end.url(),
        )
        return to_wire(status)


@contextmanager
def short_address(path: Path) -> Iterator[str]:
    """Reach a long path through a link, as a socket's address holds about 100 bytes."""
    if len(os.fsencode(path)) <= _LONGEST_PATH:
        yield str(path)
        return
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.symlink(path.parent, f"{folder}/s")
        yield f"{folder}/s/{path.name}"
