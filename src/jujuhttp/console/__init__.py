"""The owner's console, on a loopback port of its own."""

from jujuhttp.console.app import Console

__all__ = ["Console"]
