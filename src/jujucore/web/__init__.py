"""Addresses that a stranger chose: `ws.web`, `ws.browser` and `ws.workflows`."""

from jujucore.web.addresses import public_address
from jujucore.web.fetching import fetch_public
from jujucore.web.own_ports import claim_port

__all__ = ["claim_port", "fetch_public", "public_address"]
