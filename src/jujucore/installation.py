"""`Installation`: the one owner of what all workspaces share."""

import hmac
import os
import time
from pathlib import Path
from typing import Final, Self

from jujucore.config import Settings, Trust, load_settings, machine
from jujucore.errors import ErrorCode, JujuError
from jujucore.marks import Clock
from jujucore.policy import Approvals, Audit, Receipts
from jujucore.store import Store

STORE_FILE: Final = "juju.sqlite"
DAY: Final = 24 * 3600

_SUBFOLDERS: Final = ("contents", "jobs", "locks")
_SWEEP_EVERY: Final = 3600


class Installation:
    """A state folder, opened. `settings` stands in for its config.toml."""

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
        self.audit = Audit(self.store, clock)
        self.approvals = Approvals(self.store, self.audit, self.settings.limits, clock)
        self.receipts = Receipts(self.store, clock)
        try:
            self._secret = self._read_secret()
        except JujuError:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.store.close()

    def sign(self, purpose: str, message: bytes) -> str:
        """Sixteen hex digits that only this installation can make."""
        return hmac.digest(self._secret, purpose.encode() + b"\0" + message, "sha256")[:8].hex()

    def workspace_id(self, root: Path) -> str:
        """Stable for a real path, and silent about it."""
        return f"ws_{self.sign('workspace', os.fsencode(root))}"

    def register(self, root: Path) -> str:
        """The id of the workspace at `root`, which starts out in the strictest trust mode."""
        workspace_id = self.workspace_id(root)
        if self.root_of(workspace_id) is None:
            self.store.write(
                "INSERT OR IGNORE INTO workspaces VALUES (?, ?, ?, 1, ?)",
                *(workspace_id, os.fsencode(root), Trust.INSPECT.value, self.clock()),
            )
        return workspace_id

    def root_of(self, workspace_id: str) -> Path | None:
        row = self.store.row("SELECT root FROM workspaces WHERE id = ?", workspace_id)
        return Path(os.fsdecode(row["root"])) if row else None

    def claim_sweep(self, workspace_id: str) -> bool:
        """True for one caller an hour, who is then to drop what is past its keeping."""
        now = self.clock()
        due = "FROM workspaces WHERE id = ? AND abs(swept_at - ?) >= ?"
        # Look before writing, so that the usual answer waits for no lock.
        return bool(
            self.store.row(f"SELECT id {due}", workspace_id, now, _SWEEP_EVERY)
            and self.store.write(
                f"UPDATE workspaces SET swept_at = ? WHERE id IN (SELECT id {due})",
                *(now, workspace_id, now, _SWEEP_EVERY),
            )
        )

    def sweep(self) -> None:
        now, limits = self.clock(), self.settings.limits
        self.audit.sweep(now - limits.audit_days * DAY)
        self.receipts.sweep(now - limits.receipt_days * DAY)
        self.approvals.sweep(now - DAY)

    def _read_secret(self) -> bytes:
        row = self.store.row("SELECT secret FROM installation")
        if row is None:
            raise JujuError(ErrorCode.STORE_ERROR, f"{self.store.path} has lost its secret.")
        return bytes(row["secret"])


def _make_private(folder: Path) -> None:
    try:
        for path in (folder, *(folder / name for name in _SUBFOLDERS)):
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
        if folder.stat().st_mode & 0o077:
            folder.chmod(0o700)
    except OSError as error:
        raise JujuError(
            ErrorCode.STORE_ERROR,
            f"The state folder {folder} cannot be used: {error.strerror}.",
            recovery="Mend its permissions, or set JUJU_CONFIG_DIR to a folder of your own.",
        ) from error
