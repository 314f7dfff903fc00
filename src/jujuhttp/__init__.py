"""MCP over HTTP, with OAuth built in, and the owner's console."""

from jujuhttp.app import create_app
from jujuhttp.serving import serve

__all__ = ["create_app", "serve"]
