"""Failures that users have reported of other tools' checkpoints. Each test names its report."""

import os
import signal
import subprocess
import sys

import pytest

from jujucore import Toolbox, Workspace
from tests.lived_in import TOKEN, build, in_a_turn, is_stored_in_the_clear, sh, state, story
from tests.support import Tools, refused

KILLED_WHILE_RECORDING = """
import os
from jujucore import Workspace
from jujucore.history.blobs import Blobs
store = Blobs._add_chunks
Blobs._add_chunks = lambda *arguments: (store(*arguments), os.kill(os.getpid(), 9))
Workspace.open().timeline.mark()
"""


def killed_while_recording(project):
    done = subprocess.run([sys.executable, "-c", KILLED_WHILE_RECORDING], cwd=project.root)
    assert done.returncode == -signal.SIGKILL


def stamps(project):
    return {
        path: (path.lstat().st_ctime_ns, path.lstat().st_size) for path in project.root.rglob("*")
    }


def test_an_interrupted_look_leaves_no_trace_and_no_lock(project):
    """cline/cline#5598, and diillson/chatcli#1429."""
    build(project)
    before = stamps(project)
    killed_while_recording(project)
    assert project.open(limits={"lock_wait_ms": 1}).timeline.mark().point_id
    assert stamps(project) == before


def test_a_nested_repository_is_recorded_like_the_rest(project, ws):
    """RooCodeInc/Roo-Code#8433."""
    build(project)
    in_a_turn(project, ws, "echo 2 >vendor/tool/main.c; echo 2 >draft.txt")
    assert story(ws) == [("command", "draft.txt", "vendor/tool/main.c")]


def test_what_killed_looks_leave_counts_against_the_quota(project):
    """anomalyco/opencode#15977."""
    project.configure("[limits]\nhistoryBytes = 2000000\n")
    for _ in range(4):
        project.write({"data": os.urandom(900_000)})
        killed_while_recording(project)
    ws = project.open(limits={"history_bytes": 2_000_000})
    ws.timeline.mark()
    assert ws.changes.stored.blobs.size < 2_000_000
    assert ws.timeline.check().linked == ()


def test_pruning_gives_room_back_and_needs_little(project, clock):
    """anomalyco/opencode#17397. fuzz/ has the same on a disk that is really full."""
    ws = project.open()
    for _ in range(6):
        project.write({"data": os.urandom(2_000_000)})
        ws.timeline.mark()
    ws.close(), ws.installation.close()
    clock.advance(minutes=61)
    project.open(limits={"history_bytes": 5_000_000})
    assert sum(path.stat().st_size for path in project.state.glob("juju.sqlite*")) < 10_000_000


def test_the_store_never_records_itself(project, home):
    """anomalyco/opencode#20442."""
    with refused("PATH_DENIED", "too broad"):
        Workspace.open(home)
    project.write({"a": "1"})
    with Workspace.open(project.base, allow_unsafe_root=True) as ws:
        assert ws.timeline.mark().point_id == ws.timeline.mark().point_id
        assert (len(ws.timeline.points("project/a")), ws.timeline.points("state")) == (1, [])


def test_versions_of_a_large_file_are_bounded_and_stay_out_of_git(project):
    """openai/codex#29388."""
    project.git_init({"a": "1"})
    ws, objects = project.open(limits={"history_bytes": 3_000_000}), project.git("count-objects")
    for _ in range(8):
        in_a_turn(project, ws, "head -c 1100000 /dev/urandom >model.bin")
    assert (ws.changes.stored.blobs.size < 3_000_000, project.git("count-objects")) == (
        True,
        objects,
    )


def test_a_rewind_removes_nothing_that_it_has_not_kept(project, monkeypatch):
    """github/copilot-cli#1675."""
    ws = project.open(limits={"history_bytes": 100_000})
    (project.state / "large").touch()  # Neither a clone nor a link can be made there.
    in_a_turn(project, ws, "head -c 500000 /dev/urandom >results; touch other")
    assert [each.path for each in ws.timeline.rewind().not_restored] == ["results"]
    assert list(project.files()) == ["results"]


def test_changing_ignore_rules_do_not_decide_what_is_removed(project, ws):
    """cline/cline#14367."""
    project.write({".gitignore": "was/", "was/a": "mine", "now/a": "mine"})
    before = project.snapshot()
    in_a_turn(project, ws, "echo now/ >.gitignore")
    assert [file.path for file in ws.timeline.rewind().files] == [".gitignore"]
    assert project.snapshot() == before


def test_a_branch_that_would_move_is_shown_first_and_its_commits_come_back(project, ws):
    """cline/cline#13550."""
    build(project)
    ws.timeline.mark("start")
    sh(project, "git commit -qm three; git commit -qam four")
    (shown,) = ws.timeline.rewind("start", dry_run=True).files
    assert shown.summary.startswith("main moved back 2 commits")
    done = ws.timeline.rewind("start")
    sh(project, "git reflog expire --expire=now --all; git gc -q --prune=now")
    ws.timeline.rewind(done.undo_point_id)
    assert sh(project, "git log --format=%s").split() == ["four", "three", "two", "one"]


