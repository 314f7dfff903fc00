"""A process's open workspaces, the leases that calls hold on them, and its control socket."""

from jujucore.host.control import ControlSocket, LiveServer, Served, ServerStatus
from jujucore.host.host import Host

__all__ = ["ControlSocket", "Host", "LiveServer", "Served", "ServerStatus"]
