"""Approvals that last, go stale or are denied, and who shows the question."""

import json
import threading

import anyio
import attrs
import pytest
from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult

from jujucore import Toolbox
from jujucore.config import Ask
from jujucore.policy.simple_commands import words_of
from jujucore.tools import Action, Arguments, Call, Gateway, tool
from jujucore.tools.asking import Channel, answer_call
from tests.lived_in import TOKEN
from tests.support import JUJU, Tools, eventually, refused

EDIT = {"path": "a", "find": "one", "replace": "two"}
YES = {"action": "accept", "content": {"allow": True}}


@pytest.fixture
def asking(project, ws):
    project.write({"a": "one\nthree\n"})
    return Tools(Toolbox(ws, trust="inspect"))


def request(tools, name, **arguments):
    error = tools.error(name, **arguments)
    assert error.code == "APPROVAL_REQUIRED"
    return error.detail["approvalId"]


def served(tools, ask, name, arguments, **channel):
    return anyio.run(answer_call, tools.toolbox, ask, Channel(**channel), name, arguments)


def test_two_approved_edits_of_one_file_both_land(project, ws, asking):
    edits = [EDIT, {**EDIT, "find": "three", "replace": "four"}]
    for approval_id in [request(asking, "edit_file", **edit) for edit in edits]:
        ws.policy.approve(approval_id)
    for edit in edits:
        asking.ok("edit_file", **edit)
    assert project.files() == {"a": b"two\nfour\n"}


def test_a_request_that_has_gone_stale_says_so_to_both_sides(project, ws, asking):
    first = request(asking, "edit_file", **EDIT)
    project.write({"a": "not one\n"})
    with refused("INVALID_INPUT", "gone stale, as the lines that it would replace in a"):
        ws.policy.approve(first)
    assert asking.ok("approval_status", approvalId=first)["status"] == "stale"
    assert f"{first} has gone stale" in asking.error("edit_file", **EDIT).message
    (second,) = ws.policy.pending()
    assert f"{first} has gone stale" in second.reason


def test_an_approved_overwrite_does_not_cover_lines_that_came_later(project, ws, asking):
    ws.policy.approve(first := request(asking, "write_file", path="a", content="new\n"))
    project.write({"a": "one\nthree\nsaved\n"})
    assert "stale" in asking.error("write_file", path="a", content="new\n").message
    assert (ws.policy.approval(first).status, b"saved" in project.files()["a"]) == ("stale", True)


def test_a_denial_carries_its_reason(project, asking):
    approval_id = request(asking, "delete_path", path="a")
    assert project.juju("deny", approval_id, "--reason", "Rename it.").returncode == 0
    assert asking.ok("approval_status", approvalId=approval_id)["note"] == "Rename it."
    assert asking.error("delete_path", path="a").message.endswith("denied it before: Rename it.")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("npm test -- 'a;b' \"c d\" *.js 2>&1\n", ("npm", "test", "--", "a;b", "c d", "*.js")),
        *((f"npm test{rest}", None) for rest in ("; a", " && a", " | a", " >a", " &", "\na", " #")),
        *((f"npm {word}", None) for word in ("$(a)", "`a`", '"$A"', "<(a)", "{a,b}", "a\\", "'")),
    ],
)
def test_a_simple_command_is_told_from_a_script(command, words):
    assert words_of(command) == words


def test_a_prefix_covers_other_arguments_on_the_same_terms(project, asking):
    project.sandboxed("bubblewrap")
    approval_id = request(asking, "run_command", command="echo a b")
    assert project.juju("approve", approval_id, "--always", "--prefix", "ech").returncode == 1
    said = project.juju("approve", approval_id, "--always", "--prefix", "echo a").stdout
    assert "every simple command that begins with `echo a`" in said
    assert asking.ok("run_command", command="echo a c")["stdout"] == "a c\n"
    assert asking.ok("exec_command", program="echo", args=["a", ";"])["stdout"] == "a ;\n"
    for command in ("echo b", "echo ab", "echo a; true"):
        request(asking, "run_command", command=command)
    for terms in ({"network": True}, {"env": {"A": "b"}}, {"checkpoint": False}):
        request(asking, "run_command", command="echo a", **terms)
    assert "echo a …" in project.juju("approvals").stdout


def test_an_approval_for_a_while_ends_and_never_covers_what_always_asks(ws, asking, clock):
    approval_id = request(asking, "edit_file", **EDIT)
    with refused("INVALID_INPUT", "always"):
        ws.policy.approve(approval_id, always=True)
    ws.policy.approve(approval_id, duration="1h")
    asking.ok("edit_file", **EDIT), asking.ok("write_file", path="b", content="")
    request(asking, "write_file", path=".mcp.json", content="{}")
    request(asking, "run_command", command="true")
    clock.advance(minutes=61)
    request(asking, "write_file", path="c", content="")
    assert ws.policy.standing() == []


