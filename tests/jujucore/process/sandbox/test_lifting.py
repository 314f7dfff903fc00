import os

import pytest

from jujucore.process.sandbox.lifting import lift_for
from tests.sandboxes import put_program


def lift(root, command, variables=None, path=os.defpath):
    return lift_for(command, variables or {}, root, root, path)


@pytest.mark.parametrize(
    "command",
    ["git switch -c a", "git -C d --no-pager clean -fdx", "GIT_EDITOR=true git rebase --continue"],
)
def test_one_plain_git_command_may_write_guarded_files(tmp_path, command):
    assert lift(tmp_path, command).is_git


@pytest.mark.parametrize(
    "command",
    [
        "git config a.b c",
        "git -C d config a.b c",
        "git -c a.b=c switch a",
        "git --config-env=a.b=C switch a",
        "git --exec-path=. pull",
        "git --git-dir=d switch a",
        "git co a",
        "git rebase -ix make a",
        "git rebase --exe=make a",
        "git push --receive-pack=make",
        "git bisect run make",
        "git submodule foreach make",
        "git log --output=.mcp.json",
        "GIT_EDITOR=make git rebase --continue",
        "GIT_CONFIG_COUNT=1 git switch a",
        "git switch a && make",
        "git switch $(make)",
        "./git switch a",
        "git",
    ],
)
def test_any_other_command_may_not(tmp_path, command):
    assert not lift(tmp_path, command).is_git


def test_nor_may_git_with_other_settings_or_the_projects_own_git(tmp_path):
    assert not lift(tmp_path, "git pull", {"HOME": "."}).is_git
    put_program(tmp_path / "bin/git", "")
    assert not lift(tmp_path, "git pull", path=f"{tmp_path}/bin:{os.defpath}").is_git


def test_rm_reaches_only_the_nested_repositories_that_it_names(tmp_path):
    nested = {tmp_path / "a/b/.git/commondir", tmp_path / "a/b/.mcp.json"}
    own = {tmp_path / name for name in (".git/commondir", ".git/config", "c/.mcp.json")}
    (tmp_path / "a/b").mkdir(parents=True)
    for command in ("rm -rf a", "rm -r a/*", "rm -rf . .git c a/b/"):
        assert lift(tmp_path, command).among(nested | own, tmp_path, None) == nested
