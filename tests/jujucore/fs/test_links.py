"""Symbolic links that stay inside, and the hard links that package managers make."""

import os

import pytest

from jujucore import Delete, Move, ReplaceExact, ReplaceInFiles, Write
from tests.support import refused

PACKAGE = "node_modules/.pnpm/pad@1/node_modules/pad"


def link(project, links):
    for name, target in links.items():
        (project.root / name).parent.mkdir(parents=True, exist_ok=True)
        (project.root / name).symlink_to(target.replace("{root}", str(project.root)))


def hard_link(project, source, name):
    (project.root / name).parent.mkdir(parents=True, exist_ok=True)
    os.link(project.root / source, project.root / name)


def found(ws, *arguments, **options):
    return [match.path for match in ws.files.search("one", *arguments, **options).matches]


@pytest.fixture
def guide(project):
    project.write({"AGENTS.md": "one\ntwo\n"})
    link(project, {"CLAUDE.md": "AGENTS.md"})


@pytest.mark.parametrize(
    "name", ["plain", "absolute", "chain", "view/a", "d/up", "back", "top/plain"]
)
def test_a_link_is_read_and_edited_through_and_the_edit_undone(project, ws, name):
    project.write({"store/k/a": "one\n"})
    link(project, {"plain": "store/k/a", "absolute": "{root}/store/k/a", "chain": "./absolute"})
    # As for the kernel, `..` after a link is the folder above the link's target.
    link(project, {"view": "store/k/", "d/up": "../view/a", "back": "view/../k/a", "top": "{root}"})
    before = project.snapshot()
    assert (ws.files.read(name).path, found(ws, name)) == ("store/k/a", ["store/k/a"])
    changeset = ws.changes.make([ReplaceExact(name, "one", "two")])
    assert project.snapshot() == {**before, "store/k/a": (before["store/k/a"][0], b"two\n")}
    ws.changes.rollback(changeset.changeset_id)
    assert project.snapshot() == before


@pytest.mark.parametrize(
    ("target", "reason"),
    [
        ("../outside", "symlink"),
        ("../project/a", "symlink"),
        ("{root}/../project/a", "symlink"),
        ("{root}-twin/a", "symlink"),
        ("l", "symlink"),
        ("missing/../a", "symlink"),
        (".env", "secret"),
        (".env.new", "secret"),
        (".env.local", "secret"),
        (".ssh/../a", "secret"),
        (".git/config", "protected"),
        (".git/../a", "protected"),
    ],
)
def test_a_link_that_leaves_loops_or_meets_a_secret_is_refused(project, tools, target, reason):
    project.write(dict.fromkeys(["a", ".env", ".ssh/key", ".git/config", "../outside"], "x"))
    link(project, {"l": target, ".env.local": "a"})
    read = tools.error("read_files", paths=["l"])
    for error in (read, tools.error("write_file", path="l", content="y")):
        assert (error.code, error.detail["reason"]) == ("PATH_DENIED", reason)
        assert error.message.startswith("l leads through a link")


def test_what_is_read_only_stays_so_by_either_name(project, ws):
    project.write({".jujuignore": "", "list": ""})
    link(project, {"rules": ".jujuignore", "d/.jujuignore": "../list", "on": "d/.jujuignore"})
    for name in ("rules", "d/.jujuignore", "on"):
        assert ws.files.read(name).content == ""
        with refused("PATH_DENIED", "protected"):
            ws.changes.make([Write(name, "*")])


@pytest.mark.parametrize("target", ["d", "d/a", "../outside", ".env", "l"])
def test_deleting_or_moving_a_link_acts_on_the_link(project, ws, target):
    project.write({"d/a": "a", ".env": "x", "../outside": "x"})
    link(project, {"l": target})
    before, files = project.snapshot(), project.files()
    moved = ws.changes.make([Move("l", "m")])
    assert os.readlink(project.root / "m") == target
    deleted = ws.changes.make([Delete("m", recursive=True)])
    assert (project.files(), sorted(os.listdir(project.root))) == (files, [".env", "d"])
    for changeset in (deleted, moved):
        ws.changes.rollback(changeset.changeset_id)
    assert project.snapshot() == before


def test_the_timeline_knows_an_edit_by_the_links_name(project, ws, guide):
    ws.timeline.mark("start")
    edit = ws.changes.make([Write("CLAUDE.md", "new\n")]).changeset_id
    assert [each.changeset_id for each in ws.changes.history("CLAUDE.md")] == [edit]
    assert ws.timeline.points("CLAUDE.md")[0].point_id == edit
    assert [f.path for f in ws.timeline.diff("start", paths=["CLAUDE.md"]).files] == ["AGENTS.md"]
    link(project, {"later": "AGENTS.md"})
    ws.timeline.rewind("start", paths=["later"])
    assert (project.files(), os.path.lexists(project.root / "later")) == (
        {"AGENTS.md": b"new\n"},
        False,
    )
    ws.timeline.rewind("start", paths=["CLAUDE.md"])
    assert project.files() == {"AGENTS.md": b"one\ntwo\n"}


