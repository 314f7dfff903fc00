"""Which origins may be reached, and at which addresses."""

import ipaddress
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Final, Self

import attrs

from jujucore.config import SandboxMode, Settings
from jujucore.errors import ErrorCode, JujuError
from jujucore.installation import Installation
from jujucore.messages import clipped
from jujucore.web import own_addresses
from jujucore.web.origins import Origin, is_localhost

Resolver = Callable[[str], list[str]]

_NAT64: Final = ipaddress.ip_network("64:ff9b::/96")
_RESOLVE_SECONDS: Final = 10
_HOW_TO_ALLOW: Final = "The owner can list the origin under `webOrigins` in config.toml."


def _resolve(host: str) -> list[str]:
    if is_localhost(host):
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
    """An address to connect to, if all of the host's addresses are public."""
    addresses = resolve(host)
    if not addresses or not all(map(_is_public, addresses)):
        raise JujuError(ErrorCode.FORBIDDEN, f"{clipped(host)} is not a public address.")
    return _ipv4_first(addresses)[0]


@attrs.frozen
class AddressPolicy:
    """The rule that every connection for a client is held to."""

    listed: frozenset[Origin]
    is_own_port: Callable[[int], bool]
    is_own_tunnel: Callable[[Origin], bool]
    resolve: Resolver = _resolve

    @classmethod
    def of(cls, installation: Installation) -> Self:
        settings = installation.settings
        _require_network(settings)
        return cls(
            frozenset(map(Origin.of, settings.web_origins)),
            partial(own_addresses.is_own_port, installation.folder),
            partial(own_addresses.is_own_tunnel, installation),
        )

    def addresses(self, origin: Origin, *, loopback: bool = False) -> list[str]:
        """Where to connect, with no second look-up. `loopback` lets it name this machine."""
        try:
            addresses = _ipv4_first(self.resolve(origin.host))
        except (OSError, ValueError):
            addresses = []
        if not addresses:
            raise JujuError(ErrorCode.IO_ERROR, f"{clipped(origin.host)} has no address.")
        is_public = all(map(_is_public, addresses))
        if self.is_own_tunnel(origin) or (not is_public and self.is_own_port(origin.port)):
            message = f"{origin} is JUJU's own, and is never allowed."
            raise JujuError(ErrorCode.FORBIDDEN, message, recovery="Use another address.")
        if not (is_public or origin in self.listed or (loopback and origin.names_loopback)):
            message = f"{clipped(str(origin))} is not a public address."
            raise JujuError(ErrorCode.FORBIDDEN, message, recovery=_HOW_TO_ALLOW)
        return addresses


def _require_network(settings: Settings) -> None:
    if not settings.network or settings.sandbox == SandboxMode.STRICT:
        recovery = "The owner can change `network` or `sandbox` in config.toml."
        message = "The owner's settings allow no network."
        raise JujuError(ErrorCode.FORBIDDEN, message, recovery=recovery)


def _ipv4_first(addresses: list[str]) -> list[str]:
    return sorted(addresses, key=lambda address: ":" in address)


def _is_public(text: str) -> bool:
    address = ipaddress.ip_address(text.partition("%")[0])
    if isinstance(address, ipaddress.IPv6Address):
        inner = ipaddress.IPv4Address(address.packed[12:]) if address in _NAT64 else None
        if inner := inner or address.ipv4_mapped or address.sixtofour:
            return _is_public(str(inner))
        if address.is_site_local or address.teredo:
            return False
    return address.is_global and not (address.is_multicast or address.is_reserved)
