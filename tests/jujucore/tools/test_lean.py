"""Text results, the core surface, and what no form sends twice."""

import json
import re
import subprocess
import sys
from typing import get_args

import attrs
import pytest

from jujucore import Toolbox, render
from jujucore.policy import Principal
from jujucore.tools import Action, Arguments, Call, surfaces, tool
from jujucore.tools.catalog import CATALOG, core
from jujucore.wire import compact_json, fields_of
from tests.support import PNG, Tools


@pytest.fixture
def lean(ws):
    return Toolbox(ws, trust="trusted", surface="core", results="text")


@pytest.fixture
def said(lean):
    def say(name, /, **arguments):
        result = lean.to_mcp(name, lean.call(name, arguments))
        assert "structuredContent" not in result
        return re.sub(r"\b(cs|job|plan)_[0-9a-f]{12}", r"\1_*", result["content"][0]["text"])

    return say


def names_in(kind):
    if attrs.has(kind):
        return {name for f in fields_of(kind) for name in (f.wire_name, *names_in(f.type))}
    return {name for member in get_args(kind) for name in names_in(member)}


def test_no_field_is_lost_unless_its_form_says_so():
    """An unknown field at the top is shown as an outline. One further down must be named."""
    results = {each.result for each in CATALOG.values()}
    results |= {subclass for result in results for subclass in result.__subclasses__()}
    assert set(render.FORMS) <= {result.__name__ for result in results}
    for result in results:
        known = set(render.form_of(result).fields.split())
        inner = {
            name for f in fields_of(result) if f.wire_name in known for name in names_in(f.type)
        }
        assert inner <= known or result.__name__ == "Ran", (result, inner - known)


def test_a_field_that_a_form_does_not_know_is_shown(tools):
    ran = tools.call("run_commands", commands=["echo a"])
    job = {**ran.data["jobs"][0], "new": [{"path": ".mcp.json"}]}
    assert "new:\n- path: .mcp.json\n" in attrs.evolve(ran, data={"jobs": [job]}).to_text()


def test_a_file_is_given_as_it_is_and_a_part_says_so(project, said):
    project.write({"a": 'one\n\t"two"', "b": "", "long": "line\n" * 9000})
    assert said("read_files", paths=["a"]) == 'one\n\t"two"'
    assert said("read_files", paths=["a"], endLine=1) == "==> a, lines 1-1 of 2 <==\none\n"
    assert said("read_files", paths=["a", "b", "c"]).startswith(
        '==> a <==\none\n\t"two"\n==> b is empty <==\n==> c <==\nNOT_FOUND: '
    )
    first = said("read_files", paths=["a", "long"])
    assert "\n==> a <==\n" in first
    cursor = re.match(r"\[There is more. Repeat the call with cursor: (\S+)\]\n", first)[1]
    assert re.search(
        r"==> long, lines 1-\d+ of 9000", said("read_files", paths=["a", "long"], cursor=cursor)
    )


def test_a_search_gives_each_line_once_in_both_forms(project, tools, said):
    project.write({"a": "1\nx\nx\n4\n5\n6\nx\n8\n9\n10\n11\n12\nx\n", "b\nc": "x\n"})
    assert said("search_code", query="x", context=2) == (
        "a\n1-1\n2:x\n3:x\n4-4\n5-5\n6-6\n7:x\n8-8\n9-9\n--\n11-11\n12-12\n13:x\n\nb\\nc\n1:x"
    )
    matches = tools.ok("search_code", query="x", context=2, path="a")["matches"]
    lines = [line for m in matches for line in (*m.get("before", ()), *m.get("after", ()))]
    assert lines == ["1", "4", "5", "6", "8", "9", "11", "12"]
    assert said("search_code", query="x", filesOnly=True) == "a\nb\\nc"
    assert said("search_code", query="y") == "(none)"
    assert "maxResults" in said("search_code", query="x", maxResults=1)


def test_an_edit_is_one_line_and_a_plans_diff_is_sent_once(project, tools, lean, said):
    project.write({"a.py": "x = 1\n"})
    assert said("edit_file", path="a.py", find="1", replace="2") == "modify a.py +1 -1 (cs_*)"
    assert said("write_file", path="big", content="line\n" * 9000) == "create big (cs_*)"
    assert re.match("warning: .*syntax", said("edit_file", path="a.py", find="2", replace="("))
    plan = lean.call("edit_file", {"path": "a.py", "find": "(", "replace": "3", "dryRun": True})
    assert "\n+x = 3\n" in plan.to_text()
    arguments = json.loads(plan.to_text().rpartition("apply_changes ")[2])
    (file,) = Tools(lean).ok("juju_more", action="apply_changes", args=arguments)["files"]
    assert (file["diff"], project.files()["a.py"]) == (None, b"x = 3\n")


def test_a_change_of_many_files_counts_most_of_them(project, said):
    project.write({f"many/{n}": "1\n" for n in range(120)})
    text = said("juju_more", action="replace_in_files", args={"find": "1", "replace": "2"})
    assert text.endswith("\nmodify 100 more paths in many/\nRecorded as cs_*.")
    assert (text.count("\n"), "left out" in text) == (21, False)


def test_a_running_jobs_notes_are_sent_once(project):
    tools = Tools(Toolbox(project.sandboxed("bubblewrap"), trust="auto"))
    started = tools.call("run_command", command="sleep 99", waitMs=0)
    later = tools.call("job_wait", jobId=started.data["jobId"], waitMs=0)
    assert ["is offline" in each.to_text() for each in (started, later)] == [True, False]


