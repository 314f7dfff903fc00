import os
import shutil
import sys

import pytest

from jujucore import Toolbox
from tests.support import Tools, eventually, refused


def hook(project, script):
    project.write({".git/hooks/pre-commit": f"#!/bin/sh\n{script}\n"})
    (project.root / ".git/hooks/pre-commit").chmod(0o755)


def state(project):
    return project.git("status", "--porcelain", "-uall").decode().split("\n")[:-1]


@pytest.mark.parametrize("backend", ["bubblewrap", "landlock", "none"])
def test_only_the_named_paths_are_committed_and_never_a_secret(project, backend):
    project.git_init(
        {"d/gone": "", "d/edited": "", "d/a.pem": "", "staged": "", ".gitignore": "*.log"}
    )
    (project.root / "d/gone").unlink()
    names = ["d/edited", "d/a.pem", "d/.env", "d/x.log", "d/[n]ew 'é' $(x)", "staged", "d2"]
    project.write(dict.fromkeys(names, "1"))
    project.git("add", "staged", "d/.env")
    done = project.sandboxed(backend).git.commit("--amend `x`\n\nBody", ["d"])
    assert done.paths == ("d/[n]ew 'é' $(x)", "d/edited", "d/gone")
    assert (done.sandbox, done.warnings) == (backend, ("Left out: 2 secret files.",))
    assert (
        project.git("log", "-1", "--format=%H %B").decode()
        == f"{done.hash} --amend `x`\n\nBody\n\n"
    )
    assert state(project) == ["A  d/.env", " M d/a.pem", "M  staged", "?? d2"]


@pytest.mark.parametrize(
    ("message", "paths", "code"),
    [
        (" ", ["a"], "INVALID_INPUT"),
        ("m", [], "INVALID_INPUT"),
        ("m", ["same"], "INVALID_INPUT"),
        ("m", ["*"], "NOT_FOUND"),
        ("m", ["a", "mistyped"], "NOT_FOUND"),
        ("m", ["a", "x.log"], "INVALID_INPUT"),
        ("m", ["a", ".env"], "PATH_DENIED"),
        ("m", ["../a"], "PATH_DENIED"),
    ],
)
def test_bad_commits(project, ws, message, paths, code):
    project.git_init({"same": "", ".gitignore": "*.log"})
    project.write({"a": "", ".env": "", "x.log": ""})
    with refused(code):
        ws.git.commit(message, paths)
    assert len(ws.git.log()) == 1


def test_hooks_run_in_the_sandbox_and_their_refusal_leaves_the_index_alone(project, home):
    project.git_init({"a": "1"})
    project.write({"a": "2", "new": ""})
    hook(project, "touch ~/escaped; printf fixed >a; echo 'lint failed'; exit 1")
    ws = project.sandboxed("bubblewrap")
    with refused("INVALID_INPUT", "lint failed") as caught:
        ws.git.commit("m", ["."])
    assert (state(project), (home / "escaped").exists()) == ([" M a", "?? new"], False)
    ws.changes.rollback(caught.value.detail["changesetId"])
    assert project.files()["a"] == b"2"


def test_what_a_hook_adds_is_reported(project, ws):
    project.git_init()
    project.write({"a": "", "b": ""})
    hook(project, "git add b")
    assert "a hook added to the commit: b" in ws.git.commit("First", ["a"]).warnings[0]


@pytest.mark.parametrize("backend", ["bubblewrap", "landlock"])
def test_a_linked_worktree_and_a_folder_of_a_larger_repository(project, backend):
    project.git_init({"pkg/a": "1", "b": "1"})
    project.git("worktree", "add", "-q", "../linked")
    main = project.root
    project.root = project.base / "linked"
    project.write({"b": "2"})
    ws = project.sandboxed(backend)
    assert ws.git.commit("Linked", ["b"]).hash == ws.git.status().head
    assert ws.jobs.run("git commit --allow-empty -m Again").succeeded
    if backend == "bubblewrap":
        assert not ws.jobs.run(
            f"echo >.git || touch {main}/.git/hooks/a || touch {main}/b"
        ).succeeded

    project.root = main / "pkg"
    project.write({"a": "2", "../b": "2"})
    ws = project.sandboxed(backend)
    assert ws.git.commit("Inside", ["."]).paths == ("a",)
    assert state(project) == [" M b"]
    assert not ws.jobs.run("git commit -am Outside").succeeded


