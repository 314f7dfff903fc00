"""The lines that come in on standard input, capped in size and checked before the SDK sees them."""

import json
import os
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Final

import anyio
import attrs
from mcp_types import INVALID_REQUEST, PARSE_ERROR

from jujucore import ErrorCode, JujuError, Limits

_EDGE_BYTES: Final = 4096
_ESCAPED_SURROGATE: Final = re.compile(rb"\\u[dD][89a-fA-F]")
# Clients put a request's id before its params or after them, beside its other short members.
_ID: Final = rb'"id"\s*:\s*(-?\d{1,18}|"[ !#-\[\]-~]*")'
_SHORT_MEMBER: Final = rb'"(?:jsonrpc|method)"\s*:\s*"[^"]*"'
_LEADING_ID: Final = re.compile(rb"\s*\{\s*(?:%b\s*,\s*)*%b" % (_SHORT_MEMBER, _ID))
_TRAILING_ID: Final = re.compile(rb"%b\s*(?:,\s*%b\s*)*\}\s*$" % (_ID, _SHORT_MEMBER))
_TOOL_CALL: Final = re.compile(rb'"method"\s*:\s*"tools\\?/call"')


@attrs.frozen
class Rejected:
    """A message that was not parsed, and as much as its two ends give away."""

    error: JujuError
    request_id: int | str | None
    is_tool_call: bool
    code: int = INVALID_REQUEST


@contextmanager
def private_stdin() -> Iterator[int]:
    """Standard input under another descriptor, so that no child can eat the protocol."""
    wire, nothing = os.dup(0), os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    try:
        yield wire
    finally:
        os.dup2(wire, 0)
        os.close(wire)


class LineReader:
    def __init__(
        self, descriptor: int, limits: Limits, reject: Callable[[Rejected], Awaitable[None]]
    ) -> None:
        self._descriptor = descriptor
        self._limits = limits
        self._reject = reject
        self._waiting = anyio.CancelScope()
        self._stopped = False

    def stop(self) -> None:
        """Act as if the input had ended."""
        self._stopped = True
        self._waiting.cancel()

    async def __aiter__(self) -> AsyncIterator[str]:
        async for line, size in self._lines():
            try:
                self._limits.check("message_bytes", size, "The message's size")
                text = _text(line)
            except JujuError as error:
                await self._reject(_rejected(error, line))
                continue
            if not text.strip():
                continue
            if rejected := _if_no_message(text):
                await self._reject(rejected)
            else:
                yield text

    async def _lines(self) -> AsyncIterator[tuple[bytes, int]]:
        """Yield each line with its size, keeping only the two ends of one that is too long."""
        held, size = bytearray(), 0
        while chunk := await self._read():
            *ended, rest = chunk.split(b"\n")
            for part in ended:
                line, line_size = bytes(held + part), size + len(part)
                held, size = bytearray(), 0
                yield line, line_size
            held += rest
            size += len(rest)
            if size > self._limits.message_bytes:
                held = held[:_EDGE_BYTES] + held[_EDGE_BYTES:][-_EDGE_BYTES:]
        if size and not self._stopped:
            yield bytes(held), size

    async def _read(self) -> bytes:
        if not self._stopped:
            # A regular file cannot be polled, and never blocks.
            with anyio.CancelScope() as self._waiting, suppress(PermissionError):
                await anyio.wait_readable(self._descriptor)
        with suppress(OSError):
            return b"" if self._stopped else os.read(self._descriptor, 1024 * 1024)
        return b""


def _text(line: bytes) -> str:
    """Refuse bad bytes, for which the SDK would put U+FFFD that could end up in a file."""
    try:
        text = line.decode("utf-8-sig")
        if _ESCAPED_SURROGATE.search(line):
            with suppress(json.JSONDecodeError, RecursionError):
                json.dumps(json.loads(text), ensure_ascii=False).encode()
    except ValueError:
        message = "The message is not valid Unicode: it has bad UTF-8 or a lone surrogate."
        raise JujuError(ErrorCode.INVALID_INPUT, message) from None
    return text


def _if_no_message(text: str) -> Rejected | None:
    """Reject what the SDK would drop with no answer. It does answer a malformed request."""
    try:
        match json.loads(text):
            case {"id": _, "method": _} | {"method": str()} | {"result": _} | {"error": _}:
                return None
    except json.JSONDecodeError as error:
        problem = JujuError(ErrorCode.INVALID_INPUT, f"The message is not JSON: {error}.")
        return Rejected(problem, None, is_tool_call=False, code=PARSE_ERROR)
    except (ValueError, RecursionError):
        return None
    problem = JujuError(ErrorCode.INVALID_INPUT, "The line is not one JSON-RPC message.")
    return Rejected(problem, None, is_tool_call=False)


def _rejected(error: JujuError, line: bytes) -> Rejected:
    head, tail = line[:_EDGE_BYTES], line[-_EDGE_BYTES:]
    found = _LEADING_ID.match(head) or _TRAILING_ID.search(tail)
    request_id = None
    with suppress(ValueError):
        request_id = json.loads(found[1]) if found else None
    return Rejected(error, request_id, bool(_TOOL_CALL.search(head + tail)))
