"""What a client says of itself: when it registers (RFC 7591), or in a document at its own id."""

import re
from typing import Final, Self

import attrs

from jujucore.config.documents import parse_json

_LONGEST_URL: Final = 200
# https with a path, and with no login, dot segment or fragment. ChatGPT's has a query.
_DOCUMENT_URL: Final = re.compile(
    r"https://[a-z0-9.-]+(?::\d{1,5})?(?:/(?!\.\.?(?:/|$))[\w.~%-]+)+/?(?:\?[\w.~%&=+-]+)?",
    re.ASCII,
)


def is_document_url(client_id: str) -> bool:
    return len(client_id) <= _LONGEST_URL and bool(_DOCUMENT_URL.fullmatch(client_id))


@attrs.frozen
class ClientMetadata:
    """What a client claims about itself. None of it is verified."""

    name: str
    redirect_uris: tuple[str, ...]
    client_id: object
    #: How it wants to prove itself at the token endpoint, and how else it can.
    auth_method: object
    other_auth_methods: tuple[object, ...]

    @classmethod
    def parse(cls, raw: bytes) -> Self | None:
        """Parse a JSON object that has a list of callbacks, or return None for anything else."""
        try:
            found = parse_json(raw)
        except ValueError:
            return None
        if not isinstance(found, dict):
            return None
        name, uris = found.get("client_name") or "", found.get("redirect_uris")
        if not (isinstance(uris, list) and all(isinstance(text, str) for text in (name, *uris))):
            return None
        others = found.get("token_endpoint_auth_methods_supported")
        return cls(
            name,
            tuple(uris),
            found.get("client_id"),
            found.get("token_endpoint_auth_method"),
            tuple(others) if isinstance(others, list) else (),
        )

    def is_document_for(self, url: str) -> bool:
        """Whether it names this URL and needs no secret, which a public document cannot keep.

        It may leave out the URL's query. The client's id is the whole URL all the same.
        """
        needs_no_secret = self.auth_method in (None, "none") or "none" in self.other_auth_methods
        return self.client_id in (url, url.partition("?")[0]) and needs_no_secret
