import os
import shutil

import pytest

from jujucore import Toolbox
from jujucore.fs.git.locks import refs_locked
from jujucore.jobs.fairness import Wait
from jujucore.wire import compact_json
from tests.support import Tools, eventually, refused

WRITE = {"path": "b", "content": "x"}


@pytest.fixture(autouse=True)
def repository(project):
    project.git_init({"a": "1\n", "sub/c": "2\n", ".gitignore": "build\n.env\n"})


def made(ws, tools, name="one", **more):
    workspace_id = tools.ok("worktree_create", name=name, **more)["workspaceId"]
    return {"workspaceId": workspace_id}, ws.installation.root_of(workspace_id)


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@pytest.mark.parametrize("backend", ["bubblewrap", "landlock"])
def test_work_in_a_worktree_is_committed_apart_and_outlives_it(project, backend):
    ws, before = project.sandboxed(backend), project.files()
    tools = Tools(Toolbox(ws, trust="trusted"))
    there, root = made(ws, tools)
    assert not root.is_relative_to(project.root)
    assert not root.is_relative_to(project.state)
    entry = tools.ok("project_overview")["workspaces"][1]
    assert (entry["name"], entry["parentId"]) == ("one", ws.workspace_id)

    command = f"git branch --show-current; cp a b; echo 3 >{project.root}/a"
    job = tools.ok("run_command", command=command, workspaceEpoch=entry["workspaceEpoch"], **there)
    assert (job["stdout"], job["sandbox"]) == ("juju/one\n", backend)
    commit = tools.ok("git_commit", message="Add b", paths=["b"], **there)["hash"]
    tools.ok("worktree_remove", name="one", **there)
    assert (root.exists(), project.files()) == (False, before)
    assert project.git("rev-parse", "juju/one").decode().strip() == commit
    assert tools.error("list_files", **there).code == "WORKSPACE_MISMATCH"

    assert tools.error("worktree_create", name="one", base="HEAD").code == "ALREADY_EXISTS"
    again, root = made(ws, tools)
    assert ((root / "b").exists(), tools.ok("change_history", **again)["changesets"]) == (True, [])


def test_no_program_of_the_project_runs_outside_the_sandbox(project, ws, tools, monkeypatch):
    project.commit({".gitattributes": "a filter=plain\nsub/c filter=late\n"})
    ran = project.base / "ran"
    for hook in ("post-checkout", "reference-transaction", "post-index-change"):
        script(project.root / ".git/hooks" / hook, f"touch {ran}")
    for key in ("filter.plain.smudge", "filter.plain.clean", "core.fsmonitor"):
        project.git("config", key, f"touch {ran}; cat")
    project.write({".git/late": f'[filter "late"]\nsmudge = "touch {ran}; cat"\n'})
    project.git("config", "includeIf.onbranch:juju/*.path", "late")
    script(project.root / "bin/git", f"touch {ran}")
    monkeypatch.setenv("PATH", f"{project.root}/bin:{os.environ['PATH']}")

    created = tools.call("worktree_create", name="one")
    assert "filters" in created.warnings[0]
    assert tools.ok("git_status", workspaceId=created.data["workspaceId"])["entries"] == []
    tools.ok("worktree_remove", name="one")
    assert not ran.exists()


def test_bad_requests_leave_nothing_behind(project, ws, tools):
    for name in ("", "-a", ".a", "a/b", "..", "a..b", "a.", "a.lock", "a b", "a\n", "é", "a" * 65):
        assert tools.error("worktree_create", name=name).code == "INVALID_INPUT"
    assert tools.error("worktree_create", name="a", base="--force").code == "INVALID_INPUT"
    assert tools.error("worktree_create", name="a", base="none").code == "NOT_FOUND"
    assert tools.error("worktree_remove", name="a").code == "NOT_FOUND"
    with refused("CONFIG_INVALID"):
        project.open(worktree_folder=f"{project.root}/inside").git.worktrees.create("a")
    with refused("PATH_DENIED"):
        project.open(worktree_folder=f"{project.base}/.ssh").git.worktrees.create("a")
    assert list((project.base / ".ssh").iterdir()) == []
    assert project.git("branch", "--list", "juju/*") == b""

    there, _ = made(ws, tools, "v1.key")
    assert tools.error("worktree_create", name="v1.key").code == "ALREADY_EXISTS"
    assert tools.error("worktree_create", name="b", **there).code == "INVALID_INPUT"
    with refused("LIMIT_EXCEEDED"):
        project.open(limits={"worktrees": 1}).git.worktrees.create("b")


