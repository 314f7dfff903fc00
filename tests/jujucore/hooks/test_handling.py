"""An agent's events, as each client sends them, become turns and points."""

import json
import os
import time
from datetime import UTC, datetime

import pytest

from jujucore import Toolbox, hooks
from tests.lived_in import TOKEN, is_stored_in_the_clear, sh, story
from tests.support import Tools, refused


class Agent:
    def __init__(self, project, ws, client="claude-code", session="one"):
        self._project, self._ws, self._client = project, ws, client
        self.fields = {"session_id": session, "cwd": str(project.root)}

    def event(self, name, **fields):
        return hooks.parse(self._client, {"hook_event_name": name, **self.fields, **fields}, {})

    def fire(self, name, **fields):
        hooks.handle(self._ws, self.event(name, **fields))

    def prompt(self, text, **fields):
        self.fire("UserPromptSubmit", prompt=text, **fields)

    def before(self, command, **fields):
        self.fire("PreToolUse", tool_name="Bash", tool_input={"command": command}, **fields)

    def after(self, command, **fields):
        self.fire("PostToolUse", tool_name="Bash", tool_input={"command": command}, **fields)

    def run(self, command, **fields):
        self.before(command, **fields)
        sh(self._project, command)
        self.after(command, **fields)


@pytest.fixture
def agent(project, ws):
    return Agent(project, ws)


def turns(ws):
    """For each path that a turn changed, that turn's label."""
    return {
        file.path: point.turn_label
        for point in ws.timeline.points()
        for file in ws.timeline.changes_of(point.point_id)
    }


@pytest.mark.parametrize(
    ("client", "prompt", "before", "after"),
    [
        (
            "gemini",
            {"hook_event_name": "BeforeAgent", "prompt": "Tidy"},
            {"hook_event_name": "BeforeTool", "tool_name": "run_shell_command"},
            {"hook_event_name": "AfterTool", "tool_name": "run_shell_command"},
        ),
        (
            "cursor",
            {"hook_event_name": "beforeSubmitPrompt", "prompt": "Tidy", "conversation_id": "c"},
            {"hook_event_name": "preToolUse", "tool_name": "Shell", "conversation_id": "c"},
            {"hook_event_name": "postToolUseFailure", "tool_name": "Shell", "conversation_id": "c"},
        ),
        (
            "vscode",
            {"prompt": "Tidy", "sessionId": "s"},
            {"toolName": "bash", "sessionId": "s"},
            {"toolName": "bash", "sessionId": "s", "toolResult": None},
        ),
    ],
)
def test_each_clients_own_words_are_understood(project, ws, client, prompt, before, after):
    place = (
        {"workspace_roots": [str(project.root)]}
        if client == "cursor"
        else {"cwd": str(project.root)}
    )
    given = {"command": "touch a"}
    tool = {"toolArgs": json.dumps(given)} if client == "vscode" else {"tool_input": given}
    for payload in (prompt, before | tool, after | tool):
        hooks.handle(ws, hooks.parse(client, payload | place, {}))
        if payload.items() >= before.items():
            project.write({"a": ""})
    point = ws.timeline.points()[0]
    assert (point.cause, point.by, point.label, point.turn_label) == (
        "tool",
        client,
        "touch a",
        "Tidy",
    )


def test_what_a_person_saves_between_tools_is_theirs(project, ws, agent):
    agent.prompt("Go")
    agent.run("touch a")
    project.write({"mine": ""})
    agent.fire("PreToolUse", tool_name="Agent", tool_input={"prompt": "Help"})
    agent.run("touch b")
    assert story(ws) == [("tool", "a"), ("outside", "mine"), ("tool", "b")]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("Write", {"file_path": "d/new", "content": ""}),
        ("apply_patch", {"command": "*** Begin Patch\n*** Add File: d/new\n+\n*** End Patch"}),
    ],
)
def test_a_tool_that_names_its_file_does_not_claim_a_save_beside_it(
    project, ws, agent, name, arguments
):
    agent.prompt("Go")
    agent.fire("PreToolUse", tool_name=name, tool_input=arguments)
    project.write({"d/new": "", "mine": ""})
    agent.fire("PostToolUse", tool_name=name, tool_input=arguments)
    assert story(ws) == [("tool", "d/new"), ("outside", "mine")]
    assert ws.timeline.points()[1].label == f"{name} d/new"
    ws.changes.undo()
    assert list(project.snapshot()) == ["mine"]


