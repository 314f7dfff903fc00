"""The other end of a control socket: the servers that are running, as a command finds them."""

import json
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from jujucore.config import machine
from jujucore.errors import ErrorCode, JujuError
from jujucore.hook_line import SOCKETS
from jujucore.host.control import ANSWER_SECONDS, WORK_SECONDS, ServerStatus, short_address
from jujucore.wire import Mismatch, fields_of, from_wire


class LiveServer:
    """Another process's server. `status` is None if it listens but does not answer."""

    def __init__(self, path: Path) -> None:
        self.server_id = path.stem
        self.path = path
        self.status: ServerStatus | None = None

    @classmethod
    def all(
        cls, config_dir: str | os.PathLike[str] | None = None, *, seconds: float = ANSWER_SECONDS
    ) -> list[Self]:
        """Find the running servers. It opens no store, so it works even if that is damaged."""
        found = []
        for path in sorted((machine.state_folder(config_dir) / SOCKETS).glob("*.sock")):
            server = cls(path)
            try:
                server.status = _status(server._ask({"command": "status"}, seconds))
            except (ConnectionRefusedError, FileNotFoundError):
                path.unlink(missing_ok=True)
                continue
            except (OSError, ValueError, KeyError, TypeError, Mismatch, JujuError):
                pass
            found.append(server)
        return found

    def stop(self) -> None:
        """Stop the server, and wait until it has ended its calls and jobs and closed its store."""
        with self._errors():
            self._ask({"command": "stop"}, WORK_SECONDS, until_closed=True)

    def switch(self, root: str | os.PathLike[str]) -> ServerStatus:
        with self._errors():
            request = {"command": "switch", "root": str(machine.typed_path(root))}
            return _status(self._ask(request, WORK_SECONDS))

    def console_link(self) -> str | None:
        with self._errors():
            link: str | None = self._ask({"command": "console"}, ANSWER_SECONDS)
        return link

    def _ask(self, request: dict[str, str], seconds: float, *, until_closed: bool = False) -> Any:
        with socket.socket(socket.AF_UNIX) as connection, short_address(self.path) as address:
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
    """Read a server's status, passing over any fields that a newer server adds."""
    known = (field.wire_name for field in fields_of(ServerStatus))
    return from_wire({name: data.get(name) for name in known}, ServerStatus)