def test_a_deleted_link_leads_nowhere_for_the_rest_of_the_change(project, ws):
    project.write({"d/a": "old"})
    link(project, {"l": "d", "f": "d/a"})
    seen = ws.files.read("f").hash
    ws.changes.make(
        [Delete("l"), Write("l/a", "1"), Delete("f", expected_hash=seen), Write("f", "2")]
    )
    assert project.files() == {"d/a": b"old", "l/a": b"1", "f": b"2"}


def test_a_patch_edits_through_a_link_and_deletes_the_link(project, tools, guide):
    tools.ok("apply_patch", patch="--- a/CLAUDE.md\n+++ b/CLAUDE.md\n@@ -1 +1 @@\n-one\n+1\n")
    tools.ok("apply_patch", patch="--- a/CLAUDE.md\n+++ /dev/null\n@@ -1,2 +0,0 @@\n-1\n-two\n")
    assert (project.files(), os.listdir(project.root)) == (
        {"AGENTS.md": b"1\ntwo\n"},
        ["AGENTS.md"],
    )


def test_two_names_of_one_file_lose_no_edit(project, ws, guide):
    first = ReplaceExact("CLAUDE.md", "one", "1")
    for then in (Write("AGENTS.md", "new\n"), Delete("AGENTS.md")):
        with refused("INVALID_INPUT", "are one file"):
            ws.changes.make([first, then])
    ws.changes.make([first, ReplaceExact("AGENTS.md", "two", "2")])
    assert project.files() == {"AGENTS.md": b"1\n2\n"}


@pytest.mark.parametrize("save", ["to the target", "over the link", "as another link"])
def test_a_link_hides_no_unseen_save(project, tools, guide, save):
    tools.ok("read_files", paths=["CLAUDE.md"])
    if save != "to the target":
        (project.root / "CLAUDE.md").unlink()
    if save == "as another link":
        link(project, {"CLAUDE.md": "OTHER.md"})
    project.write({"CLAUDE.md": "saved\n"})
    assert tools.error("write_file", path="CLAUDE.md", content="x").code == "FILE_CHANGED"
    tools.ok("read_files", paths=["CLAUDE.md"])
    tools.ok("write_file", path="CLAUDE.md", content="x")


def test_no_link_gets_round_the_launch_files(project, tools):
    project.write({"end": "{}", "common": "{}", "conf/a": "", "other": "{}", ".gitignore": "out/"})
    link(project, {".mcp.json": "between", "between": "end", "innocent": ".cursor/mcp.json"})
    link(project, {"p/.mcp.json": "../common", "p/.claude": "../conf", "out/.mcp.json": "../other"})
    asking = ["between", "innocent", "p/.mcp.json", "common", "conf/settings.json", "out/.mcp.json"]
    for path in asking:
        assert tools.error("write_file", path=path, content="x").code == "APPROVAL_REQUIRED", path
    for path in ("between", "p/.claude"):
        assert tools.error("delete_path", path=path).code == "APPROVAL_REQUIRED"
    tools.ok("write_file", path="p/.claude/a", content="x")


@pytest.mark.parametrize("watch", [True, False])
def test_a_search_gives_each_file_once_and_nothing_ignored(project, guide, watch):
    project.write({"store/a.md": "one", "out/b.md": "one", ".gitignore": "out/", ".env": "one"})
    link(project, {"docs/x.md": "../AGENTS.md", "docs/y.md": "x.md", "docs/b.md": "../out/b.md"})
    link(project, {"docs/env.md": "../.env", "docs/view": "../store"})
    ws = project.open(watch=watch)
    assert found(ws) == found(ws, glob="*.md") == ["AGENTS.md", "store/a.md"]
    assert found(ws, glob="CLAUDE.md") == found(ws, "docs") == ["AGENTS.md"]
    assert found(ws, "docs", include_ignored=True) == ["out/b.md", "AGENTS.md"]
    assert found(ws, glob="docs/view/*.md") == found(ws, "docs/view") == ["store/a.md"]
    assert "docs/view" in ws.files.search("one", "docs").warnings[0]
    assert ws.files.glob("CLAUDE.md").paths == ("CLAUDE.md",)
    assert ws.files.glob("docs/view/*").paths == ("store/a.md",)


