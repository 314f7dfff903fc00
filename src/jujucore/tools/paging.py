"""Fitting results into a page, measured as the bytes of their JSON, and the cursor to the next.

A cursor is a signed position, so it needs no storage and holds in any process.
"""

import base64
import hmac
import json
import time
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any, TypeVar

from jujucore.errors import ErrorCode, JujuError
from jujucore.files import Scan
from jujucore.files.scans import START, Position
from jujucore.installation import Installation
from jujucore.policy import Operation
from jujucore.tools.call import Call
from jujucore.wire import size_of

T = TypeVar("T")


def fitting_length(text: str, room: int) -> int:
    """How many characters from the start of `text` fit."""
    if len(text) <= room and size_of(text) <= room:
        return len(text)
    lengths = range(1, min(len(text), max(room, 0)) + 1)
    return bisect_right(lengths, room, key=lambda length: size_of(text[:length]))


def fill_page(call: Call, positioned: Iterable[tuple[Any, T]]) -> tuple[T, ...]:
    """Take as many items as fit, and at least one. The next page begins with the rest."""
    items: list[T] = []
    for position, item in positioned:
        call.room -= size_of(item)
        if call.room < 0 and items:
            call.continue_at = position
            break
        items.append(item)
    return tuple(items)


def fitting(call: Call, items: Sequence[T], room: int) -> tuple[T, ...]:
    """Take as many of the first items as fit, for a result that has no next page."""
    kept: list[T] = []
    for item in items:
        if (room := room - (size := size_of(item))) < 0:
            call.truncated = True
            break
        call.room -= size
        kept.append(item)
    return tuple(kept)


def page_of_list(call: Call, items: Sequence[T]) -> tuple[T, ...]:
    start = call.resume_at or 0
    return fill_page(call, enumerate(items[start:], start))


def scan_start(call: Call) -> Position:
    return Position(*call.resume_at[:2]) if call.resume_at else START


def page_of_scan(call: Call, scan: Scan[T], most: int | None = None) -> tuple[T, ...]:
    """Fill a page until it is full or time is up. `most` bounds the items of all pages."""
    with closing(scan.steps):
        items = fill_page(call, _in_time(call, scan, most))
    call.warnings += scan.warnings()
    return items


def _in_time(call: Call, scan: Scan[T], most: int | None) -> Iterator[tuple[Any, T]]:
    limit = call.ws.fs.limits.scan_ms
    deadline = time.monotonic() + limit / 1000
    count, reached = call.resume_at[2] if call.resume_at else 0, None
    for position, item in scan.steps:
        if item is not None and count == most:
            call.truncated = True
            call.warnings.append(f"There are more results than maxResults, {most}.")
            return
        if item is not None:
            yield [*position, count], item
            count, reached = count + 1, position
        elif reached is None:
            reached = position
        elif time.monotonic() > deadline:
            if position <= reached:
                message = (
                    f"One line of {position.key} took longer than"
                    f" {call.ws.fs.limits.in_words('scan_ms')}."
                )
                raise JujuError(ErrorCode.TIMEOUT, message)
            call.continue_at = [*position, count]
            call.warnings.append("Time ran out before the end; nextCursor goes on from there.")
            return


def make_cursor(installation: Installation, operation: Operation, position: Any) -> str:
    payload = json.dumps([_call_mark(operation), position], separators=(",", ":")).encode()
    body = base64.urlsafe_b64encode(payload).decode().rstrip("=")
    return f"{body}.{_signature(installation, operation, body)}"


def read_cursor(installation: Installation, operation: Operation, cursor: str) -> Any:
    body, _, signature = cursor.partition(".")
    recovery = "Repeat the call that gave the cursor with nothing changed but `cursor`."
    if not (cursor.isascii() and len(signature) == 16):
        raise JujuError(ErrorCode.INVALID_INPUT, "`cursor` is not a nextCursor.", recovery=recovery)
    if not hmac.compare_digest(signature, _signature(installation, operation, body)):
        raise JujuError(ErrorCode.NOT_FOUND, "There is no such cursor.", recovery=recovery)
    mark, position = json.loads(base64.urlsafe_b64decode(body + "=="))
    if mark != _call_mark(operation):
        message = "`cursor` comes from a call with other arguments."
        raise JujuError(ErrorCode.INVALID_INPUT, message, recovery=recovery)
    return position


def _call_mark(operation: Operation) -> str:
    return (operation.input_digest or "")[-8:]


def _signature(installation: Installation, operation: Operation, body: str) -> str:
    bound = json.dumps([operation.workspace_id, operation.principal.name, body])
    return installation.sign("cursor", bound.encode())
