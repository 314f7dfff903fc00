import json
import socket
import sys

import pytest

from jujucore import Toolbox
from tests.support import Tools, refused


@pytest.fixture
def ws(project):
    return project.sandboxed("bubblewrap")


def approve_always(ws, client, name, **arguments):
    approval_id = client.error(name, **arguments).detail["approvalId"]
    ws.policy.approve(approval_id, always=True)
    return approval_id


def test_it_covers_one_clients_exact_command(project, ws):
    project.write({"d/a": ""})
    client = Tools(Toolbox(ws))
    approve_always(ws, client, "run_command", command="echo hi")
    for same in ({}, {}, {"waitMs": 9000, "timeoutMs": 9000, "network": False}):
        assert client.ok("run_command", command="echo hi", **same)["stdout"] == "hi\n"
    others = [{"cwd": "d"}, {"env": {"A": ""}}, {"stdin": "pipe"}, {"network": True}]
    for other in (*others, {"checkpoint": False}, {"command": "echo hi "}):
        assert (
            client.error("run_command", **{"command": "echo hi"} | other).code
            == "APPROVAL_REQUIRED"
        )
    for toolbox in (Toolbox(ws, principal="other"), Toolbox(project.sandboxed("landlock"))):
        assert Tools(toolbox).error("run_command", command="echo hi").code == "APPROVAL_REQUIRED"


def test_it_never_gives_the_network(ws):
    client = Tools(Toolbox(ws))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        code = f"import socket; socket.create_connection({listener.getsockname()})"
        call = {"program": sys.executable, "args": ["-c", code]}
        approval_id = approve_always(ws, client, "exec_command", **call)
        answer = client.call("exec_command", **call)
    assert (answer.data["exitCode"], "`network: true`" in answer.warnings[0]) == (1, True)
    ws.policy.drop(approval_id)
    assert client.error("exec_command", **call).code == "APPROVAL_REQUIRED"
    with refused("INVALID_INPUT", "denied"):
        ws.policy.approve(approval_id, always=True)


@pytest.mark.parametrize(
    ("name", "arguments", "path"),
    [
        ("run_task", {"taskId": "make:test"}, "Makefile"),
        ("exec_command", {"program": "make", "args": ["-f", "Makefile"]}, "Makefile"),
    ],
)
def test_it_lapses_when_the_recipe_or_script_changes(project, ws, name, arguments, path):
    project.write({path: "test:\n\t@echo 1\n"})
    client = Tools(Toolbox(ws))
    approve_always(ws, client, name, **arguments)
    assert client.ok(name, **arguments)["stdout"] == "1\n"
    project.write({path: "test:\n\t@echo 2\n"})
    assert client.error(name, **arguments).code == "APPROVAL_REQUIRED"


def test_it_is_only_for_commands_in_a_full_sandbox(project, ws):
    asked = [
        (ws, "write_file", {"path": "a", "content": ""}),
        (project.sandboxed("landlock"), "run_command", {"command": "true", "network": False}),
    ]
    for workspace, name, arguments in asked:
        with refused("INVALID_INPUT", "for always"):
            approve_always(ws, Tools(Toolbox(workspace)), name, **arguments)
    assert len(ws.policy.pending()) == 2


def test_the_network_is_remembered_only_where_it_was_asked_for(project):
    ws = project.sandboxed("bubblewrap")
    tools = Tools(Toolbox(ws))
    approve_always(ws, tools, "run_command", command="true")
    assert tools.error("run_command", command="true", network=True).code == "APPROVAL_REQUIRED"
    approve_always(ws, tools, "run_command", command="true", network=True)
    assert all(tools.call("run_command", command="true", network=True).ok for _ in range(2))


def test_the_owner_is_warned_and_can_list_and_drop_them(project, ws):
    client = Tools(Toolbox(ws))
    first, second = (client.error("run_command", command=c).detail["approvalId"] for c in "12")
    assert "can change what it does" in project.juju("approve", first, "--always").stdout
    walked = project.juju("approve", stdin="a\n")
    assert ("can change what it does" in walked.stdout, "[a]lways" in walked.stderr) == (True, True)
    assert project.juju("approvals").stdout.count("without the network") == 2
    assert project.juju("approvals", "--drop", first).returncode == 0
    assert [e["approvalId"] for e in json.loads(project.juju("approvals", "--json").stdout)] == [
        second
    ]
