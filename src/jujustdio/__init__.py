"""MCP on standard input and output, through the official SDK."""

from jujustdio.server import serve

__all__ = ["serve"]
