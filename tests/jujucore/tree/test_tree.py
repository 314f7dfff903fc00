import os
import shutil
import subprocess
import sys

import pytest

from jujucore import Workspace
from jujucore.fs import Kind, OsDisk
from tests.support import needs, without_privilege


def visible(ws, **options):
    return [path for path, kind in ws.tree.walk(**options) if kind is Kind.FILE]


def git_lists(project, cwd="."):
    names = project.git("ls-files", "-coz", "--exclude-standard", cwd=cwd).split(b"\0")[:-1]
    return sorted(map(os.fsdecode, names))


def test_files_come_in_the_order_of_their_paths_from_any_start(project, ws):
    names = ["a-b", "a.b", "a/b", "a/c/d", "a0", "b/é", "b/z"]
    project.write(dict.fromkeys(names, ""))
    for start in ["", *names]:
        assert visible(ws, start=start) == sorted(name for name in names if name >= start)


def test_nested_rules_are_anchored_to_their_own_folder(project, ws):
    names = ["y.txt", "sub/x.txt", "sub/y.txt", "sub/deep/x.txt", "sub/deep/y.txt"]
    project.write({**dict.fromkeys(names, ""), "sub/.gitignore": "/x.txt\r\n**/y.txt\r\n"})
    assert visible(ws) == ["sub/.gitignore", "sub/deep/x.txt", "y.txt"]
    assert visible(ws, folder="sub/deep") == ["sub/deep/x.txt"]


@pytest.mark.parametrize("version", ["2", "3", "4"])
def test_a_tracked_file_is_not_ignored(project, ws, version):
    names = ["build/kept", "build/made", "a.log", "b.log", "c.log", f"{'x' * 200}/a.log", "y.log"]
    project.write({**dict.fromkeys(names, ""), ".gitignore": "build/\n*.log\n"})
    project.git("init", "-q")
    project.git("add", "-f", "build/kept", "a.log", *names[-2:])
    if version != "2":
        project.git("add", "-fN", "c.log")
    project.git("update-index", "--index-version", version)
    assert visible(ws) == git_lists(project)
    assert "build/kept" in visible(ws)


def test_rules_from_git_and_from_above_the_root(project, home):
    names = ["pkg/a.one", "pkg/a.two", "pkg/a.three", "pkg/a.four", "pkg/out/a", "pkg/kept"]
    project.write({**dict.fromkeys(names, ""), ".gitignore": "*.one\n/pkg/out\n"})
    project.git("init", "-q")
    project.write({".git/info/exclude": "*.two\n"})
    (home / ".gitconfig").write_text("[core]\n\texcludesFile = ~/ignored # mine\n")
    (home / "ignored").write_text("*.three\n")
    with Workspace.open(project.root / "pkg") as ws:
        assert visible(ws) == git_lists(project, "pkg") == ["a.four", "kept"]


def test_a_project_in_an_ignored_corner_of_another_repository_is_visible(project):
    project.write({".gitignore": "*\n", "work/a": ""})
    project.git("init", "-q")
    with Workspace.open(project.root / "work") as ws:
        assert visible(ws) == ["a"]


def test_a_nested_repository_and_a_linked_worktree_go_by_their_own_rules(project, ws):
    project.write({".gitignore": "*.py\n", "ext/m.py": "", "ext/a.tmp": ""})
    project.git("init", "-q", cwd="ext")
    project.write({"ext/.git/info/exclude": "*.tmp\n"})
    assert visible(ws) == [".gitignore", "ext/m.py"]

    project.git("commit", "-q", "--allow-empty", "-m", "start", cwd="ext")
    project.git("worktree", "add", "-q", "../linked", cwd="ext")
    project.write({"linked/b.py": "", "linked/b.tmp": ""})
    assert visible(ws, folder="linked") == ["linked/b.py"]


def test_tool_folders_and_jujuignore(project, ws):
    hidden = [
        "node_modules/m/a",
        "py/pyvenv.cfg",
        "a/__pycache__/x",
        "target/CACHEDIR.TAG",
        "big.csv",
    ]
    shown = [".gitignore", ".jujuignore", "env/settings.py", "small.csv"]
    project.write(dict.fromkeys(hidden + shown, ""))
    project.write({".jujuignore": "*.csv\n!small.csv\n", ".gitignore": "!big.csv\n"})
    assert visible(ws) == shown
    assert visible(ws, include_ignored=True) == sorted(hidden + shown)
    assert visible(ws, folder="node_modules/m") == ["node_modules/m/a"]


