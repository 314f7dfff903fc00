"""`Installation`: the one owner of what all workspaces share."""

import hmac
import os
import time
from contextlib import suppress
from itertools import filterfalse, pairwise
from pathlib import Path
from typing import Final, Self

from jujucore.access import Access
from jujucore.cipher import Cipher
from jujucore.config import Settings, load_settings, machine
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import Folder, OsDisk, roots
from jujucore.ids import Clock
from jujucore.policy import Approvals, Audit, Policy, Receipts
from jujucore.registry.adoption import Adopted, Adoptions
from jujucore.registry.known_folders import KnownFolders
from jujucore.registry.remotes import Remotes
from jujucore.store import Store

STORE_FILE: Final = "juju.sqlite"
DAY: Final = 24 * 3600

_SUBFOLDERS: Final = ("contents", "jobs", "locks", "sockets", "temp")
_SWEEP_EVERY: Final = 3600


class Installation:
    """An open state folder. `settings` takes the place of its config.toml."""

    def __init__(
        self,
        config_dir: str | os.PathLike[str] | None = None,
        *,
        settings: Settings | None = None,
        clock: Clock = time.time,
    ) -> None:
        self.folder = machine.state_folder(config_dir)
        self.settings = settings or load_settings(self.folder)
        self.clock = clock
        _make_private(self.folder)
        self.store = Store(self.folder / STORE_FILE, wait_ms=self.settings.limits.store_wait_ms)
        try:
            self._open()
        except JujuError:
            self.close()
            raise

    def _open(self) -> None:
        row, clock = self.store.row("SELECT secret, upgraded_at FROM installation"), self.clock
        if row is None:
            raise JujuError(ErrorCode.STORE_ERROR, f"{self.store.path} has lost its secret.")
        self._secret = bytes(row["secret"])
        self.cipher = Cipher(self.folder)
        self.audit = Audit(self.store, clock)
        self.approvals = Approvals(self.store, self.cipher, self.audit, self.settings.limits, clock)
        self.receipts = Receipts(self.store, self.cipher, clock)
        self.known_folders = KnownFolders(self.store, self.audit, clock, row["upgraded_at"])
        self.remotes = Remotes(self.store)
        self.access = Access(
            self.store, self.audit, self.approvals, self.settings, self.folder, self.register, clock
        )
        self.adoptions = Adoptions(self.store, self.known_folders, self.access.table, self.audit)
        if self.store.format_found == 1:
            self.known_folders.note_birthmarks()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.store.close()

    def sign(self, purpose: str, message: bytes) -> str:
        """Sixteen hex digits that only this installation can make."""
        return hmac.digest(self._secret, purpose.encode() + b"\0" + message, "sha256")[:8].hex()

    def register(self, root: Path) -> str:
        """The id of the workspace at this real path, which is made if the folder is new."""
        return self.known_folders.register(root)

    def adopt(
        self,
        root: str | os.PathLike[str],
        old_path: str | os.PathLike[str] | None = None,
        *,
        allow_unsafe_root: bool = False,
    ) -> Adopted:
        """Give a folder the history, notes and trust of one that was moved, copied or replaced.

        `old_path` is where that one lay, or its workspace's id. With none, it is the one whose
        place this folder has taken. A workspace that is open on either must be opened again.
        """
        folder = roots.checked_root(root, self.folder, allow_unsafe_root)
        with self.store.transaction(durable=True):
            if (own := self.known_folders.find(folder)) and self.has_work_under_way(own):
                raise JujuError(
                    ErrorCode.BUSY,
                    "A job or an unfinished change is under way in this folder.",
                    recovery="See `juju jobs` and `juju recover`, then try again.",
                )
            return self.adoptions.adopt(folder, None if old_path is None else os.fspath(old_path))

    def policy(self, workspace_id: str) -> Policy:
        """The owner's controls over a workspace, which need not be open."""
        return Policy(workspace_id, self.store, self.approvals, self.audit)

    def is_recorded(self, root: Path) -> bool:
        """Whether the folder at this real path is a workspace that has a history."""
        workspace_id = self.known_folders.find(root)
        return workspace_id is not None and self.adoptions.is_recorded(workspace_id)

    def recorded_above(self, root: Path) -> Path | None:
        """The nearest folder above this one that has a history, within the same repository."""
        for folder, parent in pairwise((root, *root.parents)):
            if (folder / ".git").exists():
                break
            if self.is_recorded(parent):
                return parent
        return None

    def root_of(self, workspace_id: str) -> Path | None:
        """Where the workspace was last seen. Another folder may lie there now."""
        known = self.known_folders.table.get(workspace_id)
        return known.root if known else None

    def has_work_under_way(self, workspace_id: str) -> bool:
        """Whether a job or a changeset has not ended, be its process alive or dead."""
        sql = "SELECT 1 FROM work_under_way WHERE workspace_id = ? LIMIT 1"
        return self.store.row(sql, workspace_id) is not None

    def roots(self) -> dict[str, Path]:
        """The roots of the workspaces that are still where they were last seen, by id."""
        present = filter(self.known_folders.is_in_place, self.known_folders.table.all())
        return {known.workspace_id: known.root for known in present}

    def abandoned(self) -> list[str]:
        """The ids of workspaces whose folder is gone, so that nobody will open them to sweep."""
        gone = filterfalse(self.known_folders.is_in_place, self.known_folders.table.all())
        return [known.workspace_id for known in gone]

    def claim_sweep(self, workspace_id: str) -> bool:
        """Whether the caller is the one who, this hour, drops the workspace's expired data."""
        return self.known_folders.table.claim_sweep(workspace_id, self.clock(), _SWEEP_EVERY)

    def sweep(self) -> None:
        now, limits = self.clock(), self.settings.limits
        self.audit.sweep(now - limits.audit_days * DAY)
        self.receipts.sweep(now - limits.receipt_days * DAY)
        self.approvals.sweep(now - DAY)
        self.access.sweep()
        self.access.table.sweep(now - limits.receipt_days * DAY)
        self.store.shrink()


def _make_private(folder: Path) -> None:
    disk = OsDisk()
    try:
        for path in (*reversed(folder.parents), folder, *(folder / name for name in _SUBFOLDERS)):
            if not path.is_dir():
                path.mkdir(mode=0o700, exist_ok=True)
                # A journal is of no use in a folder that a power cut takes away.
                with (
                    suppress(PermissionError),
                    Folder(disk, disk.open_root(path.parent), path.parent.name) as parent,
                ):
                    parent.sync()
        if folder.stat().st_mode & 0o077:
            folder.chmod(0o700)
    except OSError as error:
        cause = "a file is in the way" if isinstance(error, FileExistsError) else error.strerror
        raise JujuError(
            ErrorCode.STORE_ERROR,
            f"The state folder {folder} cannot be used: {cause}.",
            recovery="Fix its permissions, or set JUJU_CONFIG_DIR to a folder of your own.",
        ) from error
