import json

import pytest

from jujucore import Toolbox
from jujucore.desktop import Gesture
from jujucore.policy import OWNER
from jujucore.web.browser import Move
from tests.support import Tools, refused

TOKEN = "ghp_" + "a1" * 18


@pytest.fixture
def ws(project):
    return project.open(features=("browser",), limits={"workflows": 2})


def browsing(**args):
    return [{"tool": "browser_action", "args": args}]


def test_workflows_are_their_clients_own_to_search_replace_and_delete(ws, tools):
    def found(tools, **query):
        return [each["name"] for each in tools.ok("workflow_search", **query)["workflows"]]

    steps = browsing(action="click", role="link", name="Checkout")
    tools.ok("workflow_save", name="buy", steps=steps)
    tools.ok(
        "workflow_save", name="pay", description="At the checkout", steps=browsing(action="wait")
    )
    assert (found(tools, query="CHECKOUT"), found(tools, query="x")) == (["pay", "buy"], [])
    other = Tools(Toolbox(ws, principal="other", trust="trusted"))
    assert (found(other), other.error("workflow_step", name="buy", step=1).code) == (
        [],
        "NOT_FOUND",
    )
    assert tools.error("workflow_save", name="third", steps=steps).code == "LIMIT_EXCEEDED"
    tools.ok("workflow_save", name="pay", steps=browsing(action="scroll", pixels="{{far}}"))
    tools.ok("workflow_save", name="buy", steps=[])
    assert found(tools) == ["pay"]
    for arguments, says in [
        ({"step": 2}, "has 1 step"),
        ({"step": 1}, "needs the parameter `far`"),
        ({"step": 1, "parameters": {"farr": "1"}}, "Did you mean far"),
        ({"step": 1, "parameters": {"far": "1"}}, "`observationId` is required"),
    ]:
        assert says in tools.error("workflow_step", name="pay", **arguments).message


@pytest.mark.parametrize(
    ("steps", "code"),
    [
        ([{"tool": "run_command", "args": {}}], "INVALID_INPUT"),
        ([{"tool": "desktop_action", "args": {}}], "NOT_SUPPORTED"),
        (browsing(action="click"), "INVALID_INPUT"),
        (
            browsing(action="wait", text=json.loads('{"a":' * 400 + "1" + "}" * 400)),
            "INVALID_INPUT",
        ),
        (browsing(action="wait", txt="a"), "INVALID_INPUT"),
        (browsing(action="click", ref="e1"), "NOT_FOUND"),
    ],
)
def test_a_step_that_could_not_be_replayed_is_not_saved(tools, steps, code):
    assert tools.error("workflow_save", name="a", steps=steps).code == code


def test_either_feature_brings_the_tools_but_only_its_own_steps(project):
    off, on = (Tools(Toolbox(project.open(features=each))) for each in [("web",), ("desktop",)])
    for tools, count in [(off, 0), (on, 3)]:
        assert sum(tool["name"].startswith("workflow") for tool in tools.toolbox.list()) == count
    assert off.error("workflow_search").code == "NOT_SUPPORTED"
    error = on.error("workflow_save", name="a", steps=browsing(action="wait"))
    assert "juju setup browser" in error.recovery
    steps = [{"tool": "desktop_action", "args": {"action": "click", "x": "{{x}}"}}]
    assert "needs `y`" in on.error("workflow_save", name="a", steps=steps).message


def test_secrets_become_parameters_and_values_stay_text(project):
    ws = project.open(features=("browser", "desktop"))
    project.write({".env": "KEY=from-the-env-file-1\n"})
    texts = [TOKEN, "use from-the-env-file-1", "hello {{secret}}"]
    steps = [Gesture(action="type", text=text) for text in texts]
    steps += [Move(action="type", role="textbox", name="Password", text="plain")]
    assert len(ws.workflows.save("a", steps).warnings) == 3
    saved = ws.workflows.get("a")
    assert saved.parameters == ("secret2", "secret3", "secret", "password")
    assert saved.steps[0].args == {"action": "type", "text": "{{secret2}}"}
    assert ws.workflows.step("a", 3, {"secret": r'\1 "{{password}}'}) == Gesture(
        action="type", text=r'hello \1 "{{password}}'
    )
    masked = ws.workflows.masked({"a": TOKEN, "b": "plain", "secret2": "one\ntwo"})
    assert masked == {"a": "[secret]", "b": "plain", "secret2": "[secret]\n[secret]"}
    with refused("INVALID_INPUT", "secret"):
        ws.workflows.save(TOKEN, steps)


def test_a_script_is_held_to_the_rules_of_the_tool(ws):
    for step, code, says in [
        (Move(action="click"), "INVALID_INPUT", "needs `ref`"),
        (Move(action="wait", ms=-1), "INVALID_INPUT", r"steps\[0\].args.ms"),
        (Move(action="click", ref="e1"), "NOT_FOUND", "No recent"),
        (Gesture(action="type", text="a"), "NOT_SUPPORTED", "desktop"),
        ({"action": "wait"}, "INVALID_INPUT", "Move or a Gesture"),
    ]:
        with refused(code, says):
            ws.workflows.save("a", [step])
    assert ws.workflows.search() == ()


def test_a_script_gets_the_move_that_a_tool_saved(ws):
    tools = Tools(Toolbox(ws, principal=OWNER))
    steps = browsing(action="scroll", pixels="{{far}}", screenshot=True, observationId="obs_1")
    (kept,) = tools.ok("workflow_save", name="a", steps=steps)["steps"]
    assert kept["args"] == {"action": "scroll", "pixels": "{{far}}", "screenshot": True}
    move = ws.workflows.step("a", 1, {"far": "30"})
    assert move == Move(action="scroll", pixels=30)
