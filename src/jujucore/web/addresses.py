"""Which origins may be reached, and at which addresses."""

import ipaddress
import re
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Final, Self
from urllib.parse import urlsplit

import attrs

from jujucore.config import SandboxMode, Settings
from jujucore.errors import ErrorCode, JujuError
from jujucore.installation import Installation
from jujucore.spelling import clipped
from jujucore.web.own_ports import is_own_port

Resolver = Callable[[str], list[str]]

_PORTS: Final = {"http": 80, "https": 443}
_NAT64: Final = ipaddress.ip_network("64:ff9b::/96")
_RESOLVE_SECONDS: Final = 10
_LIST_IT: Final = "The owner can list the origin under `webOrigins` in config.toml."


@attrs.frozen
class Origin:
    scheme: str
    host: str
    port: int

    @classmethod
    def of(cls, url: str) -> Self:
        """It refuses whatever a browser might read in another way."""
        try:
            parts = urlsplit(url)
            if parts.scheme not in _PORTS:
                raise ValueError("only http and https are allowed")
            if url[0] == " " or not url.isprintable() or re.search(r"[@\\%]", parts.netloc):
                raise ValueError("it holds a login, or a character that must be escaped")
            port = _PORTS[parts.scheme] if parts.port is None else parts.port
            return cls(parts.scheme, plain_host(parts.hostname or ""), port)
        except ValueError as error:
            message = f"{clipped(url)!r} cannot be opened: {error}."
            raise JujuError(ErrorCode.INVALID_INPUT, message) from None

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == _PORTS[self.scheme] else f"{host}:{self.port}"

    @property
    def names_loopback(self) -> bool:
        """By its spelling, which is all that the owner sees."""
        with suppress(ValueError):
            return ipaddress.ip_address(self.host).is_loopback
        return _is_localhost(self.host)

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}"


def plain_host(host: str) -> str:
    """One spelling of an address or a name. Raises ValueError."""
    with suppress(ValueError):
        return str(ipaddress.ip_address(host))
    if not re.fullmatch(r"[\w.-]+", name := host.encode("idna").decode().lower()):
        raise ValueError("it has no valid host")
    return name


def _resolve(host: str) -> list[str]:
    if _is_localhost(host):
        return ["127.0.0.1", "::1"]
    answer = Future[list[str]]()

    def ask() -> None:
        try:
            found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
            answer.set_result([str(each[4][0]) for each in found])
        except (OSError, ValueError) as error:
            answer.set_exception(error)

    # The system's resolver takes no time-out.
    threading.Thread(target=ask, daemon=True).start()
    return answer.result(_RESOLVE_SECONDS)


def public_address(host: str, resolve: Resolver = _resolve) -> str:
    """One to connect to, if all of the host's addresses are public."""
    addresses = resolve(host)
    if not addresses or not all(map(_is_public, addresses)):
        raise JujuError(ErrorCode.FORBIDDEN, f"{clipped(host)} is not a public address.")
    return _in_order(addresses)[0]


@attrs.frozen
class Reach:
    """The rule that every connection for a client is held to."""

    listed: frozenset[Origin]
    is_own_port: Callable[[int], bool]
    #: Where the owner's tunnel leads to JUJU.
    tunnel: Origin | None = None
    resolve: Resolver = _resolve

    @classmethod
    def of(cls, installation: Installation) -> Self:
        settings = installation.settings
        _require_network(settings)
        return cls(
            frozenset(map(Origin.of, settings.web_origins)),
            partial(is_own_port, installation.folder),
            Origin.of(settings.public_url) if settings.public_url else None,
        )

    def addresses(self, origin: Origin, *, loopback: bool = False) -> list[str]:
        """To connect to, without resolving again. `loopback` lets an origin name this machine."""
        try:
            addresses = _in_order(self.resolve(origin.host))
        except (OSError, ValueError):
            addresses = []
        if not addresses:
            raise JujuError(ErrorCode.IO_ERROR, f"{clipped(origin.host)} has no address.")
        is_public = all(map(_is_public, addresses))
        if origin == self.tunnel or (not is_public and self.is_own_port(origin.port)):
            message = f"{origin} is JUJU's own, and is never allowed."
            raise JujuError(ErrorCode.FORBIDDEN, message, recovery="Use another port.")
        if not (is_public or origin in self.listed or (loopback and origin.names_loopback)):
            message = f"{clipped(str(origin))} is not a public address."
            raise JujuError(ErrorCode.FORBIDDEN, message, recovery=_LIST_IT)
        return addresses


def _require_network(settings: Settings) -> None:
    if not settings.network or settings.sandbox == SandboxMode.STRICT:
        recovery = "The owner can change `network` or `sandbox` in config.toml."
        message = "The owner's settings allow no network."
        raise JujuError(ErrorCode.FORBIDDEN, message, recovery=recovery)


def _in_order(addresses: list[str]) -> list[str]:
    return sorted(addresses, key=lambda address: ":" in address)


def _is_localhost(host: str) -> bool:
    return f".{host}".removesuffix(".").endswith(".localhost")


def _is_public(text: str) -> bool:
    address = ipaddress.ip_address(text.partition("%")[0])
    if isinstance(address, ipaddress.IPv6Address):
        inner = ipaddress.IPv4Address(address.packed[12:]) if address in _NAT64 else None
        if inner := inner or address.ipv4_mapped or address.sixtofour:
            return _is_public(str(inner))
        if address.is_site_local or address.teredo:
            return False
    return address.is_global and not (address.is_multicast or address.is_reserved)
