"""The trust mode `auto`: what is free, what asks, and what a free command cannot change."""

import json
import os
import sys

import pytest

from jujucore import Toolbox
from jujucore.process.sandbox import containment, hard_links
from jujucore.process.sandbox.bubblewrap import Bubblewrap
from tests.sandboxes import Client, advised, move_root, put
from tests.support import Tools, needs

SMALL_QUOTA = {"checkpoint_file_bytes": 50_000}
LARGE = os.urandom(60_000)
PROJECT = {
    ".gitignore": "vendor\n__pycache__\n",
    "shop.py": "def price():\n    return 1\n",
    "test_shop.py": "import unittest, shop\nclass T(unittest.TestCase):\n"
    "    def test(self):\n        assert shop.price() == 2\n",
    ".juju.json": f'{{"tasks": {{"test": "{sys.executable} -m unittest"}}}}',
}


def reason(client, name="run_command", **arguments):
    error = Tools(client.toolbox).error(name, **arguments)
    assert error.code == "APPROVAL_REQUIRED"
    return error.message


def test_a_small_feature_costs_one_question(project):
    project.git_init(PROJECT)
    client = Client(project, trust="auto")
    assert "shop.py" in client.printed("ls")
    assert client.printed("git status --short") == ""
    client.ok("edit_file", path="shop.py", find="1", replace="2")
    client.ok("write_file", path="notes.md", content="Prices are net.\n")
    client.printed("mkdir vendor && touch vendor/lib.py", network=True)
    assert client.ok("run_task", taskId="project:test")["exitCode"] == 0
    assert client.ok("exec_command", program="ls", args=["vendor"])["stdout"] == "lib.py\n"
    assert len(client.ok("run_commands", commands=["git diff", "git log"])["jobs"]) == 2
    assert client.ok("verify_changes")["status"] == "passed"
    assert client.ok("git_commit", message="Double", paths=["."])["hash"]
    assert client.ok("release_gate")["releaseReady"]
    assert client.reasons == ["the trust mode auto asks before using the network"]


@pytest.mark.parametrize(
    ("backend", "settings", "said"),
    [
        ("bubblewrap", {"checkpoints": False}, "not recorded"),
        ("landlock", {}, "without a full sandbox"),
        ("none", {}, "without a full sandbox"),
    ],
)
def test_every_command_asks_where_none_can_be_contained(project, backend, settings, said):
    project.git_init(PROJECT)
    client = Client(project, backend, trust="auto", **settings)
    client.ok("write_file", path="a", content="")
    assert not client.reasons
    assert said in reason(client, command="true")
    assert said in reason(client, "verify_changes")
    assert said in reason(client, "git_commit", message="Add", paths=["a"])


def test_a_call_that_gives_up_containment_asks(project):
    project.git_init(PROJECT)
    project.write({"a": ""})
    client = Client(project, trust="auto")
    assert "it cannot be undone" in reason(client, command="true", checkpoint=False)
    assert "network" in reason(client, "release_gate", network=True)
    assert "network" in reason(client, "git_commit", message="Add", paths=["a"], network=True)


def test_a_commit_above_the_root_asks_as_no_rewind_reaches_it(project):
    move_root(project, "mono/app")
    project.git_init({"top": ""}, cwd="..")
    project.write({"a": ""})
    client = Client(project, trust="auto")
    assert "begins above the project" in reason(client, "git_commit", message="Add", paths=["a"])


def test_input_is_free_only_for_a_contained_job(project):
    client = Client(project, trust="auto")
    free, online = (client.run("cat", stdin="pipe", waitMs=0, network=n) for n in (False, True))
    client.ok("job_input", jobId=free["jobId"], text="typed", close=True)
    assert client.ok("job_wait", jobId=free["jobId"])["stdout"] == "typed"
    assert len(client.reasons) == 1
    assert reason(client, "job_input", jobId=online["jobId"], text="typed")
    client.ws.policy.set_trust("edit")
    assert reason(client, command="true")


def test_a_file_past_the_quota_is_read_only_until_it_is_asked_for(project):
    project.write({"data/big": LARGE, "data/small": "", "node_modules/lib/big": LARGE})
    client = Client(project, trust="auto", limits=SMALL_QUOTA)
    for command in ("echo x > data/big", "rm data/big", "mv data/small data/big"):
        assert '`allowWrite: ["data/big"]`' in client.warnings(command)
    assert client.run("ln data/big link && echo x > link")["exitCode"]
    assert client.run("mv data moved; echo x > moved/big; mv moved data")["stderr"]
    client.printed("echo x > data/small && echo x > node_modules/lib/big && rm -r node_modules")
    assert (project.files()["data/big"], client.reasons) == (LARGE, [])
    client.printed("echo x > data/big", allowWrite=["data/big"])
    assert (project.files()["data/big"], len(client.reasons)) == (b"x\n", 1)


