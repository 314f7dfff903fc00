"""Which workspace a folder is. Everything that JUJU keeps hangs on the id that this gives.

The id goes with the folder and not with its path: a folder that is renamed keeps it, and a copy,
or another folder at the old path, gets a new one.
"""

import os
from pathlib import Path
from typing import Final

import attrs

from jujucore.config import Trust
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs.folder_identity import birthmark, is_surely_same, may_be_same, parts_of
from jujucore.ids import Clock
from jujucore.policy.audit import Audit
from jujucore.store import Store

_SET_ASIDE: Final = ""


@attrs.frozen
class KnownFolder:
    workspace_id: str
    #: Where it was last seen.
    root: Path
    #: None for a workspace of store format 1 whose folder has not been seen since.
    birthmark: str | None

    @property
    def is_set_aside(self) -> bool:
        return self.birthmark == _SET_ASIDE


class KnownFolders:
    def __init__(self, store: Store, audit: Audit, clock: Clock) -> None:
        self._store = store
        self._audit = audit
        self._clock = clock

    def get(self, workspace_id: str) -> KnownFolder | None:
        return next(iter(self._select("id = ?", workspace_id)), None)

    def all(self) -> list[KnownFolder]:
        """Every workspace that was ever opened, oldest first."""
        return self._select("TRUE")

    def is_in_place(self, known: KnownFolder) -> bool:
        """Whether the folder at its root is still the same one."""
        return self._fits(known, birthmark(known.root))

    def find(self, root: Path) -> str | None:
        """The id of the folder at this real path, if it is known. Nothing is written."""
        mark = birthmark(root)
        known = self._match(root, mark) if mark else None
        return known.workspace_id if known else None

    def register(self, root: Path) -> str:
        """The folder's id. A folder that is new starts out in the strictest trust mode."""
        mark = self._mark_of(root)
        # Look before writing, so that the usual answer waits for no lock.
        known = self._match(root, mark)
        if known and known.root == root and known.birthmark:
            return known.workspace_id
        with self._store.transaction(durable=False):
            if (known := self._match(root, mark)) is None:
                return self._add(root, mark)
            # One folder has two paths through a bind mount, or on a disk that ignores letter case.
            place = known.root if _is_one_folder(known.root, root) else root
            self._place(known.workspace_id, place, mark)
            if place != known.root:
                self._audit.record_decision(known.workspace_id, "move", str(root))
            return known.workspace_id

    def note_birthmarks(self) -> None:
        """Record which folders the workspaces of format 1 are, before any of them can move."""
        for known in self._select("birthmark IS NULL"):
            mark = birthmark(known.root)
            if mark and self._fits(known, mark):
                self._place(known.workspace_id, known.root, mark)

    def reassign(self, workspace_id: str, root: Path) -> str:
        """Make the folder at `root` this workspace, in place of the one that it was.

        Gives its birthmark. The open approvals lapse, as they were given for another folder.
        """
        mark = self._mark_of(root)
        with self._store.transaction(durable=True):
            while former := self._match(root, mark):
                self._place(former.workspace_id, root, _SET_ASIDE)
            self._place(workspace_id, root, mark)
            sql = "UPDATE workspaces SET policy_version = policy_version + 1 WHERE id = ?"
            self._store.write(sql, workspace_id)
        return mark

    def _match(self, root: Path, mark: str) -> KnownFolder | None:
        alike = f"{parts_of(mark).inode}:%"
        near = self._select("root = ? OR birthmark LIKE ?", os.fsencode(root), alike)
        for known in reversed(near):
            if known.root == root and self._fits(known, mark):
                return known
        for known in near:
            if may_be_same(known.birthmark, mark) and _is_one_folder(known.root, root):
                return known
            # A snapshot of a disk has the birthmarks of its original, and is a copy all the same.
            if is_surely_same(known.birthmark, mark) and not self.is_in_place(known):
                return known
        return None

    def _fits(self, known: KnownFolder, mark: str | None) -> bool:
        if mark is None or known.birthmark is not None:
            return may_be_same(known.birthmark, mark)
        (upgraded_at,) = self._store.rows("SELECT upgraded_at FROM installation")[0]
        return bool(float(parts_of(mark).birth or 0) <= upgraded_at)

    def _mark_of(self, root: Path) -> str:
        if (mark := birthmark(root)) is None:
            raise JujuError(ErrorCode.IO_ERROR, f"{root} cannot be opened.")
        return mark

    def _add(self, root: Path, mark: str) -> str:
        workspace_id = f"ws_{os.urandom(8).hex()}"
        self._store.insert(
            "workspaces",
            id=workspace_id,
            root=os.fsencode(root),
            birthmark=mark,
            trust=Trust.INSPECT.value,
            policy_version=1,
            swept_at=self._clock(),
            stored_bytes=0,
            checkpoint_at=0,
            checkpoint_number=0,
            is_disabled=0,
        )
        return workspace_id

    def _place(self, workspace_id: str, root: Path, mark: str) -> None:
        sql = "UPDATE workspaces SET root = ?, birthmark = ? WHERE id = ?"
        self._store.write(sql, os.fsencode(root), mark, workspace_id)

    def _select(self, where: str, *parameters: object) -> list[KnownFolder]:
        sql = f"SELECT id, root, birthmark FROM workspaces WHERE {where} ORDER BY rowid"
        rows = self._store.rows(sql, *parameters)
        return [KnownFolder(row[0], Path(os.fsdecode(row[1])), row[2]) for row in rows]


def _is_one_folder(one: Path, other: Path) -> bool:
    """A link that was left at the old path does not count."""
    try:
        return birthmark(one) is not None and one.samefile(other)
    except OSError:
        return False
