"""Fetching from addresses that a stranger chose."""

from jujucore.web.fetching import fetch_public, public_address

__all__ = ["fetch_public", "public_address"]
