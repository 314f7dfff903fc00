"""Language servers: which there are, their processes, and the protocol."""

from jujucore.code.servers.pool import Servers
from jujucore.code.servers.registry import install_typescript
from jujucore.code.servers.session import ServerSession

__all__ = ["ServerSession", "Servers", "install_typescript"]
