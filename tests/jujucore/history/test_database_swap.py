"""A restored SQLite database is whole, whenever a program opens it or writes to it."""

import errno
import signal
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack, closing, suppress
from itertools import count

import pytest

from jujucore.fs import OsDisk
from jujucore.history import database_swap, writer
from tests.support import Project, refused

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells what is open")


class InterruptedDisk(OsDisk):
    """Runs `act` after as many calls that change a name as `calls_left` says."""

    calls_left = 0
    lacks = ()

    def act(self):
        pass


def _interrupting(name):
    def call(disk, *arguments):
        if name in disk.lacks:
            raise OSError(errno.EPERM if name == "symlink" else errno.EINVAL, "unsupported")
        getattr(OsDisk, name)(disk, *arguments)
        disk.calls_left -= 1
        if disk.calls_left == 0:
            disk.act()

    return call


for _name in ("exchange", "rename", "rename_exclusive", "symlink", "unlink"):
    setattr(InterruptedDisk, _name, _interrupting(_name))


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(writer, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(database_swap, "_SETTLING_SECONDS", 0)


def connect(project):
    return sqlite3.connect(project.root / "db", isolation_level=None, timeout=0)


def rows_in(project):
    with closing(connect(project)) as new:
        assert new.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return {row for (row,) in new.execute("SELECT * FROM t")}


def wreck(project, ws, connections, story, journal="wal"):
    """Replace the row "old" in a turn, and return the connection that is then open, if any."""
    db = connections.enter_context(closing(connect(project)))
    db.executescript(f"PRAGMA journal_mode={journal}; CREATE TABLE t (a); {insert('old')}")
    if story == "closed":
        db.close()
    with ws.timeline.turn():
        if story == "closed":
            db = connections.enter_context(closing(connect(project)))
        db.executescript(f"DROP TABLE t; CREATE TABLE u (a); CREATE TABLE t (a); {insert('new')}")
        if story != "open":
            db.close()
    return db if story == "open" else None


def insert(row):
    return f"INSERT INTO t VALUES ('{row}')"


def at_each_instant(tmp_path, clock):
    """Yield a new project for each call of a rewind, until one is over before its disk acts."""
    for calls in count(1):
        (base := tmp_path / str(calls)).mkdir()
        with Project(base, clock) as project, ExitStack() as connections:
            ws = project.open(disk=(disk := InterruptedDisk()))
            yield project, ws, disk, connections, calls
            assert not list(project.root.glob("*juju-*"))
            if disk.calls_left > 0:
                assert calls > 4
                return


@pytest.mark.parametrize("journal", ["wal", "delete"])
@pytest.mark.parametrize("story", ["closed", "closed in the turn", "open"])
def test_a_program_that_opens_it_at_any_instant_gets_one_whole_version(
    tmp_path, clock, story, journal
):
    for project, ws, disk, connections, calls in at_each_instant(tmp_path, clock):
        wreck(project, ws, connections, story, journal)
        written = set()

        def request(project=project, connections=connections, written=written):
            with suppress(sqlite3.OperationalError):
                connections.enter_context(closing(connect(project))).execute(insert("more"))
                written.add("more")

        disk.act, disk.calls_left = request, calls
        is_left = bool(ws.timeline.rewind().not_restored)
        assert written or not is_left
        assert rows_in(project) == {"new" if is_left else "old", *written}


def test_a_database_that_its_program_writes_to_meanwhile_stays_with_it(tmp_path, clock):
    outcomes = set()
    for project, ws, disk, connections, calls in at_each_instant(tmp_path, clock):
        live = wreck(project, ws, connections, "open")
        disk.act, disk.calls_left = lambda live=live: live.execute(insert("more")), calls
        left = [each.path for each in ws.timeline.rewind().not_restored]
        outcomes.add(tuple(left))
        live.execute(insert("later"))
        live.close()
        assert rows_in(project) == ({"new", "more", "later"} if left else {"old"})
    assert outcomes == {(), ("db-wal",)}


@pytest.mark.parametrize("story", ["closed", "closed in the turn"])
def test_a_connection_that_has_yet_to_open_the_log_holds_up_the_database(project, ws, story):
    with ExitStack() as connections:
        wreck(project, ws, connections, story)
        idle = connections.enter_context(closing(connect(project)))
        assert "db" in [each.path for each in ws.timeline.rewind().not_restored]
        idle.execute(insert("more"))
        assert rows_in(project) == {"new", "more"}


def test_so_does_one_beside_others_that_have_opened_the_log(project, ws):
    with ExitStack() as connections:
        live = wreck(project, ws, connections, "open")
        idle = connections.enter_context(closing(connect(project)))
        assert "db-wal" in [each.path for each in ws.timeline.rewind().not_restored]
        idle.execute(insert("more"))
        assert set(live.execute("SELECT * FROM t")) == {("new",), ("more",)}
    assert rows_in(project) == {"new", "more"}


def test_several_connections_that_have_all_opened_the_log_do_not(project, ws):
    with ExitStack() as connections:
        wreck(project, ws, connections, "open")
        connections.enter_context(closing(connect(project))).execute("SELECT * FROM t").fetchall()
        assert not ws.timeline.rewind().not_restored
    assert rows_in(project) == {"old"}


def test_a_program_that_the_system_does_not_show_holds_up_the_database(project):
    ws = project.open(disk=(disk := InterruptedDisk()))
    disk.openers = lambda file: Counter()
    with ExitStack() as connections:
        wreck(project, ws, connections, "open")
        assert ws.timeline.rewind().not_restored
    assert rows_in(project) == {"new"}


@pytest.mark.parametrize("paths", [(), ["work-journal"]])
def test_a_database_that_is_named_like_a_journal_comes_back_whole(project, ws, paths):
    with closing(sqlite3.connect(project.root / "work-journal", isolation_level=None)) as live:
        live.executescript(f"PRAGMA journal_mode=wal; CREATE TABLE t (a); {insert('old')}")
        with ws.timeline.turn() as turn:
            live.executescript(f"{insert('new')}; PRAGMA wal_checkpoint")
        with closing(sqlite3.connect(project.root / "work-journal")):
            assert len(ws.timeline.rewind(turn.turn_id, paths=paths).not_restored) == 2
        live.close()
        assert not ws.timeline.rewind(turn.turn_id, paths=paths).not_restored
    with closing(sqlite3.connect(project.root / "work-journal")) as db:
        assert db.execute("SELECT * FROM t").fetchall() == [("old",)]


@pytest.mark.parametrize("lacks", [("exchange",), ("exchange", "symlink")])
def test_it_comes_back_on_a_simpler_disk(project, lacks):
    ws = project.open(disk=(disk := InterruptedDisk()))
    disk.lacks = lacks
    with ExitStack() as connections:
        wreck(project, ws, connections, "open")
        assert not ws.timeline.rewind().not_restored
    assert rows_in(project) == {"old"}


def test_a_connection_to_a_deleted_main_file_does_not_share_the_restored_log(project, ws):
    with closing(connect(project)) as live:
        live.executescript(f"PRAGMA journal_mode=wal; CREATE TABLE t (a); {insert('old')}")
        with ws.timeline.turn():
            (project.root / "db").unlink()
        ws.timeline.rewind()
        live.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    assert rows_in(project) == {"old"}


@pytest.mark.parametrize("is_open", [True, False])
def test_the_log_of_a_main_file_past_the_quota_goes_only_once_that_is_closed(project, is_open):
    ws = project.open(limits={"checkpoint_file_bytes": 40_000})
    with closing(connect(project)) as db:
        db.executescript(
            f"PRAGMA journal_mode=wal; CREATE TABLE t (a); {insert('old')};"
            " CREATE TABLE u AS SELECT randomblob(50000)"
        )
    with ws.timeline.turn(), ExitStack() as in_the_turn:
        live = connect(project)
        live.execute(insert("new"))
        if not is_open:
            # As after a kill, since it does not checkpoint a file that has moved.
            (project.root / "db").rename(project.root / "moved")
            in_the_turn.callback((project.root / "moved").rename, project.root / "db")
            live.close()
    with closing(live):
        assert bool(ws.timeline.rewind().not_restored) is is_open
        assert rows_in(project) == ({"old", "new"} if is_open else {"old"})


def run_sql(project, script):
    program = (
        f"import sqlite3; db = sqlite3.connect('db'); db.executescript({script!r}); db.close()"
    )
    assert project.juju("run", "--", sys.executable, "-c", program).returncode == 0


def make(project, journal="wal"):
    with closing(connect(project)) as db:
        db.executescript(f"PRAGMA journal_mode={journal}; CREATE TABLE t (a); {insert('old')}")


@pytest.mark.parametrize("is_ignored", [True, False])
def test_an_undo_does_not_put_an_old_main_file_under_a_newer_log(project, ws, is_ignored):
    project.write({".gitignore": "db*" * is_ignored})
    make(project)
    run_sql(
        project, f"{insert('new')}; CREATE TABLE u AS SELECT zeroblob(99999); VACUUM INTO 'copy'"
    )
    with closing(connect(project)) as live:
        live.executescript(f"{insert('later')}; INSERT INTO u VALUES (zeroblob(50000))")
        if is_ignored:
            assert "db-wal" in ws.timeline.undo().warnings[0]
        else:
            with refused("FILE_CHANGED", "db-wal"):
                ws.timeline.undo()
    assert rows_in(project) == {"old", "new", "later"}


def test_an_undo_does_not_put_an_old_log_over_a_newer_main_file(project, ws):
    make(project)
    with closing(connect(project)) as live:
        live.execute(insert("before"))
        with ws.timeline.turn() as turn:
            live.execute(insert("new"))
    with refused("FILE_CHANGED", "db"):
        ws.timeline.undo(turn.turn_id)
    assert rows_in(project) == {"old", "before", "new"}


@pytest.mark.parametrize("is_new", [True, False])
def test_a_program_that_has_only_read_it_since_does_not_stop_an_undo(project, ws, is_new):
    if not is_new:
        make(project)
    run_sql(project, "PRAGMA journal_mode=wal; CREATE TABLE u (a); DROP TABLE IF EXISTS t")
    with closing(connect(project)) as live:
        live.execute("SELECT * FROM u")
        ws.timeline.undo()
        assert list(project.files()) == ([] if is_new else ["db"])
    assert is_new or rows_in(project) == {"old"}


def test_a_hot_journal_comes_back_only_once_no_connection_can_use_it_up(project, ws):
    make(project, "delete")
    with closing(connect(project)) as live:
        live.executescript("CREATE TABLE u AS SELECT zeroblob(500000) a; PRAGMA cache_size=2")
        live.execute("BEGIN")
        live.execute(insert("new"))
        live.execute("UPDATE u SET a = randomblob(600000)")
        ws.timeline.mark("half-way")
        live.execute("COMMIT")
        assert "db" in [each.path for each in ws.timeline.rewind("half-way").not_restored]
        assert rows_in(project) == {"old", "new"}
    assert not ws.timeline.rewind("half-way").not_restored
    assert rows_in(project) == {"old"}


@pytest.mark.parametrize("name", ["-wal", "d/-journal", "d/.-shm", "..-wal", "a" * 252 + ".db"])
def test_a_name_that_leaves_no_room_for_a_database_stops_no_rewind(project, ws, name):
    project.write({name: "1" * 512})
    with ws.timeline.turn():
        project.write({name: "2" * 512})
    ws.timeline.rewind()
    assert project.files() == {name: b"1" * 512}


def test_a_file_that_is_only_named_like_a_journal_is_not_written(project, ws):
    project.write({"notes": "1", "notes-journal": "1"})
    with ws.timeline.turn():
        project.write({"notes": "2"})
    assert [file.path for file in ws.timeline.rewind().files] == ["notes"]


KILLED_REWIND = """
import os, signal, jujucore.history.database_swap as swap
swap.DatabaseSwap.write = lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL)
from jujucore import Workspace
Workspace.open(".").timeline.rewind()
"""


@pytest.mark.parametrize("has_begun", [True, False])
def test_a_recovery_is_not_settled_while_a_program_holds_up_a_database(project, ws, has_begun):
    project.git("init")
    make(project)
    with closing(connect(project)) as live:
        live.execute(insert("before"))
        with ws.timeline.turn():
            live.execute(insert("new"))
            if has_begun:  # Git's files are written first.
                project.git("switch", "-c", "other")
        killed = subprocess.run([sys.executable, "-c", KILLED_REWIND], cwd=project.root)
        assert killed.returncode == -signal.SIGKILL
        if has_begun:
            with refused("FILE_CHANGED", "db-wal"):
                ws.changes.recover("finish")
            assert ws.changes.recover("revert").status == "failed"
        assert ws.changes.interrupted() is None
        live.execute(insert("later"))
    assert rows_in(project) == {"old", "before", "new", "later"}


KILLED_BEFORE_CLEARING = """
import os, signal, jujucore.history.database_swap as swap
real = swap.DatabaseSwap._open_new
swap.DatabaseSwap._open_new = lambda self: real(self) and os.kill(os.getpid(), signal.SIGKILL)
from jujucore import Workspace
Workspace.open(".").timeline.rewind()
"""


def test_a_recovery_names_the_old_log_that_it_keeps(project, ws):
    with ExitStack() as connections:
        live = wreck(project, ws, connections, "open")
        killed = subprocess.run([sys.executable, "-c", KILLED_BEFORE_CLEARING], cwd=project.root)
        assert killed.returncode == -signal.SIGKILL
        live.execute(insert("later"))
        named = {file.path for file in ws.changes.interrupted().files}
        copies = {file.name for file in project.root.glob("*.juju-saved-*")}
        assert "db-wal.juju-saved-1" in copies <= named
        ws.changes.recover("finish")
    assert rows_in(project) == {"old"}
