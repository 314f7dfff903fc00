"""Repositories that are not a plain `.git` folder of one's own."""

import os
import time

import pytest

from jujucore import Toolbox
from tests.support import Tools, needs, refused

PICTURE = bytes(range(256)) * 1000


def test_files_in_lfs_are_compared_by_their_pointers(project):
    needs("git-lfs")
    project.git_init()
    project.git("lfs", "install", "--local")
    project.git("lfs", "track", "*.bin")
    project.commit({"a.bin": PICTURE, "b.bin": PICTURE[1:], "empty.bin": b"", "c.bin": b"c"})
    project.write({"c.bin": project.git("show", "HEAD:c.bin")})  # As if it was never downloaded.
    project.git("add", "c.bin")
    for name in project.files():
        os.utime(project.root / name, (1, 1))
    project.git("config", "lfs.extension.x.clean", "touch ran")
    ws = project.open()
    assert (ws.git.status().entries, ws.git.diff().diff) == ((), "")

    project.write({"b.bin": PICTURE[2:]})

    assert [entry.path for entry in ws.git.status().entries] == ["b.bin"]
    assert f"+size {len(PICTURE) - 2}\n" in ws.git.diff().diff
    assert "ran" not in project.files()


def test_the_overview_knows_the_branch_of_a_reftable(project, monkeypatch):
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", "reftable")
    project.git_init({"a": "1"})
    if not (project.root / ".git/reftable").exists():
        pytest.skip("git has reftable from 2.45 on")

    found = Tools(Toolbox(project.open())).ok("project_overview")["git"]

    assert found == {"branch": "main", "head": project.git("rev-parse", "HEAD").decode().strip()}


@pytest.mark.parametrize("how", ["moved", "cloned"])
def test_a_separate_git_folder_is_read_committed_to_and_rewound(project, how):
    outside = f"--separate-git-dir={project.base}/kept"
    if how == "moved":
        project.git_init({"a": "1\n"})
        project.git("init", "-q", outside)
    else:
        project.git_init({"a": "1\n"}, cwd="../origin")
        identity = ("-c", "user.name=Owner", "-c", "user.email=owner@example.com")
        project.git("clone", "-q", *identity, outside, "../origin", ".")
    ws, first = project.open(), project.git("rev-parse", "HEAD")
    ws.timeline.mark("start")
    project.write({"a": "2\n"})

    assert "+2\n" in ws.git.diff().diff
    ws.git.commit("Two", ["a"])
    assert len(ws.git.log()) == 2

    ws.timeline.rewind("start")
    assert (project.git("rev-parse", "HEAD"), project.git("status", "-s")) == (first, b"")


def test_another_projects_separate_git_folder_cannot_be_pointed_at(project):
    project.git_init({"private": "1"}, cwd="../other")
    project.git("init", "-q", f"--separate-git-dir={project.base}/kept", cwd="../other")
    time.sleep(0.02)  # Longer than a tick of the clock that stamps files.
    project.write({".git": f"gitdir: {project.base}/kept"})

    with refused("PATH_DENIED", "does not point back"):
        project.open().git.log()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_another_users_repository_is_refused_until_the_owner_trusts_it(project, monkeypatch):
    project.git_init({"a": "1\n"})
    project.write({"a": "2\n"})
    os.chown(project.root / ".git", 4321, 4321)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(project.base / "gitconfig"))
    git = project.open().git

    for read in (git.diff, git.status, git.log):
        with refused("PATH_DENIED", "belongs to another user"):
            read()
    project.write({"../gitconfig": f"[safe]\ndirectory = {project.root}\n"})
    assert "+2\n" in git.diff().diff


def test_a_client_in_auto_commits_under_a_separate_git_folder(project):
    project.git_init({"a": "1\n"})
    project.git("init", "-q", f"--separate-git-dir={project.base}/kept")
    ws = project.open()
    if ws.jobs.sandbox.backend.name != "BUBBLEWRAP":
        pytest.skip("a command runs unasked only in a full sandbox")
    project.write({"a": "2\n"})

    made = Tools(Toolbox(ws, trust="auto")).call("git_commit", message="Two", paths=["a"])

    assert (made.error, list(made.warnings)) == (None, [])
    assert (project.git("show", "HEAD:a"), project.git("status", "-s")) == (b"2\n", b"")


def test_a_file_that_only_its_filter_could_compare_is_named(project):
    project.git_init()
    project.git("config", "filter.upper.clean", "tr a-z A-Z")
    project.commit({".gitattributes": "*.up filter=upper\n", "a.up": "a\n", "b": "b\n"})
    os.utime(project.root / "a.up", (1, 1))
    project.write({"b": "changed\n"})
    git = project.open().git

    for (warning,) in (git.status().warnings, git.diff().warnings):
        assert "filter upper, so these may only look modified: a.up." in warning
    project.git("status")
    assert ([each.path for each in git.status().entries], git.status().warnings) == (["b"], ())
