"""A hook's line to the process that records its project.

Each of an agent's tools pays for this twice, so it imports only what it must. The hook says which
JUJU it is, and sends the event only once the other side has answered. A process that was suspended
thus never records an event late.
"""

import json
import os
import socket
import zlib

SOCKETS = "sockets"
READY, RECORDED, DECLINED = "ready", "recorded", "declined"

_ANSWER_SECONDS = 2


class HookFailed(Exception):
    """The process took the event, and could not record it."""


def build() -> str:
    """A mark that changes when JUJU is installed anew, whatever its version number."""
    found = os.stat(__file__)
    return f"{found.st_ino}-{found.st_mtime_ns}"


def link_for(state_folder: str, root: str) -> str:
    """The link to the socket that last took an event for this root."""
    return os.path.join(state_folder, SOCKETS, f"{zlib.crc32(os.fsencode(root)):08x}.hooks")


def send(path: str, request: object) -> str:
    """Offer an event on a socket, and wait until it is recorded or declined."""
    try:
        with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rwb") as line:

            def ask(message: object) -> object:
                line.write(json.dumps(message).encode() + b"\n")
                line.flush()
                answer = json.loads(line.readline())
                if "error" in answer and message is request:
                    raise HookFailed(answer["error"][1])
                return answer.get("data")

            connection.settimeout(_ANSWER_SECONDS)
            _connect(connection, path)
            if ask({"command": "hook", "build": build()}) == READY:
                connection.settimeout(None)
                return RECORDED if ask(request) == RECORDED else DECLINED
    except (OSError, ValueError):
        pass
    return DECLINED


def _connect(connection: socket.socket, path: str) -> None:
    """A socket's address holds about 100 bytes, so a long path is reached from its folder."""
    if len(os.fsencode(path)) <= 100:
        connection.connect(path)
        return
    here = os.open(".", os.O_RDONLY)
    try:
        os.chdir(os.path.dirname(path))
        connection.connect(os.path.basename(path))
    finally:
        os.fchdir(here)
        os.close(here)
