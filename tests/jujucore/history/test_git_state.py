"""Git's state in the timeline: in words, in worktrees and submodules, and out of reach."""

import pytest

from jujucore import Toolbox
from tests.lived_in import PURGE, build, in_a_turn, sh, state
from tests.support import refused


def words(ws):
    return {file.path: file.summary for file in ws.timeline.diff().files if file.kind == "git"}


@pytest.fixture
def linked(project):
    """The project becomes a linked worktree of the one that was built, on the branch `side`."""
    build(project)
    sh(
        project,
        "git worktree add -q ../side -b side; cd ../side; touch s; git add s; git commit -qm s",
    )
    project.root = project.base / "side"
    return project.open()


def test_what_happened_to_a_repository_is_told_in_words(project, ws):
    build(project)
    for command, said in [
        ("git reset -q --soft HEAD~", "main moved back 1 commit"),
        ("git commit -qm again; git tag v1", "main moved ahead 1 commit; tags/v1 was made"),
        ("git branch -qD idea", "idea was deleted"),
        ("git stash clear", "the number of stashes went from 1 to 0"),
        ("git switch -qc next", "next was made; HEAD went from main to next"),
        ("git pack-refs --all", "git's own files changed"),
        ("rm -rf .git", "the repository was deleted"),
    ]:
        in_a_turn(project, ws, command)
        assert words(ws)[".git"].startswith(said), command


def test_a_rewind_keeps_the_later_commits_in_the_repository(project, ws):
    build(project)
    in_a_turn(project, ws, "git commit -qam later")
    later = sh(project, "git rev-parse HEAD").strip()
    ws.timeline.rewind()
    assert sh(project, f"git log --format=%s -1; git log --format=%s -1 {later}") == "two\nlater\n"


def test_a_submodule_comes_back_with_its_own_state(project, ws):
    build(project)
    sh(project, "git -c protocol.file.allow=always submodule add -q ./vendor/tool sub")
    sh(project, "touch new; git add new; git commit -qm new", "sub")
    before = state(project)
    in_a_turn(project, ws, "git -C sub reset -q --hard HEAD~")
    assert list(words(ws)) == [".git/modules/sub"]
    in_a_turn(project, ws, "rm -rf sub .git/modules")
    ws.timeline.rewind(), ws.timeline.rewind()
    assert state(project) == before


@pytest.mark.parametrize("then", ["true", PURGE])
def test_another_worktrees_branch_is_spared(project, ws, then):
    build(project)
    before = sh(project, "git rev-parse main")
    in_a_turn(project, ws, "git commit -qam later; git worktree add -q ../side -b side")
    sh(project, f"git commit -q --allow-empty -m theirs; {then}", "../side")
    ws.timeline.rewind()
    assert sh(project, "git rev-parse main") == before
    assert sh(project, "git log --format=%s -1; git status --short", "../side") == "theirs\n"


@pytest.mark.parametrize(
    "accident",
    [
        "git reset -q --hard HEAD~2",
        "git switch -q idea; git rm -q src/idea.py",
        f"git reset -q --hard HEAD~; git branch -qD idea; git stash clear; {PURGE}",
    ],
)
def test_a_linked_worktrees_head_index_and_branch_come_back(project, linked, accident):
    before = state(project)
    in_a_turn(project, linked, accident)
    assert list(words(linked)) == [".git"]
    assert linked.timeline.rewind().warnings == ()
    assert state(project) == before


def test_a_linked_worktrees_rewind_spares_the_main_ones_work(project, linked):
    in_a_turn(project, linked, "git reset -q --hard HEAD~")
    sh(
        project,
        "git commit -qam theirs; git branch -f idea main; git pack-refs --all",
        "../project",
    )
    linked.timeline.rewind()
    assert sh(project, "for b in side main idea; do git log --format=%s -1 $b; done").split() == [
        *("s", "theirs", "theirs")
    ]


def test_no_tool_reaches_a_linked_worktrees_git_folder(project, linked):
    linked.timeline.mark()
    toolbox, path = Toolbox(linked, trust="trusted"), ".juju-cs_git/config"
    for name, arguments in (
        ("write_file", {"path": path, "content": ""}),
        ("list_files", {"path": ".juju-cs_git"}),
    ):
        assert toolbox.call(name, arguments).error.code == "PATH_DENIED"


def test_a_push_is_said_to_be_out_of_reach(project, ws):
    build(project)
    sh(project, "git init -q --bare ../remote; git remote add origin ../remote")
    in_a_turn(project, ws, "git push -q origin main")
    assert "stays on the remote" in ws.timeline.rewind().warnings[0]


ONE_COMMIT = "git init -qb main --template=; touch a; git add a; git commit -qm a"


def test_a_worktree_inside_the_root_goes_back_with_the_rest(project, ws):
    sh(project, ONE_COMMIT)
    in_a_turn(project, ws, "git worktree add -q inner -b side")
    ws.timeline.rewind()
    assert sh(project, "git branch; git worktree list | wc -l").split() == ["*", "main", "1"]


def test_a_switch_is_not_undone_from_under_a_later_commit(project, ws):
    sh(project, ONE_COMMIT)
    in_a_turn(project, ws, "git switch -qc side")
    in_a_turn(project, ws, "git commit -q --allow-empty -m b")
    with refused("FILE_CHANGED", "refs/heads/side"):
        ws.timeline.undo()


def test_a_merge_under_way_is_told_and_a_reset_of_nothing_is_passed_over(project, ws):
    sh(project, ONE_COMMIT)
    in_a_turn(project, ws, "git rev-parse HEAD >.git/MERGE_HEAD")
    in_a_turn(project, ws, "git merge --abort")
    assert words(ws) == {".git": "a merge is no longer under way"}
    in_a_turn(project, ws, "git reset -q --hard")
    assert "git's logs" in ws.timeline.undo().warnings[0]
    assert (project.root / ".git/MERGE_HEAD").exists()


def test_a_lock_that_a_killed_git_left_is_named(project, ws):
    sh(project, ONE_COMMIT)
    in_a_turn(project, ws, "touch b .git/index.lock")
    assert "index.lock" in ws.timeline.rewind().warnings[0]


def test_a_submodule_that_was_added_goes_whole(project, ws):
    sh(project, ONE_COMMIT)
    in_a_turn(project, ws, "mkdir .git/modules; git clone -q --template= --bare . .git/modules/lib")
    assert words(ws)[".git/modules/lib"] == "the repository was made"
    ws.timeline.undo()
    assert not (project.root / ".git/modules").exists()
