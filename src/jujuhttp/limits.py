"""How often, how much and how slowly a caller may send."""

import time
from typing import Final

import anyio
from starlette.requests import ClientDisconnect, Request
from starlette.types import Message, Receive

from jujucore.messages import size_in_words
from jujuhttp.guards import Refusal

_SMALL_BODY_BYTES: Final = 64 * 1024
_SMALL_BODY_SECONDS: Final = 10
_SILENCE_SECONDS: Final = 30


class RateLimit:
    """A token bucket that all callers share, since behind a tunnel all have the same address."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._left, self._at = float(per_minute), time.monotonic()

    def take(self) -> None:
        now = time.monotonic()
        self._left = min(self._left + (now - self._at) * self._per_minute / 60, self._per_minute)
        self._at = now
        if self._left < 1:
            wait = str(int((1 - self._left) * 60 / self._per_minute) + 1)
            raise Refusal(
                429, "slow_down", "There have been too many attempts.", {"Retry-After": wait}
            )
        self._left -= 1


async def small_body(request: Request) -> bytes:
    body = bytearray()
    try:
        with anyio.fail_after(_SMALL_BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > _SMALL_BODY_BYTES:
                    description = f"The body is over {size_in_words(_SMALL_BODY_BYTES)}."
                    raise Refusal(413, "invalid_request", description)
    except (TimeoutError, ClientDisconnect):
        raise Refusal(408, "invalid_request", "The body did not arrive.") from None
    return bytes(body)


def unless_stalled(receive: Receive) -> Receive:
    """Treat a body that stalls as a disconnect, or it would hold its call's place for good."""
    is_due = True

    async def receive_in_time() -> Message:
        nonlocal is_due
        with anyio.move_on_after(_SILENCE_SECONDS if is_due else None):
            message = await receive()
            is_due = message.get("more_body", False)
            return message
        return {"type": "http.disconnect"}

    return receive_in_time
