"""What callers get back: plans and changesets, with their files and diffs."""

from datetime import datetime
from enum import StrEnum

import attrs

from jujucore.edits import ChangeSource
from jujucore.fs import Kind
from jujucore.history.journal import ChangesetStatus
from jujucore.wire import Warnings


class Op(StrEnum):
    CREATE = "create"
    MODIFY = "modify"
    DELETE = "delete"
    MOVE = "move"
    UNCHANGED = "unchanged"


@attrs.frozen
class FileChange:
    path: str
    op: Op
    #: Of the content afterwards.
    hash: str | None
    #: Unified, or a note in parentheses that says why not. None where diffs were not asked for.
    diff: str | None
    destination: str | None = None
    type: Kind = Kind.FILE


@attrs.frozen
class Plan:
    plan_id: str
    plan_hash: str
    expires_at: datetime
    files: tuple[FileChange, ...]
    warnings: Warnings = ()


@attrs.frozen
class Changeset:
    #: None when there was nothing to change, and so nothing to record.
    changeset_id: str | None
    status: ChangesetStatus
    source: ChangeSource
    principal: str
    created_at: datetime
    files: tuple[FileChange, ...]
    undoes: str | None = None
    #: False once the contents that its undo needs are no longer kept.
    undoable: bool = True
    warnings: Warnings = ()
