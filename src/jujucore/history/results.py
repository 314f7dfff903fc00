"""What callers get back: plans, changesets, points and what differs between them."""

import re
from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum

import attrs

from jujucore.edits import ChangeSource
from jujucore.fs import Kind
from jujucore.fs.paths import ROOT
from jujucore.history.activities import Cause
from jujucore.history.journal import ChangesetStatus
from jujucore.messages import some_of
from jujucore.tree.areas import Area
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


@attrs.frozen
class Point:
    """The whole folder at one moment, with what led to it."""

    point_id: str
    time: datetime
    cause: Cause
    by: str
    label: str
    names: tuple[str, ...]
    turn_id: str | None
    turn_label: str | None
    is_undone: bool = False
    #: A look failed here, for the reason in `label`. A gap is no target.
    is_gap: bool = False


@attrs.frozen
class OpenTurn:
    turn_id: str
    label: str


@attrs.frozen
class PathChange:
    path: str
    op: Op
    kind: Area
    type: Kind = Kind.FILE
    #: In a rewind, whose work on the path is taken back.
    by: str | None = None
    #: What happened to a repository, or how long a deleted file past the quota is kept.
    summary: str | None = None
    #: In lines, if the patch has the file as text.
    added: int | None = None
    removed: int | None = None

    def with_lines_of(self, patch: str) -> "PathChange":
        hunks = "\n".join(re.findall(r"(?ms)^@@ .*?(?=^diff --git |\Z)", patch))
        if not hunks:
            return self
        return attrs.evolve(self, added=hunks.count("\n+"), removed=hunks.count("\n-"))


@attrs.frozen
class TimelineDiff:
    files: tuple[PathChange, ...]
    #: For `git apply`. Lines that begin with `#` name what it leaves out.
    patch: str
    warnings: Warnings = ()


@attrs.frozen
class NotRestored:
    path: str
    reason: str


@attrs.frozen
class Rewound:
    #: The point that the folder goes back to.
    point_id: str
    #: The folder just before the rewind.
    undo_point_id: str
    files: tuple[PathChange, ...]
    not_restored: tuple[NotRestored, ...]
    #: None after a dry run, or if nothing had to change.
    changeset_id: str | None
    warnings: Warnings = ()


@attrs.frozen
class Forgotten:
    #: The paths that the history knew at or below those that were named.
    paths: tuple[str, ...]
    contents: int
    warnings: Warnings = ()


@attrs.frozen
class Unprotected:
    """A path of which the history has no copy."""

    path: str
    kind: Area
    reason: str

    @staticmethod
    def told(found: Sequence["Unprotected"]) -> str:
        names = ["the folder" if each.path == ROOT else each.path for each in found]
        return f"the timeline has no copy of {some_of(names)} ({found[0].reason})"

    @classmethod
    def sentence(cls, found: Sequence["Unprotected"]) -> str:
        return f"T{cls.told(found)[1:]}."


@attrs.frozen
class HistoryReport:
    stored_bytes: int
    quota_bytes: int
    #: Of the deleted files past the quota that are still kept, in all workspaces.
    orphan_bytes: int
    #: How many of the folder's files had their copies read back.
    checked: int
    #: The files whose copies were damaged, and have been stored again.
    repaired: tuple[str, ...]
    #: How many stored pieces of past contents are damaged.
    damaged_past: int
    #: The files past the quota, which survive deletion but may not survive being overwritten.
    linked: tuple[str, ...]
    unprotected: tuple[Unprotected, ...]
