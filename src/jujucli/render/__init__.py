"""The terminal's style for the core's text forms, and its tables and diffs."""

from jujucli.render.style import TERMINAL, diff, table

__all__ = ["TERMINAL", "diff", "table"]