def test_an_approval_shows_the_commit_and_holds_only_for_those_contents(project, ws):
    project.git_init({"a": "1\n"})
    project.write({"a": "2\n"})
    client, call = Tools(Toolbox(ws, trust="edit")), {"message": "Mend a", "paths": "a"}
    approval = ws.policy.approve(client.error("git_commit", **call).detail["approvalId"])
    assert all(part in approval.preview for part in ("Mend a", "hooks", "+2"))
    project.write({"a": "3\n"})
    assert client.error("git_commit", **call).code == "APPROVAL_REQUIRED"
    project.write({"a": "2\n"})
    assert client.ok("git_commit", **call)["hash"] == ws.git.status().head


def held(project):
    listed = project.git("diff-tree", "-r", "--name-status", "--no-commit-id", "HEAD")
    return listed.decode().replace("\t", " ").splitlines()


def preview(ws, *paths):
    error = Tools(Toolbox(ws, trust="edit")).error("git_commit", message="m", paths=list(paths))
    return ws.policy.approve(error.detail["approvalId"]).preview


@pytest.mark.parametrize("target", [".aws", "../outside"])
def test_a_folder_that_became_a_link_is_not_read_through(project, ws, target):
    project.git_init({"d/config": "1\n"})
    project.write({f"{target}/config": "MARK\n"})
    shutil.rmtree(project.root / "d")
    (project.root / "d").symlink_to(target)
    assert "MARK" not in preview(ws, ".")
    assert ws.git.commit("m", ["."]).paths == ("d", "d/config")
    assert held(project) == ["A d", "D d/config"]


def test_a_hard_link_is_neither_shown_nor_committed(project, ws):
    project.git_init({"a": "1\n", "b": "1\n"})
    project.write({".env": "MARK\n", "b": "2\n"})
    (project.root / "a").unlink()
    for name in ("a", "new"):
        os.link(project.root / ".env", project.root / name)
    for found in (ws.git.diff(), ws.git.diff(base="HEAD")):
        assert ("MARK" in found.diff, "hard links" in found.warnings[0]) == (False, True)
    with refused("PATH_DENIED"):
        ws.git.blame("a")
    assert "MARK" not in preview(ws, ".")
    assert ws.git.commit("m", ["."]).warnings[1].endswith(": a, new.")
    assert held(project) == ["M b"]


def test_a_staged_removal_is_committed_unless_the_file_was_written_anew(project, ws):
    project.git_init({"ignored": "1", "kept": "1", "anew": "1"})
    project.git("rm", "--cached", "ignored", "kept", "anew")
    project.write({".gitignore": "ignored", "anew": "2"})
    assert ws.git.commit("m", ["."]).paths == (".gitignore", "anew", "ignored", "kept")
    assert held(project) == ["A .gitignore", "M anew", "D ignored", "D kept"]
    assert (state(project), project.files()["ignored"]) == (["?? kept"], b"1")


def test_the_paths_are_those_that_the_commit_holds(project, ws):
    project.git_init({"a": "1", "b": "1", "same": ""})
    project.write({"a": "2", "b": "2", "brief": ""})
    project.git("add", "a", "brief")
    project.write({"a": "1", ".env": ""})
    (project.root / "brief").unlink()
    with refused("INVALID_INPUT", r"^Those paths have not changed since the last commit\.$"):
        ws.git.commit("m", ["a", "brief"])
    assert state(project) == ["MM a", " M b", "AD brief", "?? .env"]
    done = ws.git.commit("m", ["a", "b", "brief", "same"])
    assert (done.paths, done.warnings) == (("b",), ("Nothing has changed in same.",))
    assert state(project) == ["?? .env"]


def test_a_file_and_a_folder_change_places(project, ws):
    project.git_init({"a": "1", "b/x": "1", "c/x": "1", "c/.env": "1"})
    (project.root / "a").unlink()
    for folder in "bc":
        shutil.rmtree(project.root / folder)
    project.write({"a/x": "2", "b": "2", "c": "2"})
    with refused("PATH_DENIED", "holds a secret"):
        ws.git.commit("m", ["c"])
    with refused("INVALID_INPUT", "a is a file in the last commit"):
        ws.git.commit("m", ["a/x"])
    ws.git.commit("m", ["a", "b"])
    assert held(project) == ["D a", "A a/x", "A b", "D b/x"]
    assert state(project) == [" D c/.env", " D c/x", "?? c"]


