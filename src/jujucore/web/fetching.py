"""An https GET that reaches only the public internet, bounded in size and time."""

import http.client
import ipaddress
import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Final
from urllib.parse import urlsplit

from jujucore.errors import ErrorCode, JujuError
from jujucore.spelling import clipped

Resolver = Callable[[str], list[str]]

_NAT64: Final = ipaddress.ip_network("64:ff9b::/96")


def _resolve(host: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def public_address(host: str, resolve: Resolver = _resolve) -> str:
    """One to connect to, if all of the host's addresses are public."""
    addresses = resolve(host)
    if not addresses or not all(map(_is_public, addresses)):
        raise JujuError(ErrorCode.FORBIDDEN, f"{clipped(host)} is not a public address.")
    return min(addresses, key=lambda address: ":" in address)


def fetch_public(
    url: str, *, most_bytes: int, seconds: float, locate: Callable[[str], str] = public_address
) -> bytes:
    """It connects to the very address that it checked, and follows no redirect."""
    try:
        parts = urlsplit(url)
        if parts.scheme != "https" or not parts.hostname:
            raise ValueError("it is not https")
        plain = socket.create_connection((locate(parts.hostname), parts.port or 443), seconds)
        with plain, closing(http.client.HTTPConnection(parts.netloc)) as connection:
            # A time-out on each read would let a server go on for ever, a byte at a time.
            timer = threading.Timer(seconds, _hang_up, [plain])
            timer.start()
            try:
                context = ssl.create_default_context()
                connection.sock = context.wrap_socket(plain.dup(), server_hostname=parts.hostname)
                target = parts._replace(scheme="", netloc="").geturl() or "/"
                connection.request("GET", target, headers={"Accept": "application/json"})
                with connection.getresponse() as response:
                    body = response.read(most_bytes + 1)
            finally:
                timer.cancel()
        if response.status != 200 or len(body) > most_bytes:
            raise ValueError(
                f"status {response.status}" if response.status != 200 else "it is too long"
            )
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise JujuError(ErrorCode.IO_ERROR, f"Could not fetch {clipped(url)}: {error}.") from None
    return body


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


def _is_public(text: str) -> bool:
    address = ipaddress.ip_address(text.partition("%")[0])
    if isinstance(address, ipaddress.IPv6Address):
        inner = ipaddress.IPv4Address(address.packed[12:]) if address in _NAT64 else None
        if inner := inner or address.ipv4_mapped or address.sixtofour:
            return _is_public(str(inner))
        if address.is_site_local or address.teredo:
            return False
    return address.is_global and not (address.is_multicast or address.is_reserved)
