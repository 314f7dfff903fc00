"""The real core on a simulated or a real disk, with every disk call and commit in plain view."""

import sqlite3
from contextlib import ExitStack, contextmanager
from typing import NamedTuple
from unittest import mock

from fuzz.crashes.sim_disk import SimDisk, after_power_cut, fingerprint
from jujucore import Toolbox
from jujucore.fs import Disk, OsDisk
from jujucore.history import blobs, capture, syncing
from jujucore.policy import OWNER
from jujucore.store import Store
from jujucore.store.opening import StoreFile
from tests.support import Project

SYNCS = {"sync_file", "sync_dir", "durable commit"}
ALLOCATIONS = {"create_exclusive", "write", "set_xattr", "link", "symlink", "mkdir", "commit"}
ALLOCATIONS |= {"rename", "rename_exclusive", "exchange", *SYNCS}
CHANGES = {"set_owner", "set_mode", "set_folder_mode", "set_mtime", "unlink", "rmdir", *ALLOCATIONS}
# Short contents go in chunks too, over several commits. Syncs go in several batches, and without
# threads, so that their order is fixed.
_CONSTANTS = [
    (blobs, "CHUNK_BYTES", 8),
    (capture, "CHUNK_BYTES", 8),
    (blobs, "_CHUNKS_AT_ONCE", 2),
    (syncing, "_MOST_OPEN", 3),
]


class Watcher:
    def before(self, call):
        """May raise in the call's place. True leaves out a sync."""

    def after(self, call):
        pass


class _WatchedDisk:
    def __init__(self, machine):
        def watched(name, call):
            def run(*arguments):
                result = None if machine.watcher.before(name) else call(*arguments)
                machine.watcher.after(name)
                return result

            return run

        for name in (name for name in vars(Disk) if not name.startswith("_")):
            call = getattr(machine.disk, name)
            setattr(self, name, call if name == "close" else watched(name, call))


class _WatchedStore(Store):
    machine = None
    _in_transaction = False

    @contextmanager
    def transaction(self, *, durable):
        if self._in_transaction or self.machine is None:
            with super().transaction(durable=durable):
                yield
            return
        name, self._in_transaction = "durable commit" if durable else "commit", True
        try:
            with super().transaction(durable=durable):
                yield
                try:
                    durable = not self.machine.watcher.before(name) and durable
                except OSError as error:
                    raise sqlite3.OperationalError(error.strerror) from None
        finally:
            self._in_transaction = False
        self._committed(durable)
        self.machine.watcher.after(name)

    def write(self, *arguments):
        """Alone, a statement is a commit too."""
        with self.transaction(durable=False):
            return super().write(*arguments)

    def insert(self, table, **columns):
        with self.transaction(durable=False):
            return super().insert(table, **columns)

    def _committed(self, durable):
        pass


class _SimStore(_WatchedStore):
    """SQLite in memory. As in WAL mode, a power cut takes any number of the last lazy commits."""

    def __init__(self, path, *, wait_ms):
        self._sqlite = _in_memory()
        self._sqlite.execute("PRAGMA page_size = 512")
        #: The whole database after each commit, from the last durable one on.
        self.images = ()
        with mock.patch.object(StoreFile, "make_current", self._make_current):
            super().__init__(path, wait_ms=wait_ms)

    def load(self, images):
        self.images = images
        # Some SQLite versions crash in json_each on a connection whose database was swapped.
        self._sqlite.close()
        self._sqlite = _in_memory()
        self._sqlite.deserialize(images[-1])

    def close(self):
        self._sqlite.close()

    def _committed(self, durable):
        self.images = (*(() if durable else self.images), self._sqlite.serialize())

    def _make_current(self):
        self._file._take_steps(self._sqlite)
        self._sqlite.execute("PRAGMA foreign_keys = ON")
        self._committed(durable=True)
        return 0

    def _borrow(self):
        return self._sqlite

    def _give_back(self, db):
        pass


def _in_memory():
    connection = sqlite3.connect(":memory:", isolation_level=None)
    connection.row_factory = sqlite3.Row
    connection.execute("PRAGMA foreign_keys = ON")
    return connection


class RealMachine(ExitStack):
    """Open while it is entered, and ready to be entered again, as by a new process."""

    store_class = _WatchedStore

    def __init__(self, base, settings, disk=None):
        super().__init__()
        self.base, self.settings, self.disk = base, settings, disk or OsDisk()
        self.root, self.watcher = base / "project", Watcher()

    def __enter__(self):
        for module, name, value in _CONSTANTS:
            self.enter_context(mock.patch.object(module, name, value))
        project = self.enter_context(Project(self.base))
        with mock.patch("jujucore.installation.Store", self.store_class):
            self.ws = project.open(disk=_WatchedDisk(self), **self.settings)
        self.ws.installation.store.machine = self
        self.tools = Toolbox(self.ws, principal=OWNER)
        return self

    @property
    def changes(self):
        return self.ws.changes

    def sync_files(self):
        """A kill loses nothing that was written, so a real disk needs no sync."""

    @contextmanager
    def watched_by(self, watcher):
        previous, self.watcher = self.watcher, watcher
        try:
            yield watcher
        finally:
            self.watcher = previous


class Moment(NamedTuple):
    """All that outlives a killed process: what is on the disk, and what is on its way there."""

    inodes: dict
    images: tuple

    def after_power_cut(self, choose):
        return Moment(after_power_cut(self.inodes, choose), (choose(self.images),))

    @property
    def fingerprint(self):
        return hash((fingerprint(self.inodes), self.images))


class SimMachine(RealMachine):
    """Loading a moment is a restart: the history's objects are made anew."""

    store_class = _SimStore

    def __init__(self, base, settings, **disk):
        super().__init__(base, settings, SimDisk(**disk))

    def now(self):
        return Moment(dict(self.disk.inodes), self.ws.installation.store.images)

    def load(self, moment):
        self.disk.inodes = dict(moment.inodes)
        self.ws.installation.store.load(moment.images)
        for name in ("changes", "timeline"):
            vars(self.ws).pop(name, None)

    def sync_files(self):
        self.disk.sync_all()

    def sync_all(self):
        self.sync_files()
        self.ws.installation.store._committed(durable=True)
