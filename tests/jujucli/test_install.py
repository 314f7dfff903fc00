"""`juju install` and `juju init`."""

import json
import os
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jujucore.config import machine
from jujucore.setup.clients import CLIENTS
from jujucore.setup.installing import plan_install
from jujucore.setup.json_members import with_member
from tests.support import JUJU, Server, refused, snapshot

OTHERS = (
    '{\n\t"é": "\\u00e9",\n\t"mcpServers": {\n\t\t"other": {"command": "x",  "n": 1.50}\n\t}\n}'
)


@pytest.mark.parametrize(
    ("client", "in_project", "in_home", "table"),
    [
        ("claude-code", ".mcp.json", ".claude.json", "mcpServers"),
        ("codex", ".codex/config.toml", ".codex/config.toml", "mcp_servers"),
        ("cursor", ".cursor/mcp.json", ".cursor/mcp.json", "mcpServers"),
        ("vscode", ".vscode/mcp.json", ".config/Code/User/mcp.json", "servers"),
        ("Gemini CLI", ".gemini/settings.json", ".gemini/settings.json", "mcpServers"),
    ],
)
def test_each_client_gets_an_entry_in_its_own_files(
    project, home, client, in_project, in_home, table
):
    parse = tomllib.loads if client == "codex" else json.loads
    assert project.juju("install", client, "--yes", "--trust", "edit").returncode == 0
    entry = parse((project.root / in_project).read_text())[table]["juju"]
    lean = ["--results", "text", "--tools", "core", "--ask"]
    lean.append("wait" if client == "Gemini CLI" else "client")
    assert entry == {
        **({"type": "stdio"} if client == "vscode" else {}),
        **({"required": True, "startup_timeout_sec": 60} if client == "codex" else {}),
        "command": JUJU,
        "args": ["stdio", "--root", str(project.root), "--trust", "edit", *lean],
        "env": {"JUJU_CONFIG_DIR": str(project.state)},
    }

    assert project.juju("install", client, "--yes", "--user", cwd=home).returncode == 0
    folder = ["--root", "${workspaceFolder}"] if client == "cursor" else ["--find-root"]
    assert parse((home / in_home).read_text())[table]["juju"]["args"] == ["stdio", *folder, *lean]

    project.juju("install", client, "--yes", "--remove")
    project.juju("install", client, "--yes", "--remove", "--user")
    assert (project.snapshot(), snapshot(home)) == ({}, {})


def test_the_entry_works_for_a_gui_that_starts_in_the_top_folder_with_no_variables(project, home):
    project.juju("install", "claude-desktop", "--yes", "--trust", "edit")
    file = home / ".config/Claude/claude_desktop_config.json"
    entry = json.loads(file.read_text())["mcpServers"]["juju"]
    variables = [f"{name}={value}" for name, value in {"HOME": home, **entry["env"]}.items()]

    with Server(["env", "-i", *variables, entry["command"], *entry["args"]], "/") as server:
        server.request("tools/call", name="write_file", arguments={"path": "a", "content": "a"})

    assert project.files() == {"a": b"a"}


def test_a_gui_that_names_no_root_is_told_of_the_option(project):
    done = project.juju("stdio", cwd="/")
    assert (done.returncode, "--root" in done.stderr, done.stdout) == (1, True, "")


@pytest.mark.parametrize("user", [[], ["--user"]])
@pytest.mark.parametrize(
    "saved",
    [
        OTHERS.encode(),
        OTHERS.replace("\n", "\r\n").encode("utf-8-sig"),
        OTHERS.replace("\n", "\r\n", 1).encode(),
        OTHERS.encode("utf-16"),
        f"\ufeff{OTHERS}".encode("utf-16-be"),
        b'{"a":[1,{"mcpServers":2}],"b":"// \\"}"}\n',
    ],
)
def test_the_rest_of_the_file_keeps_every_byte(project, home, saved, user):
    file = home / ".claude.json" if user else project.root / ".mcp.json"
    file.write_bytes(saved)
    file.chmod(0o640)

    project.juju("install", "claude-code", "-y", *user)
    now = json.loads(file.read_bytes())
    assert now["mcpServers"].pop("juju")["command"] == JUJU
    assert now == {"mcpServers": {}} | json.loads(saved)

    project.juju("install", "claude-code", "-y", "--remove", *user)
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (saved, 0o640)