def test_the_owner_is_told_how_much_an_edits_lasting_approval_covers(project, asking):
    request(asking, "edit_file", **EDIT)
    mistaken = project.juju("approve", "--for", "soon", stdin="y\n")
    assert (mistaken.returncode, mistaken.stdout) == (1, "")
    assert "every change of files" in project.juju("approve", "--for", "1h", stdin="y\n").stdout


def test_a_watch_asks_about_each_call_as_it_comes(project, ws, asking):
    with project.popen([JUJU, "approve", "--watch"], cwd=project.root) as watching:
        for answer, status in ((b"y\n", "approved"), (b"no, too large\n", "denied")):
            approval_id = request(asking, "write_file", path=status, content="")
            watching.stdin.write(answer), watching.stdin.flush()
            assert eventually(lambda id=approval_id, s=status: ws.policy.approval(id).status == s)
        watching.terminate()
    assert ws.policy.approval(approval_id).note == "too large"


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (YES, None),
        ({"action": "accept", "content": {"allow": False}}, "FORBIDDEN"),
        *(
            ({"action": "accept", "content": c}, "APPROVAL_REQUIRED")
            for c in ({}, {"allow": "true"})
        ),
        ({**YES, "action": "cancel"}, "APPROVAL_REQUIRED"),
    ],
)
@pytest.mark.parametrize("is_a_result", [False, True])
def test_only_an_explicit_yes_in_a_form_counts(project, asking, answer, code, is_a_result):
    async def show_form(*_):
        return answer

    channel = {"show_form": show_form}
    if is_a_result:
        asked = served(asking, Ask.CLIENT, "edit_file", EDIT, has_forms=True)
        channel = {
            "state": asked["requestState"],
            "answers": dict.fromkeys(asked["inputRequests"], answer),
        }
    result = served(asking, Ask.CLIENT, "edit_file", EDIT, has_forms=True, **channel)
    assert (result["structuredContent"]["error"] or {}).get("code") == code
    assert project.files()["a"].startswith(b"one" if code else b"two")


def test_an_answer_counts_only_for_the_question_that_was_put(project, asking):
    asked = served(asking, Ask.CLIENT, "edit_file", EDIT, has_forms=True)
    state, answers = asked["requestState"], dict.fromkeys(asked["inputRequests"], YES)
    for ask, given in ((Ask.OWNER, state), (Ask.CLIENT, state.partition(".")[0])):
        served(asking, ask, "edit_file", EDIT, has_forms=True, state=given, answers=answers)
    assert project.files()["a"].startswith(b"one")


def test_a_form_leads_with_the_action_and_shows_no_secret_or_control_character(project, asking):
    project.write({".env": f"API_TOKEN={TOKEN}", "a": f"one\n{TOKEN}\n"})
    arguments = {**EDIT, "replace": "\x1b[2J\n" + "more\n" * 99}
    (form,) = served(asking, Ask.CLIENT, "edit_file", arguments, has_forms=True)[
        "inputRequests"
    ].values()
    lines = form["params"]["message"].split("\n")
    assert lines[0] == "In project: change a (+101 -1 lines)"
    assert (lines[-1][:9], all(map(str.isprintable, lines)), TOKEN in str(form)) == (
        "NOT SHOWN",
        True,
        False,
    )


@pytest.mark.parametrize(
    ("name", "arguments", "shown"),
    [
        ("run_command", {"command": f"echo {'a' * 250}; rm a"}, "a; rm a"),
        ("write_file", {"path": "b", "content": "x" * 10**4}, "NOT SHOWN"),
        ("move_path", {"path": "a", "destination": "b"}, "In project: move a to b (10 bytes)\n"),
    ],
)
def test_a_form_hides_nothing_without_saying_so(asking, name, arguments, shown):
    (form,) = served(asking, Ask.CLIENT, name, arguments, has_forms=True)["inputRequests"].values()
    assert shown in form["params"]["message"]


