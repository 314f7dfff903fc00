import json
import re

import jsonschema
import pytest

from jujucore import Host, Surface, Toolbox
from jujucore.tools.catalog import CATALOG
from jujucore.wire import compact_json
from tests.support import PNG, Tools
from tests.web import listening


@pytest.mark.parametrize("surface", Surface)
def test_schemas_suit_real_clients(ws, surface):
    for tool in Toolbox(ws, surface=surface).list():
        schema = tool["inputSchema"]
        text = json.dumps(schema, separators=(",", ":"))
        jsonschema.Draft202012Validator.check_schema(schema)
        assert schema["type"] == "object"
        assert not {"oneOf", "anyOf", "allOf"} & schema.keys()
        assert not re.search(r'"\$ref"|"type":\[', text + json.dumps(tool, separators=(",", ":")))
        assert len(text) < 4000
        assert 10 < len(tool["description"]) < 2000
        assert re.fullmatch("[a-z0-9_]{1,40}", tool["name"])


def test_the_web_tools_answer_as_their_schemas_say(project):
    server = project.enter_context(listening(lambda _: (200, [], b"a")))
    ws = project.open(features=("web", "browser"), web_origins=(server.url,))
    for surface in Surface:
        test_schemas_suit_real_clients(ws, surface)
    toolbox = Toolbox(ws, trust="trusted")
    listed, seen = {tool["name"]: tool for tool in toolbox.list()}, {"observationId": "obs_1"}
    steps = [{"tool": "browser_action", "args": {"action": "wait"}}]
    # Those that need a page have no output schema, and meet a real one in tests/jujucore/web.
    for name, arguments, code in [
        ("fetch_url", {"url": server.url}, None),
        ("workflow_save", {"name": "a", "steps": steps}, None),
        ("workflow_search", {}, None),
        ("browser_close", {}, None),
        ("browser_open", {"url": "about:blank"}, "INVALID_INPUT"),
        ("browser_observe", {}, "NOT_FOUND"),
        ("browser_action", {**seen, "action": "wait"}, "NOT_FOUND"),
        ("workflow_step", {**seen, "name": "a", "step": 1}, "NOT_FOUND"),
    ]:
        jsonschema.validate(arguments, listed[name]["inputSchema"])
        envelope = toolbox.call(name, arguments)
        assert (envelope.error and envelope.error.code) == code
        assert ("outputSchema" in listed[name]) == (code is None)
        jsonschema.validate(envelope.to_dict(), listed[name].get("outputSchema", {}))


def test_a_gateway_is_annotated_as_its_most_dangerous_action(ws):
    notes = {tool["name"]: tool["annotations"] for tool in Toolbox(ws, surface="compact").list()}
    assert notes["juju_read"] == {"readOnlyHint": True, "openWorldHint": False}
    assert notes["juju_run"] == {
        "readOnlyHint": False,
        "openWorldHint": True,
        "destructiveHint": True,
    }


