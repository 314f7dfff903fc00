"""Connections and transactions on the one SQLite file.

sqlite-utils does the migrations, and the row work behind `Store.table`. Importing it would make a
`juju call` half as long again, so the everyday tools and the opening of a workspace use raw SQL.
"""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final, TypeAlias, TypeVar

from jujucore.errors import ErrorCode, JujuError
from jujucore.store.disk_reserve import RESERVE_BYTES, DiskReserve
from jujucore.store.locks import state_is_gone
from jujucore.store.opening import StoreFile, is_busy, with_sqlite_utils

if TYPE_CHECKING:
    import sqlite_utils

Connection: TypeAlias = sqlite3.Connection
Row: TypeAlias = sqlite3.Row
_T = TypeVar("_T")

_IDLE_CONNECTIONS: Final = 4
_PAGE_BYTES: Final = 4096
_CHECKPOINT_PAST_BYTES: Final = 16 * 1024 * 1024
_SHORTEST_LOG: Final = RESERVE_BYTES // 8
_PRAGMAS: Final = (
    "foreign_keys = ON",
    "fullfsync = ON",
    "synchronous = NORMAL",
    # Some builds overwrite all that is deleted, and so need as much room in the log to delete it.
    "secure_delete = FAST",
    # See `Store._checkpoint_if_due`. A log that starts over is cut back, so its size tells when.
    "wal_autocheckpoint = 0",
    f"journal_size_limit = {_CHECKPOINT_PAST_BYTES}",
)