def test_an_ignored_folder_is_pruned_before_it_is_read(project):
    class Counting(OsDisk):
        listed = 0

        def entries(self, folder):
            self.listed += 1
            return super().entries(folder)

    project.write({f"node_modules/m{n}/package.json": "" for n in range(20)} | {"package.json": ""})
    disk = Counting()
    found = project.open(disk=disk).files.glob("**/package.json")
    assert (found.paths, disk.listed) == (("package.json",), 1)
    assert "node_modules/" in found.warnings[0]
    assert "includeIgnored" in found.warnings[0]


def test_an_unchanged_watched_tree_is_not_scanned_again(project, ws):
    project.write({"same": "1", "edited": "1", "gone": "1", ".env": "1", "node_modules/a": "1"})
    before = ws.tree.snapshot()
    if not ws.tree.is_watched:
        pytest.skip("this file system is not watched")
    assert ws.tree.snapshot() is before
    project.write({"edited": "2", "d/new": "", ".env": "2", "node_modules/a": "2"})
    (project.root / "gone").unlink()
    assert ws.tree.snapshot().changed_since(before) == {"d/new", "edited", "gone"}


def test_a_scan_believes_no_stat_that_is_too_young_to_show_a_write(project):
    class WholeHours(OsDisk):
        def stat(self, folder, name):
            found, hour = super().stat(folder, name), 3600 * 10**9
            late = (found.ctime_ns // hour + 1) * hour
            return found._replace(mtime_ns=late, ctime_ns=late)

    project.write({"a": "1"})
    tree = project.open(disk=WholeHours(), watch=False).tree
    before = tree.snapshot()
    project.write({"a": "2"})
    assert (tree.is_watched, tree.snapshot().changed_since(before)) == (False, {"a"})


def test_a_tree_past_its_limit_says_so_until_it_has_shrunk(project):
    project.write({f"{number}/a": "" for number in range(5)})
    tree = project.open(limits={"tree_entries": 4}).tree
    assert not tree.snapshot().is_whole
    for number in range(1, 5):
        shutil.rmtree(project.root / str(number))
    assert (tree.snapshot().is_whole, tree.snapshot().files) == (True, ["0/a"])


def test_a_folder_that_cannot_be_read_is_named_until_it_can(project, ws):
    project.write({"d/a": ""})
    with without_privilege():
        for mode, files, unread in ((0o700, ["d/a"], ()), (0, [], ("d",)), (0o700, ["d/a"], ())):
            (project.root / "d").chmod(mode)
            assert (ws.tree.snapshot().files, ws.tree.snapshot().unread) == (files, unread)


def test_when_the_watches_are_used_up_it_scans(project):
    project.write({f"{number}/a": "" for number in range(5)})
    code = """if True:
        from jujucore import Workspace
        open("/proc/sys/user/max_inotify_watches", "w").write("3")
        with Workspace.open() as ws:
            ws.files.search("new")
            for number in range(5):
                open(f"{number}/a", "w").write("new")
            print(ws.tree.is_watched, len(ws.files.search("new").matches))
    """
    argv = [needs("unshare"), "--user", "--map-root-user", sys.executable, "-c", code]
    done = subprocess.run(argv, cwd=project.root, capture_output=True, text=True)
    if "unshare" in done.stderr or "max_inotify_watches" in done.stderr:
        pytest.skip("this system does not let a user namespace lower the limit")
    assert done.stdout == "False 5\n", done.stderr


@pytest.mark.parametrize(
    "settings",
    [
        "\ufeff[core]\nexcludesFile = ~/mine\n",
        "[core] excludesFile = ~/mine\n",
        "[include]\npath = .gitconfig.local\n",
    ],
    ids=["BOM", "one line", "included"],
)
def test_the_owners_ignore_file_is_found_as_git_finds_it(project, ws, home, settings):
    (home / ".gitconfig").write_text(settings)
    (home / ".gitconfig.local").write_text("[core]\nexcludesFile = ~/mine\n")
    (home / "mine").write_text("*.log\n")
    project.git_init()
    project.write({"a": "", "a.log": ""})
    assert project.git("ls-files", "-o", "--exclude-standard") == b"a\n"
    assert ws.files.glob("*").paths == ("a",)


def test_a_file_that_is_tracked_in_a_split_index_is_not_ignored(project, ws):
    project.git_init({"kept.log": ""})
    project.write({".gitignore": "*.log", "other.log": ""})
    project.git("update-index", "--split-index")
    assert ws.files.glob("*.log").paths == ("kept.log",)