def test_it_is_its_makers_alone_and_made_with_approval(ws):
    tools, stranger = Tools(Toolbox(ws)), Tools(Toolbox(ws, principal="other", trust="trusted"))
    asked = tools.error("worktree_create", name="one").detail["approvalId"]
    assert "juju/one" in ws.policy.approve(asked).preview
    there, _ = made(ws, tools)
    assert stranger.error("list_files", **there).code == "WORKSPACE_MISMATCH"
    assert stranger.error("worktree_remove", name="one").code == "NOT_FOUND"
    assert len(stranger.ok("project_overview")["workspaces"]) == 1


def test_it_follows_a_granted_parent_live(project, ws, clock):
    (project.base / "served").mkdir()
    served = project.enter_context(ws.beside(project.base / "served"))
    tools, grants = Tools(Toolbox(served, trust="trusted")), ws.installation.access.grants
    grants.add(project.root, "script")
    ws.policy.set_trust("trusted")
    there, root = made(ws, tools, workspaceId=ws.workspace_id)
    tools.ok("write_file", **WRITE, **there)

    ws.policy.set_trust("inspect")
    asked = tools.error("delete_path", path="b", **there).detail["approvalId"]
    ws.policy.set_trust("edit")
    assert ws.installation.approvals.get(asked).status == "expired"
    with refused("INVALID_INPUT"):
        ws.installation.policy(there["workspaceId"]).set_trust("trusted")
    project.write({".juju.json": '{"trust": "inspect", "secretGlobs": ["/a"]}'})
    (root / ".juju.json").write_text('{"trust": "trusted"}')
    assert tools.error("delete_path", path="b", **there).code == "APPROVAL_REQUIRED"
    assert tools.error("read_files", paths="a", **there).code == "PATH_DENIED"
    assert "a" not in tools.ok("glob_files", pattern="*", **there)["paths"]
    (project.root / ".juju.json").unlink()
    ws.policy.accept_narrowing()
    tools.ok("read_files", paths="a", **there)

    ws.policy.set_disabled(True)
    assert tools.error("delete_path", path="b", **there).detail == {"reason": "disabled"}
    ws.policy.set_disabled(False)
    grants.add(project.root, "script", read_only=True, duration="30m")
    assert tools.error("delete_path", path="b", **there).code == "FORBIDDEN"
    for end in (lambda: clock.advance(minutes=30), lambda: grants.revoke(project.root)):
        tools.ok("list_files", **there)
        end()
        assert tools.error("list_files", **there).code == "WORKSPACE_MISMATCH"
        grants.add(project.root, "script")
    project.root.rename(project.base / "moved")
    project.root.mkdir()
    grants.add(project.root, "script")
    assert tools.error("list_files", **there).code == "WORKSPACE_MISMATCH"


def test_the_worktree_of_a_subfolder_opens_only_that_folder(project, ws):
    tools = Tools(Toolbox(project.enter_context(ws.beside(project.root / "sub")), trust="trusted"))
    there, _ = made(ws, tools)
    assert tools.ok("glob_files", pattern="**", **there)["paths"] == ["c"]
    assert tools.ok("run_command", command="cp c d && git status -s", **there)["stdout"] == "?? d\n"
    assert tools.ok("git_commit", message="Add", paths=["d"], **there)["hash"]
    tools.ok("worktree_remove", name="one")


def test_checkouts_share_the_freeze_and_the_lock_on_refs(project):
    ws = project.open(limits={"lock_wait_ms": 50})
    tools = Tools(Toolbox(ws, trust="trusted"))
    there, root = made(ws, tools)
    with ws.freeze.hold():
        assert tools.error("write_file", **WRITE, **there).detail == {"reason": "release_freeze"}
    project.write({"a": "2\n"})
    with refs_locked(project.state, root, 1):
        assert tools.error("worktree_create", name="two").code == "BUSY"
        prepared = ws.git.prepare_commit("Change", ["a"])
        job_id, cancelled = ws.jobs.launch([prepared.command] * 2)
        assert not ws.jobs.wait(job_id, 300).status.is_final
        assert ws.jobs.cancel(cancelled).status == "cancelled"
    assert ws.git.committed(prepared, ws.jobs.wait(job_id)).hash


