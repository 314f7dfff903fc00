"""`allowWrite` and `allowRead`, and the warnings that lead to them."""

import pytest

from jujucore.ids import digest_of
from tests.sandboxes import Client, advised, both, move_root, put
from tests.support import Tools, refused


@both
def test_a_command_gets_the_paths_that_it_asks_for_and_no_more(project, home, backend):
    put(home / "data/set", "rows")
    put(home / "other/set")
    client = Client(project, backend, trust="trusted")
    copy = "cp ~/data/set ~/out/set"
    assert "`allowRead`" in client.warnings(copy)
    asked = {"allowRead": ["~/data"], "allowWrite": ["$HOME/out"]}
    assert Tools(client.toolbox).error("run_command", command=copy, **asked).detail["approvalId"]
    assert not (home / "out").exists()
    client.printed(copy, **asked)
    assert (home / "out/set").read_text() == "rows"
    assert client.reasons == [f"it asks to write {home}/out, and it asks to read {home}/data"]
    assert f"WRITE, with no undo: {home}/out, which is made as a folder" in client.preview
    assert client.run("touch ~/data/new || cat ~/other/set", **asked)["exitCode"]
    assert client.run("cat ~/out/set")["exitCode"]


def test_the_answer_can_be_remembered_for_those_paths_alone(project, home):
    client = Client(project, trust="auto")
    bare, call = Tools(client.toolbox), {"command": "touch ~/out/a", "allowWrite": ["~/out"]}
    client.ws.policy.approve(bare.error("run_command", **call).detail["approvalId"], always=True)
    assert [bare.ok("run_command", **call)["exitCode"] for _ in range(2)] == [0, 0]
    wider = call | {"allowWrite": ["~/out", "~/more"]}
    assert bare.error("run_command", **wider).code == "APPROVAL_REQUIRED"


def test_a_command_without_them_has_the_digest_that_stored_approvals_hold(project):
    command = project.sandboxed("bubblewrap").jobs.prepare("make", network=False)
    released = {"asked": "make", "cwd": ".", "env": {}, "stdin": "closed", "sandbox": "bubblewrap"}
    released |= {"network": False, "checkpoint": True, "script": None, "commits": False}
    assert command.digest == digest_of(released | {"title": None, "recipe": ["", ""]})


@pytest.mark.parametrize("argument", ["allowWrite", "allowRead"])
def test_the_state_can_never_be_asked_for(project, home, argument):
    client = Client(project, trust="trusted", sandbox_hidden=("~/private",))
    (project.root / "link").symlink_to(project.state)
    (project.root / "up").symlink_to(project.base)
    state = [project.state, project.state / "new/folder", "../state", "link", "link/jobs"]
    around = [project.base, "up", "/", "~", "~/.config", "~/.config/juju-mcp"]
    for path in (*state, *around, "/proc", "/proc/self/root", "/dev", "~/private/a"):
        assert client.error("run_command", command="true", **{argument: [str(path)]}).code == (
            "PATH_DENIED"
        ), path
    for path in ("", "a\0", "a\nb", "$OUT/a", "~/*"):
        assert client.error("run_command", command="true", **{argument: [path]}).code == (
            "INVALID_INPUT"
        )
    assert not client.reasons


def test_nor_can_a_folder_with_a_link_on_the_way_to_the_state(project, home, monkeypatch):
    jobs = project.sandboxed("bubblewrap").jobs
    (home / "links").mkdir()
    (home / "links/state").symlink_to(project.state)
    monkeypatch.setenv("JUJU_CONFIG_DIR", str(home / "links/state"))
    with refused("PATH_DENIED", "holds JUJU's state"):
        jobs.run("true", allow_write=["~/links"])


def test_an_approval_holds_for_where_a_link_led(project, home):
    put(home / "shown/a"), put(home / "other/a")
    (link := project.root / "link").symlink_to(home / "shown")
    client = Client(project, trust="auto")
    call = {"command": "rm link/a", "allowWrite": ["link"]}
    asked = Tools(client.toolbox).error("run_command", **call).detail["approvalId"]
    assert f"{home}/shown, to which {link} leads" in client.ws.policy.approve(asked).preview
    prepared = client.ws.jobs.prepare("rm link/a", allow_write=["link"])
    link.unlink(), link.symlink_to(home / "other")
    assert Tools(client.toolbox).error("run_command", **call).code == "APPROVAL_REQUIRED"
    job = client.ws.jobs.wait(*client.ws.jobs.launch([prepared]))
    assert (job.status, (home / "other/a").exists()) == ("failed_to_start", True)


def test_credentials_are_shown_only_by_their_own_name(project, home):
    key = put(home / ".cargo/credentials.toml")
    client = Client(project)
    assert client.run(f"grep MARK {key}", allowWrite=["~/.cargo"])["exitCode"]
    assert client.printed(f"cat {key}", allowRead=[str(key)]) == "MARK"
    assert "CREDENTIALS" in client.preview


def test_no_path_lifts_the_guard_on_hooks_or_narrows_the_workspace(project):
    move_root(project, "mono/app")
    project.git_init({"top": ""}, cwd="..")
    client = Client(project)
    client.printed("touch ../new here", allowWrite=[".."], allowRead=["."])
    assert client.run("touch ../.git/hooks/pre-push", allowWrite=[".."])["exitCode"]


def test_verifications_and_commits_take_them_too(project, home):
    put(home / "data/set")
    project.git_init({".juju.json": '{"tasks": {"check": "cat ~/data/set"}}'})
    put(project.root / ".git/hooks/pre-commit", "#!/bin/sh\ncat ~/data/set").chmod(0o755)
    client = Client(project, trust="auto")
    (task,) = client.ok(
        "verify_changes", tasks=[{"taskId": "project:check"}], allowRead=["~/data"]
    )["tasks"]
    assert (task["exitCode"], len(client.reasons)) == (0, 1)
    bare, commit = Tools(client.toolbox), {"paths": ["."], "allowRead": ["~/data"]}
    project.write({"a": ""})
    asked = bare.error("git_commit", message="One", **commit).detail["approvalId"]
    client.ws.policy.approve(asked, always=True)
    assert bare.ok("git_commit", message="One", **commit)["hash"]
    project.write({"b": ""})
    assert bare.ok("git_commit", message="Two", **commit)["hash"]


@both
@pytest.mark.parametrize("command", ["mkdir -p ~/.tool && touch ~/.tool/a", "touch ~/.nvm/a"])
def test_a_refused_write_says_what_to_ask_for(project, home, backend, command):
    put(home / ".nvm/nvm.sh")
    client = Client(project, backend)
    client.printed(command, **advised(client.warnings(command)))


def test_a_cause_on_a_later_line_is_joined_to_its_path(project, home):
    said = f"failed to create directory `{home}/out`\n\nCaused by:\n  Read-only file system\n"
    project.write({"said": said})
    assert advised(Client(project).warnings("cat said; false")) == {"allowWrite": [f"{home}/out"]}


@pytest.mark.parametrize("argument", ["allowWrite", "allowRead"])
def test_a_name_that_no_disk_can_hold_is_no_internal_error(project, argument):
    client = Client(project)
    assert client.run("true", **{argument: ["a" * 300]})["exitCode"] == 0
    job = client.run("true", **{argument: ["../" + "a" * 300]})
    assert job["status"] == ("failed_to_start" if argument == "allowWrite" else "exited")
