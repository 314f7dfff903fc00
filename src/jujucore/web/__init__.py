"""Reaching addresses that a stranger chose: `ws.web`, and `ws.browser` in `browser/`."""

from jujucore.web.fetching import fetch_public
from jujucore.web.own_addresses import claim_port, claim_tunnel, is_served
from jujucore.web.service import Web, WebPage

__all__ = ["Web", "WebPage", "claim_port", "claim_tunnel", "fetch_public", "is_served"]
