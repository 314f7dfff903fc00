import json

import pytest

from jujucore import Create, Delete, MakeDirectory, Move, Write
from tests.support import refused


def test_undo_walks_back_and_an_undo_can_be_undone(project, ws):
    first, second = (ws.changes.make([Write("a", text)]).changeset_id for text in "12")
    undo = ws.changes.undo()
    assert (undo.undoes, undo.source, project.files()) == (second, "rollback", {"a": b"1"})
    with refused("FILE_CHANGED", "rolled back already"):
        ws.changes.rollback(second)

    ws.changes.rollback(undo.changeset_id)
    assert project.files() == {"a": b"2"}
    statuses = [changeset.status for changeset in ws.changes.history()]
    assert statuses == ["committed", "rolled_back", "committed", "committed"]

    assert [ws.changes.undo().undoes for _ in range(2)] == [second, first]
    with refused("NOT_FOUND", "nothing to undo"):
        ws.changes.undo()


def test_undo_is_refused_whole_and_names_what_changed(project, ws):
    project.write({"a": "1", "b": "1", "c": "1"})
    ws.changes.make([Write("a", "2"), Write("b", "2"), Delete("c")])
    project.write({"b": "typed", "c": "made again"})
    before = project.snapshot()
    with refused("FILE_CHANGED", "b, c") as caught:
        ws.changes.undo()
    assert caught.value.detail["paths"] == ["b", "c"]
    assert project.snapshot() == before


@pytest.mark.parametrize(("operation", "name"), [(Write("a", "2"), "a"), (Move("a", "b"), "b")])
def test_undo_keeps_a_mode_that_was_set_since(project, ws, operation, name):
    project.write({"a": "1"})
    ws.changes.make([operation])
    (project.root / name).chmod(0o700)
    ws.changes.undo()
    assert project.snapshot() == {"a": (0o100700, b"1")}


def test_undo_leaves_a_folder_that_now_holds_other_files(project, ws):
    ws.changes.make([Create("d/e/a", "")])
    project.write({"d/mine": "mine"})
    assert "d" in ws.changes.undo().warnings[0]
    assert sorted(project.snapshot()) == ["d", "d/mine"]

    older, newer = (ws.changes.make([op]) for op in (Create("a", ""), MakeDirectory("new")))
    project.write({"new/mine": ""})
    with refused("FILE_CHANGED", "nothing left.*new"):
        ws.changes.rollback(newer.changeset_id)
    assert ws.changes.undo().undoes == older.changeset_id


def test_rolling_back_a_change_of_nothing_leaves_earlier_ones_alone(project, ws):
    _, nothing = (ws.changes.make([Write("a", "1")]) for _ in range(2))
    assert ws.changes.rollback(nothing.changeset_id).files == ()
    assert project.files() == {"a": b"1"}


def test_undo_makes_a_parent_that_has_gone_but_replaces_nothing_for_it(project, ws):
    project.write({"d/a": "a"})
    ws.changes.make([Delete("d/a")])
    (project.root / "d").rmdir()
    project.write({"d": "now a file"})
    with refused("FILE_CHANGED"):
        ws.changes.undo()
    (project.root / "d").unlink()
    ws.changes.undo()
    assert project.files() == {"d/a": b"a"}


def test_what_has_become_secret_is_neither_undone_nor_shown(project, ws):
    changeset_id = ws.changes.make([Create("a.vault", "MARK")]).changeset_id
    stricter = project.open(secret_globs=("*.vault",))
    with refused("PATH_DENIED"):
        stricter.changes.rollback(changeset_id)
    assert "MARK" not in repr(stricter.changes.get(changeset_id))
    assert "sha256" not in repr(stricter.changes.history())
    assert "MARK" in repr(ws.changes.get(changeset_id))


def test_history_by_path_and_in_parts(ws):
    operations = [Create("d/a", ""), Create("d0", ""), Move("d/a", "b"), Create("d.x", "")]
    ids = [ws.changes.make([operation]).changeset_id for operation in operations]

    def found(*path, **options):
        return [ids.index(each.changeset_id) for each in ws.changes.history(*path, **options)]

    assert (found("d"), found("./d/a"), found("b"), found(".")) == (
        [2, 0],
        [2, 0],
        [2],
        [3, 2, 1, 0],
    )
    assert found(limit=2, before=ids[3]) == [2, 1]


def test_workspaces_of_one_installation_share_no_history(project, ws):
    changeset_id = ws.changes.make([Create("a", "")]).changeset_id
    project.root = project.base / "second"
    project.write({"a": ""})
    other = project.open()
    assert other.changes.history() == []
    with refused("NOT_FOUND"):
        other.changes.rollback(changeset_id)


@pytest.mark.parametrize("size", [10, 2 * 1024 * 1024])
def test_a_damaged_backup_is_never_restored(project, ws, size):
    project.write({"a": b"x" * size})
    ws.changes.make([Delete("a")])
    for table in ("blob_data", "chunks"):
        ws.installation.store.write(f"UPDATE {table} SET data = x'00'")
    with refused("STORE_ERROR", "damaged"):
        ws.changes.undo()
    assert project.snapshot() == {}


def test_the_owners_own_changes_and_undos_are_audited_once_each(project, ws, tools):
    def events():
        return [(e.tool, e.subject) for e in ws.policy.audit() if e.phase == "succeeded"][::-1]

    made = ws.changes.make([Write("a", "1")]).changeset_id
    applied = ws.changes.apply(ws.changes.preview([Write("a", "2")])).changeset_id
    undone = json.loads(project.juju("undo", "--json").stdout)["changesetId"]
    redone = ws.changes.rollback(undone).changeset_id
    ws.changes.make([Write("a", "2")])
    by_tool = tools.ok("write_file", path="b", content="")["changesetId"]
    assert events() == [
        *(("change", made), ("apply", applied), ("undo", undone), ("undo", redone)),
        ("write_file", by_tool),
    ]
