"""A GET that connects to the very address that was checked, bounded in size and time.

It uses `http.client`, as the time-outs of httpx and urllib3 restart with every byte received.
"""

import http.client
import socket
import ssl
import string
import threading
import time
import zlib
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from typing import Final
from urllib.parse import quote, urljoin, urlsplit

import attrs

from jujucore.config import Limits
from jujucore.errors import ErrorCode, JujuError
from jujucore.messages import clipped
from jujucore.version import __version__
from jujucore.web.addresses import AddressPolicy, public_address
from jujucore.web.origins import Origin

_REDIRECTS: Final = (301, 302, 303, 307, 308)
_FOR_PAGES: Final = {
    "Accept": "text/markdown, text/html;q=0.9, */*;q=0.8",
    "Accept-Encoding": "gzip",
}
_GZIP_OR_ZLIB: Final = 32 + zlib.MAX_WBITS
_FETCH_ERRORS: Final = (OSError, ValueError, http.client.HTTPException, zlib.error)


@attrs.frozen
class Answer:
    url: str
    status: int
    headers: http.client.HTTPMessage
    #: The decompressed body. It is one byte past the limit if the whole is longer.
    body: bytes


def fetch_public(
    url: str, *, most_bytes: int, seconds: float, locate: Callable[[str], str] = public_address
) -> bytes:
    """A JSON document from a public https address. It follows no redirect."""
    try:
        if urlsplit(url).scheme != "https":
            raise ValueError("it is not https")
        addresses, headers = [locate(Origin.of(url).host)], {"Accept": "application/json"}
        answer = _get(url, addresses, headers, most_bytes, time.monotonic() + seconds)
        if answer.status != 200:
            raise ValueError(f"status {answer.status}")
        if len(answer.body) > most_bytes:
            raise ValueError("it is too long")
    except _FETCH_ERRORS as error:
        raise _failure(url, error) from None
    return answer.body


def fetch_following(url: str, reach: AddressPolicy, limits: Limits, deadline: float) -> Answer:
    """Fetch a page and follow its redirects, checking the address policy at each one."""
    redirects = 0
    while True:
        addresses = reach.addresses(Origin.of(url))
        try:
            answer = _get(url, addresses, _FOR_PAGES, limits.fetch_bytes, deadline)
            if answer.status not in _REDIRECTS or not (location := answer.headers["Location"]):
                limits.check("fetch_bytes", len(answer.body), "The size of the page so far")
                return answer
            url = urljoin(url, quote(location, string.punctuation, "latin-1"))
        except TimeoutError:
            raise out_of_time(url, limits) from None
        except _FETCH_ERRORS as error:
            raise _failure(url, error) from None
        limits.check("fetch_redirects", redirects := redirects + 1, "The number of redirects")


def out_of_time(url: str, limits: Limits) -> JujuError:
    message = f"Fetching {clipped(url)} took longer than {limits.in_words('fetch_ms')}."
    return JujuError(
        ErrorCode.TIMEOUT, message, recovery="Try again later, or use another address."
    )


def _get(
    url: str, addresses: Sequence[str], headers: dict[str, str], most_bytes: int, deadline: float
) -> Answer:
    origin, parts = Origin.of(url), urlsplit(url)
    query = f"?{parts.query}" if parts.query else ""
    target = quote((parts.path or "/") + query, string.punctuation)
    headers = {"Host": origin.authority, "User-Agent": f"juju-mcp/{__version__}", **headers}
    with (
        _connect(addresses, origin.port, deadline) as plain,
        closing(http.client.HTTPConnection(origin.host, origin.port)) as connection,
    ):
        # A time-out on each read would let a server go on for ever, a byte at a time.
        timer = threading.Timer(_seconds_left(deadline), _hang_up, [plain])
        timer.start()
        try:
            connection.sock = plain.dup()
            if origin.scheme == "https":
                context = ssl.create_default_context()
                connection.sock = context.wrap_socket(connection.sock, server_hostname=origin.host)
            connection.request("GET", target, headers=headers)
            with connection.getresponse() as response:
                body = b"" if response.status in _REDIRECTS else _body(response, most_bytes)
        finally:
            timer.cancel()
            _seconds_left(
                deadline
            )  # Our own hanging up looks like the end of the page, or like a fault.
    return Answer(url, response.status, response.headers, body)


def _connect(addresses: Sequence[str], port: int, deadline: float) -> socket.socket:
    for address in addresses[:-1]:
        with suppress(OSError):
            connection = socket.create_connection((address, port), _seconds_left(deadline) / 2)
            connection.settimeout(None)
            return connection
    return socket.create_connection((addresses[-1], port), _seconds_left(deadline))


def _body(response: http.client.HTTPResponse, most_bytes: int) -> bytes:
    if len(body := response.read(most_bytes + 1)) > most_bytes:
        return body
    if response.length:
        raise ValueError("the answer was cut short")
    coding = response.headers.get("Content-Encoding", "identity").lower()
    if coding == "identity" or not body:
        return body
    if coding not in ("gzip", "x-gzip", "deflate"):
        raise ValueError(f"it is compressed as {clipped(coding, 20)!r}")
    inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
    if len(body := inflater.decompress(body, most_bytes + 1)) <= most_bytes and not inflater.eof:
        raise ValueError("the answer was cut short")
    return body


def _seconds_left(deadline: float) -> float:
    if (seconds := deadline - time.monotonic()) <= 0:
        raise TimeoutError("time ran out")
    return seconds


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


def _failure(url: str, error: Exception) -> JujuError:
    message = f"Could not fetch {clipped(url)}: {clipped(str(error), 200)}."
    return JujuError(ErrorCode.IO_ERROR, message, recovery="Check the address, or try later.")
