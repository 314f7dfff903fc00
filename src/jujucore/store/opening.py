"""Opening the store's file: refusing one that JUJU cannot use, and upgrading an older one."""

import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Final

from jujucore.errors import ErrorCode, JujuError
from jujucore.store.migrations import MIGRATIONS

if TYPE_CHECKING:
    import sqlite_utils

# The first with RETURNING, and with ON CONFLICT that names no columns.
_OLDEST_SQLITE: Final = (3, 35)
_APPLICATION_ID: Final = int.from_bytes(b"JUJU")
# A full check reads every page. In a larger store, damage is found by the query that meets it.
_CHECKED_WHOLE_UP_TO: Final = 8 * 1024 * 1024


class StoreFile:
    def __init__(self, path: Path, wait_seconds: float) -> None:
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            oldest = ".".join(map(str, _OLDEST_SQLITE))
            raise JujuError(
                ErrorCode.NOT_SUPPORTED,
                f"This Python has SQLite {sqlite3.sqlite_version}, but JUJU needs {oldest}.",
                recovery="Install JUJU with a newer Python, such as one from `uv python install`.",
            )
        self.path = path
        self._wait = wait_seconds

    def make_current(self) -> int:
        """Create or upgrade it, and give the format that it had, which is 0 for a new one."""
        if (found := self._inspect()) < len(MIGRATIONS):
            with closing(self.connect("rwc")) as db:
                self.path.chmod(0o600)
                self._set_up_file(db)
                self._take_steps(db)
        return found

    def connect(self, mode: str) -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self.path.as_uri()}?mode={mode}",
            uri=True,
            timeout=self._wait,
            isolation_level=None,
            check_same_thread=False,
        )
        connection.row_factory = sqlite3.Row
        return connection

    def version(self, db: sqlite3.Connection) -> int:
        version, application, tables = db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_user_version, pragma_application_id"
        ).fetchone()
        if tables and application != _APPLICATION_ID:
            raise self.damaged("it is some other program's database")
        if version > len(MIGRATIONS):
            raise JujuError(
                ErrorCode.STORE_ERROR,
                f"{self.path} has format {version}, from a newer JUJU; this one knows"
                f" {len(MIGRATIONS)}. It was left untouched.",
                recovery="Upgrade JUJU, or set JUJU_CONFIG_DIR to another folder.",
            )
        return int(version)

    def damaged(self, cause: str) -> JujuError:
        return JujuError(
            ErrorCode.STORE_ERROR,
            f"{self.path} cannot be used: {cause}. It was left untouched.",
            recovery="Restore it from a backup, or move it aside to start with no history.",
        )

    def _inspect(self) -> int:
        """The format version, read without changing a store that we may have to refuse."""
        if not self.path.exists():
            return 0
        # Closing a writable connection folds the log into the file, and a read-only one leaves
        # behind a log that it had to create.
        has_log = os.path.exists(f"{self.path}-wal")
        with closing(self.connect("ro" if has_log else "rw")) as db:
            version = self.version(db)
            # These versions write to check a full-text table, and so fail a sound store here.
            can_check = not (has_log and (3, 44) <= sqlite3.sqlite_version_info < (3, 45, 1))
            if can_check and self.path.stat().st_size <= _CHECKED_WHOLE_UP_TO:
                (verdict,) = db.execute("PRAGMA quick_check(1)").fetchone()
                if verdict != "ok":
                    raise self.damaged("it fails SQLite's integrity check")
            return version

    def _take_steps(self, db: sqlite3.Connection) -> None:
        database = with_sqlite_utils(db)
        db.executescript("PRAGMA fullfsync = ON; PRAGMA synchronous = FULL")
        db.executescript("PRAGMA foreign_keys = OFF; PRAGMA wal_autocheckpoint = 0")
        db.execute("BEGIN IMMEDIATE")
        # Read again under the write lock: another process may have won the race.
        for migration in MIGRATIONS[self.version(db) :]:
            try:
                migration(database)
            except sqlite3.Error:
                raise
            except Exception as error:  # The errors of sqlite-utils have no common base.
                raise self.damaged(f"it cannot be upgraded ({error})") from error
        db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
        db.commit()

    def _set_up_file(self, db: sqlite3.Connection) -> None:
        # These pragmas do not wait for a lock as other statements do.
        deadline = time.monotonic() + self._wait
        while True:
            try:
                db.execute("PRAGMA auto_vacuum = INCREMENTAL")
                db.execute("PRAGMA journal_mode = WAL").fetchall()
                return
            except sqlite3.OperationalError as error:
                if not is_busy(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)


def with_sqlite_utils(connection: sqlite3.Connection) -> "sqlite_utils.Database":
    from sqlite_utils import Database

    return Database(connection, execute_plugins=False, recursive_triggers=False)


def is_busy(error: sqlite3.Error) -> bool:
    # Python gives the extended code, such as SQLITE_BUSY_RECOVERY, whose low byte is the kind.
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