@pytest.mark.parametrize("surface", [Surface.FULL, Surface.COMPACT])
def test_every_tool_answers_as_its_schemas_say(project, ws, surface):
    project.write({"a": "1\n", "AGENTS.md": "", "a.png": PNG, "Makefile": "test:\n"})
    toolbox = Toolbox(ws, trust="trusted", surface=surface)
    listed, called = {tool["name"]: tool for tool in toolbox.list()}, set()

    def call(name, /, **arguments):
        called.add(name)
        if surface is Surface.COMPACT and (gateway := CATALOG[name].gateway):
            name, arguments = gateway, {"action": name, "args": arguments}
        envelope = toolbox.call(name, arguments)
        if entry := listed.get(name):
            jsonschema.validate(arguments, entry["inputSchema"])
            assert ("outputSchema" in entry) == (envelope.media is None)
            for each in (envelope, toolbox.call(name, {"wrong": 1})):
                jsonschema.validate(
                    json.loads(json.dumps(each.to_dict())), entry.get("outputSchema", {})
                )
        assert envelope.to_text()
        return envelope.data if envelope.ok else envelope.error.detail

    for name in ("project_overview", "read_instructions", "environment_info", "list_files"):
        assert call(name)
    assert call("glob_files", pattern="*")["paths"]
    assert call("read_files", paths=["a", "missing"])["files"][1]["error"]["code"] == "NOT_FOUND"
    assert call("search_code", query="1", context=1)["matches"]
    assert call("read_image", path="a.png")["mimeType"] == "image/png"
    assert call("edit_file", path="a", find="1", replace="2", dryRun=True)["planId"]
    assert call("apply_patch", patch="--- a\n+++ a\n@@\n-1\n+2\n")["changesetId"]
    assert call("replace_in_files", find="2", replace="1", path="a")["changesetId"]
    assert call("make_directory", path="d")["files"][0]["type"] == "directory"
    assert call("move_path", path="a", destination="d/a")["files"][0]["destination"] == "d/a"
    assert call("delete_path", path="d", recursive=True)["changesetId"]
    plan = call("preview_changes", operations=[{"op": "create", "path": "b", "content": ""}])
    applied = call("apply_changes", planId=plan["planId"], planHash=plan["planHash"])
    assert (
        call("rollback_changes", changesetId=applied["changesetId"])["files"][0]["op"] == "delete"
    )
    asked = call("write_file", path=".mcp.json", content="")
    assert call("approval_status", approvalId=asked["approvalId"])["status"] == "pending"
    job = call("run_command", command="echo up; sleep 99", waitMs=0, stdin="pipe", env={"A": "b"})
    assert call("job_wait", jobId=job["jobId"], until="up")["found"]
    assert call("job_input", jobId=job["jobId"], text="a")["status"] == "running"
    assert call("job_status", jobId=job["jobId"])["status"] == "running"
    assert call("job_output", jobId=job["jobId"])["nextOffset"] == 3
    assert call("job_list")["jobs"][0]["command"] == "echo up; sleep 99"
    assert call("exec_command", program="echo", args=["a"])["stdout"] == "a\n"
    assert call("run_task", taskId="make:test")["exitCode"] == 0
    assert len(call("run_commands", commands=["true", "false"])["jobs"]) == 2
    assert call("verify_changes", mode="run")["status"] == "incomplete"
    assert call("release_gate")["blockers"][0]["code"] == "no_commit"
    project.git_init()
    assert call("git_status")["entries"]
    assert call("git_commit", message="Start", paths=["."])["hash"]
    assert call("git_log")["commits"][0]["subject"] == "Start"
    assert call("git_show", ref="HEAD", path="Makefile")["content"] == "test:\n"
    assert call("git_blame", path="Makefile")["commits"]
    assert call("worktree_create", name="a")["branch"] == "juju/a"
    assert call("worktree_remove", name="a") == {}
    assert call("git_diff")["diff"] == ""
    assert call("job_wait", jobId=job["jobId"], waitMs=0)["status"] == "running"
    assert call("job_cancel", jobId=job["jobId"])["status"] == "cancelled"
    assert call("change_history")["changesets"][-1]["files"][0]["path"] == "a"
    marked = call("timeline_mark", name="here")
    assert call("timeline_list")["points"][0] == marked
    call("write_file", path="late", content="")
    assert call("timeline_diff", fromPoint="here")["files"][0]["path"] == "late"
    assert call("rewind", point="here")["files"][0]["op"] == "delete"
    assert call("todo_write", todos=[{"content": "a"}])["todos"] == call("todo_read")["todos"]
    assert (
        call("handoff_write", summary="a", nextSteps=["b"]) == call("project_overview")["handoff"]
    )
    assert call("handoff_read")["handoffs"][0]["nextSteps"] == ["b"]
    assert call("memory_write", name="a", content="b", scope="global")["hash"]
    assert call("memory_search", query="b")["memories"][0]["excerpt"] == "b"
    assert call("memory_manage", op="archive", name="a", scope="global")["archived"]
    assert call("memory_read", name="a")["memories"][0]["content"] == "b"
    assert call("operation_log")["events"]
    assert call("juju_discover", tool="edit_file")["tools"][0]["inputSchema"]["required"]
    project.write({"m.py": "def f(): nope\n", "n.py": "import m\n"})
    assert call("symbols", query="f")["symbols"]
    place = {"file": "m.py", "symbol": "f"}
    known = call("read_symbol", **place)["hash"]
    assert call("definition", **place)["locations"] == call("references", **place)["locations"]
    assert call("diagnostics", files=["m.py"])["diagnostics"]
    assert call("analyze_impact", files=["m.py"])["dependents"]
    assert call("context_for_task", goal="nope")["files"]
    assert call("preview_rename", **place, newName="g")["planId"]
    change = {"operation": "replace_body", "body": "1", "expectedHash": known}
    assert call("preview_refactor", **place, **change)["planId"]
    assert called == {tool.name for tool in CATALOG.values() if not tool.feature}


