import os
import shutil
import time

import pytest

from jujucore import Workspace, Write
from tests.lived_in import PURGE, build, in_a_turn, sh, state
from tests.support import refused, without_privilege

SMALL_QUOTA = {"history_bytes": 400_000}


@pytest.mark.parametrize(
    "accident",
    [
        "git reset --hard; git clean -ffdx",
        "rm -rf .git vendor/tool/.git",
        "git switch -f idea; git branch -D main; git stash drop",
        f"git stash clear; git branch -D idea; {PURGE}",
        "git commit -qam x; git rebase idea || true; git remote add origin ../nowhere",
        "echo A=1 >.env; truncate -s 9 dev.db; chmod -R 777 .",
        "rm -r src link; mkfifo src; ln draft.txt link; mv data empty/data",
        "find . -mindepth 1 -delete",
    ],
)
def test_an_accident_is_taken_back_and_so_is_the_rewind(project, ws, accident):
    build(project)
    before = state(project)
    in_a_turn(project, ws, accident)
    # A pipe is not recorded.
    damaged = {
        path: entry for path, entry in state(project).items() if not (project.root / path).is_fifo()
    }
    done = ws.timeline.rewind()
    assert (state(project), done.not_restored) == (before, ())
    ws.timeline.rewind(done.undo_point_id)
    assert state(project) == damaged != before


def test_a_bare_rewind_goes_one_turn_further_back_each_time(project, ws):
    for text in "123":
        in_a_turn(project, ws, f"printf {text} >a")
    for expected in ({"a": b"2"}, {"a": b"1"}, {}):
        ws.timeline.rewind()
        assert project.files() == expected
    with refused("NOT_FOUND", "no turn"):
        ws.timeline.rewind()


def test_a_target_is_a_point_a_mark_a_turn_or_a_time(project, ws, clock):
    clock.now = time.mktime((2030, 6, 1, 14, 0, 0, 0, 0, -1))
    project.write({"a": "1"})
    point = ws.timeline.mark("start")
    clock.advance(minutes=30)
    turn = in_a_turn(project, ws, "echo 2 >a")
    for target in (point.point_id, "start", turn, "20m", "14:05"):
        assert ws.timeline.rewind(target, dry_run=True).point_id == point.point_id
    for target in ("cs_0", "turn_0", "nothing", "1h", "13:59", "", "\udc80"):
        with refused("NOT_FOUND", "no point"):
            ws.timeline.rewind(target)
    for name in ("20m", "cs_0", "14:05", " a", "a\nb", "a" * 101):
        with refused("INVALID_INPUT"):
            ws.timeline.mark(name)
    assert project.files() == {"a": b"2\n"}


def test_it_says_whose_work_it_takes_back(project, ws, tools):
    project.write({"both": "1", "gone": "1"})
    start = ws.timeline.mark().point_id
    tools.ok("write_file", path="both", content="2")
    tools.ok("delete_path", path="gone")
    project.write({"both": "3", "mine": "1"})
    files = ws.timeline.rewind(start, dry_run=True).files
    assert [(file.op, file.path, file.by) for file in files] == [
        ("modify", "both", "script, owner"),
        ("create", "gone", "script"),
        ("delete", "mine", "owner"),
    ]


def test_chosen_paths_go_back_alone_with_the_folders_that_they_need(project, ws):
    project.write({"a/b/c": "1", "a/d": "1", "e": "1"})
    turn = in_a_turn(project, ws, "rm -r a; echo 2 >e")
    ws.timeline.rewind(turn, paths=[project.root / "a/b/c"])
    assert project.files() == {"a/b/c": b"1", "e": b"2\n"}
    with refused("PATH_DENIED"):
        ws.timeline.rewind(turn, paths=["../elsewhere"])


def test_it_writes_in_a_folder_that_is_read_only(project, ws):
    sh(project, "mkdir kept gone; touch kept/a gone/a; chmod 555 kept gone")
    before = project.snapshot()
    in_a_turn(project, ws, "chmod u+w kept gone; rm -r kept/a gone; touch kept/b; chmod 555 kept")
    with without_privilege():
        ws.timeline.rewind()
    assert project.snapshot() == before


def test_a_link_in_a_folders_place_is_not_followed(project, ws):
    project.write({"d/a": "mine"})
    (project.base / "outside").mkdir()
    in_a_turn(project, ws, "rm -r d; ln -s ../outside d")
    ws.timeline.rewind()
    assert (project.files(), os.listdir(project.base / "outside")) == ({"d/a": b"mine"}, [])


def test_a_file_past_the_quota_survives_a_deletion_or_a_move(project):
    ws = project.open(limits=SMALL_QUOTA)
    project.write({name: os.urandom(500_000) for name in ("deleted", "moved", "replaced")})
    before = project.snapshot()
    in_a_turn(project, ws, "rm deleted; mv moved new; echo >x; mv x replaced")
    assert "kept until" in ws.timeline.diff(paths="deleted").files[0].summary
    assert ws.timeline.rewind().not_restored == ()
    assert project.snapshot() == before
    assert ws.fs.read_bytes("deleted"), "the history's own link must not make a file refused"


def test_what_cannot_come_back_is_listed_and_the_rest_does(project):
    ws = project.open(limits=SMALL_QUOTA)
    project.write({"large": (content := os.urandom(500_000)), "small": "1"})
    in_a_turn(project, ws, "echo >>large; rm small")
    missed = [each.path for each in ws.timeline.rewind().not_restored]
    # A disk that has clones loses nothing.
    assert (missed, project.files()) in (
        (["large"], {"large": content + b"\n", "small": b"1"}),
        ([], {"large": content, "small": b"1"}),
    )


