"""Language servers: which there are, their processes, and the protocol."""

from jujucore.code.servers.pool import Servers
from jujucore.code.servers.session import Session
from jujucore.code.servers.typescript import install_typescript

__all__ = ["Servers", "Session", "install_typescript"]