def test_codexs_comments_stay_and_so_does_a_link_to_the_file(project, home):
    saved = '# Mine.\nmodel = "x"  # Fast.\n\n[mcp_servers.other]\ncommand = "y"\n\n# UI.\n[tui]\n'
    (home / "dotfile").write_text(saved)
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").symlink_to("../dotfile")

    project.juju("install", "codex", "-y", "--user")
    assert set(tomllib.loads((home / "dotfile").read_text())["mcp_servers"]) == {"juju", "other"}
    assert (home / "dotfile").read_text().startswith(saved)

    project.juju("install", "codex", "-y", "--user", "--remove")
    assert (home / ".codex/config.toml").is_symlink()
    assert (home / "dotfile").read_text() == saved


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ('{\n  // Mine.\n  "servers": {}\n}', "it has comments"),
        ('{"servers": {},}', "not plain JSON"),
        ('{"servers": []}', "not a table"),
    ],
)
def test_a_file_that_could_not_be_kept_gets_a_snippet(project, saved, cause):
    project.write({".vscode/mcp.json": saved})
    done = project.juju("install", "vscode", "-y", "--no-hooks")
    assert (done.returncode, cause in done.stderr) == (1, True)
    assert json.loads(done.stdout)["servers"]["juju"]["command"] == JUJU
    assert project.files() == {".vscode/mcp.json": saved.encode()}


def test_a_link_that_came_with_the_project_is_not_followed(project, home):
    (home / "target").write_text("{}")
    (project.root / ".mcp.json").symlink_to(home / "target")
    assert project.juju("install", "claude-code", "-y").returncode == 1
    assert (home / "target").read_text() == "{}"


@pytest.mark.parametrize(
    ("options", "typed", "status", "is_written"),
    [
        ([], "y\n", 0, True),
        ([], "\n", 1, False),
        ([], "", 1, False),
        (["--dry-run"], "y", 0, False),
    ],
)
def test_the_change_is_shown_and_needs_a_yes(project, options, typed, status, is_written):
    done = project.juju("install", "cursor", *options, stdin=typed)
    assert '+    "juju": {' in done.stdout
    assert (done.returncode, bool(project.files())) == (status, is_written)


def test_installing_again_keeps_the_owners_additions_and_can_be_undone(project):
    old = {"command": "/old/juju", "args": ["stdio"], "env": {"A": "b"}, "timeout": 5}
    project.write({".mcp.json": json.dumps({"mcpServers": {"juju": old}})})
    before = project.files()

    project.juju("install", "claude-code", "-y")
    entry = json.loads(project.files()[".mcp.json"])["mcpServers"]["juju"]
    assert (entry["command"], entry["env"]["A"], entry["timeout"]) == (JUJU, "b", 5)
    assert "nothing to change" in project.juju("install", "claude-code", "-y").stderr

    project.juju("undo")
    assert project.files() == before


def test_installing_again_keeps_added_options_and_drops_a_stale_state_folder(
    project, home, monkeypatch
):
    monkeypatch.setenv("JUJU_CONFIG_DIR", str(machine.home_state_folder()))
    args = ["stdio", "--root=/old", "--profile", "readonly", "--trust", "trusted", "--bypass"]
    old = {"command": "juju", "args": args, "env": {"JUJU_CONFIG_DIR": "/old"}}
    project.write({".mcp.json": json.dumps({"mcpServers": {"juju": old}})})

    project.juju("install", "claude-code", "-y")

    entry = json.loads(project.files()[".mcp.json"])["mcpServers"]["juju"]
    assert entry["args"] == [
        *("stdio", "--root", str(project.root), "--results", "text", "--tools", "core"),
        *("--ask", "client", "--profile", "readonly"),
    ]
    assert entry["env"] == {}


def test_installing_again_gives_a_client_no_more_trust(project):
    project.juju("trust", "trusted")
    project.juju("install", "claude-code", "-y", "--trust", "inspect", "--no-hooks")

    said = project.juju("install", "claude-code", "-y").stderr

    args = json.loads(project.files()[".mcp.json"])["mcpServers"]["juju"]["args"]
    assert args[args.index("--trust") + 1] == "inspect"
    assert "keeps the trust mode inspect" in said


def test_claude_desktops_entry_for_another_project_is_not_taken_over(project):
    (other := project.base / "other").mkdir()
    project.juju("install", "claude-desktop", "-y", cwd=other)
    done = project.juju("install", "claude-desktop", "-y")
    assert (done.returncode, f"serves {other}" in done.stderr) == (1, True)

    other.rmdir()
    assert project.juju("install", "claude-desktop", "-y").returncode == 0


