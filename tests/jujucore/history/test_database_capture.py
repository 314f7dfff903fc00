"""A SQLite database is recorded whole, whatever its program writes meanwhile."""

import errno
import sqlite3
import sys
from contextlib import closing, suppress

import pytest

from jujucore.fs import OsDisk
from jujucore.tree import snapshot

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells what is open")


class BusyDisk(OsDisk):
    """Runs `act` whenever a read goes on into a later chunk of a file."""

    def act(self):
        pass

    def read(self, file, size, offset):
        if offset:
            self.act()
        return super().read(file, size, offset)


def connect(project):
    return closing(sqlite3.connect(project.root / "db", isolation_level=None, timeout=0))


def fill(db, journal):
    """The counter stands at both ends of the file, and the two are always equal."""
    db.executescript(
        f"PRAGMA journal_mode={journal}; CREATE TABLE first AS SELECT 0 n;"
        " CREATE TABLE filling AS SELECT zeroblob(1500000); CREATE TABLE last AS SELECT 0 n;"
        " PRAGMA wal_checkpoint(TRUNCATE)"
    )


def count_up(db):
    with suppress(sqlite3.OperationalError):
        db.executescript(
            "BEGIN; UPDATE first SET n = n + 1; UPDATE last SET n = n + 1; COMMIT;"
            " PRAGMA wal_checkpoint(TRUNCATE)"
        )
    db.rollback()


def counters(db):
    return db.execute("SELECT * FROM first, last").fetchone()


def delete(project):
    for file in project.root.glob("db*"):
        file.unlink()


@pytest.mark.parametrize("journal", ["wal", "delete", "persist"])
def test_one_that_is_written_during_every_copy_comes_back_whole(project, journal):
    ws = project.open(disk=(disk := BusyDisk()))
    with connect(project) as live:
        fill(live, journal)
        disk.act = lambda: count_up(live)
        ws.timeline.mark("busy")
        del disk.act
        assert not ws.timeline.recorder.unprotected
    delete(project)
    assert not ws.timeline.rewind("busy").not_restored
    with connect(project) as db:
        first, last = counters(db)
    assert first == last > 0


def test_a_log_that_begins_during_the_copy_is_recorded_with_it(project):
    ws = project.open(disk=(disk := BusyDisk()))
    with connect(project) as db:
        fill(db, "wal")
    with connect(project) as live:
        disk.act = lambda: live.execute("UPDATE first SET n = 1")
        ws.timeline.mark("busy")
        del disk.act
    delete(project)
    ws.timeline.rewind("busy")
    with connect(project) as db:
        assert counters(db) == (1, 0)


def test_a_quiet_one_is_not_locked_and_one_that_cannot_be_is_unprotected(project):
    ws, tries = project.open(disk=(disk := BusyDisk())), []

    def refuse(*arguments):
        tries.append(arguments)
        raise OSError(errno.ENOLCK, "no locks")

    disk.lock_shared = refuse
    with connect(project) as live:
        fill(live, "delete")
        ws.timeline.mark()
        assert not tries
        count_up(live)
        disk.act = lambda: count_up(live)
        ws.timeline.mark("busy")
        del disk.act
        assert [each.path for each in ws.timeline.recorder.unprotected] == ["db"]
    delete(project)
    assert [each.path for each in ws.timeline.rewind("busy").not_restored] == ["db"]


def test_a_change_of_the_logs_index_that_no_stat_shows_holds_up_no_rewind(project, ws, monkeypatch):
    monkeypatch.setattr(snapshot, "TIMESTAMP_GRAIN_NS", 0)
    with connect(project) as live:
        fill(live, "wal")
        ws.timeline.mark("before")
        live.execute("UPDATE first SET n = 1")
        assert not ws.timeline.rewind("before").not_restored
    with connect(project) as db:
        assert counters(db) == (0, 0)


@pytest.mark.parametrize("ignored", ["db*", ""])
def test_a_read_makes_no_point_and_stops_no_undo(project, ws, ignored):
    project.write({".gitignore": ignored})
    with connect(project) as live:
        fill(live, "wal")
        with ws.timeline.turn() as turn:
            live.execute("UPDATE first SET n = 1")
        newest = ws.timeline.mark().point_id
        assert counters(live) == (1, 0)
        assert ws.timeline.mark().point_id == newest
        ws.timeline.undo(turn.turn_id)
    with connect(project) as db:
        assert counters(db) == (0, 0)


def test_a_program_that_still_has_the_deleted_database_open_is_named(project, ws):
    with connect(project) as live:
        fill(live, "delete")
        with ws.timeline.turn():
            delete(project)
        assert "has db open" in ws.timeline.rewind().warnings[0]
