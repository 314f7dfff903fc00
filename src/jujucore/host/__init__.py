"""A process's open workspaces, and the leases that calls hold on them."""

from jujucore.host.host import Host

__all__ = ["Host"]