def test_an_interrupted_tool_keeps_its_work_but_not_the_saves_of_much_later(project, ws, agent):
    project.write({"gone": ""})
    agent.prompt("First")
    agent.before("rm gone; touch made")
    sh(project, "rm gone; touch made; sleep 0.02")
    made_at = (project.root / "made").stat().st_ctime
    ws.installation.store.write("UPDATE tool_calls SET until = ?", made_at + 0.005)
    project.write({"mine": ""})
    agent.prompt("Second")
    assert turns(ws) == {"gone": "First", "made": "First", "mine": None}


@pytest.mark.parametrize(
    ("block", "more", "is_stopped"),
    [
        ({"text": "[Request interrupted by user for tool use]"}, {}, True),
        ({"tool_use_id": "call"}, {"toolDenialKind": "user-rejected"}, True),
        ({"tool_use_id": "another"}, {"toolDenialKind": "user-rejected"}, False),
        ({"tool_use_id": "call", "content": "[Request interrupted by user]"}, {}, False),
        ({"text": "[Request interrupted by user]"}, {"timestamp": "2020-01-01T00:00:00Z"}, False),
        ({"text": "[Request interrupted by user]"}, {"timestamp": None}, False),
    ],
)
def test_what_is_saved_after_esc_in_claude_code_is_the_persons(
    project, ws, agent, monkeypatch, block, more, is_stopped
):
    monkeypatch.setattr("jujucore.history.chats._EXIT_SECONDS", 0)
    transcript = project.base / "chat.jsonl"
    agent.prompt("First")
    agent.before("make", tool_use_id="call", transcript_path=str(transcript))
    project.write({"made": ""})
    entry = {"type": "user", "message": {"content": [block]}}
    entry |= {"timestamp": datetime.now(UTC).isoformat(), **more}
    transcript.write_text(f"{'x' * 2**21}\n{json.dumps(entry)}\n")
    time.sleep(0.02)
    project.write({"mine": ""})
    agent.prompt("Second")
    assert turns(ws) == {"made": "First", "mine": None if is_stopped else "First"}


def test_a_notification_goes_on_with_a_turn_that_was_interrupted(project, ws, agent):
    agent.prompt("Go", prompt_id="1")
    agent.prompt("<task-notification>done", prompt_id="2")
    agent.run("touch a", prompt_id="2")
    assert turns(ws) == {"a": "Go"}


def test_a_log_that_is_opened_for_each_line_does_not_refuse_an_undo(project, ws, agent):
    project.write({".gitignore": "*.log\n", "dev.log": "1\n"})
    agent.prompt("Go")
    agent.run("touch a; echo 2 >>dev.log")
    sh(project, "echo 3 >>dev.log")
    ws.changes.undo()
    assert project.files() == {".gitignore": b"*.log\n", "dev.log": b"1\n2\n3\n"}


def test_the_next_prompt_or_the_owners_rewind_closes_an_interrupted_tool(project, ws, agent):
    for close in (lambda: agent.prompt("Next"), ws.timeline.rewind):
        agent.prompt("Go")
        agent.before("mktemp -p .")
        sh(project, "mktemp -p .")
        close()
        project.write({"mine": os.urandom(4)})
        assert ws.timeline.mark().cause == "outside"


def test_a_tool_that_outlasts_its_time_still_has_its_changes(project, ws, agent):
    agent.prompt("Go")
    agent.before("make")
    ws.installation.store.write("UPDATE tool_calls SET until = 0")
    ws.timeline.mark()
    project.write({"built": ""})
    agent.after("make")
    assert story(ws) == [("tool", "built")]


def test_helper_agents_and_notifications_belong_to_the_persons_turn(project, ws, agent):
    agent.prompt("Go", turn_id="1")
    agent.prompt("You are a helper", turn_id="2", agent_id="h")
    agent.run("touch a", turn_id="2", agent_id="h")
    agent.fire("Stop", turn_id="1")
    agent.prompt("<task-notification>done", turn_id="3")
    agent.run("touch b", turn_id="3")
    agent.prompt("Go on", turn_id="4")
    agent.prompt("Go on", turn_id="4")
    agent.run("touch c", turn_id="4")
    agent.run("touch d", turn_id="5")
    assert turns(ws) == {"a": "Go", "b": "Go", "c": "Go on", "d": "touch d"}


def test_two_chats_stay_apart_even_while_their_tools_overlap(project, ws, agent):
    other = Agent(project, project.open(), session="two")
    agent.prompt("Mine"), other.prompt("Theirs")
    agent.before("echo >a"), other.before("mkdir d; touch ./d/b")
    sh(project, "echo >a; mkdir d; touch d/b")
    agent.after("echo >a"), other.after("mkdir d; touch ./d/b")
    agent.run("touch c")
    assert turns(ws) == {"a": "Mine", "d/b": "Theirs", "c": "Mine"}


