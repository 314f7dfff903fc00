"""What a command may reach, and the back ends that hold it to that."""

from jujucore.jobs.sandbox.choice import Backend, NetworkCut, Sandbox
from jujucore.jobs.sandbox.confinement import Access, Confinement

__all__ = ["Access", "Backend", "Confinement", "NetworkCut", "Sandbox"]