def test_a_file_that_a_large_one_replaced_comes_back_and_so_does_that(project):
    ws = project.open(limits=SMALL_QUOTA)
    project.write({"a": "work"})
    in_a_turn(project, ws, "head -c 500000 /dev/urandom >a")
    large, done = project.files(), ws.timeline.rewind()
    assert project.files() == {"a": b"work"}
    ws.timeline.rewind(done.undo_point_id)
    assert project.files() == large


def test_a_damaged_copy_is_no_backup_and_the_doctor_stores_it_again(project, ws):
    project.write({"a": "1", "b": "2"})
    ws.timeline.mark()
    ws.installation.store.write("UPDATE blob_data SET data = x'00'")
    ws.changes.make([Write("a", "3")])
    ws.changes.undo()
    assert ws.timeline.check().repaired == ("b",)
    in_a_turn(project, ws, "rm a b")
    ws.timeline.rewind()
    assert project.files() == {"a": b"1", "b": b"2"}


def test_a_deleted_root_comes_back_with_its_identity(project, ws):
    project.write({"d/a": "1"})
    ws.policy.set_trust("edit")
    ws.timeline.mark("start")
    shutil.rmtree(project.root)
    with Workspace.open(project.root, may_be_deleted=True) as again:
        assert again.timeline.rewind("start", dry_run=True).files
    assert not project.root.exists()
    with Workspace.open(project.root, may_be_deleted=True) as again:
        again.timeline.rewind("start")
    last = project.open()
    assert (last.workspace_id, last.policy.trust) == (ws.workspace_id, "edit")
    assert project.files() == {"d/a": b"1"}


def test_a_look_at_a_moved_roots_old_path_does_not_take_its_identity(project, ws):
    ws.timeline.mark()
    old, project.root = project.root, project.root.rename(project.base / "moved")
    Workspace.open(old, may_be_deleted=True).close()
    assert project.open().workspace_id == ws.workspace_id
    with refused("NOT_FOUND"):
        Workspace.open(old, may_be_deleted=True)


def test_a_folder_that_was_made_anew_can_adopt_a_bare_timeline(project, ws):
    project.write({"a": "1"})
    first = ws.timeline.mark().point_id
    sh(project, "cd ..; mv project old; mkdir project; rm -r old")
    assert project.open().timeline.points() == []
    ws.installation.adopt(project.root)
    project.open().timeline.rewind(first)
    assert project.files() == {"a": b"1"}


def test_forgetting_purges_the_past_of_those_paths_alone(project, ws):
    project.write({"key.pem": os.urandom(300_000), "other": "1"})
    turn = in_a_turn(project, ws, "rm key.pem other")
    assert ws.timeline.forget(["key.pem"]).contents == 1
    assert sum(path.stat().st_size for path in project.state.glob("juju.sqlite*")) < 700_000
    assert [each.path for each in ws.timeline.rewind(turn).not_restored] == ["key.pem"]
    assert project.files() == {"other": b"1"}
    assert "stays recorded" in ws.timeline.forget("other").warnings[0]


def test_a_bare_rewind_that_can_restore_nothing_names_the_way_on(project, ws):
    earlier = in_a_turn(project, ws, "mkdir node_modules; touch a")
    later = in_a_turn(project, ws, "rmdir node_modules")
    assert earlier in ws.timeline.rewind().warnings[0]
    in_a_turn(project, ws, "mkdir node_modules")
    assert later in " ".join(ws.timeline.rewind(dry_run=True).warnings)


def test_fifty_tries_from_one_mark_can_each_be_rewound_and_the_last_rewind_undone(project, ws):
    project.write({"a": "start"})
    ws.timeline.mark("start")
    for number in range(50):
        project.write({"a": f"try {number}"})
        rewound = ws.timeline.rewind("start")
    assert project.files() == {"a": b"start"}
    ws.timeline.undo(rewound.changeset_id)
    assert project.files() == {"a": b"try 49"}
    log = ws.changes.stored.journal.points(None, None, 6)
    assert [each.status == "committed" for each in log] == [True, False, True, True, False, False]


@pytest.mark.parametrize(
    ("then", "left"),
    [
        (lambda t: t.undo(t.rewind().changeset_id), "ab"),
        (lambda t: t.undo(t.rewind("start").changeset_id), "ab"),
        (lambda t: t.rewind(t.rewind().undo_point_id, paths=["c"]), "ab"),
        (lambda t: t.undo(t.rewind().changeset_id, paths=["c"]), "ab"),
        (lambda t: (t.undo(), t.undo()), ""),
    ],
)
def test_a_bare_rewind_takes_back_the_newest_turn_that_stands(project, ws, then, left):
    ws.timeline.mark("start")
    for names in ("a", "b", "cd"):
        with ws.timeline.turn():
            project.write({name: name for name in names})
    then(ws.timeline)
    ws.timeline.rewind()
    assert "".join(sorted(project.files())) == left


def test_a_bare_rewind_takes_back_one_of_the_turns_that_a_path_has_got_back(project, ws):
    in_a_turn(project, ws, "touch f older")
    project.write({"mine": ""})
    for number in "123":
        in_a_turn(project, ws, f"printf {number} >>f")
    ws.timeline.mark("all")
    for _ in range(3):
        ws.timeline.rewind()
    ws.timeline.rewind("all", paths=["f"])
    for left in (b"12", b"1", b""):
        ws.timeline.rewind()
        assert project.files() == {"f": left, "older": b"", "mine": b""}
