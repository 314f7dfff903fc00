"""A SQLite database is recorded whole, whatever its program writes meanwhile."""

import errno
import fcntl
import os
import sqlite3
import struct
import sys
from contextlib import closing, suppress
from subprocess import PIPE, Popen

import pytest

from jujucore.fs import OsDisk
from jujucore.history import database_copying
from jujucore.tree import snapshot

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells what is open")

IMPORT = """
import sqlite3, sys
db = sqlite3.connect("db", isolation_level=None)
db.executescript(
    f"PRAGMA locking_mode=exclusive; PRAGMA journal_mode={sys.argv[1]}; PRAGMA cache_size=2;"
    " BEGIN; UPDATE first SET n = 1"
)
for _ in sys.stdin:
    db.execute("INSERT INTO filling VALUES (randomblob(50000))")
    print(flush=True)
"""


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
        " CREATE TABLE filling AS SELECT zeroblob(1500000) bytes;"
        " CREATE TABLE last AS SELECT 0 n;"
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


def test_one_that_neither_rests_nor_can_be_locked_is_unprotected(project):
    ws = project.open(disk=(disk := BusyDisk()))

    def refuse(*arguments):
        raise OSError(errno.ENOLCK, "no locks")

    disk.lock_shared = refuse
    with connect(project) as live:
        fill(live, "delete")
        ws.timeline.mark()
        assert not ws.timeline.recorder.unprotected
        count_up(live)
        disk.act = lambda: count_up(live)
        ws.timeline.mark("busy")
        del disk.act
        assert [each.path for each in ws.timeline.recorder.unprotected] == ["db"]
    delete(project)
    assert [each.path for each in ws.timeline.rewind("busy").not_restored] == ["db"]


@pytest.mark.parametrize("journal", ["delete", "wal", "memory"])
def test_a_transaction_that_is_under_way_is_not_recorded_by_halves(project, monkeypatch, journal):
    monkeypatch.setattr(database_copying, "_WAIT_SECONDS", 0)
    ws, pipes = project.open(disk=(disk := BusyDisk())), {"stdin": PIPE, "stdout": PIPE}
    with connect(project) as db:
        fill(db, journal)
    with Popen([sys.executable, "-c", IMPORT, journal], cwd=project.root, **pipes) as importer:

        def write_more():
            os.write(importer.stdin.fileno(), b"\n")
            assert importer.stdout.readline()

        write_more()
        if journal != "memory":
            disk.act = write_more
        ws.timeline.mark("busy")
        vars(disk).pop("act", None)
    delete(project)
    missing = [each.path for each in ws.timeline.rewind("busy").not_restored]
    assert missing == (["db"] if journal == "memory" else [])
    if not missing:
        with connect(project) as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert counters(db) == (0, 0)


@pytest.mark.parametrize("journal", ["off", "memory", "delete"])
@pytest.mark.parametrize("before", ["", "PRAGMA journal_mode=truncate; CREATE TABLE old(a)"])
def test_a_paused_import_comes_back_sound_or_is_named(project, ws, monkeypatch, before, journal):
    monkeypatch.setattr(database_copying, "_WAIT_SECONDS", 0)
    with connect(project) as db:
        db.executescript(before)
    with connect(project) as live:
        live.executescript(
            f"PRAGMA journal_mode={journal}; PRAGMA cache_size=2;"
            " BEGIN; CREATE TABLE filling AS SELECT zeroblob(500000)"
        )
        ws.timeline.mark("paused")
        unprotected = [each.path for each in ws.timeline.recorder.unprotected]
        live.commit()
    assert unprotected == ([] if journal == "delete" else ["db"])
    delete(project)
    if not ws.timeline.rewind("paused").not_restored:
        with connect(project) as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert (journal, db.execute("PRAGMA table_info(filling)").fetchall()) == ("delete", [])


@pytest.mark.parametrize("journal", ["delete", "truncate", "wal"])
def test_one_that_rests_under_an_exclusive_lock_is_recorded(project, ws, journal):
    with connect(project) as live:
        live.execute("PRAGMA locking_mode=exclusive")
        fill(live, journal)
        ws.timeline.mark()
        assert not ws.timeline.recorder.unprotected


def test_the_copies_that_are_made_in_vain_push_nothing_out_of_the_history(project):
    ws = project.open(disk=(disk := BusyDisk()), limits={"history_bytes": 6_000_000})
    project.write({"data": (data := os.urandom(3_000_000))})
    ws.timeline.mark("start")
    (project.root / "data").unlink()
    ws.timeline.mark()
    with connect(project) as live:
        fill(live, "delete")
        live.execute(scramble := "UPDATE filling SET bytes = randomblob(1500000)")

        def write():
            with suppress(sqlite3.OperationalError):
                live.execute(scramble)

        disk.act = write
        ws.timeline.mark()
        del disk.act
    assert not ws.timeline.recorder.past_quota
    assert ws.changes.stored.blobs.size < 5_000_000
    ws.timeline.rewind("start", paths=["data"])
    assert project.files()["data"] == data


def test_another_makers_database_is_recorded_although_it_is_locked(project, ws):
    project.write({"data.db": "1" * 4096})
    with (project.root / "data.db").open("r+b") as file:
        fcntl.fcntl(file, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", fcntl.F_WRLCK, 0, 0, 0, 0))
        ws.timeline.mark()
    assert not ws.timeline.recorder.unprotected


def test_a_file_that_is_only_named_like_a_logs_index_is_recorded(project, ws):
    project.write({"data-shm": "1" * 32768})
    with ws.timeline.turn():
        project.write({"data-shm": "2" * 32768})
    ws.timeline.rewind()
    assert project.files() == {"data-shm": b"1" * 32768}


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
