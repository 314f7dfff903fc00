"""A client's own `git commit` gets the check that git_commit makes."""

import shutil
from pathlib import Path

import pytest

from jujucore import Toolbox
from tests.jujucore.secrets.made_up import KEY
from tests.support import Tools

pytestmark = pytest.mark.programs


@pytest.fixture(autouse=True)
def repository(project):
    project.git_init({".gitignore": ".env\n", "a.txt": "a\n"})
    project.write({".env": f"API_KEY={KEY}\n"})


def run(tools, command, **arguments):
    return tools.ok("run_command", command=command, **arguments)


def hook(project, name, text):
    project.write({name: f"#!/bin/sh\n{text}\n"})
    (project.root / name).chmod(0o755)


@pytest.mark.parametrize(
    ("command", "place"),
    [
        ("cp .env env.txt && git add -A && git commit -m m", "env.txt:1"),
        ("cat .env >> a.txt && git commit --no-verify -am m", "a.txt:2"),
        ("cat .env >> a.txt && git commit --amend --no-edit a.txt", "a.txt:2"),
        ("git add -f .env && git commit -m m", ".env"),
        ("mkdir s && cd s && cp ../.env e && git add e && git commit -m m", "s/e:1"),
    ],
)
def test_a_commit_that_adds_a_secret_is_stopped(project, tools, command, place):
    job = run(tools, command)
    assert job["exitCode"] == 1
    assert f"would add a secret: {place}." in job["stderr"]
    assert KEY.encode() not in project.git("log", "--all", "-p")


@pytest.mark.parametrize("backend", ["landlock", "none"])
def test_it_is_stopped_in_any_sandbox(project, backend):
    tools = Tools(Toolbox(project.sandboxed(backend), trust="trusted"))
    assert "would add a secret" in run(tools, "cat .env >> a.txt; git commit -am m")["stderr"]


@pytest.mark.parametrize("most_listed", [100, 0])
def test_it_is_stopped_in_a_nested_repository_and_in_a_new_one(
    project, tools, monkeypatch, most_listed
):
    monkeypatch.setattr("jujucore.jobs.commit_guard._MOST_REPOSITORIES", most_listed)
    project.git_init({"lib/b.txt": "b\n"}, cwd="lib")
    commit = (
        "cp {0}/.env e && git add e && git -c user.name=A -c user.email=a@example.com commit -m m"
    )
    assert "would add a secret" in run(tools, commit.format(".."), cwd="lib")["stderr"]
    (project.root / ".git").rename(project.base / "old.git")
    assert "would add a secret" in run(tools, "git init -q && " + commit.format("."))["stderr"]


def test_other_commits_and_the_repositorys_own_hooks_go_on_as_before(project, tools):
    hook(project, ".git/hooks/commit-msg", 'echo "Checked: yes" >> "$1"')
    assert run(tools, "echo b >> a.txt && git commit -qam first")["exitCode"] == 0
    assert b"Checked: yes" in project.git("log", "-1")

    project.git("config", "core.hooksPath", ".husky")
    hook(project, ".husky/pre-commit", "echo the linter says no; exit 1")
    job = run(tools, "echo c >> a.txt && git commit -qam second")
    assert (job["exitCode"], job["stderr"]) == (1, "the linter says no\n")


def test_a_secret_that_the_owner_has_committed_holds_up_no_commit_or_merge(project, tools):
    project.git("switch", "-c", "other")
    project.commit({"b.txt": f"{KEY}\n"})
    project.git("switch", "-")
    steps = "echo b >> a.txt; git commit -qam a; git merge -q --no-edit other; echo c >> b.txt"
    job = run(tools, f"set -e; {steps}; git commit -qam b; git mv b.txt c.txt; git commit -qm c")
    assert (job["exitCode"], job["stderr"]) == (0, "")


def test_a_scratch_repository_of_the_projects_tests_is_left_alone(tools):
    scratch = 'cp .env "$TMPDIR/e"; cd "$TMPDIR"; git init -q; git add e'
    commit = "git -c user.name=A -c user.email=a@example.com commit -qm m"
    assert run(tools, f"{scratch}; {commit}")["exitCode"] == 0


def test_git_commit_is_refused_if_a_hook_adds_a_secret(project, tools):
    hook(project, ".git/hooks/pre-commit", "cp .env e && git add e")
    project.write({"a.txt": "b\n"})
    assert (
        "would add a secret" in tools.call("git_commit", message="m", paths=["a.txt"]).error.message
    )
    assert KEY.encode() not in project.git("log", "-p")


@pytest.mark.parametrize("kind", ["gztar", "bztar", "xztar", "tar", "zip"])
def test_an_archive_of_the_project_is_not_committed_with_its_secret(project, tools, kind):
    made = Path(shutil.make_archive(str(project.base / "backup"), kind, project.root))
    project.write({made.name: made.read_bytes(), "cut.gz": b"\x1f\x8b\x08"})
    assert made.name in tools.error("git_commit", message="m", paths=["."]).message
    assert tools.ok("git_commit", message="m", paths=["cut.gz"])["hash"]
