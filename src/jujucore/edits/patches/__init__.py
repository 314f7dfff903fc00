"""Patches as git and `diff -u` make them, and as models really write them."""

from jujucore.edits.patches.applying import apply_patch

__all__ = ["apply_patch"]
