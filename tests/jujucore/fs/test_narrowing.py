"""What .juju.json has forbidden holds until the owner accepts a change."""

import json

import pytest

from jujucore import Toolbox
from tests.support import Tools, refused

STRICT = '{"profile": "readonly", "secretGlobs": ["*.vault"]}'
WRITE = {"path": "b", "content": ""}
CHANGES = {
    "comma": lambda file: file.write_text(STRICT.replace("}", ",}")),
    "cut short": lambda file: file.write_text(STRICT[:9]),
    "emptied": lambda file: file.write_text(""),
    "removed": lambda file: file.unlink(),
    "loosened": lambda file: file.write_text('{"profile": "builder", "secretGlobs": ["*.x"]}'),
}


@pytest.fixture(autouse=True)
def files(project):
    project.write({"a": "plain", "a.vault": "secret", "a.x": "more"})


def client(project):
    """As a process that starts now would be."""
    return Tools(Toolbox(project.open(), trust="trusted"))


@pytest.mark.parametrize("change", CHANGES)
def test_the_last_valid_limits_hold_in_every_process(project, change):
    running = client(project)
    project.write({".juju.json": STRICT})
    project.open().close()
    CHANGES[change](project.root / ".juju.json")
    for tools in (running, client(project)):
        assert tools.error("write_file", **WRITE).code == "FORBIDDEN"
        assert tools.error("read_files", paths="a.vault").code == "PATH_DENIED"
        tools.ok("read_files", paths="a")
        (warning,) = tools.call("project_overview").warnings
        assert "still apply (profile readonly; secretGlobs *.vault" in warning


def test_what_is_tightened_counts_at_once_and_what_is_loosened_once_accepted(project):
    project.write({".juju.json": STRICT})
    tools = client(project)
    CHANGES["loosened"](project.root / ".juju.json")
    assert tools.error("read_files", paths="a.x").code == "PATH_DENIED"
    for command in ("trust", "doctor"):
        done = project.juju(command)
        assert "juju trust --accept" in done.stdout + done.stderr

    accepted = project.juju("trust", "--accept", "--json")
    assert (json.loads(accepted.stdout)["narrowing"], accepted.stderr) == (
        {"secretGlobs": ["*.x"]},
        "",
    )
    event = project.open().policy.audit()[0]
    assert (event.tool, event.subject) == ("accept", "secretGlobs *.x")
    tools.ok("write_file", **WRITE)
    tools.ok("read_files", paths="a.vault")
    assert tools.error("read_files", paths="a.x").code == "PATH_DENIED"


def test_absence_can_be_accepted_and_a_broken_file_cannot(project, ws, tools):
    project.write({".juju.json": STRICT})
    tools.ok("list_files")
    CHANGES["comma"](project.root / ".juju.json")
    with refused("CONFIG_INVALID", "cannot be accepted.*line 1"):
        ws.policy.accept_narrowing()
    CHANGES["removed"](project.root / ".juju.json")
    assert tools.error("write_file", **WRITE).code == "FORBIDDEN"
    ws.policy.accept_narrowing()
    tools.ok("write_file", **WRITE)


