"""OAuth's parameters, from a query or a form."""

from urllib.parse import parse_qsl

from jujuhttp.guards import Refusal
from jujuhttp.site import Site


def parameters(encoded: bytes) -> dict[str, str]:
    """Parse a query or form. An empty value counts as absent, and two that differ are refused."""
    try:
        pairs = parse_qsl(encoded.decode(), errors="strict", max_num_fields=50)
    except ValueError:
        raise Refusal(400, "invalid_request", "The parameters cannot be read.") from None
    found = dict(pairs)
    if any(found[name] != value for name, value in pairs):
        raise Refusal(400, "invalid_request", "A parameter is given twice.")
    return found


def check_resource(site: Site, given: dict[str, str]) -> None:
    """Refuse another resource than ours, by RFC 8707. Older clients name none."""
    if not site.is_resource(given.get("resource", site.resource)):
        raise Refusal(400, "invalid_target", f"The only resource here is {site.resource}.")
