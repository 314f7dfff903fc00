"""The server's own address. It comes from the owner, and never from a request."""

from typing import Final

from jujucore import Host
from jujucore.access.clients import LOOPBACK_HOSTS, origin_of

#: These vendors' connectors name their site as the `Origin`, though they call from a server.
_CONNECTOR_ORIGINS: Final = ("https://claude.ai", "https://chatgpt.com")


class Site:
    def __init__(self, host: Host, port: int | None, public_url: str | None) -> None:
        """A console that runs without a server has no `port`."""
        self.host = host
        self.access = host.installation.access
        self.settings = host.installation.settings
        self.limits = self.settings.limits
        self.port = port
        self.public_url = origin_of(public_url) if public_url else self.access.public_url

    @property
    def issuer(self) -> str:
        return self.public_url or f"http://127.0.0.1:{self.port}"

    @property
    def resource(self) -> str:
        return f"{self.issuer}/mcp"

    def is_resource(self, named: str) -> bool:
        """Whether a URL means this server. Some clients give the origin, a slash or capitals."""
        origin = named.rstrip("/").removesuffix("/mcp")
        return origin.isascii() and origin.lower() == self.issuer

    def hosts(self) -> set[str]:
        """The valid Host headers. A tunnel may pass on the public name, or put in ours."""
        public = self.public_url and self.public_url.removeprefix("https://")
        return loopback_hosts(self.port) | ({public, f"{public}:443"} if public else set())

    def origins(self) -> set[str]:
        own = {f"http://{host}" for host in loopback_hosts(self.port)}
        # They get no CORS headers, so a page on one of those sites still cannot read an answer.
        return {self.issuer, *own, *_CONNECTOR_ORIGINS, *self.settings.allowed_origins}


def loopback_hosts(port: int | None) -> set[str]:
    return {f"{host}:{port}" for host in LOOPBACK_HOSTS}
