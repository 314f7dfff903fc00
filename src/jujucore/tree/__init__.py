"""Which files exist, and which have changed."""

from jujucore.tree.service import Survey, Tree
from jujucore.tree.snapshot import Snapshot
from jujucore.tree.walk import Entry, Walk

__all__ = ["Entry", "Snapshot", "Survey", "Tree", "Walk"]
