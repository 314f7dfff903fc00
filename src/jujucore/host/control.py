"""A live server's socket, for status, stop, switch, a console link and the events of hooks.

Each request and each answer is one line of JSON. A server is known by its answer, never by a stored
process id.
"""

import json
import os
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Final, Self

import attrs

from jujucore import hook_line
from jujucore.config import Trust
from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.hook_line import SOCKETS
from jujucore.host.host import Host
from jujucore.ids import new_id
from jujucore.policy import OWNER
from jujucore.version import __version__
from jujucore.wire import compact_json, to_wire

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
    #: JUJU has started it in the background, and so it makes way when JUJU has been installed anew.
    is_resident: bool = False


class ControlSocket(ExitStack):
    """The socket of a live server. A caller that asks it to stop waits until it has."""

    def __init__(self, host: Host, front_end: FrontEnd) -> None:
        super().__init__()
        self._host = host
        self._front_end = front_end
        self._id = new_id("srv")
        self._closed = threading.Event()
        self._build = hook_line.build()
        #: When the last hook's event came or was done, on the monotonic clock.
        self.last_event_at = time.monotonic()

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
            if (
                _reply(connection, self._answer, request if isinstance(request, dict) else {})
                == hook_line.READY
            ):
                self._take_event(connection, json.loads(lines.readline()))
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
            case {"command": "hook", "build": build}:
                if build != self._build and self._front_end.is_resident:
                    self._front_end.stop()
                return hook_line.READY if build == self._build else hook_line.DECLINED
            case {"command": "status"}:
                pass
            case _:
                raise JujuError(
                    ErrorCode.NOT_SUPPORTED, f"JUJU {__version__} does not know that request."
                )
        return self._status()

    def _take_event(self, connection: socket.socket, request: dict[str, Any]) -> None:
        try:
            _reply(connection, self._record, request)
        except OSError:
            from jujucore.hooks import note_failure

            ws, late = self._host.workspace, "The client continued before the folder was recorded."
            note_failure(ws.installation.folder, request["client"], str(ws.root), late)

    def _record(self, request: dict[str, Any]) -> str:
        from jujucore import hooks

        event = hooks.parse(request["client"], request["payload"], request["environment"])
        if event is None or event.is_harmless:
            return hook_line.RECORDED
        try:
            with self._host.lease(OWNER, None) as ws:
                if not self._host.has_root or hooks.project_of(ws.installation, event) != ws.root:
                    return hook_line.DECLINED
                self.last_event_at = time.monotonic()
                hooks.handle(ws, event)
        except JujuError:
            # A server that is closing, or has lost its store, leaves the event to a new recorder.
            if not self._host.is_ready or self._host.installation.store.is_gone:
                return hook_line.DECLINED
            raise
        self.last_event_at = time.monotonic()
        return hook_line.RECORDED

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


def _reply(connection: socket.socket, answer: Callable[[Any], Any], request: object) -> Any:
    try:
        reply = {"data": answer(request)}
    except JujuError as error:
        reply = {"error": [error.code, error.message, error.recovery]}
    connection.sendall(compact_json(reply).encode() + b"\n")
    return reply.get("data")


@contextmanager
def short_address(path: Path) -> Iterator[str]:
    """Reach a long path through a link, as a socket's address holds about 100 bytes."""
    if len(os.fsencode(path)) <= _LONGEST_PATH:
        yield str(path)
        return
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.symlink(path.parent, f"{folder}/s")
        yield f"{folder}/s/{path.name}"
