"""JSON-RPC with a server's process, on the caller's thread. No step of it can block for good."""

import itertools
import json
import os
import re
import selectors
import time
from collections.abc import Callable
from typing import Any, Final

from jujucore.process.helper_process import HelperProcess

_LENGTH: Final = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)
_LARGEST_MESSAGE: Final = 256 * 1024 * 1024

#: Takes a server's method and parameters, and gives the result, if it wants one.
Handler = Callable[[str, Any], Any]


class ServerGone(Exception):
    """The server has ended, or no longer makes sense."""


class ResponseError(Exception):
    def __init__(self, error: dict[str, Any]) -> None:
        super().__init__(str(error.get("message")))
        self.code = error.get("code")


class Connection:
    """A connection to one server. Waiting on it raises `TimeoutError` past `deadline`."""

    def __init__(self, process: HelperProcess, handler: Handler) -> None:
        self.deadline = 0.0
        self._process = process
        self._handler = handler
        self._ids = itertools.count(1)
        self._inbox, self._outbox = bytearray(), bytearray()
        self._answers: dict[int, dict[str, Any]] = {}

    def notify(self, method: str, params: object) -> None:
        self._send({"method": method, "params": params})

    def request(self, method: str, params: object) -> Any:
        self._send({"id": (number := next(self._ids)), "method": method, "params": params})
        self.wait_until(lambda: number in self._answers)
        answer = self._answers.pop(number)
        if "error" in answer:
            raise ResponseError(answer["error"])
        return answer.get("result")

    def wait_until(self, condition: Callable[[], object], seconds: float = float("inf")) -> None:
        """Exchange messages until the condition holds or the seconds have passed."""
        end = time.monotonic() + seconds
        while not condition() and (now := time.monotonic()) < end:
            if now >= self.deadline:
                raise TimeoutError
            try:
                self._pump(min(end, self.deadline) - now)
            except (OSError, ValueError, TypeError, KeyError, RecursionError):
                raise ServerGone from None

    def _send(self, message: dict[str, Any]) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._outbox += b"Content-Length: %d\r\n\r\n%b" % (len(body), body)

    def _pump(self, seconds: float) -> None:
        with selectors.PollSelector() as pipes:
            pipes.register(self._process.stdout, selectors.EVENT_READ)
            if self._outbox:
                pipes.register(self._process.stdin, selectors.EVENT_WRITE)
            ready = pipes.select(seconds)
        for key, _ in ready:
            if key.fd == self._process.stdin:
                del self._outbox[: os.write(key.fd, self._outbox)]
            elif (data := os.read(key.fd, 1 << 20)) and len(self._inbox) < _LARGEST_MESSAGE:
                self._inbox += data
            else:
                raise ServerGone
        while (head := self._inbox.find(b"\r\n\r\n")) >= 0:
            if not (length := _LENGTH.search(self._inbox[:head])):
                raise ServerGone
            if len(self._inbox) < (end := head + 4 + int(length[1])):
                return
            message = json.loads(self._inbox[head + 4 : end])
            del self._inbox[:end]
            self._dispatch(dict(message))

    def _dispatch(self, message: dict[str, Any]) -> None:
        if "method" not in message:
            self._answers[message["id"]] = message
            return
        result = self._handler(message["method"], message.get("params"))
        if "id" in message:
            self._send({"id": message["id"], "result": result})