class Store:
    """The store, which threads and processes can share. Every failure is a `STORE_ERROR`."""

    def __init__(self, path: Path, *, wait_ms: int) -> None:
        self.path = path
        self._log = f"{path}-wal"
        self._opened_files: tuple[object, ...] | None = None
        self._wait = wait_ms / 1000
        self._file = StoreFile(path, self._wait)
        self._idle: list[Connection] = []
        self._pool_lock = threading.Lock()
        self._thread = threading.local()
        self._closed = False
        self.reserve = DiskReserve(path.parent)
        self.reserve.release_if_needed()
        try:
            with self._errors():
                #: The format that it had before this opening, or 0 for a new store.
                self.format_found = self._file.make_current()
            # An idle connection keeps both files open from here on, so no other gets their inodes.
            self._using(self._file.version)
            self._opened_files = self._files()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        with self._pool_lock:
            self._closed = True
            while self._idle:
                self._idle.pop().close()

    @property
    def is_gone(self) -> bool:
        """Whether its files were removed or replaced. Open connections would not notice."""
        return self._opened_files not in (None, self._files())

    @contextmanager
    def transaction(self, *, durable: bool) -> Iterator[None]:
        """Make this thread's statements one write. Inside another transaction, join that one.

        A `durable` commit syncs the log, and with it every commit before it. Any other survives a
        crash of the process, but may be lost in a power cut.
        """
        if getattr(self._thread, "db", None):
            yield
            return
        with self._errors():
            db = self._thread.db = self._borrow()
            try:
                if durable:
                    self.reserve.release_if_needed()
                    db.execute("PRAGMA synchronous = FULL")
                # A deferred BEGIN fails at once, with no wait, if another writer comes in between.
                db.execute("BEGIN IMMEDIATE")
                yield
                db.commit()
            finally:
                self._thread.db = None
                db.rollback()
                if durable:
                    db.execute("PRAGMA synchronous = NORMAL")
                self._give_back(db)
        self._checkpoint_if_due()

    def rows(self, sql: str, *parameters: Any) -> list[Row]:
        return self._using(lambda connection: connection.execute(sql, parameters).fetchall())

    def lenient_rows(self, sql: str, *parameters: Any) -> list[Row]:
        """Read rows with U+FFFD for bad UTF-8, so that one damaged row does not fail the rest."""

        def read(connection: Connection) -> list[Row]:
            connection.text_factory = lambda raw: raw.decode(errors="replace")
            try:
                return connection.execute(sql, parameters).fetchall()
            finally:
                connection.text_factory = str

        return self._using(read)

    def row(self, sql: str, *parameters: Any) -> Row | None:
        return next(iter(self.rows(sql, *parameters)), None)

    def write(self, sql: str, *parameters: Any) -> int:
        """Run a statement that changes rows, and count them."""
        return self._using(lambda connection: connection.execute(sql, parameters).rowcount)

    def write_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with self.transaction(durable=False):
            self._using(lambda connection: connection.executemany(sql, rows))

    def insert(self, table: str, **columns: Any) -> int:
        """Add a row, and give its rowid."""
        sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        values = list(columns.values())
        return self._using(lambda connection: connection.execute(sql, values).lastrowid or 0)

    def table(self, name: str) -> "Table":
        return Table(self, name)

    def check_whole(self) -> int:
        """Read every page and index, and give the format version."""
        if self.rows("PRAGMA integrity_check(1)")[0][0] != "ok":
            raise self._file.damaged("it fails SQLite's integrity check")
        return self._using(self._file.version)

    def shrink(self) -> None:
        """Give back to the disk the space that deleted rows have left."""
        pages = left = self.rows("PRAGMA freelist_count")[0][0]
        while left > 0:
            # Pages move through the log, so a short disk takes small steps.
            step = self._longest_log() // _PAGE_BYTES
            with self._errors(), self._borrowed() as db:
                # Only a script is run to its end; `execute` would free a single page.
                db.executescript(f"PRAGMA incremental_vacuum({step})")
            self._checkpoint_if_due()
            left -= step
        if pages * _PAGE_BYTES > _SHORTEST_LOG:
            self._truncate_log()

    def truncate_log(self, *, only_if_grown: bool = False) -> None:
        """Copy a long log into the file and give its room back, unless another process is at work.

        The file must not have much growing left to do. On a full disk it could not, and a log
        that is not copied cannot start over.
        """
        if (size := self._log_size()) <= _SHORTEST_LOG:
            return
        is_long = size > _CHECKPOINT_PAST_BYTES // 4 and not only_if_grown
        with suppress(OSError):
            growth = self.rows("PRAGMA page_count")[0][0] * _PAGE_BYTES - self.path.stat().st_size
            if is_long or growth > RESERVE_BYTES // 2:
                self._truncate_log()

    @contextmanager
    def erasing(self) -> Iterator[None]:
        """One transaction, whose deleted rows are overwritten in the file and its log."""
        with self.transaction(durable=True):
            self.rows("PRAGMA secure_delete = ON")
            try:
                yield
            finally:
                self.rows("PRAGMA secure_delete = FAST")
        self.shrink()
        self._truncate_log()

    def _log_size(self) -> int:
        with suppress(OSError):
            return os.stat(self._log).st_size
        return 0

    def _longest_log(self) -> int:
        return int(max(min(self.reserve.free_bytes() / 4, _CHECKPOINT_PAST_BYTES), _SHORTEST_LOG))

    def _truncate_log(self) -> None:
        # The copying is done under the write lock, so this checkpoint has nothing left to copy.
        with suppress(sqlite3.Error, JujuError):
            self._checkpoint()
            with self._borrowed() as db:
                db.execute("PRAGMA busy_timeout = 100")
                try:
                    db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
                finally:
                    db.execute(f"PRAGMA busy_timeout = {int(self._wait * 1000)}")

    def _using(self, work: Callable[[Connection], _T]) -> _T:
        """Run `work` in this thread's transaction, or else outside any, which is not durable."""
        held: Connection | None = getattr(self._thread, "db", None)
        try:
            db = held or self._borrow()
            try:
                changes_before = db.total_changes
                result = work(db)
                has_written = db.total_changes != changes_before
            finally:
                if not held:
                    self._give_back(db)
        except (sqlite3.Error, UnicodeEncodeError):
            with self._errors():
                raise
        if has_written and not held:
            self._checkpoint_if_due()
        return result

    def _checkpoint_if_due(self) -> None:
        """Copy a long log into the file, while a second connection holds the write lock.

        Before 3.51.3, SQLite can lose commits if one starts the log over while a checkpoint
        begins (sqlite.org/wal.html#walresetbug). Its automatic checkpoints take no write lock, and
        an explicit one goes on without the lock if it cannot get it. The checkpoint at closing
        needs no such care: it runs only under an exclusive lock on the whole file.
        """
        # The commit before this stands, and the next one tries again.
        if (size := self._log_size()) > _CHECKPOINT_PAST_BYTES:
            with suppress(sqlite3.Error, JujuError):
                self._checkpoint()
        elif size > _SHORTEST_LOG and size > self._longest_log():
            self._truncate_log()

    def _checkpoint(self) -> None:
        with self._borrowed() as writer, self._borrowed() as copier:
            writer.execute("BEGIN IMMEDIATE")
            copier.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    @contextmanager
    def _borrowed(self) -> Iterator[Connection]:
        db = self._borrow()
        try:
            yield db
        finally:
            db.rollback()
            self._give_back(db)

    def _files(self) -> tuple[object, ...]:
        try:
            file, log = os.stat(self.path), os.stat(self._log)
        except OSError:
            return ()
        return file.st_dev, file.st_ino, log.st_ino

    def _borrow(self) -> Connection:
        is_gone = self.is_gone
        with self._pool_lock:
            if self._closed:
                raise JujuError(ErrorCode.STALE_WORKSPACE, "The workspace is closed.")
            if is_gone:
                raise state_is_gone()
            if self._idle:
                return self._idle.pop()
        db = self._file.connect("rw")
        for pragma in _PRAGMAS:
            db.execute(f"PRAGMA {pragma}")
        return db

    def _give_back(self, db: Connection) -> None:
        with self._pool_lock:
            if not self._closed and len(self._idle) < _IDLE_CONNECTIONS:
                self._idle.append(db)
                return
        db.close()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except UnicodeEncodeError:
            raise JujuError(ErrorCode.INVALID_INPUT, "The text is not valid Unicode.") from None
        except sqlite3.Error as error:
            if type(error) is sqlite3.DatabaseError:
                raise self._file.damaged(str(error)) from error
            if is_busy(error):
                raise JujuError(
                    ErrorCode.STORE_ERROR,
                    f"Another program has kept {self.path} locked for longer than the limit"
                    " storeWaitMs.",
                    recovery="Try again in a moment; the owner can close that program.",
                    detail={"storeIsLocked": True},
                ) from error
            if self.reserve.free_bytes() < _SHORTEST_LOG:
                raise JujuError(
                    ErrorCode.STORE_ERROR,
                    f"{self.path} failed, and its disk is full ({error}).",
                    recovery="Free some room on that disk, and try again.",
                ) from error
            raise JujuError(ErrorCode.STORE_ERROR, f"{self.path} failed: {error}.") from error