def test_a_file_that_is_put_back_needs_no_accepting(project, tools):
    for text in (STRICT, "{}", STRICT.replace("{", '{"$schema": "x", "trust": "trusted",')):
        project.write({".juju.json": text})
        warnings = tools.call("project_overview").warnings
    assert warnings == ()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "line 1"),
        ('{"trust": "inspect", "profil": "readonly"}', "Did you mean `profile`"),
        ('{"trust": "inspect", "trust": "edit"}', "given twice"),
        ("[]", "must be an object"),
    ],
)
def test_a_broken_file_with_no_earlier_limits_refuses_changes(project, tools, text, cause):
    project.write({".juju.json": text})
    overview = tools.call("project_overview")
    assert cause in overview.warnings[0]
    assert overview.data["capabilities"]["execute"] == "forbidden"
    for error in (tools.error("write_file", **WRITE), tools.error("run_command", command="true")):
        assert (error.code, cause in error.message) == ("CONFIG_INVALID", True)
    tools.ok("read_files", paths="a")
    project.write({".juju.json": "{}"})
    tools.ok("write_file", **WRITE)


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ('{"secretGlobs": ["*.vault"],}', "PATH_DENIED"),
        ('{"secretGlobs": ["[x]" "*.vault",]}', "PATH_DENIED"),
        ('{"secertGlobs": ["*.vault"]}', "PATH_DENIED"),
        ('<<<<<<<\n"secretGlobs": []\n=======\n"secretGlobs": ["*.vault"]', "PATH_DENIED"),
        ('{"secretGlobs": "*.vault"}', "CONFIG_INVALID"),
        ('{"secretGlobs": [“*.vault”]}', "CONFIG_INVALID"),
        ('{"secretGlobs": ["*.vault "]}', "CONFIG_INVALID"),
        ('{"secretGlobs": ["*.vault"],}'.encode("utf-16-le"), "PATH_DENIED"),
    ],
)
def test_the_secrets_of_a_broken_file_are_not_served(project, ws, tools, text, answer):
    project.write({".juju.json": '{"trust": "edit"}'})
    tools.ok("list_files")
    project.write({".juju.json": text})
    assert tools.error("read_files", paths="a.vault").code == answer
    assert "a.vault" not in str(tools.call("search_code", query="secret").data)
    assert tools.call("read_files", paths="a").ok == (answer == "PATH_DENIED")
    assert ws.files.read("a").content == "plain"


def test_a_project_cannot_declare_that_a_secret_is_none(project, tools):
    project.write({".env": "API_KEY=abc123abc123", ".juju.json": '{"notSecretGlobs": [".env"]}'})
    assert tools.error("read_files", paths=".env").code == "PATH_DENIED"
    assert "notSecretGlobs" in tools.error("write_file", **WRITE).message


@pytest.mark.parametrize("backend", ["landlock", "none"])
def test_a_command_that_removes_the_file_lifts_nothing(project, backend):
    project.write({".juju.json": '{"secretGlobs": ["*.vault"]}'})
    tools = Tools(Toolbox(project.sandboxed(backend), trust="trusted"))
    tools.ok("run_command", command="rm .juju.json")
    for each in (tools, client(project)):
        assert each.error("read_files", paths="a.vault").code == "PATH_DENIED"


def test_a_file_that_cannot_be_read_admits_no_client(project, tools):
    project.write({"elsewhere.json": STRICT})
    (project.root / ".juju.json").symlink_to("elsewhere.json")
    assert tools.error("read_files", paths="a.vault").code == "CONFIG_INVALID"


def test_a_worktree_keeps_what_holds_in_its_parent(project):
    project.git_init({"b.vault": "secret"})
    project.write({".juju.json": '{"secretGlobs": ["*.vault"]}'})
    ws = project.open()
    made = ws.git.worktrees.create("fix")
    (project.root / ".juju.json").unlink()
    with ws.beside(ws.installation.root_of(made.workspace_id)) as worktree:
        worktree.policy.accept_narrowing()
        assert not worktree.fs.rules.allows("b.vault")
        assert "parent" in worktree.fs.narrowing.problem
        ws.policy.accept_narrowing()
        assert worktree.fs.rules.allows("b.vault")


def test_the_owners_files_widen_nothing_when_they_break_under_a_server(project):
    project.configure('secretGlobs = ["*.vault"]')
    (caps := project.state / "principals.toml").write_text('default = "review"')
    server = project.serve("--trust", "trusted")
    project.configure('secretGlobs = ["*.vault"')
    for slip in (
        lambda: caps.write_text("default = review"),
        lambda: caps.rename(caps.with_suffix(".TOML")),
    ):
        slip()
        assert server.call("write_file", **WRITE)["error"]["code"] == "FORBIDDEN"
        assert server.call("read_files", paths="a.vault")["error"]["code"] == "PATH_DENIED"
        assert "principals.toml" in server.call("project_overview")["warnings"][0]
