import sqlite3
from contextlib import closing

import pytest

from jujucore import Toolbox
from jujucore.policy import OWNER, Operation, Phase
from tests.support import Tools


def trail(ws, envelope):
    events = reversed(ws.policy.audit(envelope.operation_id))
    return [(event.phase, event.code or event.subject) for event in events]


def test_one_id_runs_through_each_calls_events(ws, tools):
    written = tools.call("write_file", path="a", content="MARK")
    assert trail(ws, written) == [("intent", None), ("succeeded", written.data["changesetId"])]
    for envelope, expected in [
        (tools.call("read_files", paths="a"), ("succeeded", None)),
        (tools.call("edit_file", path="a", find="MARKS", replace=""), ("failed", "AMBIGUOUS_EDIT")),
        (tools.call("read_files", MARK=1), ("failed", "INVALID_INPUT")),
        (tools.call("no_such_tool"), ("failed", "NOT_FOUND")),
        (tools.call("read_files", paths=".env"), ("denied", "PATH_DENIED")),
        (tools.call("list_files", workspaceId="ws_0"), ("denied", "WORKSPACE_MISMATCH")),
        (
            Toolbox(ws).call("run_command", {"command": "cat <<E\nMARK"}),
            ("denied", "APPROVAL_REQUIRED"),
        ),
        (Toolbox(ws, profile="readonly").call("delete_path"), ("denied", "FORBIDDEN")),
    ]:
        assert trail(ws, envelope) == [expected]
    assert "MARK" not in str(
        [tuple(row) for row in ws.installation.store.rows("SELECT * FROM audit")]
    )


def test_events_name_the_paths_or_the_command_without_secrets(project, ws):
    project.write({".env": "API_KEY=vq81hd7a2kd93hfa\n", "a": "1\n"})
    asking, reading = Toolbox(ws), Toolbox(ws, profile="readonly")
    patch = "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\n+2\n"
    for tools, name, arguments, target in [
        (asking, "read_files", {"paths": ["a", ".env"]}, "a, .env"),
        (asking, "move_path", {"path": "a", "destination": "b"}, "a → b"),
        (asking, "exec_command", {"program": "ls", "args": ["a b"]}, "ls 'a b'"),
        (asking, "run_command", {"command": "echo vq81hd7a2kd93hfa\nls"}, "echo [secret] …"),
        (reading, "run_command", {"command": "echo vq81hd7a2kd93hfa"}, "echo [secret]"),
        (reading, "run_command", {"command": "db --password tulip"}, "db --password [secret]"),
        (reading, "fetch_url", {"url": "https://a.example/b?k=1"}, "https://a.example/b"),
        (reading, "run_command", {"command": {"not": "text"}}, None),
        (Toolbox(ws, trust="edit"), "apply_patch", {"patch": patch}, "a"),
    ]:
        assert ws.policy.audit(tools.call(name, arguments).operation_id)[0].target == target


def test_a_call_that_waited_is_told_from_one_that_was_denied(project, ws):
    tools, events = Toolbox(ws), ws.installation.audit.events
    approval_id = tools.call("make_directory", {"path": "Docs"}).error.detail["approvalId"]
    tools.call("read_files", {"paths": ".env"})
    ws.policy.approve(approval_id)
    assert f"{approval_id}  script  make_directory  once" in project.juju("approvals").stdout
    tools.call("make_directory", {"path": "Docs"})
    assert ws.policy.unused() == []
    for outcome, targets in {"waited": ["Docs"], "denied": [".env"]}.items():
        assert [each.target for each in events(ws.workspace_id, outcome=outcome)] == targets
    assert [(e.tool, e.outcome, e.approval_id) for e in events(ws.workspace_id, text="docs")] == [
        ("make_directory", "succeeded", approval_id),
        ("make_directory", "intent", approval_id),
        ("approve", "succeeded", None),
        ("make_directory", "waited", None),
    ]


@pytest.mark.parametrize("phase", Phase)
def test_every_phase_is_stored_and_shown(project, ws, clock, phase):
    ws.installation.audit.record(Operation(ws.workspace_id, OWNER, "read_files", clock()), phase)
    assert project.juju("audit").stdout.split()[-2:] == ["read_files", phase]


def test_the_owners_decisions_are_audited(ws):
    approval_id = Toolbox(ws).call("make_directory", {"path": "a"}).error.detail["approvalId"]
    ws.policy.approve(approval_id)
    ws.policy.set_trust("edit")
    found = [(event.principal, event.tool, event.subject) for event in ws.policy.audit(limit=2)]
    assert found == [("owner", "trust", "edit"), ("owner", "approve", approval_id)]


@pytest.mark.parametrize(
    "obstacle",
    [
        "CREATE TRIGGER no BEFORE INSERT ON audit BEGIN SELECT raise(ABORT, 'no'); END",
        "BEGIN IMMEDIATE",
    ],
)
def test_without_an_intent_nothing_happens_but_reads_go_on(project, obstacle):
    tools = Tools(Toolbox(project.open(limits={"store_wait_ms": 20}), trust="trusted"))
    with closing(sqlite3.connect(project.state / "juju.sqlite", isolation_level=None)) as other:
        other.execute(obstacle)
        assert tools.error("write_file", path="a", content="").code == "STORE_ERROR"
        assert tools.error("run_command", command="touch a").code == "STORE_ERROR"
        assert "could not be recorded" in tools.call("list_files").warnings[0]
    assert project.files() == {}


def test_old_events_are_dropped_while_running(ws, tools, clock):
    tools.ok("list_files")
    clock.advance(days=60)
    kept = tools.call("list_files")
    clock.advance(days=31)
    newest = tools.call("list_files")
    assert [e.operation_id for e in ws.policy.audit()] == [newest.operation_id, kept.operation_id]