def test_checkouts_take_turns_at_checks_and_a_release_sees_them_all(project):
    project.commit({".juju.json": '{"tasks": {"test": "sleep 99"}}'})
    tools = Tools(Toolbox(ws := project.open(), trust="trusted"))
    there, _ = made(ws, tools)
    first = tools.ok("verify_changes", mode="run", waitMs=0, **there)["verificationId"]
    blocker, _ = tools.ok("release_gate", waitMs=0)["blockers"]
    assert (blocker["code"], "1 job" in blocker["message"]) == ("live_jobs", True)
    tools.ok("verify_changes", mode="run", waitMs=0)
    (job,) = ws.jobs.list()
    assert job.waiting_for == Wait.REPOSITORY_CHECK
    with ws.freeze.hold():
        assert tools.error("run_command", command="true", **there).code == "BUSY"
        report = tools.ok("verify_changes", mode="report", verificationId=first, waitMs=0, **there)
        tools.ok("job_cancel", jobId=report["tasks"][0]["jobId"], **there)
        assert eventually(lambda: ws.jobs.entry(job.job_id).waiting_for == Wait.FREEZE)
    assert eventually(lambda: ws.jobs.entry(job.job_id).status == "running")


def test_removal_loses_no_work(project, ws, tools):
    there, root = made(ws, tools)

    def git(*arguments):
        project.git(*arguments, cwd=root)

    def is_kept(says):
        return says in tools.error("worktree_remove", name="one").message and root.exists()

    for name, says in (("new", "uncommitted"), ("key.pem", "secret"), (".env", "secret")):
        (root / name).write_text("x")
        assert is_kept(says)
        (root / name).unlink()
    (root / "a").write_text("changed")
    assert is_kept("uncommitted work: a")
    git("update-index", "--assume-unchanged", "a")
    assert is_kept("overlook")
    git("update-index", "--no-assume-unchanged", "a")
    git("checkout", "--detach")
    git("commit", "-am", "Detached")
    assert is_kept("no branch holds")
    git("branch", "kept")
    job_id = tools.ok("run_command", command="sleep 99", waitMs=0, **there)["jobId"]
    assert is_kept("A job")
    tools.ok("job_cancel", jobId=job_id, **there)
    tools.ok("worktree_remove", name="one")
    assert not root.exists()


@pytest.mark.parametrize("result", ["build", "build/run/model.bin", "sub/build/.env", "new/a.log"])
def test_removal_takes_caches_and_packages_but_no_ignored_result(project, ws, tools, result):
    project.commit({".gitignore": "build\n*.log\nnode_modules\n__pycache__\nenv\n"})
    _, root = made(ws, tools)
    for name in (result, "node_modules/a/index.js", "only/__pycache__/a.pyc", "env/pyvenv.cfg"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("x")
    problem = tools.error("worktree_remove", name="one").message
    assert f"nowhere else: {result.split('/')[0]}" in problem
    assert (root / result).exists()
    (root / result).unlink()
    (warning,) = tools.call("worktree_remove", name="one").warnings
    assert ("node_modules" in warning, root.exists()) == (True, False)


def test_one_whose_folder_is_gone_can_be_removed(project, ws):
    created = ws.git.worktrees.create("one", "main")
    shutil.rmtree(ws.installation.root_of(created.workspace_id))
    ws.git.worktrees.remove("one")
    assert (ws.git.worktrees.list(), project.git("worktree", "list").count(b"\n")) == ([], 1)


def test_juju_call_reaches_a_worktree(project, ws):
    there = ws.git.worktrees.create("one").workspace_id
    ran = project.juju(
        "call", "run_command", "--command", "git branch --show-current", "--workspace-id", there
    )
    assert (ran.returncode, ran.stdout) == (0, "juju/one\n")


def test_the_two_tools_are_small(ws):
    both = [tool for tool in Toolbox(ws).list() if tool["name"].startswith("worktree_")]
    assert len(both) == 2
    parts = [tool[key] for tool in both for key in ("description", "inputSchema", "outputSchema")]
    assert sum(len(compact_json(part)) for part in parts) < 900
