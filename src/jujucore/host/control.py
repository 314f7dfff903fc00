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

from jujucore.config import Trust, machine
from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.host.host import Host
from jujucore.marks import new_id
from jujucore.shapes import Mismatch, compact_json, fields_of, from_wire, to_wire
from jujucore.version import __version__

_FOLDER: Final = "sockets"
_LONGEST_PATH: Final = 100
_ANSWER_SECONDS: Final = 3
_WORK_SECONDS: Final = 45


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
class Served:
    """What a front-end tells its socket about itself."""

    transport: str
    stop: Callable[[], object]
    trust: Callable[[], Trust]
    url: Callable[[], str | None] = lambda: None
    console_link: Callable[[], str | None] = lambda: None


class ControlSocket(ExitStack):
    """Whoever asked for the stop is kept on the line until the host has closed."""

    def __init__(self, host: Host, served: Served) -> None:
        super().__init__()
        self._host = host
        self._served = served
        self._id = new_id("srv")
        self._closed = threading.Event()

    def __enter__(self) -> Self:
        path = self._host.installation.folder / _FOLDER / f"{self._id}.sock"
        listener = self.enter_context(socket.socket(socket.AF_UNIX))
        # Under its real name it must answer at once, or it would be swept away as dead.
        with os_errors("open the control socket"), _short(path.with_suffix(".new")) as address:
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
        connection.settimeout(_ANSWER_SECONDS)
        with connection, suppress(OSError, ValueError), connection.makefile("rb") as lines:
            request = json.loads(lines.readline(65_536))
            try:
                answer = {"data": self._answer(request if isinstance(request, dict) else {})}
            except JujuError as error:
                answer = {"error": [error.code, error.message, error.recovery]}
            connection.sendall(compact_json(answer).encode() + b"\n")
            if request == {"command": "stop"}:
                self._host.closed.wait(_WORK_SECONDS + 1)

    def _answer(self, request: dict[str, Any]) -> Any:
        match request:
            case {"command": "console"}:
                return self._served.console_link()
            case {"command": "switch", "root": str(root)}:
                self._host.switch(root)
            case {"command": "stop"}:
                self._served.stop()
                return None
            case {"command": "status"}:
                pass
            case _:
                raise JujuError(
                    ErrorCode.NOT_SUPPORTED, f"JUJU {__version__} does not know that request."
                )
        return self._status()

    def _status(self) -> Any:
        ws, served, trust = self._host.workspace, self._served, "unknown"
        # A server whose store or root has gone bad must still be found, to be stopped.
        with suppress(JujuError):
            trust = served.trust()
        status = ServerStatus(
            server_id=self._id,
            pid=os.getpid(),
            version=__version__,
            transport=served.transport,
            root=str(ws.root),
            workspace_id=ws.workspace_id,
            workspace_epoch=ws.epoch,
            trust_mode=trust,
            jobs=len(self._host.jobs()),
            url=served.url(),
        )
        return to_wire(status)


class LiveServer:
    """Another process's socket. `status` is None if something listens, but does not answer."""

    def __init__(self, path: Path) -> None:
        self.server_id = path.stem
        self._path = path
        self.status: ServerStatus | None = None

    @classmethod
    def all(cls, config_dir: str | os.PathLike[str] | None = None) -> list[Self]:
        """It opens no store, so it works whatever state that is in."""
        found = []
        for path in sorted((machine.state_folder(config_dir) / _FOLDER).glob("*.sock")):
            server = cls(path)
            try:
                server.status = _status(server._ask({"command": "status"}, _ANSWER_SECONDS))
            except (ConnectionRefusedError, FileNotFoundError):
                path.unlink(missing_ok=True)
                continue
            except (OSError, ValueError, KeyError, TypeError, Mismatch, JujuError):
                pass
            found.append(server)
        return found

    def stop(self) -> None:
        """Returns once it has drained its calls, ended its jobs and closed its store."""
        with self._errors():
            self._ask({"command": "stop"}, _WORK_SECONDS, until_closed=True)

    def switch(self, root: str | os.PathLike[str]) -> ServerStatus:
        with self._errors():
            request = {"command": "switch", "root": str(machine.typed_path(root))}
            return _status(self._ask(request, _WORK_SECONDS))

    def console_link(self) -> str | None:
        with self._errors():
            link: str | None = self._ask({"command": "console"}, _ANSWER_SECONDS)
        return link

    def _ask(self, request: dict[str, str], seconds: float, *, until_closed: bool = False) -> Any:
        with socket.socket(socket.AF_UNIX) as connection, _short(self._path) as address:
            connection.settimeout(seconds)
            connection.connect(address)
            connection.sendall(json.dumps(request).encode() + b"\n")
            with connection.makefile("rb") as lines:
                answer = json.loads(lines.readline(1 << 20))
                if until_closed and "data" in answer:
                    lines.read(1)
        if "error" in answer:
            code, message, recovery = answer["error"]
            raise JujuError(ErrorCode(code), message, recovery=recovery)
        return answer["data"]

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            message = f"{self.server_id} did not answer: {error}."
            raise JujuError(ErrorCode.TIMEOUT, message, recovery="See `juju status`.") from None


def _status(data: dict[str, Any]) -> ServerStatus:
    """A newer server may say more."""
    known = (field.wire_name for field in fields_of(ServerStatus))
    return from_wire({name: data.get(name) for name in known}, ServerStatus)


@contextmanager
def _short(path: Path) -> Iterator[str]:
    """A socket's address holds about a hundred bytes, so a long one is reached through a link."""
    if len(os.fsencode(path)) <= _LONGEST_PATH:
        yield str(path)
        return
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.symlink(path.parent, f"{folder}/s")
        yield f"{folder}/s/{path.name}"