@pytest.mark.parametrize("surface", [Surface.FULL, Surface.COMPACT])
def test_the_portfolio_tools_answer_as_their_schemas_say(project, surface):
    ws = project.open(features=("automation",))
    toolbox = Toolbox(project.enter_context(Host(ws)), surface=surface)
    listed = {tool["name"]: tool for tool in toolbox.list()}

    def call(name, /, **arguments):
        if surface is Surface.COMPACT:
            name, arguments = "juju_automation", {"action": name, "args": arguments}
        jsonschema.validate(arguments, listed[name]["inputSchema"])
        envelope = toolbox.call(name, arguments)
        jsonschema.validate(envelope.to_dict(), listed[name]["outputSchema"])
        return envelope.data

    patch = "--- /dev/null\n+++ a\n@@\n+1\n"
    step = {"id": "a", "op": "patch", "workspace": ws.workspace_id, "patch": patch}
    asked = call("portfolio_propose", name="a", steps=[step])
    assert call("portfolio_status", portfolioId=asked["portfolioId"])["portfolios"] == [asked]
    assert call("portfolio_cancel", portfolioId=asked["portfolioId"])["status"] == "cancelled"
    assert ws.policy.pending() == []


def test_the_schedule_tools_answer_as_their_schemas_say(project):
    project.write({"Makefile": "test:\n"})
    toolbox = Toolbox(project.open(features=("automation",)))
    listed = {tool["name"]: tool for tool in toolbox.list()}

    def call(name, /, **arguments):
        envelope = toolbox.call(name, arguments)
        jsonschema.validate(arguments, listed[name]["inputSchema"])
        jsonschema.validate(envelope.to_dict(), listed[name]["outputSchema"])
        return envelope.data

    made = call("schedule_propose", name="Tests", verify=True, cron="0 3 * * *")["scheduleId"]
    assert call("schedule_list")["schedules"][0]["spec"]["cron"] == "0 3 * * *"
    assert call("schedule_cancel", scheduleId=made)["status"] == "cancelled"


@pytest.mark.parametrize(
    ("arguments", "code", "says"),
    [
        ({"action": "write_file", "args": {}}, "INVALID_INPUT", "belongs to juju_edit"),
        ({"action": "read_file"}, "INVALID_INPUT", "Did you mean read_files"),
        ({"action": "read_files", "paths": ["a"]}, "INVALID_INPUT", "`paths` is unknown"),
        ({"args": {}}, "INVALID_INPUT", "`action` is required"),
        ({"action": "read_files", "args": '{"paths": ".env"}'}, "PATH_DENIED", "secret"),
        ({"action": "list_files", "workspaceEpoch": "old"}, "STALE_WORKSPACE", "workspaceEpoch"),
        (
            {"action": "list_files", "args": {"workspaceId": "x"}},
            "WORKSPACE_MISMATCH",
            "workspaceId",
        ),
    ],
)
def test_a_gateway_skips_no_check(tools, arguments, code, says):
    error = tools.error("juju_read", **arguments)
    assert error.code == code
    assert says in error.message


def test_the_saved_surface_applies_when_none_is_chosen(project):
    ws = project.open(tool_surface=Surface.COMPACT)
    assert (Toolbox(ws).surface, Toolbox(ws, surface=None).surface) == ("full", "compact")


def test_discover_finds_a_tool_by_its_job(ws):
    tools = Tools(Toolbox(ws, surface="compact"))
    for query, name in [("undo a change", "rollback_changes"), ("move a folder", "move_path")]:
        best = tools.ok("juju_discover", query=query)["tools"][0]
        assert (best["name"], best["gateway"]) == (name, "juju_edit")
    assert (
        len(tools.ok("juju_discover")["tools"]) == sum(not t.feature for t in CATALOG.values()) - 1
    )


def test_the_lists_keep_to_their_budgets(ws):
    compact, full = (Toolbox(ws, surface=surface).list() for surface in ("compact", "full"))
    bare = [{key: tool[key] for key in tool if key != "outputSchema"} for tool in full]
    for listed, budget in ((compact, 17_000), (bare, 42_000), (full, 99_000)):
        assert len(compact_json(listed).encode()) <= budget
