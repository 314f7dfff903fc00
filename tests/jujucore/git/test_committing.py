import pytest

from jujucore import Toolbox
from tests.support import Tools, refused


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
        ("m", ["*"], "INVALID_INPUT"),
        ("m", ["a", ".env"], "PATH_DENIED"),
        ("m", ["../a"], "PATH_DENIED"),
    ],
)
def test_bad_commits(project, ws, message, paths, code):
    project.git_init({"same": ""})
    project.write({"a": "", ".env": ""})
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
