"""What a project is, read as data and never run: `ws.project`."""

from jujucore.project.manifests import Task
from jujucore.project.service import Environment, Project, Summary

__all__ = ["Environment", "Project", "Summary", "Task"]
