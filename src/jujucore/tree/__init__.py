"""Which files exist, and which have changed."""

from jujucore.tree.service import Survey, Tree
from jujucore.tree.snapshot import TreeSnapshot
from jujucore.tree.walk import TreeEntry

__all__ = ["Survey", "Tree", "TreeEntry", "TreeSnapshot"]
