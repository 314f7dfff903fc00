"""Where a login may send a browser."""

import re
from typing import Final
from urllib.parse import SplitResult, urlsplit

from jujucore.errors import ErrorCode, JujuError
from jujucore.messages import clipped

LOOPBACK_HOSTS: Final = ("127.0.0.1", "localhost", "[::1]")

_LONGEST: Final = 1000
_HOST: Final = r"(?:[a-z0-9-]+(?:\.[a-z0-9-]+)*\.?|\[[0-9a-f:]+\])(?::\d{1,5})?"
# A path and a query, in the characters of a URI but for `#` and `*`.
_REST: Final = r"(?:[/?][!$-)+-;=?-\[\]_a-z~]*)?"
_WEB: Final = re.compile(rf"https://{_HOST}{_REST}", re.IGNORECASE | re.ASCII)
_LOOPBACK: Final = re.compile(
    rf"(http://(?:127\.0\.0\.1|localhost|\[::1\]))(?::\d{{1,5}})?({_REST})", re.ASCII
)
# An app's own scheme: one in reverse-domain style, as RFC 8252 has it, or a known editor's.
_APP: Final = re.compile(
    rf"(?:[a-z][a-z0-9-]*(?:\.[a-z0-9-]+)+|cursor|vscode|vscode-insiders):{_REST}"
)


def check_redirect(uri: str) -> None:
    if len(uri) > _LONGEST or not _parts(uri, _WEB, _LOOPBACK, _APP):
        raise JujuError(
            ErrorCode.INVALID_INPUT,
            f"{clipped(uri)!r} cannot be a redirect URI.",
            recovery="Use https, http on loopback, or an app's scheme; no fragment or wildcard.",
        )


def is_registered(uri: str, registered: tuple[str, ...]) -> bool:
    """Exactly, but for the port on loopback, which a program cannot know beforehand."""
    return _without_port(uri) in map(_without_port, registered)


def is_on_the_web(uri: str) -> bool:
    """As against a program on the browser's own machine."""
    return bool(_WEB.fullmatch(uri))


def origin_of(url: str) -> str:
    """The public URL in its one plain form."""
    parts = _parts(url, _WEB)
    if parts is None or parts.path.rstrip("/") not in ("", "/mcp") or parts.query:
        raise JujuError(
            ErrorCode.INVALID_INPUT,
            f"{clipped(url)!r} cannot be the public URL.",
            recovery="Give the tunnel's https address with no path, such as https://juju.example.com.",
        )
    return f"https://{parts.netloc.lower().removesuffix(':443')}"


def _parts(url: str, *forms: re.Pattern[str]) -> SplitResult | None:
    try:
        parts = urlsplit(url)
        return parts if parts.port != 0 and any(form.fullmatch(url) for form in forms) else None
    except ValueError:  # Of an IPv6 address or a port that cannot be.
        return None


def _without_port(uri: str) -> str:
    found = _LOOPBACK.fullmatch(uri)
    return found[1] + (found[2] or "/") if found else uri