def test_a_failed_commit_leaves_the_index_as_it_was(project, ws):
    project.git_init({"a": "1", "b": "1"})
    project.git("rm", "--cached", "b")
    project.write({"a": "2", "b": "2"})
    hook(project, "exit 1")
    before = project.files(), (project.root / ".git/index").read_bytes()
    with refused("INVALID_INPUT"):
        ws.git.commit("m", ["."])
    assert (project.files(), (project.root / ".git/index").read_bytes()) == before
    assert [path.name for path in project.root.glob(".git/index*")] == ["index"]


def test_what_a_hook_stages_is_in_the_index_afterwards(project, ws):
    project.git_init({"a": "1"})
    project.write({"a": "2"})
    hook(project, "printf formatted >a; git add a")
    ws.git.commit("m", ["a"])
    assert (project.git("show", "HEAD:a"), state(project)) == (b"formatted", [])


def test_a_commit_gives_way_to_other_work(project, ws):
    project.git_init({"a": "1"})
    project.write({"a": "2", ".git/index.lock": ""})
    with refused("BUSY"):
        ws.git.commit("m", ["a"])
    (project.root / ".git/index.lock").unlink()
    prepared = ws.git.prepare_commit("m", ["a"])
    project.git("commit", "--allow-empty", "-m", "Meanwhile")
    with refused("FILE_CHANGED"):
        ws.git.committed(prepared, ws.jobs.finish(*ws.jobs.launch([prepared.command])))
    project.commit({"a": "3"})
    project.git("revert", "--no-commit", "HEAD")
    with refused("INVALID_INPUT", "during a revert"):
        ws.git.commit("m", ["a"])


def test_a_cancelled_commit_leaves_no_lock(project, ws):
    project.git_init({"a": "1"})
    project.write({"a": "2"})
    hook(project, "touch began; sleep 60")
    (job_id,) = ws.jobs.launch([ws.git.prepare_commit("m", ["a"]).command])
    assert eventually((project.root / "began").exists)
    ws.jobs.cancel(job_id)
    ws.jobs.finish(job_id)
    assert [path.name for path in project.root.glob(".git/index*")] == ["index"]


def test_a_submodules_new_commit_and_new_files_are_previewed_and_committed(project, ws):
    project.git_init({"m": "1\n"}, cwd="ext")
    project.git_init({"a": "1\n", ".gitmodules": '[submodule "e"]\npath = ext\nurl = ./e\n'})
    project.commit({"ext/m": "2\n"}, cwd="ext")
    project.write({"a": "2\n", "new": "fresh\n", "picture": b"\0", "large": "x" * 2**21})
    shown, digest = preview(ws, "."), ws.git.prepare_commit("m", ["."]).digest
    parts = ("+Subproject commit", "+2\n", "+fresh\n", "picture is not shown", "large is not shown")
    assert all(part in shown for part in parts)
    project.commit({"ext/m": "3\n"}, cwd="ext")
    assert ws.git.prepare_commit("m", ["."]).digest != digest
    assert ws.git.commit("m", ["ext", "a"]).paths == ("a", "ext")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_any_name_and_message_is_committed_as_it_is(project, ws, tools):
    project.git_init()
    project.git("config", "commit.cleanup", "strip")
    project.write({os.fsdecode(b'caf\xe9\n"'): "1\n"})
    assert "+1\n" in preview(ws, ".")
    tools.ok("git_commit", message="#1 {x}\n\n# Why", paths=["."])
    assert project.git("ls-tree", "-z", "--name-only", "HEAD") == b'caf\xe9\n"\0'
    assert (project.git("log", "--format=%B"), state(project)) == (b"#1 {x}\n\n# Why\n\n", [])


@pytest.mark.parametrize(
    "setup", [["sparse-checkout", "set", "--sparse-index", "in"], ["update-index", "--split-index"]]
)
def test_other_kinds_of_index(project, ws, setup):
    project.git_init({"in/a": "1", "out/b": "1"})
    project.git(*setup)
    project.write({"in/a": "2", "in/new": ""})
    ws.git.commit("m", ["."])
    assert (held(project), state(project)) == (["M in/a", "A in/new"], [])
