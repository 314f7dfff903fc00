"""The hooks that `juju install` adds, `--allow-tools`, and taking them out with no trace."""

import json
import subprocess
import sysconfig
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jujucore.hooks import handle, note_failure, parse
from jujucore.setup.checks import hooks as checks
from jujucore.setup.client_documents import JsonDocument, TomlDocument
from jujucore.setup.clients import CLIENTS
from jujucore.setup.installing import plan_install, plan_removal
from tests.support import JUJU, needs, snapshot

HOOKED = [key for key, client in CLIENTS.items() if client.hooks]
MINE = '{"hooks":{"Stop":[ {"hooks":[{"command":"make notify && juju hook codex"}]} ],"stop":[]}}'
SETTINGS = ".claude/settings.local.json"


def install(key, ws, **options):
    plan_install(CLIENTS[key], ws, **options).apply()


def remove(key, ws, **options):
    plan_removal(CLIENTS[key], ws, **options).apply()


def read(project, name):
    return json.loads((project.root / name).read_text())


@pytest.fixture
def move_juju(project, monkeypatch):
    """Makes JUJU seem to be a script in another folder."""

    def move(name, script=""):
        (folder := project.base / name).mkdir()
        (folder / "juju").write_text(f"#!/bin/sh\n{script}\n")
        (folder / "juju").chmod(0o755)
        usual = sysconfig.get_path
        monkeypatch.setattr(
            sysconfig, "get_path", lambda kind: str(folder) if kind == "scripts" else usual(kind)
        )
        return folder / "juju"

    return move


@pytest.mark.parametrize("for_user", [False, True])
@pytest.mark.parametrize("key", HOOKED)
def test_twice_is_once_and_removal_restores_whatever_was_there(project, ws, home, key, for_user):
    client, scope = CLIENTS[key], None if for_user else ws
    places = [client.servers, client.hooks.place]
    paths = [each.user_path if for_user else ws.root / each.in_project for each in places]
    everything = {
        ".json": ["", "{ }", f'{{"hooks": {{}},\r\n"{client.table}":{{\r\n}}}}\r\n', MINE],
        ".toml": ["", "# Mine.", "[mcp_servers]\n\n\n", 'a = 1\r\n[mcp_servers.b]\r\nc = "d"'],
    }

    def round_trip():
        before = project.snapshot(), snapshot(home)
        install(key, scope, allow_tools=True)
        assert f"hook {key}" in paths[1].read_text().replace('", "', " ")
        assert not any(file.diff or file.obstacle for file in plan_install(client, scope).files)
        remove(key, scope)
        assert (project.snapshot(), snapshot(home)) == before
        assert not (project.state / "client-files.json").exists()

    round_trip()
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
    round_trip()
    for index in range(4):
        for path in paths:
            if path.suffix in everything:
                path.write_bytes(everything[path.suffix][index].encode())
        round_trip()


_VALUES = st.recursive(
    st.just(1), lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from("ab"), inner)
)


@given(st.dictionaries(st.sampled_from("ab"), _VALUES), st.sampled_from([None, 0, 3]))
def test_an_item_that_is_added_and_removed_leaves_any_json_as_it_was(value, indent):
    document = JsonDocument(text := json.dumps(value, indent=indent), {}, {})
    try:
        keys = ["a", "b", len(document.get(["a", "b"], list) or ())]
    except ValueError:
        assert "a" in value
        return
    document.put(keys, {"new": True})
    assert json.loads(document.text)["a"]["b"][-1] == {"new": True}
    document.remove(keys)
    assert (document.text, document.originals) == (text, {})


def test_what_codex_has_appended_since_stays():
    document = TomlDocument("a = 1\n", {}, {})
    document.put(["mcp_servers", "juju"], {"command": "juju", "env": {"A": "b"}})
    document.text += '\n[projects."/p"]\ntrust_level = "trusted"\n'
    document.remove(["mcp_servers", "juju"])
    assert document.text == 'a = 1\n\n[projects."/p"]\ntrust_level = "trusted"\n'


def test_each_client_gets_its_own_events_and_time_limits(project, ws):
    for key in ("codex", "gemini", "cursor"):
        install(key, ws, server=False)
    command = f"JUJU_CONFIG_DIR={project.state} {JUJU} hook %s || true"
    codex = read(project, ".codex/hooks.json")["hooks"]
    hook = {"type": "command", "command": command % "codex", "timeout": 120}
    assert codex["PreToolUse"] == [{"hooks": [hook]}]
    assert codex["Interrupt"] == codex["SessionEnd"] == [{"hooks": [hook | {"timeout": 3}]}]
    (group,) = read(project, ".gemini/settings.json")["hooks"]["BeforeTool"]
    assert group["hooks"][0]["timeout"] == 120_000
    cursor = read(project, ".cursor/hooks.json")
    assert cursor["version"] == 1
    assert cursor["hooks"]["preToolUse"] == [{"command": command % "cursor", "timeout": 120}]


