import os
import sys
from pathlib import Path

import pytest

from jujucore import Create, Delete, MakeDirectory, Move, ReplaceExact, ReplaceFile, Write
from tests.support import refused, without_privilege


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


def test_a_file_can_be_moved_and_made_again_as_it_was(project, ws):
    project.write({"a": "A"})
    ws.changes.make([Move("a", "b"), Create("a", "A")])
    assert project.files() == {"a": b"A", "b": b"A"}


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
        (Move("a", "new/"), "INVALID_INPUT"),
        (Move("d", "e/" * 63 + "e"), "LIMIT_EXCEEDED"),
        (Write("new/", ""), "INVALID_INPUT"),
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
    "a file that was to stay": lambda root: (root / "same").write_text("2"),
    "mode": lambda root: (root / "b").chmod(0o700),
    "created": lambda root: (root / "keep/new").write_text("mine"),
    "parent removed": lambda root: (root / "keep").rmdir(),
    "folder grew": lambda root: (root / "d/more").write_text("mine"),
    "now a link": lambda root: ((root / "keep").rmdir(), (root / "keep").symlink_to("..")),
}


@pytest.mark.parametrize("drift", DRIFT)
def test_any_drift_since_the_preview_refuses_the_whole_plan(project, ws, drift):
    project.write({"a": "1", "b": "1", "d/c": "1", "same": "1"})
    (project.root / "keep").mkdir()
    operations = [
        Write("a", "x"),
        Write("b", "x"),
        Write("same", "1"),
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
    ws.changes.undo()
    with refused("PLAN_INVALID", "used already"):
        ws.changes.apply(plan)
    clock.advance(minutes=61)
    with refused("PLAN_INVALID", "expired"):
        ws.changes.apply(late)


def test_a_plan_that_changes_nothing_also_applies_once(ws):
    ws.changes.apply(plan := ws.changes.preview([MakeDirectory(".")]))
    with refused("PLAN_INVALID", "used already"):
        ws.changes.apply(plan)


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

    ws.changes.undo()
    ws.changes.undo()
    assert project.snapshot() == before


@pytest.mark.parametrize(("old", "new"), [("util.py", "Util.py"), ("u\u0308", "\u00fc")])
def test_a_move_may_change_only_the_spelling(project, ws, old, new):
    project.write({old: "x"})
    ws.changes.make([Move(old, new)])
    assert project.files() == {new: b"x"}
    ws.changes.undo()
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
    ws.changes.undo()
    assert metadata(project.root / "f") == before


def test_a_changeset_is_bounded(project):
    project.write({f"d/{n}": "0123456789" for n in range(10)})
    for limits in ({"changeset_files": 5}, {"changeset_bytes": 50}):
        with refused("LIMIT_EXCEEDED"):
            project.open(limits=limits).changes.make([Delete("d", recursive=True)])
    assert len(project.files()) == 10


def test_only_a_files_last_version_counts_towards_the_limit(project):
    project.write({"a": "0" + "x" * 999})
    edits = [ReplaceExact("a", str(n), str(n + 1)) for n in range(9)]
    project.open(limits={"plan_bytes": 1000}).changes.make(edits)
    assert project.files()["a"][:2] == b"9x"


def test_a_deletion_is_never_passed_off_as_a_move(project, ws):
    project.write({"x": "precious\n"})
    plan = ws.changes.preview([Delete("x"), Create("x/n", ""), Move("x", "docs")])
    assert [(file.op, file.path) for file in plan.files] == [("create", "docs/n"), ("delete", "x")]


def test_a_file_that_is_deleted_and_made_again_keeps_its_mode(project, ws):
    project.write({"key": "1"})
    (project.root / "key").chmod(0o600)
    ws.changes.make([Delete("key"), Create("key", "2")])
    assert project.snapshot() == {"key": (0o100600, b"2")}


@pytest.mark.parametrize("then", [Delete("e/link/a"), Write("e/link", ""), Write("e/link/a", "")])
def test_a_link_is_not_followed_in_the_change_that_moves_it(project, ws, then):
    project.write({"d/a": ""})
    (project.root / "d/link").symlink_to(".")
    with refused("PATH_DENIED", "symbolic link"):
        ws.changes.make([Move("d", "e"), then])


def test_one_plan_makes_no_twins(project, ws):
    ws.changes.make([Write("u\u0308", "1"), Write("\u00fc", "2")])
    assert project.files() == {"u\u0308": b"2"}


def test_an_operation_checks_its_types(project, ws):
    ws.changes.make([Create(Path("d/a"), "")])
    assert project.files() == {"d/a": b""}
    for wrong in (lambda: Write("a", b""), lambda: Move("a", None), lambda: ws.files.read(1)):
        with refused("INVALID_INPUT"):
            wrong()


def test_a_folder_that_cannot_be_written_refuses_the_change_before_it_begins(project, ws):
    project.write({"d/a": "", "d/closed/b": "", "d/z": ""})
    (project.root / "d/closed").chmod(0o555)
    before = project.snapshot()
    with without_privilege(), refused("IO_ERROR", "d/closed is not writable"):
        ws.changes.make([Delete("d", recursive=True)])
    assert (project.snapshot(), ws.changes.history()) == (before, [])


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_anothers_file_is_not_taken_over_by_an_edit_but_comes_back_from_a_deletion(project, ws):
    project.write({"a": "theirs"})
    os.chown(project.root / "a", 1234, 1234)
    with without_privilege():
        with refused("IO_ERROR", "owner could not be kept"):
            ws.changes.make([Write("a", "mine")])
        ws.changes.make([Delete("a")])
        assert "now yours" in ws.changes.undo().warnings[0]
    assert project.files() == {"a": b"theirs"}
