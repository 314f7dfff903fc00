"""Undo and rewind while other programs go on writing."""

import sqlite3
import sys
from contextlib import closing

import pytest

from jujucore.history.activities import Cause, Origin
from jujucore.history.swapping import Swapper
from jujucore.history.writer import Writer
from tests.lived_in import in_a_turn, sh
from tests.support import refused


@pytest.fixture
def server(project, ws):
    """A job runs in the background, and calling this has it write a line of its log."""
    project.write({".gitignore": "log", "log": "", "a": "1"})
    activity = ws.timeline.recorder.begin(Origin(Cause.BACKGROUND, "local", "local", "serve"))
    yield lambda: sh(project, "echo line >>log")
    ws.timeline.recorder.end(activity)


@pytest.fixture
def tireless(server, monkeypatch):
    """The server also writes just as JUJU begins to."""
    write = Writer.write
    monkeypatch.setattr(Writer, "write", lambda *given: (server(), write(*given)))
    return server


def test_a_rewind_gets_past_a_log_that_never_rests(project, ws, tireless):
    in_a_turn(project, ws, "rm a; echo line >>log")
    assert [each.path for each in ws.timeline.rewind().not_restored] == ["log"]
    assert project.files()["a"] == b"1"
    assert project.files()["log"].startswith(b"line\n" * 3)


def test_a_growing_log_does_not_void_the_approval_of_a_rewind(project, ws, tools, tireless):
    tools.ok("timeline_mark", name="start")
    tools.ok("delete_path", path="a")
    tireless()
    ws.policy.approve(tools.error("rewind", point="start").detail["approvalId"])
    tireless()
    assert [each["path"] for each in tools.ok("rewind", point="start")["notRestored"]] == ["log"]
    assert project.files()["a"] == b"1"


def test_a_servers_log_does_not_refuse_a_commands_undo_but_a_save_does(project, ws, server):
    in_a_turn(project, ws, "echo 2 >a; echo line >>log")
    server()
    assert "log" in ws.timeline.undo().warnings[0]
    assert (project.files()["a"], project.files()["log"]) == (b"1", b"line\n" * 2)
    in_a_turn(project, ws, "echo 2 >a")
    project.write({"a": "typed"})
    with refused("FILE_CHANGED"):
        ws.timeline.undo()


def live_database(project):
    live = sqlite3.connect(project.root / "db", isolation_level=None)
    live.executescript("PRAGMA journal_mode=WAL; CREATE TABLE t (a); INSERT INTO t VALUES (1)")
    return live


def rows_in(project):
    with closing(sqlite3.connect(project.root / "db")) as new:
        return new.execute("SELECT * FROM t").fetchall()


def after_swapping(monkeypatch, path, write):
    """Have a program write once, just when JUJU has replaced this file."""
    replace, writes = Swapper.replace, [write]

    def replace_and_write(swapper, folder, step):
        is_replaced = replace(swapper, folder, step)
        if step.path == path and writes:
            writes.pop()()
        return is_replaced

    monkeypatch.setattr(Swapper, "replace", replace_and_write)


def test_a_live_connection_cannot_write_over_a_rewound_database(project, ws):
    with closing(live_database(project)) as live:
        with ws.timeline.turn():
            live.execute("DELETE FROM t")
        assert not ws.timeline.rewind().not_restored
    assert rows_in(project) == [(1,)]


@pytest.mark.parametrize("is_open", [True, False])
def test_a_log_that_grows_half_way_does_not_hold_up_a_database(project, ws, monkeypatch, is_open):
    project.write({"log": ""})
    with closing(live_database(project)) as live:
        with ws.timeline.turn():
            live.execute("DELETE FROM t")
            sh(project, "echo line >>log")
        if not is_open:
            sh(project, "cp db-wal wal; cp db main")
            live.close()
            sh(project, "mv wal db-wal; mv main db")
        after_swapping(monkeypatch, "db-wal", lambda: sh(project, "echo line >>log"))

        rewound = ws.timeline.rewind()

        assert [each.path for each in rewound.not_restored] == ["log"]
        if is_open and sys.platform == "linux":
            assert "Restart it" in rewound.warnings[0]
    assert rows_in(project) == [(1,)]
    assert not list(project.root.glob(".juju-*"))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who has a file open")
def test_a_database_that_is_too_busy_to_rewind_stays_with_its_program(project, ws, monkeypatch):
    with closing(live_database(project)) as live:
        with ws.timeline.turn():
            live.execute("INSERT INTO t VALUES (2)")
        after_swapping(monkeypatch, "db", lambda: live.execute("INSERT INTO t VALUES (3)"))

        assert "db-wal" in [each.path for each in ws.timeline.rewind().not_restored]

        live.execute("INSERT INTO t VALUES (4)")
    assert rows_in(project) == [(1,), (2,), (3,), (4,)]
    assert list(project.files()) == ["db"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who has a file open")
def test_a_folder_goes_although_a_program_has_a_file_in_it_open(project, ws):
    in_a_turn(project, ws, "mkdir logs; touch logs/dev")
    with (project.root / "logs/dev").open("ab"):
        assert not ws.timeline.rewind().not_restored
    assert not any(project.root.iterdir())


def test_a_log_that_grew_during_a_test_run_does_not_hide_the_turn_before(project, ws):
    project.write({".gitignore": "logs/\n*.db", "logs/dev.txt": "", "a": "1", "app.db": "1"})
    in_a_turn(project, ws, "rm a")
    in_a_turn(project, ws, "echo line >>logs/dev.txt")
    assert [file.path for file in ws.timeline.diff().files] == ["a"]
    ws.timeline.rewind()
    assert project.files()["a"] == b"1"

    in_a_turn(project, ws, "echo row >>app.db")
    assert [file.path for file in ws.timeline.rewind().files] == ["app.db"]


def test_a_database_comes_back_whole_or_not_at_all(project):
    ws = project.open(limits={"checkpoint_file_bytes": 5})
    project.write({"db": "too large", "db-wal": "old"})
    in_a_turn(project, ws, "echo rewritten >db; printf new >db-wal")
    assert [each.path for each in ws.timeline.rewind().not_restored] == ["db", "db-wal"]
    assert project.files()["db-wal"] == b"new"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who has a file open")
def test_a_log_that_any_program_holds_open_refuses_no_undo_and_is_named_by_a_rewind(project, ws):
    project.write({".gitignore": "log", "a": "1"})
    with (project.root / "log").open("ab", buffering=0) as log:
        in_a_turn(project, ws, "rm a; echo line >>log")
        log.write(b"later")
        assert "log" in ws.timeline.undo().warnings[0]
        assert project.files()["a"] == b"1"
        assert "Restart it" in ws.timeline.rewind(ws.timeline.points()[-1].point_id).warnings[0]
