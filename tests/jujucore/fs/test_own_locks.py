"""A script that uses the library keeps the locks that it holds on the project's files."""

import fcntl
import os
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress

import pytest

from jujucore import JujuError
from jujucore.fs import descriptors

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells what is open")

TRY_LOCK = "import fcntl, sys; fcntl.lockf(open(sys.argv[1], 'a'), fcntl.LOCK_EX | fcntl.LOCK_NB)"
EXECUTE = """
import sqlite3, sys
db = sqlite3.connect("db", timeout=0)
db.executescript(sys.argv[1])
db.close()
"""
USES = {
    "mark": lambda ws, name: ws.timeline.mark(),
    "read": lambda ws, name: ws.files.read(name),
    "search": lambda ws, name: ws.files.search("first"),
    "command": lambda ws, name: ws.jobs.run("true"),
}


def in_another_process(project, script, argument):
    argv = [sys.executable, "-c", script, argument]
    return subprocess.run(argv, cwd=project.root, capture_output=True).returncode == 0


def connect(project, journal, name="db"):
    db = sqlite3.connect(project.root / name, isolation_level=None, timeout=0)
    db.executescript(f"PRAGMA journal_mode={journal}; CREATE TABLE t AS SELECT 'first'")
    return closing(db)


def rows(project):
    with closing(sqlite3.connect(project.root / "db")) as db:
        return [row for (row,) in db.execute("SELECT * FROM t")]


def open_descriptors():
    return len(os.listdir("/dev/fd"))


@pytest.mark.parametrize("use", USES)
def test_no_process_loses_a_commit(project, ws, use):
    with connect(project, "wal") as db:
        with suppress(JujuError):
            USES[use](ws, "db")
        assert in_another_process(project, EXECUTE, "INSERT INTO t VALUES ('theirs')")
        db.execute("INSERT INTO t VALUES ('mine')")
        assert in_another_process(project, EXECUTE, "INSERT INTO t VALUES ('last')")
    assert rows(project) == ["first", "theirs", "mine", "last"]


def test_a_transaction_still_shuts_out_other_writers_after_the_workspace_is_closed(project):
    with connect(project, "delete") as db:
        db.execute("BEGIN IMMEDIATE")
        with project.open() as ws:
            ws.timeline.mark()
        assert not in_another_process(project, EXECUTE, "INSERT INTO t VALUES ('theirs')")
        db.commit()
        assert in_another_process(project, EXECUTE, "INSERT INTO t VALUES ('theirs')")


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize(("name", "text"), [("pid", "first"), ("LOCK", ""), (".env", "A=first")])
def test_a_lock_on_any_other_file_holds_too(project, ws, use, name, text):
    project.write({name: text})
    with (project.root / name).open("a") as file:
        fcntl.lockf(file, fcntl.LOCK_EX)
        with suppress(JujuError):
            USES[use](ws, name)
        assert not in_another_process(project, TRY_LOCK, name)
    assert in_another_process(project, TRY_LOCK, name)


def test_more_recordings_keep_no_more_descriptors(project, ws):
    with connect(project, "wal") as db:
        counts = []
        for number in range(8):
            db.execute("INSERT INTO t VALUES (?)", [number])
            ws.timeline.mark()
            counts.append(open_descriptors())
    assert counts[-1] == counts[2]


def test_descriptors_of_databases_that_the_script_is_done_with_do_not_pile_up(project, ws):
    ws.timeline.mark()
    before = open_descriptors()
    for number in range(2 * descriptors.MOST_KEPT):
        with connect(project, "memory", f"{number}.db"):
            ws.fs.read_bytes(f"{number}.db")
    assert open_descriptors() <= before + descriptors.MOST_KEPT + 1


@on_linux
@pytest.mark.parametrize("then", [lambda ws: ws.close(), lambda ws: ws.timeline.mark()])
def test_a_deleted_database_is_let_go(project, then):
    def is_open():
        links = (os.path.realpath(f"/dev/fd/{each}") for each in os.listdir("/dev/fd"))
        return f"{project.root}/db (deleted)" in links

    with project.open() as ws:
        with connect(project, "delete"):
            ws.fs.read_bytes("db")
        (project.root / "db").unlink()
        assert is_open()
        then(ws)
        assert not is_open()


@on_linux
def test_another_process_can_still_rewind_the_scripts_database(project, ws):
    with connect(project, "wal") as db:
        ws.timeline.mark("before")
        db.execute("INSERT INTO t VALUES ('later')")
        assert project.juju("rewind", "before", "--yes").returncode == 0
    assert rows(project) == ["first"]