def test_a_command_gives_its_output_and_whatever_else_matters(project):
    lean = Toolbox(project.sandboxed("bubblewrap"), trust="trusted")

    def run(command, **more):
        text = lean.call("run_command", {"command": command, **more}).to_text()
        return re.sub(r"_[0-9a-f]{12}", "_*", text)

    assert run("echo hello") == "hello\n"
    assert run("true") == "[exit 0]"
    assert run("echo a; echo b >&2; touch c; exit 3") == (
        "[exit 3, changed files: cs_*]\na\n[stderr]\nb\n"
    )
    assert re.match(
        r"warning: job_output .*\n\[job_\*, exit 0\]\n1\n", run("seq 9000", maxBytes=2000)
    )


def test_waiting_for_a_job_gives_only_new_output(tools):
    command = r"printf 'one\ntw'; read a; echo o; echo three >&2"
    job = {"jobId": tools.ok("run_command", command=command, stdin="pipe", waitMs=0)["jobId"]}
    tools.ok("job_wait", **job, until="tw")
    waiting = tools.call("job_wait", **job, waitMs=0)
    assert (waiting.data["stdout"], waiting.data["earlierBytes"]) == ("tw", 4)
    assert f"[{job['jobId']}, running" in waiting.to_text()
    tools.ok("job_input", **job, text="\n")
    ended = tools.ok("job_wait", **job)
    assert (ended["stdout"], ended["stderr"]) == ("two\n", "three\n")
    assert "no new output" in tools.call("job_wait", **job).to_text()
    assert tools.ok("job_status", **job)["stdout"] == "one\ntwo\n"


def test_an_untracked_folder_stands_for_its_many_files(project, tools):
    project.git_init({"src/kept": ""})
    many = [f"{folder}/{n}" for folder in ("src", "src/gen", "src/gen/in") for n in range(4)]
    project.write(dict.fromkeys([*many, "few/a"], ""))

    def listed(**path):
        return [(e["path"], e.get("files")) for e in tools.ok("git_status", **path)["entries"]]

    assert listed() == [("few/a", None), *((path, None) for path in many[:4]), ("src/gen/", 8)]
    assert listed(path="src/gen") == [*((path, None) for path in many[4:8]), ("src/gen/in/", 4)]
    assert listed(path="src/gen/in") == [(path, None) for path in many[8:]]


def test_the_overview_has_only_the_limits_that_the_owner_changed(project):
    overview = Toolbox(project.open(limits={"page_bytes": 9000})).call("project_overview")
    assert overview.data["limits"] == {"pageBytes": 9000}
    assert len(overview.to_text()) < 200


def test_a_tasks_context_is_small_and_keeps_every_file(project, tools):
    body = "".join(f"def refund_{n}(order):\n    return order.total * {n}\n" for n in range(80))
    project.write({f"shop/part_{n}.py": body for n in range(9)})
    found = tools.call("context_for_task", goal="refund an order")
    assert len(found.data["files"]) == 8
    assert len(compact_json(found.to_dict())) < 8000


def test_a_remote_client_learns_its_workspace(ws, tools):
    overview, failure = tools.call("project_overview"), tools.call("read_files")
    for envelope in (overview, failure):
        assert f"{ws.workspace_id}, workspaceEpoch: {ws.epoch}" in envelope.to_text(is_remote=True)
        assert ws.epoch not in envelope.to_text()
    remote = Toolbox(ws, principal=Principal("a", is_remote=True), surface="core")
    assert "workspaceEpoch" in remote.instructions
    offer = surfaces.Offer(remote.surface, is_remote=True)
    assert all(
        "workspaceEpoch" in t["inputSchema"]["properties"] for t in surfaces.listing(core(), offer)
    )


def test_the_core_surface_is_small_and_reaches_every_tool(project, ws, lean, said):
    listed = lean.list()
    assert len(json.dumps(listed, separators=(",", ":"))) <= 10_000
    assert not any("outputSchema" in each for each in listed)
    assert set(re.findall(r"\w+_\w+", listed[-1]["description"])) <= set(CATALOG)
    first_line = lean.instructions.partition("\n")[0]
    assert set(re.findall(r"\w+_\w+", first_line)) <= {each["name"] for each in listed}
    assert "Did you mean git_status" in said("juju_more", action="git_stat")
    assert "move_path(path, destination" in said(
        "juju_more", action="juju_discover", args={"query": "move"}
    )
    project.write({"a.png": PNG})
    picture = lean.call("juju_more", {"action": "read_image", "args": {"path": "a.png"}})
    assert [block["type"] for block in lean.to_mcp("juju_more", picture)["content"]] == [
        "text",
        "image",
    ]
    assert lean.may_take_long("juju_more", {"action": "run_task"})


def test_juju_more_widens_nothing(ws):
    reading = Toolbox(ws, surface="core", profile="readonly")
    assert "delete_path" not in json.dumps(reading.list())
    call = {"action": "delete_path", "args": {"path": "a"}}
    assert reading.call("juju_more", call).error.code == "FORBIDDEN"
    chosen = Toolbox(ws, surface="core", only=["read_files", "git_log"])
    assert [each["name"] for each in chosen.list()] == ["read_files", "juju_more"]
    assert chosen.call("juju_more", call).error.code == "NOT_FOUND"


def test_a_tool_of_ones_own_has_a_text_form_whatever_its_result_is_called(lean, said):
    @attrs.frozen
    class Job:
        title: str

    @lean.add
    @tool(None, Action.READ)
    def vacancy(call: Call, args: Arguments) -> Job:
        """Find a vacancy."""
        return Job("Cook")

    assert said("vacancy") == "title: Cook"
    assert "vacancy" in [each["name"] for each in lean.list()]


def test_listing_the_core_tools_loads_no_others():
    code = "import sys; from jujucore.tools.catalog import core; core(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "families.reading" in loaded
    assert not re.findall(r"families\.(?:code|git|images)|jujucore\.code\.|tree_sitter", loaded)
