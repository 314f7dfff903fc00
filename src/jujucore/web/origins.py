"""An address's scheme, host and port, in one spelling."""

import ipaddress
import re
from contextlib import suppress
from typing import Final, Self
from urllib.parse import urlsplit

import attrs

from jujucore.errors import ErrorCode, JujuError
from jujucore.messages import clipped

_PORTS: Final = {"http": 80, "https": 443}


@attrs.frozen
class Origin:
    scheme: str
    host: str
    port: int

    @classmethod
    def of(cls, url: str) -> Self:
        """A URL's origin. It refuses a URL that a browser might take for another origin."""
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
        """Whether its spelling, which is all that the owner sees, names this machine."""
        with suppress(ValueError):
            return ipaddress.ip_address(self.host).is_loopback
        return is_localhost(self.host)

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}"


def plain_host(host: str) -> str:
    """The normal form of an IP address or host name. It raises `ValueError` for neither."""
    with suppress(ValueError):
        return str(ipaddress.ip_address(host))
    if not re.fullmatch(r"[\w.-]+", name := host.encode("idna").decode().lower()):
        raise ValueError("it has no valid host")
    return name


def is_localhost(host: str) -> bool:
    return f".{host}".removesuffix(".").endswith(".localhost")