def test_a_root_that_was_insisted_on_is_insisted_on_in_the_entry(project, home):
    project.juju("install", "claude-code", "-y", "--allow-unsafe-root", cwd=home)
    entry = json.loads((home / ".mcp.json").read_text())["mcpServers"]["juju"]
    with Server([entry["command"], *entry["args"]], "/") as server:
        assert ".mcp.json" in str(server.request("tools/call", name="list_files")["result"])


def test_a_root_for_all_projects_is_wrong_usage(project):
    assert project.juju("install", "cursor", "--user", "--root", project.root).returncode == 2


def test_a_read_only_file_gets_a_snippet(project, home):
    (file := home / ".claude.json").write_text("{}")
    file.chmod(0o444)
    done = project.juju("install", "claude-code", "-y", "--user")
    assert (done.returncode, "read-only" in done.stderr, file.read_text()) == (1, True, "{}")
    assert "juju" in json.loads(done.stdout)["mcpServers"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_under_sudo_the_file_keeps_its_owner(project, home):
    (file := home / ".claude.json").write_text("{}")
    os.chown(file, 1234, 1234)
    assert project.juju("install", "claude-code", "-y", "--user").returncode == 0
    assert (file.stat().st_uid, file.stat().st_gid) == (1234, 1234)


def test_removing_keeps_the_comment_that_heads_the_next_table(project):
    ours, rest = '[mcp_servers.juju]\ncommand = "juju"\nargs = ["stdio"]\n\n', "# Mine.\n[tui]\n"
    project.write({".codex/config.toml": ours + rest})
    project.juju("install", "codex", "-y", "--remove")
    assert project.files() == {".codex/config.toml": rest.encode()}


@pytest.mark.parametrize("options", [[], ["--remove"]])
def test_another_server_of_the_same_name_is_left_alone(project, options):
    project.write({".mcp.json": '{"mcpServers": {"juju": {"url": "https://example.com"}}}'})
    before = project.files()
    done = project.juju("install", "claude-code", "-y", *options)
    assert (done.returncode, "--name" in done.stderr, project.files()) == (1, True, before)


@pytest.mark.parametrize("client", ["claude-code", "claude-desktop"])
def test_a_file_that_changes_while_the_owner_looks_is_not_overwritten(ws, client):
    plan_install(CLIENTS[client], ws, name="first", hooks=False).apply()
    edit = plan_install(CLIENTS[client], ws)
    before, path = os.listdir(ws.root), edit.files[0].path
    path.write_text('{"saved": "meanwhile"}')
    with refused("FILE_CHANGED"):
        edit.apply()
    assert path.read_text() == '{"saved": "meanwhile"}'
    assert (os.listdir(path.parent), os.listdir(ws.root)) == ([path.name], before)


def test_a_root_that_a_client_would_expand_is_refused(project):
    (project.root / "${HOME}").mkdir()
    done = project.juju("install", "cursor", "-y", "--root", "${HOME}")
    assert (done.returncode, "misread" in done.stderr) == (1, True)


_NAMES = st.sampled_from(["a", "b", 'é"}'])
_OBJECTS = st.dictionaries(_NAMES, st.dictionaries(_NAMES, st.text() | st.lists(st.integers())))


@given(_OBJECTS, _NAMES, _NAMES, st.sampled_from([None, 1, {"x": []}]), st.sampled_from([None, 3]))
def test_one_member_of_any_json_can_be_changed(document, outer, inner, value, indent):
    changed = json.loads(with_member(json.dumps(document, indent=indent), [outer, inner], value))
    if value is None:
        document.get(outer, {}).pop(inner, None)
    else:
        document.setdefault(outer, {})[inner] = value
    assert changed == document


def test_init_asks_until_it_understands(project):
    done = project.juju("init", stdin="edti\nEdit\nclod\nClaude Code codex,\ny\nn\n")
    assert ("Type one of" in done.stderr, "no client clod" in done.stderr) == (True, True)
    assert project.open().policy.trust == "edit"
    assert sorted(project.files()) == [".claude/settings.local.json", ".mcp.json"]


def test_init_takes_flags_and_with_no_answers_changes_nothing(project):
    flags = [
        "--trust=trusted",
        "--client=cursor",
        "--no-hooks",
        "--feature=web",
        "--public-url=https://a.example/",
    ]
    assert project.juju("init", *flags).returncode == 0
    assert project.juju("init").returncode == 0
    assert (project.open().policy.trust, list(project.files())) == ("trusted", [".cursor/mcp.json"])
    saved = tomllib.loads((project.state / "config.toml").read_text())
    assert saved == {"publicUrl": "https://a.example", "features": ["web"]}
