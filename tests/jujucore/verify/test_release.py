import subprocess
import sys
import threading

import pytest

from jujucore import Create, Toolbox
from tests.support import Tools, refused

pytestmark = pytest.mark.programs

UNTIL_GO = 'until [ -e "$JUJU_REPORTS/../../may-end" ]; do sleep 0.02; done; {ok}'
HOLDING = """
import sys
from jujucore import Workspace
with Workspace.open().freeze.hold():
    print(flush=True)
    sys.stdin.read()
"""


def codes(release):
    assert (release.release_ready, release.manifest) == (False, None)
    return [blocker.code for blocker in release.blockers]


def test_a_manifest_is_the_same_each_time_and_needs_one_run_for_each_commit(project, ws, tasks):
    tasks()
    project.git_init({"a": ""})
    refs, first = project.git("for-each-ref"), ws.verify.release_gate()
    assert (first.release_ready, first.blockers) == (True, ())
    assert first.manifest.commit == project.git("rev-parse", "HEAD").decode().strip()
    assert first.manifest.tasks[0].tests.passed == 1
    assert project.open().verify.release_gate() == first
    assert (len(ws.jobs.list()), project.git("for-each-ref")) == (1, refs)
    again = Tools(Toolbox(ws, trust="trusted")).ok("release_gate")
    assert again["verificationId"] != first.verification_id
    assert ws.verify.release_gate().manifest == first.manifest
    project.git("commit", "--allow-empty", "-m", "Next")
    second = ws.verify.release_gate()
    assert second.manifest.tree_digest == first.manifest.tree_digest
    assert (second.manifest.commit != first.manifest.commit, len(ws.jobs.list())) == (True, 3)


def test_every_blocker_is_given(project, tasks):
    tasks()
    project.git_init({"a": ""})
    ws = project.open()
    job = ws.jobs.start("sleep 99", checkpoint=False)
    project.crash([Create("b", content="1"), Create("c", content="2")], renames=1)
    (project.root / ".git" / "MERGE_HEAD").write_bytes(project.git("rev-parse", "HEAD"))
    assert codes(ws.verify.release_gate()) == [
        *("dirty_tree", "git_in_progress", "live_jobs", "unsettled_changeset", "not_verified")
    ]
    assert [each.job_id for each in ws.jobs.list()] == [job.job_id]


@pytest.mark.parametrize(
    ("command", "blockers"),
    [
        ("true", ["not_verified"]),
        ("{ok}; touch new", ["dirty_tree", "not_verified"]),
        ("{ok}; touch .env", ["dirty_tree"]),
        ("{ok}; git commit --allow-empty -m More", ["commit_moved"]),
        ("{ok}; git update-index --assume-unchanged a", ["dirty_tree"]),
    ],
)
def test_the_state_is_checked_again_after_the_run(project, ws, tasks, command, blockers):
    tasks(command)
    project.git_init({"a": ""})
    assert codes(ws.verify.release_gate()) == blockers


def test_a_pass_does_not_count_from_a_dirty_tree_or_from_behind_a_failure(project, ws, tasks):
    tasks("grep -q good hidden && ! test -e broken && {ok}")
    project.git_init({"hidden": "bad", ".jujuignore": "hidden\n", ".gitignore": "broken\n"})
    project.write({"hidden": "good"})
    assert ws.verify.run().status == "passed"
    project.write({"hidden": "bad"})
    assert codes(ws.verify.release_gate()) == ["not_verified"]
    project.commit({"hidden": "good"})
    assert ws.verify.release_gate().release_ready
    project.write({"broken": ""})
    assert ws.verify.run().status == "failed"
    assert codes(ws.verify.release_gate()) == ["not_verified"]


def test_the_freeze_lasts_as_long_as_the_tasks(project, ws, tools, tasks):
    tasks(UNTIL_GO)
    project.git_init({"a": ""})
    asking = Tools(Toolbox(ws, principal="asking"))
    ws.policy.approve(asking.error("run_command", command="true").detail["approvalId"])
    waiting = tools.ok("release_gate", waitMs=0)
    assert [blocker["code"] for blocker in waiting["blockers"]] == ["not_verified"]
    assert tools.error("write_file", path="b", content="").code == "BUSY"
    assert asking.error("run_command", command="true").code == "BUSY"
    assert tools.ok("write_file", path="b", content="", dryRun=True)["planId"]
    (ws.jobs.sandbox.temp / "may-end").touch()
    report = {"mode": "report", "verificationId": waiting["verificationId"], "waitMs": 20_000}
    assert tools.ok("verify_changes", **report)["status"] == "passed"
    assert tools.ok("release_gate")["releaseReady"]
    assert asking.ok("run_command", command="true")["exitCode"] == 0


def test_a_freeze_reaches_other_processes_and_worktrees_and_dies_with_its_holder(project, ws):
    project.git_init({"a": ""})
    project.git("worktree", "add", "../second")
    second = project.enter_context(ws.beside(project.base / "second"))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDING], cwd=project.root, **pipes) as holder:
        holder.stdout.readline()
        for work in (
            lambda: second.changes.make([Create("b", content="")]),
            lambda: ws.jobs.run("true"),
            ws.changes.undo,
            ws.verify.release_gate,
        ):
            with refused("BUSY", "frozen"):
                work()
        holder.kill()
    assert (ws.freeze.is_held, ws.jobs.list()) == (False, [])
    assert second.changes.make([Create("b", content="")]).changeset_id


def test_a_freeze_waits_for_the_change_in_flight(project, ws):
    seen = []

    def freeze():
        with ws.freeze.hold():
            seen.append(sorted(project.files()))

    with ws.changes.exclusive():
        (thread := threading.Thread(target=freeze)).start()
        thread.join(0.1)
        ws.changes.make([Create("a", content="")])
    thread.join()
    assert seen == [["a"]]
