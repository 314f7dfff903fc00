"""Source stays recorded whatever lies beside it, and what was not recorded is said."""

import os

import pytest

from jujucore import Delete, Move, ReplaceExact
from tests.lived_in import in_a_turn, sh, story
from tests.support import refused


@pytest.mark.parametrize("marker", ["pyvenv.cfg", "CACHEDIR.TAG"])
def test_a_marker_does_not_take_source_out_of_the_record(project, ws, marker):
    project.write({"src/lib/a.py": "1"})
    in_a_turn(project, ws, f"touch src/{marker}; echo 2 >src/lib/a.py")
    ws.timeline.rewind()
    assert project.files() == {"src/lib/a.py": b"1"}


def test_source_beside_a_virtual_environment_is_kept_and_its_packages_are_not(project, ws):
    project.write({"api/pyvenv.cfg": "", "api/lib/big": os.urandom(10**5), "api/main.py": "1"})
    in_a_turn(project, ws, "rm -r api")
    assert [each.path for each in ws.timeline.rewind().not_restored] == ["api/lib"]
    assert (project.files()["api/main.py"], ws.changes.stored.blobs.size < 1000) == (b"1", True)


def test_a_rewind_does_not_break_an_environment_that_holds_a_stray_file(project, ws):
    in_a_turn(project, ws, "mkdir -p env/lib; touch env/{pyvenv.cfg,lib/a,LICENSE}")
    ws.timeline.rewind()
    assert sorted(project.files()) == ["env/lib/a", "env/pyvenv.cfg"]


def test_a_tools_name_proves_nothing_of_a_branch_or_a_tracked_folder(project, ws):
    project.write({"fixture/node_modules/a.js": "1"})
    sh(project, "git init -q --template=; git add .; git commit -qm a; git branch node_modules/x")
    sh(project, "git branch __pycache__/y; printf 2 >fixture/node_modules/a.js")
    before = project.snapshot()
    in_a_turn(project, ws, "rm -r fixture .git/refs/heads/*")
    assert (ws.timeline.rewind().not_restored, project.snapshot()) == ((), before)


def test_the_file_limit_leaves_out_only_ignored_folders_and_a_rewind_names_them(project):
    ws = project.open(limits={"checkpoint_files": 1})
    project.write({".gitignore": "data", "data/a": "1", "src/deep/a.py": "1"})
    in_a_turn(project, ws, "rm -r data src")
    assert [each.path for each in ws.timeline.rewind().not_restored] == ["data"]
    assert sorted(project.files()) == [".gitignore", "src/deep/a.py"]
    assert [cause for cause, *_ in story(ws)] == ["command", "rewind"]


def test_jujus_own_edits_of_files_past_the_quota_can_be_undone(project):
    ws = project.open(limits={"history_bytes": 200_000})
    project.write({"data": os.urandom(400_000), "text": os.urandom(300_000).hex() + "END"})
    before = project.snapshot()
    for operation in (Move("data", "moved"), Delete("moved"), ReplaceExact("text", "END", "")):
        ws.changes.make([operation])
    for _ in range(3):
        ws.timeline.undo()
    assert project.snapshot() == before
    assert [cause for cause, *_ in story(ws)] == ["edit"] * 3 + ["rewind"] * 3


def test_new_source_finds_room_where_data_has_filled_the_quota(project):
    ws = project.open(limits={"history_bytes": 200_000})
    project.write({".gitignore": "data", **{f"data/{n}": os.urandom(5000) for n in range(35)}})
    ws.timeline.mark()
    project.write({"a.py": (source := os.urandom(10_000))})
    in_a_turn(project, ws, "echo >a.py")
    ws.timeline.undo()
    assert project.files()["a.py"] == source


def test_a_mistyped_path_is_refused(project, ws):
    in_a_turn(project, ws, "touch a")
    for call in (ws.timeline.rewind, ws.timeline.undo, ws.timeline.diff, ws.timeline.forget):
        with refused("NOT_FOUND", "the path 'b'"):
            call(paths=["b"])