def test_a_large_file_that_cannot_be_linked_needs_no_question_either(project):
    project.write({"large.key": LARGE})  # A secret is never linked.
    client = Client(project, trust="auto", limits=SMALL_QUOTA)
    assert client.run("rm large.key")["exitCode"]
    assert (project.files()["large.key"], client.reasons) == (LARGE, [])
    assert "no copy of large.key" in reason(client, command="true", network=True)


def test_many_files_past_the_quota_are_kept_by_their_folder(project, monkeypatch):
    monkeypatch.setattr(containment, "_MOST_MOUNTS", 3)
    project.write({f"data/set/{n}": LARGE for n in range(5)} | {"model": LARGE, "data/a": ""})
    client = Client(project, trust="auto", limits=SMALL_QUOTA)
    client.run("rm -r data model; touch new")
    assert set(project.files()) == {*(f"data/set/{n}" for n in range(5)), "model", "new"}
    assert containment.covering(list("abcd")) == ["."]


def test_a_worktree_commits_freely_and_leaves_the_main_checkout_alone(project):
    project.git_init({"a": ""})
    project.git("worktree", "add", "-q", "../linked")
    index = project.root / ".git/index"
    move_root(project, "linked")
    client = Client(project, trust="auto")
    client.printed("touch b && git add b && git commit -qm More && git switch -qc topic")
    assert client.run(f"rm {index}")["exitCode"]
    assert (index.exists(), client.reasons) == (True, [])


@pytest.mark.parametrize("has_overlays", [True, False])
def test_a_free_command_cannot_change_a_shared_cache(project, home, monkeypatch, has_overlays):
    cached = put(home / ".npm/package", "good")
    if not has_overlays:
        monkeypatch.setattr(Bubblewrap, "can_overlay", lambda *_: False)
    elif not Bubblewrap(needs("bwrap"), False).can_overlay([str(cached.parent)]):
        pytest.skip("overlays need bubblewrap 0.11")
    client = Client(project, trust="auto")
    answer = client.call("run_command", command="echo bad > ~/.npm/package; cat ~/.npm/package")
    assert answer.data["stdout"] == ("bad\n" if has_overlays else "good")
    assert has_overlays or f'`allowWrite: ["{home}/.npm"]`' in answer.warnings[0]
    client.run("rm -r ~/.npm/*")
    assert (cached.read_text(), client.reasons) == ("good", [])
    client.printed("echo new > ~/.npm/package", network=True)
    assert cached.read_text() == "new\n"


def test_a_cache_that_the_owner_has_made_writable_stays_so(project, home):
    cached = put(home / ".npm/package")
    Client(project, trust="auto", sandbox_writable=("~/.npm",)).printed("rm ~/.npm/package")
    assert not cached.exists()


def test_a_trusted_client_is_not_contained(project, home):
    cached = put(home / ".npm/package")
    trusted = Tools(Toolbox(project.sandboxed("bubblewrap"), trust="trusted"))
    trusted.ok("run_command", command="rm ~/.npm/package", network=False)
    assert not cached.exists()


def link(source, name):
    name.parent.mkdir(parents=True, exist_ok=True)
    os.link(source, name)


@pytest.mark.parametrize(
    ("names", "kept"),
    [
        (["node_modules/.pnpm/a/node_modules/a/i.js", "node_modules/.pnpm/b/i.js"], ".pnpm"),
        (["node_modules/a/i.js", "node_modules/b/i.js"], "node_modules"),
        ([".venv/lib/p/site-packages/a/i.py", ".venv/lib/p/site-packages/b.py"], "site-packages"),
        (["__pycache__/a"], "a"),
        (["src/shared.txt"], "shared.txt"),
    ],
)
def test_a_free_command_cannot_write_through_a_hard_link(project, home, names, kept):
    cached = [put(home / f"store/{n}", "good") for n in range(len(names))]
    for source, name in zip(cached, names, strict=True):
        link(source, project.root / name)
    (project.root / "alias").symlink_to(names[0])
    free = ["node_modules/.vite/a", "web/node_modules/a/i.js", ".venv/bin/a", "src/own.txt"]
    project.write(dict.fromkeys(free, ""))
    client = Client(project, trust="auto")
    asked = advised(client.warnings("echo bad >> alias"))
    assert [os.path.basename(path) for path in asked["allowWrite"]] == [kept]
    client.printed(" && ".join(f"echo x > {name}" for name in free))
    assert (cached[0].read_text(), client.reasons) == ("good", [])
    client.printed("echo new > alias", **asked)
    assert (cached[0].read_text(), len(client.reasons)) == ("new\n", 1)


