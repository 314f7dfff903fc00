"""The one way to change files: operations become a plan, and the applier journals and writes it."""

from jujucore.changes.journal import Status
from jujucore.changes.operations import (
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
from jujucore.changes.recovery import Interrupted, Settlement
from jujucore.changes.results import Changeset, FileChange, Op, Plan
from jujucore.changes.service import Changes
from jujucore.changes.steps import Draft, Source
from jujucore.text.splicing import Edit

__all__ = [
    "Changes",
    "Changeset",
    "Create",
    "Delete",
    "Draft",
    "Edit",
    "FileChange",
    "FileOperation",
    "Interrupted",
    "MakeDirectory",
    "Move",
    "Op",
    "Patch",
    "Plan",
    "ReplaceExact",
    "ReplaceFile",
    "ReplaceInFiles",
    "Settlement",
    "Source",
    "Splice",
    "Status",
    "Write",
]
