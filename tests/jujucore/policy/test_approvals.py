import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from jujucore import Toolbox
from tests.support import Tools, refused

WRITE = {"path": "a", "content": "new\n"}


@pytest.fixture
def client(ws):
    return Tools(Toolbox(ws))


def ask(client, tool="write_file", **arguments):
    error = client.error(tool, **(arguments or WRITE))
    assert error.code == "APPROVAL_REQUIRED", error
    return error.detail["approvalId"]


def test_an_approval_shows_the_diff_and_works_once(project, ws, client):
    project.write({"a": "old\n"})
    approval_id = ask(client)
    assert ask(client) == approval_id
    (waiting,) = ws.policy.pending()
    assert waiting.preview == "modify a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-old\n+new\n"

    ws.policy.approve(approval_id)
    client.ok("write_file", **WRITE, workspaceEpoch=ws.epoch)
    assert client.ok("approval_status", approvalId=approval_id)["status"] == "used"
    project.write({"a": "old\n"})
    client.ok("read_files", paths=["a"])
    assert ask(client) != approval_id
    with refused("INVALID_INPUT", "already used"):
        ws.policy.approve(approval_id)


@pytest.mark.parametrize(
    "differs", ["arguments", "file", "principal", "workspace", "policy", "time"]
)
def test_an_approval_is_bound_to(project, ws, client, clock, differs):
    ws.policy.approve(ask(client))
    arguments = {**WRITE, "content": "other"} if differs == "arguments" else WRITE
    match differs:
        case "file":
            project.write({"a": "typed since"})
        case "principal":
            client = Tools(Toolbox(ws, principal="other"))
        case "workspace":
            project.root = project.base / "second"
            project.root.mkdir()
            client = Tools(Toolbox(project.open()))
        case "policy":
            ws.policy.set_trust("edit")
            ws.policy.set_trust("inspect")
        case "time":
            clock.advance(minutes=31)
    before = project.files()
    ask(client, **arguments)
    assert project.files() == before


def test_an_approval_outlives_the_process(project, ws, client):
    ws.policy.approve(ask(client))
    Tools(Toolbox(project.open())).ok("write_file", **WRITE)


def test_racing_calls_cannot_share_one_approval(project, ws, client):
    command = {"command": "echo x >> ran"}
    ws.policy.approve(ask(client, "run_command", **command))
    with ThreadPoolExecutor(8) as pool:
        done = list(pool.map(lambda _: client.call("run_command", **command).ok, range(8)))
    assert (sum(done), project.files()) == (1, {"ran": b"x\n"})


def test_a_denial_is_told_and_can_take_back_an_approval(project, ws, client):
    approval_id = ask(client)
    ws.policy.approve(approval_id)
    ws.policy.deny(approval_id)
    assert client.ok("approval_status", approvalId=approval_id)["status"] == "denied"
    assert "denied it before" in client.error("write_file", **WRITE).message
    assert project.files() == {}


def test_a_client_can_wait_for_the_answer(ws, client):
    approval_id = ask(client)
    assert client.ok("approval_status", approvalId=approval_id, waitMs=1)["status"] == "pending"
    owner = threading.Timer(0.1, ws.policy.approve, [approval_id])
    owner.start()
    assert (
        client.ok("approval_status", approvalId=approval_id, waitMs=10**6)["status"] == "approved"
    )
    owner.join()


def test_a_client_cannot_flood_the_owner(project):
    client = Tools(Toolbox(project.open(limits={"pending_approvals": 2})))
    codes = [client.error("make_directory", path=name).code for name in "abc"]
    assert codes == ["APPROVAL_REQUIRED", "APPROVAL_REQUIRED", "BUSY"]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("write_file", {"path": ".mcp.json", "content": ""}),
        ("write_file", {"path": "sub/.Claude/settings.local.json", "content": ""}),
        ("write_file", {"path": ".opencode/plugins/any.js", "content": ""}),
        ("write_file", {"path": ".opencode/opencode.json", "content": ""}),
        ("move_path", {"path": "d", "destination": ".vscode"}),
        ("move_path", {"path": "d", "destination": ".github/hooks"}),
        ("delete_path", {"path": ".codex", "recursive": True}),
    ],
)
def test_launch_files_need_approval_in_every_mode(project, ws, tools, tool, arguments):
    project.write({"d/tasks.json": "", ".codex/config.toml": ""})
    plan = tools.ok(tool, **arguments, dryRun=True)
    ask(tools, "apply_changes", planId=plan["planId"], planHash=plan["planHash"])
    ws.policy.approve(ask(tools, tool, **arguments))
    ask(tools, "rollback_changes", changesetId=tools.ok(tool, **arguments)["changesetId"])


def test_undoing_anothers_changeset_needs_approval(project, ws, tools):
    changeset_id = tools.ok("write_file", **WRITE)["changesetId"]
    other = Tools(Toolbox(ws, principal="other", trust="trusted"))
    assert other.ok("change_history")["changesets"][0]["changesetId"] == changeset_id
    ws.policy.approve(ask(other, "rollback_changes", changesetId=changeset_id))
    other.ok("rollback_changes", changesetId=changeset_id)
    assert project.files() == {}


def test_a_link_is_no_way_round_the_launch_files(project, tools):
    project.write({"cfg/mcp.json": "{}", "editor/a": "", "d/a": ""})
    (project.root / ".mcp.json").symlink_to("cfg/mcp.json")
    (project.root / ".vscode").symlink_to("editor")
    (project.root / "d/.cursor").symlink_to("../cfg")
    (project.root / ".opencode").mkdir()
    (project.root / ".opencode/plugins").symlink_to("../plugins")
    for path in ("cfg/mcp.json", "editor/tasks.json", "plugins/new.js"):
        assert tools.error("write_file", path=path, content="x").code == "APPROVAL_REQUIRED"
    assert tools.error("move_path", path="d", destination="e").code == "APPROVAL_REQUIRED"
    tools.ok("write_file", path="editor/a", content="x")
