"""Undo and rewind while other programs go on writing."""

import sqlite3
import sys
from contextlib import closing, nullcontext

import pytest

from jujucore.fs import OsDisk
from jujucore.history.activities import Cause, Origin
from jujucore.history.staging import Stager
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
    assert project.files()["log"] == b"line\n" * 2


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

    def replace_and_write(swapper, folder, step, *more):
        is_replaced = replace(swapper, folder, step, *more)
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
        after_swapping(monkeypatch, "db", lambda: sh(project, "echo line >>log"))

        rewound = ws.timeline.rewind()

        assert [each.path for each in rewound.not_restored] == ["log"]
        if is_open and sys.platform == "linux":
            assert "Restart it" in rewound.warnings[0]
    assert rows_in(project) == [(1,)]
    assert not list(project.root.glob(".juju-*"))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who has a file open")
def test_a_folder_goes_although_a_program_has_a_file_in_it_open(project, ws):
    in_a_turn(project, ws, "mkdir logs; touch logs/dev")
    with (project.root / "logs/dev").open("ab"):
        assert not ws.timeline.rewind().not_restored
    assert not any(project.root.iterdir())


def test_a_log_that_grew_during_a_test_run_does_not_hide_the_turn_before(project, ws):
    project.write({".gitignore": "logs/\n*.db", "logs/dev.log": "", "a": "1", "app.db": "1"})
    in_a_turn(project, ws, "rm a")
    in_a_turn(project, ws, "echo line >>logs/dev.log")
    assert [file.path for file in ws.timeline.diff().files] == ["a"]
    assert "only logs grew" in ws.timeline.rewind().warnings[0]
    assert project.files()["a"] == b"1"


@pytest.mark.parametrize("script", ["echo row >>app.db", "echo overwritten >dev.log"])
def test_a_turn_that_did_more_to_an_ignored_file_is_not_passed_over(project, ws, script):
    project.write({".gitignore": "*.log\n*.db", "dev.log": "1", "a": "1", "app.db": "1"})
    in_a_turn(project, ws, "rm a")
    in_a_turn(project, ws, script)
    assert [file.path for file in ws.timeline.rewind().files] == [script.rpartition(">")[2]]


@pytest.mark.parametrize("way", ["rewind", "undo"])
@pytest.mark.parametrize("after", ["a", "dist/1"])
@pytest.mark.parametrize("clean", ["true", "rm -r dist; mkdir dist", "rm -r dist; exit"])
def test_a_build_that_a_restore_sets_off_does_not_stop_it(
    project, ws, monkeypatch, way, after, clean
):
    project.write({".gitignore": "dist", "a": "1", "z": "1", "dist/1": "1", "dist/2": "1"})
    turn = in_a_turn(project, ws, "echo 2 | tee a z dist/1 dist/2 dist/3")
    built = {}

    def build():
        sh(project, f"{clean}; echo built | tee dist/1 dist/2 dist/3")
        built.update({p: text for p, text in project.files().items() if ".juju-" not in p})

    after_swapping(monkeypatch, after, build)
    done = getattr(ws.timeline, way)(turn)

    assert project.files() == built | {"z": b"1"}
    written = sorted({"a", "z", after, *(["dist/3"] if "exit" in clean else [])})
    assert [file.path for file in done.files] == written
    assert "dist/2" in str(done.not_restored if way == "rewind" else done.warnings)
    assert [f.path for f in ws.timeline.changes_of(done.changeset_id)] == written
    ws.timeline.undo(done.changeset_id, paths=["a", "z"])
    assert project.files()["a"] == project.files()["z"] == b"2\n"


def test_a_database_that_is_named_alone_comes_back_with_its_side_files(project, ws):
    with closing(live_database(project)) as live:
        with ws.timeline.turn():
            live.execute("DELETE FROM t")
        ws.timeline.rewind(paths=["db"])
    assert rows_in(project) == [(1,)]


@pytest.mark.parametrize("knows_open_files", [True, False])
def test_a_database_that_is_opened_after_the_plan_is_left(
    project, ws, monkeypatch, knows_open_files
):
    project.write({"a": "1"})
    live_database(project).close()
    with ws.timeline.turn(), closing(sqlite3.connect(project.root / "db")) as db, db:
        db.execute("INSERT INTO t VALUES (2)")
        project.write({"a": "2"})
    if not knows_open_files:
        monkeypatch.setattr(OsDisk, "has_writers", lambda *_: False)
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as server:
        start = f"ATTACH '{project.root}/db' AS db; INSERT INTO t VALUES (3)"
        stage_all = Stager.stage_all
        monkeypatch.setattr(
            Stager, "stage_all", lambda *args: (stage_all(*args), server.executescript(start))[0]
        )
        assert [each.path for each in ws.timeline.rewind().not_restored] == ["db"]
    assert rows_in(project) == [(1,), (2,), (3,)]


def test_the_undo_of_a_named_database_that_has_changed_since_is_refused(project, ws):
    project.write({".gitignore": "db*"})
    with closing(live_database(project)) as live:
        with ws.timeline.turn() as turn:
            live.executescript("INSERT INTO t VALUES (2); PRAGMA wal_checkpoint")
        live.execute("INSERT INTO t VALUES (3)")
        with refused("FILE_CHANGED"):
            ws.timeline.undo(turn.turn_id, paths=["db"])
    assert rows_in(project) == [(1,), (2,), (3,)]


def test_a_file_that_is_only_named_like_a_side_file_is_not_chosen_too(project, ws):
    in_a_turn(project, ws, "touch work work-journal")
    ws.timeline.rewind(paths=["work"])
    assert list(project.files()) == ["work-journal"]


def test_a_file_that_another_program_removes_first_counts_as_removed(project, ws, monkeypatch):
    project.write({"a": "1"})
    turn = in_a_turn(project, ws, "echo 2 >a; mkdir out; touch out/x out/y")
    after_swapping(monkeypatch, "a", (project.root / "out/x").unlink)
    rewound = ws.timeline.rewind()
    assert rewound.not_restored == ws.timeline.rewind(turn).not_restored == ()
    ws.timeline.rewind(rewound.undo_point_id)
    assert sorted(project.files()) == ["a", "out/x", "out/y"]


def test_rotated_logs_do_not_refuse_a_commands_undo(project, ws):
    project.write({".gitignore": "*.log*", "a": "1", "dev.log.1": ""})
    in_a_turn(project, ws, "rm a; echo 1 >dev.log.1")
    project.write({"dev.log.1": "2"})
    ws.timeline.undo()
    assert (project.files()["a"], project.files()["dev.log.1"]) == (b"1", b"2")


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


@pytest.mark.parametrize("way", ["rewind", "undo"])
@pytest.mark.parametrize("move", ["mv d e", "mv d e; mkdir d", "cp -r d e; rm -r d"])
def test_a_folder_that_is_moved_during_a_restore_keeps_no_temporary_file(
    project, ws, monkeypatch, way, move
):
    project.write({"a": "1", "d/.env": "KEY=hunter22", "d/b": "1", "d/in/c": "1"})
    turn = in_a_turn(project, ws, "echo 2 | tee a d/.env d/b d/in/c")
    after_swapping(monkeypatch, "a", lambda: sh(project, move))
    with refused("FILE_CHANGED") if way == "undo" else nullcontext():
        getattr(ws.timeline, way)(turn)
    assert not list(project.root.rglob(".juju-*"))
    assert (project.root / "e/.env").read_text() == "2\n"
