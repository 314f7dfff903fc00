import os

import pytest

from jujucore import Create, Delete, Toolbox, Write
from tests.support import refused

MIB = 1024 * 1024


def stored(project, ws):
    """How many contents there are, with a check that the books agree with the disk."""
    sizes = [row[0] for row in ws.installation.store.rows("SELECT size FROM contents")]
    files = sorted(path.stat().st_size for path in (project.state / "contents").iterdir())
    assert files == sorted(size for size in sizes if size > MIB)
    assert ws.installation.store.row("SELECT sum(size) FROM content_totals")[0] == sum(sizes)
    return len(sizes)


def delete_new_file(project, ws, size):
    project.write({"f": os.urandom(size)})
    return ws.changes.make([Delete("f")]).changeset_id


def test_equal_contents_are_stored_once(project, ws):
    ws.changes.make([Create(name, "same") for name in "abc"])
    ws.changes.make([Write(name, "other") for name in "abc"])
    ws.changes.undo()
    assert stored(project, ws) == 2


@pytest.mark.parametrize("size", [100, 2 * MIB])
def test_past_the_quota_the_oldest_go_and_their_changesets_say_so(project, size):
    ws = project.open(limits={"history_bytes": size * 5 // 2})
    oldest, _, _ = (delete_new_file(project, ws, size) for _ in range(3))
    assert stored(project, ws) == 2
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
    ws.changes.make([Create("a", "1"), Create("b", "2")])
    clock.advance(days=20)
    ws.changes.make([Delete("a")])
    clock.advance(days=20)
    assert stored(project, project.open()) == 1
    ws.changes.undo()
    assert project.files() == {"a": b"1", "b": b"2"}


def test_nothing_goes_while_a_changeset_is_unsettled(project, clock):
    project.write({"a": "1", "b": "1"})
    project.crash([Write("a", "2"), Write("b", "3")], renames=1)
    clock.advance(days=400)
    ws = project.open(limits={"history_bytes": 1})
    assert stored(project, ws) == 3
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


def test_in_time_all_is_swept_and_the_space_is_given_back(project, ws, clock):
    tools = Toolbox(ws, trust="edit")
    store = ws.installation.store
    empty = store.row("PRAGMA page_count")[0]
    for n in range(3):
        arguments = {"path": "a", "content": str(n) * 200_000, "idempotencyKey": str(n)}
        assert tools.call("write_file", arguments).ok
    ws.changes.preview([Create("b", "")])
    delete_new_file(project, ws, 2 * MIB)
    (project.state / "contents" / f"{ws.workspace_id}-partial").write_text("left by a crash")
    assert store.row("PRAGMA page_count")[0] > empty + 100
    clock.advance(days=366)
    ws.sweep_if_due()
    for table in ("plans", "receipts", "audit", "changesets", "steps", "small_contents"):
        assert store.rows(f"SELECT * FROM {table}") == [], table
    assert stored(project, ws) == 0
    assert store.row("PRAGMA page_count")[0] < empty + 10


def test_the_contents_of_a_project_that_is_gone_age_too(project, ws, clock):
    first = project.root
    project.root = project.base / "second"
    project.root.mkdir()
    delete_new_file(project, project.open(), 2 * MIB)
    project.root.rmdir()
    project.root = first
    clock.advance(days=31)
    ws.sweep_if_due()
    assert stored(project, ws) == 0
