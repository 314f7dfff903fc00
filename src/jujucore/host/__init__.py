"""A process's open workspaces, the leases that calls hold on them, and its control socket."""

from jujucore.host.control import ControlSocket, FrontEnd, ServerStatus
from jujucore.host.control_client import LiveServer
from jujucore.host.host import Host

__all__ = ["ControlSocket", "FrontEnd", "Host", "LiveServer", "ServerStatus"]
