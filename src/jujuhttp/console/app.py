"""The console's routes, and who gets in."""

import time
from collections.abc import Callable, Iterator, Mapping
from importlib import resources
from typing import Any, Final

import anyio
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from jujucore import ErrorCode, JujuError
from jujucore.config.documents import parse_json
from jujucore.ids import hash_of_secret, new_secret
from jujucore.wire import compact_json
from jujuhttp.console.actions import Actions
from jujuhttp.console.timeline import TimelinePages
from jujuhttp.console.views import Views
from jujuhttp.guards import Refusal, RequestGuard, check_host_and_origin, credentials, is_forwarded
from jujuhttp.limits import small_body
from jujuhttp.modes import Modes
from jujuhttp.site import Site, loopback_hosts

_TYPES: Final = {
    "css": "text/css",
    "html": "text/html",
    "js": "text/javascript",
    "svg": "image/svg+xml",
}
_STATUSES: Final = {
    ErrorCode.NOT_FOUND: 404,
    **dict.fromkeys([ErrorCode.STALE_WORKSPACE, ErrorCode.WORKSPACE_MISMATCH], 409),
}


class Console:
    def __init__(self, site: Site, modes: Modes, port: int) -> None:
        self._views = Views(site, modes)
        self._actions = Actions(site, modes)
        self._timeline = TimelinePages(site.host)
        self._port = port
        self._has_server = site.port is not None
        #: When a link was last made or a page last called, on the monotonic clock.
        self.last_used_at = time.monotonic()
        self._clock = site.host.installation.clock
        self._seconds = site.limits.console_ms / 1000
        #: By the hash of each capability, when it expires.
        self._capabilities: dict[str, float] = {}
        # The owner must get through however busy clients keep the other threads.
        self._threads = anyio.CapacityLimiter(8)

    def link(self) -> str:
        """Make a link whose fragment is a new capability. A fragment reaches no server's log."""
        self.last_used_at = time.monotonic()
        capability, now = new_secret(), self._clock()
        live = {key: until for key, until in self._capabilities.items() if until > now}
        self._capabilities = live | {hash_of_secret(capability): now + self._seconds}
        return f"http://127.0.0.1:{self._port}/#{capability}"

    def app(self) -> ASGIApp:
        routes = list(_assets())
        routes.append(Route("/api/{name:path}", self._call, methods=["GET", "POST"]))
        app = Starlette(routes=routes, exception_handlers={Refusal: _refused, JujuError: _refused})
        app.router.redirect_slashes = False
        return RequestGuard(app, self._check)

    def _check(self, headers: Headers) -> None:
        if is_forwarded(headers):
            raise Refusal(403, "forwarded", "The console is only for this machine.")
        hosts = loopback_hosts(self._port)
        check_host_and_origin(headers, hosts, {f"http://{host}" for host in hosts})

    async def _call(self, request: Request) -> Response:
        capability = credentials(request.headers, "Bearer") or ""
        if self._capabilities.get(hash_of_secret(capability), 0) <= self._clock():
            description = "This link has expired. `juju console` gives a new one."
            challenge = {"WWW-Authenticate": 'Bearer realm="juju console"'}
            raise Refusal(401, "capability", description, challenge)
        self.last_used_at = time.monotonic()
        given: Any = dict(request.query_params)
        if request.method == "POST":
            try:
                given = parse_json(await small_body(request))
            except ValueError:
                given = None
            if not isinstance(given, dict):
                raise Refusal(400, "invalid_request", "The body must be a JSON object.")
        work, name = self._handler(request.path_params["name"], request.method == "POST")
        data = await anyio.to_thread.run_sync(work, name, given, limiter=self._threads)
        return Response(compact_json(data), media_type="application/json")

    def _handler(
        self, path: str, is_action: bool
    ) -> tuple[Callable[[str, Mapping[str, Any]], Any], str]:
        section, _, name = path.partition("/")
        if section == "timeline":
            return self._timeline.act if is_action else self._timeline.read, name
        if path == "switch" and not self._has_server:
            description = "This console has no server. Run `juju console` in the other folder."
            raise Refusal(400, "invalid_request", description)
        return self._actions.act if is_action else self._views.read, path


def _assets() -> Iterator[Route]:
    for file in (resources.files("jujuhttp.console") / "static").iterdir():
        if kind := _TYPES.get(file.name.rpartition(".")[2]):
            answer = Response(file.read_bytes(), media_type=kind)
            yield Route("/" + file.name.removesuffix("index.html"), answer, methods=["GET"])


async def _refused(_: Request, error: Exception) -> Response:
    if isinstance(error, JujuError):
        error = Refusal(
            _STATUSES.get(error.code, 400), error.code, f"{error.message} {error.recovery}"
        )
    assert isinstance(error, Refusal)
    return error.response()
