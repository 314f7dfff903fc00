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
        (Toolbox(ws).call("run_command", {"command": "MARK"}), ("denied", "APPROVAL_REQUIRED")),
        (Toolbox(ws, profile="readonly").call("delete_path"), ("denied", "FORBIDDEN")),
    ]:
        assert trail(ws, envelope) == [expected]
    assert "MARK" not in str(
        [tuple(row) for row in ws.installation.store.rows("SELECT * FROM audit")]
    )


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
