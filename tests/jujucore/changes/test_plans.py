import os
import sys

import pytest

from jujucore import Create, Delete, MakeDirectory, Move, ReplaceExact, ReplaceFile, Write
from tests.support import refused


def test_operations_apply_in_order_and_only_when_applied(project, ws):
    project.write({"a": "1\n", "b": "b\n", "c": "c\n"})
    before, read = project.snapshot(), ws.files.read("a")
    plan = ws.changes.preview(
        [
            ReplaceExact("a", "1", "2", expected_hash=read.hash),
            ReplaceExact("a", "2", "3", expected_hash=read.hash),
            Move("a", "d/e/a"),
            ReplaceExact("d/e/a", "3", "4"),
            Delete("b"),
            Create("b/inner", "i\n"),
            Create("temporary", ""),
            Delete("temporary"),
            ReplaceFile("c", "C\n"),
        ]
    )
    assert project.snapshot() == before
    summary = [(file.op, file.path, file.destination) for file in plan.files]
    assert ("move", "a", "d/e/a") in summary
    assert plan.files[-1].diff == "--- a/a\n+++ b/d/e/a\n@@ -1 +1 @@\n-1\n+4\n"

    changeset = ws.changes.apply(plan)
    assert project.files() == {"d/e/a": b"4\n", "b/inner": b"i\n", "c": b"C\n"}
    assert changeset.files == plan.files == ws.changes.get(changeset.changeset_id).files
    ws.changes.rollback(changeset.changeset_id)
    assert project.snapshot() == before


def test_two_files_can_trade_places(project, ws):
    project.write({"a": "A", "b": "B"})
    ws.changes.make([Move("a", "t"), Move("b", "a"), Move("t", "b")])
    assert project.files() == {"a": b"B", "b": b"A"}


@pytest.mark.parametrize(
    ("operation", "code"),
    [
        (Create("a", ""), "ALREADY_EXISTS"),
        (Create("ignored", ""), "ALREADY_EXISTS"),
        (Create("a/b", ""), "ALREADY_EXISTS"),
        (Write("d", ""), "INVALID_INPUT"),
        (ReplaceFile("missing", ""), "NOT_FOUND"),
        (ReplaceExact("missing", "a", "b"), "NOT_FOUND"),
        (ReplaceExact("binary", "a", "b"), "UNSUPPORTED_ENCODING"),
        (Write("a", "", expected_hash="sha256:00"), "FILE_CHANGED"),
        (Write("missing", "", expected_hash="sha256:00"), "FILE_CHANGED"),
        (Delete("d"), "INVALID_INPUT"),
        (Delete(".", recursive=True), "PATH_DENIED"),
        (Delete("holds", recursive=True), "PATH_DENIED"),
        (Delete("repo", recursive=True), "PATH_DENIED"),
        (Move("holds", "x"), "PATH_DENIED"),
        (Move("a", ".env"), "PATH_DENIED"),
        (Move("d", ".docker"), "PATH_DENIED"),
        (Move("a", "binary"), "ALREADY_EXISTS"),
        (Move("a", "a"), "ALREADY_EXISTS"),
        (Move("a", "d"), "ALREADY_EXISTS"),
        (Move("d", "d/e"), "INVALID_INPUT"),
        (MakeDirectory("a"), "ALREADY_EXISTS"),
        ({"op": "delete"}, "INVALID_INPUT"),
    ],
    ids=str,
)
def test_one_bad_operation_refuses_them_all(project, ws, operation, code):
    names = ["a", "ignored", "d/config.json", "holds/x/.env", "repo/.git/HEAD"]
    project.write({**dict.fromkeys(names, "a"), "binary": b"a\0", ".gitignore": "ignored"})
    before = project.snapshot()
    with refused(code, r"operations\[1\]"):
        ws.changes.make([Create("fine", ""), operation])
    assert project.snapshot() == before


DRIFT = {
    "edited": lambda root: (root / "b").write_text("2"),
    "deleted": lambda root: (root / "b").unlink(),
    "mode": lambda root: (root / "b").chmod(0o700),
    "created": lambda root: (root / "keep/new").write_text("mine"),
    "parent removed": lambda root: (root / "keep").rmdir(),
    "folder grew": lambda root: (root / "d/more").write_text("mine"),
    "now a link": lambda root: ((root / "keep").rmdir(), (root / "keep").symlink_to("..")),
}


