"""What stands in front of every route: who is asking, and from where."""

from collections.abc import Callable, Collection, Mapping
from typing import Final

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from jujucore import ErrorCode
from jujucore.messages import well_formed

_FORWARDING: Final = ("forwarded", "x-forwarded-", "x-real-ip", "via", "cf-connecting-ip")
_ON_EVERY_ANSWER: Final = {
    b"cache-control": b"no-store",
    b"content-security-policy": b"default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    b"pragma": b"no-cache",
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
        if self.status == 401:
            body["code"] = ErrorCode.AUTH_REQUIRED
        return JSONResponse(body, self.status, self.headers)


class RequestGuard:
    """Middleware that adds the security headers, and stops a request that `check` refuses."""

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
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            try:
                self._check(Headers(scope=scope))
            except Refusal as refusal:
                await refusal.response()(scope, receive, send_with_headers)
            else:
                await self._app(scope, receive, send_with_headers)


def is_forwarded(headers: Headers) -> bool:
    return any(name.startswith(_FORWARDING) for name in headers)


def credentials(headers: Headers, scheme: str) -> str | None:
    """What follows the scheme in `Authorization`, if it is that scheme, in any letter case."""
    named, _, rest = headers.get("authorization", "").partition(" ")
    return rest.strip() if named.lower() == scheme.lower() else None


def check_host_and_origin(
    headers: Headers, hosts: Collection[str], origins: Collection[str]
) -> None:
    """Refuse DNS rebinding: a page can point its own name at loopback, but cannot hide it."""
    named = headers.getlist("host")
    if len(named) != 1 or named[0].lower() not in hosts:
        raise Refusal(421, "invalid_host", "This server does not answer to that name.")
    if any(origin not in origins for origin in headers.getlist("origin")):
        raise Refusal(403, "invalid_origin", "Pages from that origin may not call this server.")
