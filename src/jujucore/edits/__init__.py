"""From operations to a draft of steps. It reads the workspace, and writes nothing."""

from jujucore.edits.operations import (
    Create,
    Delete,
    FileOperation,
    MakeDirectory,
    Move,
    Patch,
    ReplaceExact,
    ReplaceFile,
    ReplaceInFiles,
    Splice,
    Write,
)
from jujucore.edits.steps import ChangeSource, Draft

__all__ = [
    "ChangeSource",
    "Create",
    "Delete",
    "Draft",
    "FileOperation",
    "MakeDirectory",
    "Move",
    "Patch",
    "ReplaceExact",
    "ReplaceFile",
    "ReplaceInFiles",
    "Splice",
    "Write",
]