@pytest.mark.parametrize("drift", DRIFT)
def test_any_drift_since_the_preview_refuses_the_whole_plan(project, ws, drift):
    project.write({"a": "1", "b": "1", "d/c": "1"})
    (project.root / "keep").mkdir()
    operations = [
        Write("a", "x"),
        Write("b", "x"),
        Create("keep/new", ""),
        Delete("d", recursive=True),
    ]
    plan = ws.changes.preview(operations)
    DRIFT[drift](project.root)
    before = project.snapshot()
    with refused("FILE_CHANGED"):
        ws.changes.apply(plan)
    assert project.snapshot() == before
    assert ws.changes.history() == []


def test_two_plans_may_need_the_same_new_folder(project, ws):
    for plan in [ws.changes.preview([Create(f"new/{name}", "")]) for name in "ab"]:
        ws.changes.apply(plan)
    assert project.files() == {"new/a": b"", "new/b": b""}


def test_a_plan_needs_its_hash_applies_once_and_expires(project, ws, clock):
    plan, late = (ws.changes.preview([Create("a", "")]) for _ in range(2))
    with refused("PLAN_INVALID", "another hash"):
        ws.changes.apply(plan.plan_id, "sha256:00")
    with refused("NOT_FOUND"):
        ws.changes.apply("plan_0", plan.plan_hash)

    project.open().changes.apply(plan.plan_id, plan.plan_hash)
    ws.changes.rollback()
    with refused("PLAN_INVALID", "used already"):
        ws.changes.apply(plan)
    clock.advance(minutes=61)
    with refused("PLAN_INVALID", "expired"):
        ws.changes.apply(late)


def test_a_change_that_changes_nothing_leaves_no_changeset(project, ws):
    project.write({"a": "a\r\n", "d/b": ""})
    changeset = ws.changes.make([Write("a", "a\n"), MakeDirectory("d")])
    assert (changeset.changeset_id, ws.changes.history()) == (None, [])
    assert [(file.op, file.hash) for file in changeset.files] == [
        ("unchanged", ws.files.read("a").hash)
    ]


def test_a_folder_with_all_kinds_of_things_moves_is_deleted_and_comes_back(project, ws):
    large = os.urandom(3 * 1024 * 1024)
    project.write({"d/run.sh": "x", "d/large": large, "d/node_modules/m": "", "d/odd\\\nname": ""})
    (project.root / "d/empty").mkdir(mode=0o700)
    (project.root / "d/run.sh").chmod(0o750)
    (project.root / "d/link").symlink_to("../../outside")
    before, inode = project.snapshot(), (project.root / "d/large").stat().st_ino

    ws.changes.make([Move("d", "e/f")])
    assert {
        name.replace("e/f", "d", 1): v for name, v in project.snapshot().items() if name != "e"
    } == before
    assert (project.root / "e/f/large").stat().st_ino == inode
    ws.changes.make([Delete("e", recursive=True)])
    assert project.snapshot() == {}

    ws.changes.rollback()
    ws.changes.rollback()
    assert project.snapshot() == before


@pytest.mark.parametrize(("old", "new"), [("util.py", "Util.py"), ("u\u0308", "\u00fc")])
def test_a_move_may_change_only_the_spelling(project, ws, old, new):
    project.write({old: "x"})
    ws.changes.make([Move(old, new)])
    assert project.files() == {new: b"x"}
    ws.changes.rollback()
    assert project.files() == {old: b"x"}


@pytest.mark.skipif(sys.platform != "linux", reason="os has xattr calls only on Linux")
@pytest.mark.parametrize("mode", [0o755, 0o640, 0o444, 0o2755])
@pytest.mark.parametrize("operation", [Write("f", "new"), Delete("f"), Move("f", "g")], ids=str)
def test_metadata_survives_a_change_and_its_undo(project, ws, mode, operation):
    def metadata(path):
        stat = path.stat()
        return stat.st_mode, stat.st_uid, stat.st_gid, os.getxattr(path, "user.tag")

    project.write({"f": "old"})
    os.setxattr(project.root / "f", "user.tag", b"\xffkept")
    if os.geteuid() == 0:
        os.chown(project.root / "f", 1234, 5678)
    (project.root / "f").chmod(mode)
    before = metadata(project.root / "f")
    ws.changes.make([operation])
    assert all(metadata(path) == before for path in project.root.iterdir())
    ws.changes.rollback()
    assert metadata(project.root / "f") == before


def test_a_changeset_is_bounded(project):
    project.write({f"d/{n}": "0123456789" for n in range(10)})
    for limits in ({"changeset_files": 5}, {"changeset_bytes": 50}):
        with refused("LIMIT_EXCEEDED"):
            project.open(limits=limits).changes.make([Delete("d", recursive=True)])
    assert len(project.files()) == 10