def test_installing_again_renews_the_hooks_where_they_stand(project, ws, move_juju):
    install("codex", ws)
    edited = read(project, ".codex/hooks.json")
    edited["hooks"]["Stop"][0]["hooks"].append(mine := {"command": "make notify"})
    project.write({".codex/hooks.json": json.dumps(edited)})
    program = move_juju("it's new", 'echo "$JUJU_CONFIG_DIR $*"; exit 2')

    install("codex", ws)

    ((ours, kept),) = (
        group["hooks"] for group in read(project, ".codex/hooks.json")["hooks"]["Stop"]
    )
    done = subprocess.run(["sh", "-c", ours["command"]], capture_output=True, text=True)
    assert (done.returncode, done.stdout, kept) == (0, f"{project.state} hook codex\n", mine)
    program.unlink()
    remove("codex", ws)
    assert read(project, ".codex/hooks.json") == {"hooks": {"Stop": [{"hooks": [mine]}]}}


def test_the_server_and_the_hooks_come_and_go_apart(project):
    def files_after(*options):
        assert project.juju("install", "claude-code", "-y", *options).returncode == 0
        return sorted(project.files())

    assert files_after("--no-hooks") == [".mcp.json"]
    assert files_after("--hooks-only") == [SETTINGS, ".mcp.json"]
    assert files_after("--remove", "--no-hooks") == [SETTINGS]
    assert files_after("--remove", "--hooks-only") == []


def test_the_hooks_stay_while_another_entry_starts_juju(project, ws):
    install("gemini", ws)
    alone = project.files()
    install("gemini", ws, name="second")
    remove("gemini", ws, name="second")
    assert project.files() == alone


@pytest.mark.parametrize(
    "words",
    [
        "codex --hooks-only --no-hooks",
        "claude-desktop --hooks-only",
        "codex --remove --allow-tools",
    ],
)
def test_options_that_contradict_are_wrong_usage(project, words):
    assert project.juju("install", *words.split()).returncode == 2


def test_allowing_the_tools(project, ws):
    project.write({"opencode.json": '{"permission": {"*": "ask"}}'})
    for key in ("claude-code", "codex", "gemini", "opencode"):
        install(key, ws, allow_tools=True, hooks=False)
    allowed = {"permissions": {"allow": ["mcp__juju"]}, "enabledMcpjsonServers": ["juju"]}
    assert read(project, SETTINGS) == allowed
    codex = tomllib.loads((project.root / ".codex/config.toml").read_text())
    assert codex["mcp_servers"]["juju"]["default_tools_approval_mode"] == "approve"
    assert read(project, ".gemini/settings.json")["mcpServers"]["juju"]["trust"] is True
    opencode = read(project, "opencode.json")
    assert list(opencode["permission"].items()) == [("*", "ask"), ("juju_*", "allow")]
    assert opencode["mcp"]["juju"] == {
        "type": "local",
        "command": [
            *(JUJU, "stdio", "--root", str(project.root)),
            *("--results", "text", "--tools", "core", "--ask", "wait"),
        ],
        "environment": {"JUJU_CONFIG_DIR": str(project.state)},
    }


def test_a_rule_that_the_owner_had_before_is_restored(project, ws):
    project.write({SETTINGS: '{"permissions": {"allow": ["mcp__juju"]}}'})
    project.write({"opencode.json": '{"permission": {"juju_*": "ask"}}'})
    before = project.snapshot()
    for key in ("claude-code", "opencode"):
        install(key, ws, allow_tools=True)
        remove(key, ws)
    assert project.snapshot() == before