@pytest.mark.parametrize("small_tree", [1000, 0])
def test_links_are_found_as_they_come_and_those_within_the_project_are_free(
    project, home, monkeypatch, small_tree
):
    monkeypatch.setattr(hard_links, "SMALL_TREE", small_tree)
    monkeypatch.setattr(hard_links, "TIMESTAMP_GRAIN_NS", 0)
    monkeypatch.setattr(hard_links, "_TIME_BETWEEN_SCANS", 10**9)
    project.write({"target/deps/app": "", "node_modules/a/own.js": ""})
    client = Client(project, trust="auto")
    client.printed("ln target/deps/app target/app")
    client.printed("echo x > target/app")
    link(cached := put(home / "store/a", "good"), project.root / "node_modules/a/i.js")
    client.printed("mv node_modules moved")
    assert client.run("echo bad > moved/a/i.js")["exitCode"]
    assert (cached.read_text(), client.reasons) == ("good", [])


def test_a_local_clone_commits_freely_and_cannot_spoil_its_source(project, monkeypatch):
    monkeypatch.setattr(containment, "_MOST_MOUNTS", 2)
    project.git_init({"a": "a", "b": "b"})
    project.git("clone", "-q", "-cuser.name=A", "-cuser.email=a@a.example", ".", "../clone")
    move_root(project, "clone")
    client = Client(project, trust="auto")
    assert client.run("chmod u+w .git/objects/??/*")["exitCode"]
    assert advised(client.warnings("echo c > c && git add c")) == {"allowWrite": [".git/objects"]}
    client.printed("git add c")
    assert client.ok("git_commit", message="Add", paths=["c"])["hash"]
    assert not client.reasons


def depending_on(*names):
    return json.dumps({"dependencies": {name: f"file:../{name}" for name in names}})


def test_a_path_dependency_that_a_client_adds_asks_once_by_name(project):
    for name in ("old", "new"):
        put(project.base / name / "package.json", "{}")
    project.git_init(PROJECT | {"package.json": depending_on("old")})
    client = Client(project, trust="auto")
    client.ok("edit_file", path="package.json", find='{"old"', replace='{"new": "../new", "old"')
    assert f"newly names {project.base}/new, which" in reason(client, "verify_changes")
    assert "/new" in reason(client, "git_commit", message="Add", paths=["."])
    for asker in (client, client, Client(project, trust="auto")):
        assert asker.printed("cat ../old/package.json ../new/package.json") == "{}{}"
    assert (len(client.reasons), asker.reasons) == (1, [])


def test_a_dependency_that_is_named_while_a_command_waits_stays_hidden(project):
    put(project.base / "new/package.json", "{}")
    client = Client(project, trust="auto")
    commands = [f"echo '{depending_on('new')}' > package.json", "cat ../new/package.json"]
    answer = client.call("run_commands", commands=commands)
    assert [job["exitCode"] for job in answer.data["jobs"]] == [0, 1]
    assert ("newly named" in str(answer.to_dict()), client.reasons) == (True, [])


def test_a_dependency_in_the_repository_around_the_root_needs_no_question(project):
    move_root(project, "mono/app")
    project.git_init({"lib/package.json": "{}"}, cwd="..")
    put(project.base / "mono/lib/package.json", "{}")
    client = Client(project, trust="auto")
    client.ok("write_file", path="package.json", content=depending_on("lib"))
    assert (client.printed("cat ../lib/package.json"), client.reasons) == ("{}", [])


def test_a_program_that_wants_scratch_space_in_the_home_is_shown_a_free_way(project, home):
    client, command = Client(project, trust="auto"), "sh -c 'mkdir $HOME/.wrap-$$'"
    assert "HOME=$TMPDIR" in client.warnings(command)
    client.printed(f"HOME=$TMPDIR {command}")
    assert not client.reasons
