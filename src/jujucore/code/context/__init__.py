"""The files that a goal is about, and the part of each to read first."""

from jujucore.code.context.finder import MAX_FILES, ContextFile, Finder, TaskContext
from jujucore.code.context.goals import Goal
from jujucore.code.context.ranking import Opinion

__all__ = ["MAX_FILES", "ContextFile", "Finder", "Goal", "Opinion", "TaskContext"]