class Table:
    """The rows of one table, through sqlite-utils. `equal` names columns and their values."""

    def __init__(self, store: Store, name: str) -> None:
        self._store = store
        self._name = name

    def rows(self, order_by: str | None = None, **equal: Any) -> list[dict[str, Any]]:
        return self._read(lambda table: list(table.rows_where(_where(equal), equal, order_by)))

    def row(self, **equal: Any) -> dict[str, Any] | None:
        return next(iter(self.rows(**equal)), None)

    def insert(self, **columns: Any) -> None:
        self._write(lambda table: table.insert(columns))

    def replace(self, **columns: Any) -> None:
        self._write(lambda table: table.insert(columns, replace=True))

    def update(self, key: str, /, **columns: Any) -> None:
        """Change the row with this primary key, if it is still there."""
        from sqlite_utils.db import NotFoundError

        with suppress(NotFoundError):
            self._write(lambda table: table.update(key, columns))

    def delete(self, **equal: Any) -> None:
        self._write(lambda table: table.delete_where(_where(equal), equal))

    def _write(self, work: Callable[["sqlite_utils.db.Table"], object]) -> None:
        # Left to itself, sqlite-utils would begin a deferred transaction.
        with self._store.transaction(durable=False):
            self._read(work)

    def _read(self, work: Callable[["sqlite_utils.db.Table"], _T]) -> _T:
        def on_table(connection: Connection) -> _T:
            table = with_sqlite_utils(connection).table(self._name)
            # It would read a lost table as empty, and make it anew without its constraints.
            if not table.exists():
                raise sqlite3.OperationalError(f"no such table: {self._name}")
            return work(table)

        return self._store._using(on_table)


def _where(equal: Iterable[str]) -> str:
    return " AND ".join(f"{column} = :{column}" for column in equal)
