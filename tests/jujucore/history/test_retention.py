import os
import shutil

import pytest

from jujucore import Create, Delete, Toolbox, Write
from tests.support import refused

MIB = 1024 * 1024


def stored(ws):
    """How many contents there are, with a check that the books agree with the rows."""
    store = ws.installation.store
    sizes = (store.row(f"SELECT total(length(data)) FROM {t}")[0] for t in ("blob_data", "chunks"))
    assert store.row("SELECT total(size) FROM content_totals")[0] == sum(sizes)
    return store.row("SELECT count(*) FROM blobs")[0]


@pytest.fixture(autouse=True)
def little_is_recent(monkeypatch):
    monkeypatch.setattr("jujucore.history.retention._NEWEST_TURNS", 1)
    monkeypatch.setattr("jujucore.history.retention._NEWEST_CHANGESETS", 1)


def push_out_of_recent_work(project, ws):
    for text in "123":
        ws.changes.make([Write("busy", text)])


def delete_new_file(project, ws, size):
    project.write({"f": os.urandom(size)})
    return ws.changes.make([Delete("f")]).changeset_id


def test_equal_contents_are_stored_once(project, ws):
    ws.changes.make([Create(name, "same") for name in "abc"])
    ws.changes.make([Write(name, "other") for name in "abc"])
    ws.changes.undo()
    assert stored(ws) == 2


@pytest.mark.parametrize("size", [10_000, 2 * MIB])
def test_past_the_quota_the_oldest_go_and_their_changesets_say_so(project, size):
    ws = project.open(limits={"history_bytes": size * 5 // 2})
    oldest, _, _ = (delete_new_file(project, ws, size) for _ in range(3))
    assert stored(ws) == 2
    assert [each.undoable for each in ws.changes.history()] == [True, True, False]
    assert "no longer stored" in ws.changes.get(oldest).files[0].diff
    assert project.juju("log").stdout.count("can no longer be undone") == 1
    with refused("NOT_FOUND", "can no longer be undone"):
        ws.changes.rollback(oldest)
    ws.changes.undo()
    assert len(project.files()["f"]) == size


def test_the_newest_change_can_be_undone_whatever_the_quota(project):
    ws = project.open(limits={"history_bytes": 1})
    delete_new_file(project, ws, 1000)
    ws.changes.sweep()
    ws.changes.undo()
    assert len(project.files()["f"]) == 1000


def test_a_content_is_as_old_as_its_last_use(project, ws, clock):
    ws.changes.make([Create("a", "kept"), Create("b", "dropped")])
    old = ws.changes.make([Delete("b")])
    clock.advance(days=20)
    newer = ws.changes.make([Delete("a")])
    push_out_of_recent_work(project, ws)
    clock.advance(days=20)
    ws.changes.sweep()
    ws.changes.rollback(newer.changeset_id)
    assert (project.files()["a"], ws.changes.get(old.changeset_id).undoable) == (b"kept", False)


def test_marks_and_the_newest_turns_outlast_a_holiday(project, ws, clock):
    project.write({"marked": "1"})
    ws.timeline.mark("start")
    (project.root / "marked").unlink()
    push_out_of_recent_work(project, ws)
    ws.changes.make([Delete("busy")])
    clock.advance(days=400)
    ws.changes.sweep()
    ws.changes.undo()
    assert list(project.files()) == ["busy"]
    ws.timeline.rewind("start")
    assert project.files() == {"marked": b"1"}


def test_churn_in_a_database_goes_before_the_last_copy_of_a_deleted_file(project):
    ws = project.open(limits={"history_bytes": 4 * MIB})
    project.write({".gitignore": "data/", "data/only": os.urandom(100_000), "notes": "only copy"})
    start = ws.timeline.mark().point_id
    (project.root / "notes").unlink(), (project.root / "data/only").unlink()
    for _ in range(6):
        project.write({"dev.db": os.urandom(MIB + 1)})
        ws.timeline.mark()
    assert ws.changes.stored.blobs.size <= 4 * MIB
    assert ws.timeline.rewind(start).not_restored == ()


def test_versions_of_a_database_share_what_has_not_changed(project, ws):
    project.write({"dev.db": (content := os.urandom(4 * MIB))})
    ws.timeline.mark()
    size = ws.changes.stored.blobs.size
    project.write({"dev.db": content[:MIB] + b"row" + content[MIB + 3 :]})
    ws.timeline.mark()
    assert 0 < ws.changes.stored.blobs.size - size < MIB / 3


def test_nothing_goes_while_a_changeset_is_unsettled(project, clock):
    project.write({"a": "1", "b": "1"})
    project.crash([Write("a", "2"), Write("b", "3")], renames=1)
    clock.advance(days=400)
    ws = project.open(limits={"history_bytes": 1})
    assert stored(ws) == 3
    ws.changes.recover("revert")
    assert project.files() == {"a": b"1", "b": b"1"}


def test_an_open_plan_keeps_its_contents_and_an_expired_one_frees_them(project, clock):
    ws = project.open(limits={"history_bytes": 1, "plan_bytes": 10})
    plan = ws.changes.preview([Create("a", "planned")])
    ws.changes.make([Create("b", "b")])
    with refused("LIMIT_EXCEEDED", "all open plans"):
        ws.changes.preview([Create("c", "too much")])
    ws.changes.apply(plan)

    ws.changes.preview([Create("c", "forgotten")])
    clock.advance(minutes=61)
    ws.changes.apply(ws.changes.preview([Create("c", "now fits")]))
    assert project.files() == {"a": b"planned", "b": b"b", "c": b"now fits"}


def test_in_time_all_but_recent_work_is_swept_and_the_space_is_given_back(project, ws, clock):
    tools = Toolbox(ws, trust="edit")
    store = ws.installation.store
    empty = store.row("PRAGMA page_count")[0]
    arguments = {"path": "busy", "content": "", "idempotencyKey": "1"}
    assert tools.call("write_file", arguments).ok
    ws.changes.preview([Create("b", "planned")])
    project.write({"large": os.urandom(2 * MIB)})
    ws.timeline.mark()
    (project.root / "large").unlink()
    push_out_of_recent_work(project, ws)
    assert store.row("PRAGMA page_count")[0] > empty + 500
    clock.advance(days=366)
    ws.sweep_if_due()
    for table in ("plans", "receipts", "audit"):
        assert store.rows(f"SELECT * FROM {table}") == [], table
    assert store.row("PRAGMA page_count")[0] < empty + 50


def test_the_history_of_a_project_that_is_gone_stays_until_the_disk_is_short(
    project, ws, clock, monkeypatch
):
    first = project.root
    project.root = project.base / "second"
    project.root.mkdir()
    project.write({"a": "1"})
    project.open().timeline.mark()
    shutil.rmtree(project.root)
    project.root = first
    clock.advance(days=31)
    ws.changes.sweep()
    assert stored(ws) == 1
    monkeypatch.setattr("jujucore.history.retention.Retention.disk_space", lambda _: (1, 2))
    ws.changes.sweep()
    assert stored(ws) == 0