def test_a_replacement_reaches_a_linked_file_once(project, tools, guide):
    tools.ok("replace_in_files", find="one", replace="one!", expectedCount=1)
    tools.ok("replace_in_files", find="two", replace="two!", glob="CLAUDE.md")
    assert project.files() == {"AGENTS.md": b"one!\ntwo!\n"}


def test_linked_instructions_are_given_once(project, ws, guide):
    project.write({"docs/g.md": "", "docs/rules/r.md": "", "docs/s.md": ""})
    link(project, {"GEMINI.md": "docs/g.md", ".cursor/rules": "../docs/rules"})
    link(project, {"docs/rules/s.md": "../s.md"})
    expected = ("AGENTS.md", "docs/g.md", "docs/rules/r.md", "docs/s.md")
    assert ws.project.instruction_files() == expected


@pytest.mark.parametrize("folder", [PACKAGE, ".venv/lib/python3.12/site-packages/pad"])
def test_a_hard_linked_package_is_read_and_its_store_never_changed(project, ws, folder):
    project.write({"../stored": "one\n"})
    hard_link(project, "../stored", f"{folder}/a")
    link(project, {"node_modules/pad": f"../{folder}"})
    assert ws.files.read("node_modules/pad/a").content == "one\n"
    assert found(ws, "node_modules/pad") == found(ws, include_ignored=True) == [f"{folder}/a"]
    for change in (Write("node_modules/pad/a", "2"), ReplaceInFiles("one", "2", path=folder)):
        with refused("PATH_DENIED", "store that other projects share"):
            ws.changes.make([change])
    assert (project.base / "stored").read_text() == "one\n"


@pytest.mark.parametrize("source", [".env", "out/id_rsa", ".ssh/key", ".git/config", "../private"])
def test_a_hard_link_among_packages_shows_no_secret(project, ws, source):
    project.write({source: "one", ".gitignore": "out/"})
    (project.root / source).chmod(0o600 if source == "../private" else 0o644)
    hard_link(project, source, f"{PACKAGE}/a")
    (project.root / PACKAGE).chmod(0o755)
    with refused("PATH_DENIED", "hard link"):
        ws.files.read(f"{PACKAGE}/a")
    assert found(ws, include_ignored=True) == []


def test_a_hard_link_cannot_be_moved_among_the_packages(project, ws):
    project.write({"../outside": "one"})
    hard_link(project, "../outside", ".tox/d/a")
    with refused("PATH_DENIED", "hard link"):
        ws.changes.make([Move(".tox/d", "node_modules/d")])


def test_a_repository_in_an_ignored_folder_follows_its_own_rules(project, ws):
    project.write({".gitignore": "refs/\n*.txt\n", "refs/loose.log": "one"})
    project.git_init({".gitignore": "*.log\nsecrets.json\n", "src/a.txt": "one"}, cwd="refs/r")
    project.write({"refs/r/src/b.log": "one", "refs/r/secrets.json": "{}"})
    assert found(ws) == []
    assert found(ws, "refs/r") == found(ws, "refs/r/src") == ["refs/r/src/a.txt"]
    assert found(ws, "refs") == ["refs/loose.log", "refs/r/src/a.txt"]
    assert len(found(ws, "refs/r", include_ignored=True)) == 2
    with refused("PATH_DENIED", "secret"):
        ws.files.read("refs/r/secrets.json")


@pytest.mark.parametrize("folder", ["", "web/"])
def test_a_linked_jujuignore_holds_and_follows_its_target(project, ws, tools, folder):
    project.write({"rules/shared": "a.txt\n", "web/a.txt": "HIT", "web/b.txt": "HIT"})
    link(project, {f"{folder}.jujuignore": "{root}/rules/shared"})
    assert ws.files.glob("**/*.txt").paths == ("web/b.txt",)
    project.write({"rules/shared": "b.txt\n"})
    assert ws.files.glob("**/*.txt").paths == ("web/a.txt",)
    error = tools.error("edit_file", path="rules/shared", find="b.txt", replace="c.txt")
    assert error.code == "APPROVAL_REQUIRED"
    assert ".jujuignore is a link to rules/shared" in error.message


@pytest.mark.parametrize("target", ["../outside", ".env", "missing", ".jujuignore"])
def test_a_jujuignore_whose_link_is_not_followed_is_warned_of(project, ws, target):
    project.write({"../outside": "a.txt\n", ".env": "a.txt\n", "d/a.txt": "HIT"})
    link(project, {".jujuignore": target})
    for answer in (ws.files.search("HIT"), ws.files.glob("*", "d"), ws.files.glob("**")):
        assert "The rules of .jujuignore do NOT hold" in " ".join(answer.warnings)
    assert ws.files.glob("**/*.txt").paths == ("d/a.txt",)