@pytest.mark.parametrize("word", ["b", "../d/b", "ROOT/d/b", "ROOT/d/"])
def test_an_overlapping_command_names_its_file_from_any_folder(project, ws, agent, word):
    (project.root / "d").mkdir()
    other = Agent(project, ws, session="two")
    agent.prompt("Mine"), other.prompt("Theirs")
    agent.before("make ."), other.before(f"gen {word.replace('ROOT', '/home/me/project')}")
    project.write({"ab": "", "d/b": ""})
    agent.after("make .")
    assert turns(ws) == {"ab": "Mine", "d/b": "Theirs"}


@pytest.mark.parametrize("prefix", ["mcp__juju__", "mcp_juju_", "juju_", "mcp__hands__"])
def test_a_call_to_jujus_own_tools_is_recorded_once_in_its_chats_turn(project, ws, agent, prefix):
    other = Agent(project, ws, session="two")
    tools = Tools(Toolbox(project.open(), trust="trusted"))
    calls = [
        (agent, "write_file", {"path": "a", "content": ""}),
        (other, "run_command", {"command": "touch b"}),
    ]
    agent.prompt("Mine"), other.prompt("Theirs")
    for chat, name, arguments in calls:
        chat.fire("PreToolUse", tool_name=prefix + name, tool_input=arguments)
    for _, name, arguments in calls:
        tools.ok(name, **arguments)
    for chat, name, arguments in calls:
        chat.fire("PostToolUse", tool_name=prefix + name, tool_input=arguments)
    assert (story(ws), turns(ws)) == (
        [("edit", "a"), ("command", "b")],
        {"a": "Mine", "b": "Theirs"},
    )


def test_labels_are_masked(project, ws, agent):
    project.write({".env": f"API_TOKEN={TOKEN}\n"})
    agent.prompt(f"Use {TOKEN} " + "and more " * 100)
    agent.run(f"echo {TOKEN} | wc -c >a")
    point = ws.timeline.points()[0]
    assert (point.turn_label[:12], point.label) == ("Use [secret]", "echo [secret] | wc -c >a")
    assert not is_stored_in_the_clear(project, TOKEN)


@pytest.mark.parametrize(
    ("typed", "label"),
    [
        ("psql postgres://me:hunter2@db/x", "psql postgres://me:[secret]@db/x"),
        ("PGPASSWORD='a b' psql; ls", "PGPASSWORD=[secret] psql; ls"),
        ("echo DB_PASS=x1 >>.env", "echo DB_PASS=[secret] >>.env"),
        ("cli --db-password x1 --api-key=x2", "cli --db-password [secret] --api-key=[secret]"),
        ('cli --token "$T" --password -v http://a:80/b@c token==x', None),
        ("Fix the password reset token", None),
    ],
)
def test_a_label_hides_a_password_however_plain_it_looks(project, ws, agent, typed, label):
    agent.prompt(typed)
    agent.run("touch a")
    assert turns(ws) == {"a": label or typed}


def test_after_a_failed_hook_there_is_a_gap_and_the_tool_claims_nothing(project, ws, agent, clock):
    agent.prompt("Go")
    project.write({"mine": ""})
    hooks.note_failure(project.state, "codex", str(project.root), "The disk is full.")
    hooks.note_failure(project.state, "codex", str(project.base / "other"), "Not here.")
    clock.advance(minutes=1)
    agent.after("true")
    saved, gap, _ = ws.timeline.points()
    assert (saved.cause, gap.is_gap, gap.label) == (
        "outside",
        True,
        "A hook of codex failed. The disk is full.",
    )
    assert list(hooks.last_fired(ws)) == ["claude-code"]


def test_the_project_is_found_from_a_subfolder_and_never_is_a_broad_one(project, ws, agent, home):
    def found(folder, name="UserPromptSubmit", session="new"):
        return hooks.project_of(
            ws.installation, agent.event(name, cwd=str(folder), session_id=session)
        )

    root, inner = project.root, project.root / "vendor/tool/src"
    inner.mkdir(parents=True)
    assert found(inner) == inner
    sh(project, "git init -q .; git init -q vendor/tool; git init -q ~")
    assert (found(inner), found(root / "vendor/gone")) == (root / "vendor/tool", root)
    agent.prompt("Go")
    assert found(inner) == root
    assert (found(home), found("/")) == (None, None)
    assert (found("/tmp", "PreToolUse", "one"), found("/tmp", session="one")) == (root, None)


@pytest.mark.parametrize(
    "payload", [[], {"hook_event_name": "Stop", "cwd": 7}, {"prompt": "", "cwd": "/\0"}]
)
def test_an_event_that_makes_no_sense_is_refused(payload):
    with refused("INVALID_INPUT"):
        hooks.parse("codex", payload, {})