@pytest.mark.parametrize("ask", [Ask.WAIT, Ask.CLIENT])
def test_a_waiting_call_reports_progress_and_goes_on_once_approved(
    project, ws, asking, ask, monkeypatch
):
    monkeypatch.setattr("jujucore.tools.asking._PROGRESS_SECONDS", 0.02)

    async def report(_, doing):
        if "juju approve" in doing:
            for approval in ws.policy.pending():
                ws.policy.approve(approval.approval_id)

    assert not served(asking, ask, "edit_file", EDIT, report=report)["isError"]
    assert served(asking, ask, "delete_path", {"path": "a"}, longest_wait=0)["isError"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_sdks_client_answers_in_either_era(project, mode):
    async def answer(_, form):
        return ElicitResult(action="accept", content={"allow": "change a " in form.message})

    async def edit():
        arguments = ["stdio", "--ask", "client"]
        env = {"JUJU_CONFIG_DIR": str(project.state)}
        server = StdioServerParameters(command=JUJU, args=arguments, cwd=project.root, env=env)
        async with Client(server, elicitation_callback=answer, mode=mode) as client:
            await client.call_tool("edit_file", EDIT)

    project.write({"a": "one\n"})
    anyio.run(edit)
    assert project.files() == {"a": b"two\n"}


def test_cancelling_a_call_stops_its_own_command_and_no_job_that_it_only_waits_for(project):
    server = project.serve("--trust", "trusted")
    waited_for = server.call("run_command", command="sleep 99", waitMs=0)["data"]["jobId"]
    for name, arguments in (
        ("job_wait", {"jobId": waited_for}),
        ("run_command", {"command": "touch a; sleep 99"}),
    ):
        call = server.send("tools/call", name=name, arguments=arguments)
        assert name == "job_wait" or eventually(project.files)
        cancel = {
            "jsonrpc": "2.0",
            "method": "notifications/cancelled",
            "params": {"requestId": call},
        }
        server.write(json.dumps(cancel).encode())
    jobs = project.open().jobs
    assert eventually(lambda: [job.status for job in jobs.list()] == ["cancelled", "running"])


def test_a_toolbox_has_only_the_tools_that_it_is_given(ws):
    toolbox = Toolbox(ws, only=["read_files", "edit_file"], trust="trusted")
    assert [each["name"] for each in toolbox.list()] == ["read_files", "edit_file"]
    for name, arguments in (
        ("run_command", {"command": "true"}),
        ("juju_run", {"action": "run_command"}),
    ):
        assert toolbox.call(name, arguments).error.code == "NOT_FOUND"
    with refused("NOT_FOUND", "Did you mean read_files"):
        Toolbox(ws, only=["read_file"])


@attrs.frozen(kw_only=True)
class Deploy(Arguments):
    target: str


@attrs.frozen
class Deployed:
    target: str


@pytest.mark.parametrize(
    ("answer", "code"),
    [(True, None), (False, "FORBIDDEN"), (None, "APPROVAL_REQUIRED"), ("no", "APPROVAL_REQUIRED")],
)
def test_a_tool_of_ones_own_takes_the_pipeline_and_a_callback_answers_for_the_owner(
    ws, answer, code
):
    asked, deployed = [], threading.Event()
    toolbox = Toolbox(ws, only=[], on_approval=lambda approval: asked.append(approval) or answer)

    @toolbox.add
    @tool(Gateway.RUN, Action.EXECUTE)
    def deploy(call: Call, args: Deploy) -> Deployed:
        """Deploy the project."""
        deployed.set()
        return Deployed(args.target)

    assert [each["name"] for each in toolbox.list()] == ["deploy"]
    assert toolbox.call("deploy", {"wrong": 1}).error.code == "INVALID_INPUT"
    envelope = toolbox.call("deploy", {"target": "staging"})
    assert (envelope.error and envelope.error.code, deployed.is_set()) == (code, answer is True)
    assert ([each.summary for each in asked], ws.policy.audit()[0].tool) in [
        (['deploy {"target":"staging"}'], name) for name in ("deploy", "deny")
    ]
    with refused("ALREADY_EXISTS"):
        toolbox.add(deploy)


@pytest.mark.parametrize("surface", ["core", "compact"])
def test_discovery_names_the_toolboxs_own_tools_and_no_others(ws, surface):
    toolbox = Toolbox(ws, only=["juju_discover", "git_log"], surface=surface, trust="trusted")

    @toolbox.add
    @tool(Gateway.RUN, Action.EXECUTE)
    def deploy(call: Call, args: Deploy) -> Deployed:
        """Deploy the project."""
        return Deployed(args.target)

    found = toolbox.call("juju_discover").data["tools"]
    assert [each["name"] for each in found] == ["git_log", "deploy"]


def test_the_callback_may_be_async_and_a_tool_may_not(project, ws):
    async def agree(_):
        await anyio.sleep(0)
        return True

    @tool(Gateway.RUN, Action.EXECUTE)
    async def deploy(call: Call, args: Deploy) -> Deployed:
        """Deploy the project."""

    toolbox = Toolbox(ws, on_approval=agree)
    toolbox.call("write_file", {"path": "a", "content": ""})
    anyio.run(toolbox.acall, "write_file", {"path": "b", "content": ""})
    assert sorted(project.files()) == ["a", "b"]
    with refused("INVALID_INPUT", "async"):
        toolbox.add(deploy)
