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
from jujucore.edits.steps import Draft, Source

__all__ = [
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
    "Source",
    "Splice",
    "Write",
]
