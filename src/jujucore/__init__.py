"""Safe hands on a local project. The public interface is what `__all__` names."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

if sys.platform == "win32":
    raise ImportError("JUJU does not run on native Windows; install it inside WSL.")

if TYPE_CHECKING:
    from jujucore.automation.portfolios import Blueprint, Portfolio, Step
    from jujucore.automation.schedules import Schedule, ScheduleSpec
    from jujucore.config import Limits, Profile, Results, Settings, Surface, Trust
    from jujucore.edits import (
        Create,
        Delete,
        MakeDirectory,
        Move,
        Patch,
        ReplaceExact,
        ReplaceFile,
        ReplaceInFiles,
        Write,
    )
    from jujucore.errors import ErrorCode, JujuError
    from jujucore.files import FileText, Match
    from jujucore.fs import WorkspaceFS
    from jujucore.history import Changeset, FileChange, Plan, Point, Rewound, TimelineDiff
    from jujucore.host import Host
    from jujucore.installation import Installation
    from jujucore.jobs import Job
    from jujucore.notes import Handoff, Memory, Todo, TodoChange, TodoStatus
    from jujucore.tools import Envelope, Toolbox
    from jujucore.verify import Release, TaskChoice, TaskRequest, Verdict, Verification
    from jujucore.version import __version__
    from jujucore.workspace import Workspace

__all__ = [
    "Blueprint",
    "Changeset",
    "Create",
    "Delete",
    "Envelope",
    "ErrorCode",
    "FileChange",
    "FileText",
    "Handoff",
    "Host",
    "Installation",
    "Job",
    "JujuError",
    "Limits",
    "MakeDirectory",
    "Match",
    "Memory",
    "Move",
    "Patch",
    "Plan",
    "Point",
    "Portfolio",
    "Profile",
    "Release",
    "ReplaceExact",
    "ReplaceFile",
    "ReplaceInFiles",
    "Results",
    "Rewound",
    "Schedule",
    "ScheduleSpec",
    "Settings",
    "Step",
    "Surface",
    "TaskChoice",
    "TaskRequest",
    "TimelineDiff",
    "Todo",
    "TodoChange",
    "TodoStatus",
    "Toolbox",
    "Trust",
    "Verdict",
    "Verification",
    "Workspace",
    "WorkspaceFS",
    "Write",
    "__version__",
]

# A script or a command pays only for the parts that it uses. The cheapest come first.
_HOMES = (
    *("version", "errors", "config", "fs", "files", "installation", "workspace", "host", "tools"),
    *(
        "edits",
        "history",
        "jobs",
        "notes",
        "verify",
        "automation.portfolios",
        "automation.schedules",
    ),
)

if not TYPE_CHECKING:

    def __getattr__(name):
        for home in _HOMES if name in __all__ else ():
            if value := vars(import_module(f"jujucore.{home}")).get(name):
                globals()[name] = value
                return value
        raise AttributeError(f"module 'jujucore' has no attribute {name!r}")

    def __dir__():
        return __all__
