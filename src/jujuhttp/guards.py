"""What stands in front of every route: who is asking, from where, and how much."""

import time
from collections.abc import Callable, Collection, Mapping
from typing import Final

import anyio
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from jujucore.spelling import well_formed

_FORWARDING: Final = ("forwarded", "x-forwarded-", "x-real-ip", "via", "cf-connecting-ip")
_BODY_SECONDS: Final = 10
_ON_EVERY_ANSWER: Final = {
    b"cache-control": b"no-store",
    b"content-security-policy": b"default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    b"referrer-policy": b"no-referrer",
    b"x-content-type-options": b"nosniff",
}


class Refusal(Exception):
    """An answer in the form that OAuth gives its errors."""

    def __init__(
        self, status: int, error: str, description: str, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(description)
        self.status = status
        self.error = error
        self.description = description
        self.headers = dict(headers or {})
        if status in (429, 503):
            self.headers.setdefault("Retry-After", "1")

    def response(self) -> JSONResponse:
        body = {"error": self.error, "error_description": well_formed(self.description)}
        return JSONResponse(body, self.status, self.headers)


class Guard:
    """`check` raises a `Refusal` for a request that must get no further."""

    def __init__(self, app: ASGIApp, check: Callable[[Headers], None]) -> None:
        self._app = app
        self._check = check

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = message["headers"]
                unset = _ON_EVERY_ANSWER.keys() - dict(own)
                added = [(name, _ON_EVERY_ANSWER[name]) for name in unset]
                message = {**message, "headers": [*own, *added]}
            await send(message)

        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        elif scope["type"] == "http":
            try:
                self._check(Headers(scope=scope))
            except Refusal as refusal:
                await refusal.response()(scope, receive, send_with_headers)
            else:
                await self._app(scope, receive, send_with_headers)


def is_forwarded(headers: Headers) -> bool:
    return any(name.startswith(_FORWARDING) for name in headers)


def check_host_and_origin(
    headers: Headers, hosts: Collection[str], origins: Collection[str]
) -> None:
    """A web page can point a name of its own at loopback, but cannot hide that name."""
    named = headers.getlist("host")
    if len(named) != 1 or named[0].lower() not in hosts:
        raise Refusal(421, "invalid_host", "This server does not answer to that name.")
    if any(origin not in origins for origin in headers.getlist("origin")):
        raise Refusal(403, "invalid_origin", "Pages from that origin may not call this server.")


class Rate:
    """So many a minute, from everyone together: behind a tunnel all have the same address."""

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


async def small_body(request: Request, most: int = 64 * 1024) -> bytes:
    body = bytearray()
    try:
        with anyio.fail_after(_BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > most:
                    raise Refusal(413, "invalid_request", f"The body is over {most:,} bytes.")
    except (TimeoutError, ClientDisconnect):
        raise Refusal(408, "invalid_request", "The body did not arrive.") from None
    return bytes(body)