def test_a_file_that_cannot_take_the_hooks_gets_a_snippet_and_the_server_is_added(project):
    project.write({".codex/hooks.json": "// Mine.\n{}"})
    done = project.juju("install", "codex", "-y", "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["written"], result["obstacle"]) == (1, True, "it has comments")
    assert result["path"].endswith("hooks.json")
    assert "PreToolUse" in json.loads(result["snippet"])["hooks"]
    assert "Hooks need review" in done.stderr
    assert project.juju("install", "codex", "-y", "--remove").returncode == 0
    assert project.files() == {".codex/hooks.json": b"// Mine.\n{}"}


def test_anothers_plugin_of_the_same_name_is_left_alone(project, ws):
    project.write({".opencode/plugins/juju.js": "// Deploys with juju."})
    before = project.files()
    file = plan_install(CLIENTS["opencode"], ws, server=False).files[0]
    remove("opencode", ws)
    assert (file.obstacle, project.files()) == ("it is not JUJU's plugin", before)


@pytest.mark.parametrize(
    ("key", "variable", "names"),
    [
        ("claude-code", "CLAUDE_CONFIG_DIR", [".claude.json", "settings.json"]),
        ("codex", "CODEX_HOME", ["config.toml", "hooks.json"]),
        ("gemini", "GEMINI_CLI_HOME", [".gemini/settings.json"]),
        ("opencode", "XDG_CONFIG_HOME", ["opencode/opencode.json", "opencode/plugins/juju.js"]),
    ],
)
def test_a_variable_moves_the_users_files(project, home, monkeypatch, key, variable, names):
    (moved := project.base / "moved").mkdir()
    monkeypatch.setenv(variable, str(moved))
    install(key, None)
    assert ([(moved / name).is_file() for name in names], snapshot(home)) == (
        [True] * len(names),
        {},
    )
    remove(key, None)
    assert list(moved.iterdir()) == []


_DRIVER = """
import { Juju } from "./plugin.mjs"
const on = await Juju({ directory: "/p", client: {} })
const event = (type, properties) => on.event({ event: { type, properties } })
const say = (sessionID, id, text) =>
  on["chat.message"]({ sessionID }, { message: { id }, parts: [{ type: "text", text }] })
await say("top", "t1", "Go")
await event("session.created", { info: { id: "sub", parentID: "top" } })
await say("sub", "t2", "Help")
await on["tool.execute.before"]({ sessionID: "sub", tool: "bash", callID: "c" }, { args: { a: 1 } })
for (const status of ["running", "error"]) {
  const part = { sessionID: "sub", tool: "bash", callID: "c", state: { status, input: { a: 1 } } }
  await event("message.part.updated", { part })
}
await event("session.idle", { sessionID: "top" })
await on["chat.message"]({}, {})
"""


def test_opencodes_plugin_reports_a_sub_agent_in_its_parents_turn(project, ws, move_juju):
    log = project.base / "events"
    program = move_juju("bin", f"cat >> {log}; echo >> {log}; exit 1")
    install("opencode", ws, server=False)
    project.write({"plugin.mjs": project.files()[".opencode/plugins/juju.js"], "a.mjs": _DRIVER})

    subprocess.run([needs("node"), "a.mjs"], cwd=project.root, check=True, timeout=60)

    shared = {"session_id": "top", "turn_id": "t1", "cwd": "/p"}
    tool = {"tool_name": "bash", "tool_input": {"a": 1}, "tool_use_id": "c"}
    assert [json.loads(line) for line in log.read_text().splitlines()] == [
        {"hook_event_name": "UserPromptSubmit", **shared, "prompt": "Go"},
        {"hook_event_name": "UserPromptSubmit", **shared, "agent_id": "sub", "prompt": "Help"},
        {"hook_event_name": "PreToolUse", **shared, "agent_id": "sub", **tool},
        {"hook_event_name": "PostToolUse", **shared, "agent_id": "sub", **tool},
        {"hook_event_name": "Stop", **shared},
    ]
    program.unlink()
    subprocess.run([needs("node"), "a.mjs"], cwd=project.root, check=True, timeout=60)


def test_the_doctor_follows_a_clients_hooks_through_their_life(project, ws, move_juju):
    def said():
        found = [each for each in checks.clients(ws, project.state) if "Codex" in each.detail]
        return " ".join(f"{each.health} {each.detail} {each.mend}" for each in found)

    assert said().startswith("off Not installed for Claude Code, Codex, ")
    install("codex", ws, hooks=False)
    assert "its own tools are not recorded" in said()
    install("codex", ws)
    assert "installed in this project; none has fired here yet. Codex skips the hooks" in said()
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "a", "cwd": str(ws.root)}
    handle(ws, parse("codex", event, {}))
    assert said().startswith("ok Codex: installed in this project; one last fired at 20")
    (ws.root / ".codex/hooks.json").unlink()
    assert "no longer installed; one last fired" in said()
    program = move_juju("bin")
    install("codex", None)
    program.unlink()
    assert said().startswith("fault")
    assert said().endswith("juju install codex --hooks-only --user")


def test_the_doctor_says_that_hooks_record_nothing_without_checkpoints(project):
    (found,) = checks.clients(project.open(checkpoints=False), project.state)
    assert "`checkpoints` is false" in found.detail


@pytest.mark.parametrize(("client", "is_told"), [("gemini", True), ("claude-code", False)])
def test_the_owner_is_told_where_to_answer_a_client_without_forms(project, client, is_told):
    assert ("juju approve --watch" in project.juju("install", client, "--yes").stderr) == is_told


def test_the_doctor_names_the_newest_failure_in_this_project(project, ws):
    for folder, message in [(ws.root, "Old."), (ws.root / "sub", "Full."), ("/other", "Not here.")]:
        note_failure(project.state, "codex", str(folder), message)
    (found,) = checks.failures(ws, project.state)
    assert (found.health, "2 times" in found.detail, found.detail[-5:]) == (
        "warning",
        True,
        "Full.",
    )