def test_a_lost_copy_does_not_mean_that_the_file_was_absent(project, ws):
    """anomalyco/opencode#3148."""
    project.write({"a": "1"})
    in_a_turn(project, ws, "echo 2 >a")
    ws.installation.store.write("DELETE FROM blobs")
    assert [each.path for each in project.open().timeline.rewind().not_restored] == ["a"]
    assert project.files() == {"a": b"2\n"}


def test_a_failed_look_is_a_gap_and_no_target(project, ws):
    """anomalyco/opencode#49732."""
    store, first = ws.installation.store, ws.timeline.mark()
    store.write("CREATE TRIGGER broken BEFORE INSERT ON blobs BEGIN SELECT raise(FAIL, 'no'); END")
    project.write({"a": "1"})
    for _ in range(2):
        with refused("STORE_ERROR"):
            ws.timeline.mark("later")
    gap, older = ws.timeline.points()
    assert (gap.is_gap, older) == (True, first)
    assert ws.jobs.run("rm a").status == "failed_to_start"
    store.write("DROP TRIGGER broken")
    for target in (gap.point_id, "later"):
        with refused("NOT_FOUND"):
            ws.timeline.rewind(target)
    assert project.files() == {"a": b"1"}


def test_one_chats_undo_leaves_the_others_work(project, ws):
    """anomalyco/opencode#33940."""
    one, other = (Tools(Toolbox(ws, trust="trusted", principal=name)) for name in ("one", "other"))
    for tools, path in ((one, "a"), (other, "b"), (one, "c")):
        tools.ok("write_file", path=path, content="")
    turn = ws.timeline.points()[0].turn_id
    assert one.error("rewind", point=turn).code == "APPROVAL_REQUIRED"
    one.ok("rollback_changes", changesetId=turn)
    assert list(project.files()) == ["b"]


def test_a_file_that_a_person_added_during_a_turn_stays(project, ws, tools):
    """anomalyco/opencode#46783."""
    tools.ok("write_file", path="a", content="")
    project.write({"mine": ""})
    tools.ok("run_command", command="touch b")
    ws.timeline.undo(ws.timeline.points()[0].turn_id)
    assert list(project.files()) == ["mine"]


def test_a_rewind_in_a_subfolder_leaves_its_siblings_and_says_so_of_git(project):
    """anomalyco/opencode#7774."""
    project.git_init({"app/a": "1", "lib/b": "1"})
    with Workspace.open(project.root / "app") as ws:
        in_a_turn(project, ws, "printf 2 | tee app/a lib/b; git commit -qam two")
        assert "lies outside this folder" in ws.timeline.rewind().warnings[0]
    assert project.files() == {"app/a": b"1", "lib/b": b"2"}


def test_a_file_that_has_not_changed_is_not_read_again(project, monkeypatch):
    """cline/cline#13131."""
    monkeypatch.setattr("jujucore.history.capture.is_young", lambda *_: False)
    project.write({"model.bin": os.urandom(10**6)})
    project.open().timeline.mark()
    ws, read = project.open(), []
    monkeypatch.setattr(
        ws.fs.disk, "read", lambda *a, real=ws.fs.disk.read: read.append(a) or real(*a)
    )
    ws.timeline.mark()
    assert read == []


def test_a_private_key_is_encrypted_and_can_be_purged(project, ws):
    """anthropics/claude-code#50429."""
    project.write({"id_ed25519": TOKEN})
    turn = in_a_turn(project, ws, "rm id_ed25519")
    assert not is_stored_in_the_clear(project, TOKEN)
    ws.timeline.forget("id_ed25519")
    assert [each.path for each in ws.timeline.rewind(turn).not_restored] == ["id_ed25519"]


def test_a_deletion_that_nothing_saw_is_found_on_the_disk(project):
    """anthropics/claude-code#93045."""
    project.write({"a": "1"})
    with project.open() as ws:
        ws.timeline.mark("start")
    sh(project, "rm a")
    assert [file.path for file in project.open().timeline.rewind("start").files] == ["a"]
    assert project.files() == {"a": b"1"}


@pytest.mark.parametrize(
    ("before", "accident"),
    [
        pytest.param(
            "touch data/a.pyc; mv dev.db data",
            "git clean -fdX -e '!*.pyc' data",
            id="openai/codex#37998",
        ),
        pytest.param("true", "git rm -qrf .; git clean -ffd", id="anthropics/claude-code#29179"),
        pytest.param(
            "cd vendor/tool; git branch unpushed; echo 2 >main.c; git stash -q",
            "cd vendor/tool; mv .git .git_backup; rm -rf .git_backup",
            id="google-gemini/gemini-cli#19729",
        ),
        pytest.param(
            "mkdir -p bin/Debug build; cp dev.db bin/Debug/backup.bak; cp dev.db build",
            "rm -rf bin build",
            id="anthropics/claude-code#94185",
        ),
        pytest.param(
            "mkdir new; cd new; seq 2229 | split -l1 -a3",
            "rm -rf new",
            id="anthropics/claude-code#23913",
        ),
    ],
)
def test_a_reported_accident_is_undone(project, before, accident):
    build(project)
    ws = project.sandboxed("none")
    tools = Tools(Toolbox(ws, trust="trusted"))
    sh(project, before)
    whole = state(project)
    assert tools.ok("run_command", command=accident)["changesetId"]
    assert state(project) != whole
    ws.changes.undo()
    assert state(project) == whole
