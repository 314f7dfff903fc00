"""Which workspace a folder is. Everything that JUJU keeps hangs on the id that this gives.

The id goes with the folder and not with its path: a folder that is renamed keeps it, and a copy,
or another folder at the old path, gets a new one.
"""

from pathlib import Path

from jujucore.errors import ErrorCode, JujuError
from jujucore.fs.folder_identity import birthmark, is_surely_same, may_be_same, parts_of
from jujucore.ids import Clock
from jujucore.policy.audit import Audit
from jujucore.policy.workspace_table import SET_ASIDE, KnownFolder, WorkspaceTable
from jujucore.store import Store


class KnownFolders:
    def __init__(self, store: Store, audit: Audit, clock: Clock, upgraded_at: float) -> None:
        self.table = WorkspaceTable(store)
        self._store = store
        self._audit = audit
        self._clock = clock
        self._upgraded_at = upgraded_at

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
                return self.table.add(root, mark, self._clock())
            # One folder has two paths through a bind mount, or on a disk that ignores letter case.
            place = known.root if _is_one_folder(known.root, root) else root
            self.table.set_folder(known.workspace_id, place, mark)
            if place != known.root:
                self._audit.record_decision(known.workspace_id, "move", str(root))
            return known.workspace_id

    def note_birthmarks(self) -> None:
        """Record which folders the workspaces of format 1 are, before any of them can move."""
        for known in self.table.all():
            mark = birthmark(known.root) if known.birthmark is None else None
            if mark and self._fits(known, mark):
                self.table.set_folder(known.workspace_id, known.root, mark)

    def reassign(self, workspace_id: str, root: Path) -> str:
        """Make the folder at `root` this workspace, in place of the one that it was.

        It returns the birthmark. The open approvals lapse, as they were given for another folder.
        """
        mark = self._mark_of(root)
        with self._store.transaction(durable=True):
            while former := self._match(root, mark):
                self.table.set_folder(former.workspace_id, root, SET_ASIDE)
            self.table.set_folder(workspace_id, root, mark)
            self.table.expire_approvals(workspace_id)
        return mark

    def _match(self, root: Path, mark: str) -> KnownFolder | None:
        near = self.table.with_root_or_inode(root, parts_of(mark).inode)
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
        return float(parts_of(mark).birth or 0) <= self._upgraded_at

    def _mark_of(self, root: Path) -> str:
        if (mark := birthmark(root)) is None:
            raise JujuError(ErrorCode.IO_ERROR, f"{root} cannot be opened.")
        return mark


def _is_one_folder(one: Path, other: Path) -> bool:
    """Whether two paths are one folder. A link that was left at the old path does not count."""
    try:
        return birthmark(one) is not None and one.samefile(other)
    except OSError:
        return False
