"""What a project is, read as data and never run: `ws.project`."""

from jujucore.project.manifests import ProjectManifest, Task
from jujucore.project.service import Environment, GitState, Project, Summary

__all__ = ["Environment", "GitState", "Project", "ProjectManifest", "Summary", "Task"]
