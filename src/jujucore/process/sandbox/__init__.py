"""What a command may reach, and the back ends that hold it to that."""

from jujucore.process.sandbox.confinement import Confinement, Permission
from jujucore.process.sandbox.service import Backend, NetworkCut, Sandbox

__all__ = ["Backend", "Confinement", "NetworkCut", "Permission", "Sandbox"]
