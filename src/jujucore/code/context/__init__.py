"""The files that a goal is about, and the part of each to read first."""

from jujucore.code.context.finder import MAX_FILES, ContextFinder, TaskContext
from jujucore.code.context.goals import Goal

__all__ = ["MAX_FILES", "ContextFinder", "Goal", "TaskContext"]
