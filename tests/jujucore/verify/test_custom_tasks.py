"""Verifying any command, and any task with arguments."""

import json
import sys
from pathlib import Path

import pytest

from jujucore import TaskRequest, Toolbox
from tests.jujucore.verify.conftest import TAP
from tests.runs import PY_BAD, PY_OK, pytest_
from tests.support import Tools, refused

pytestmark = pytest.mark.programs

# It passes only if it is given an argument.
CHOOSY = 'f() { [ -n "$1" ] && {ok}; }; f'


def script_of(ws, *request, **more):
    return ws.verify.prepare([TaskRequest(*request, **more)]).commands[0].asked


def test_a_selection_passes_and_is_named_in_the_summary(project):
    project.write(pytest_(PY_OK + PY_BAD))
    ws = project.open(sandbox="off", job_path=(str(Path(sys.executable).parent),))
    wanted = [
        TaskRequest("python:pytest", ("-k", "ok")),
        TaskRequest(command="pytest -k 'not bad'"),
    ]
    found = ws.verify.run(wanted)
    assert [(t.task_id, t.evidence, t.tests.passed) for t in found.tasks] == [
        ("python:pytest", "report", 1),
        ("command:1", "report", 1),
    ]
    assert found.status == "passed"
    selected = "Selected: `python3 -m pytest -k ok`, `pytest -k 'not bad'`."
    assert selected in found.summary
    assert selected in ws.verify.plan(wanted).summary


@pytest.mark.parametrize(
    ("command", "status"), [(TAP, "passed"), ("true", "incomplete"), (f"{TAP}; false", "failed")]
)
def test_a_command_needs_evidence_like_any_test_task(ws, command, status):
    assert ws.verify.run([TaskRequest(command=command)]).status == status


def test_arguments_stay_text_and_go_before_the_request_for_a_report(project, ws):
    package = json.dumps({"scripts": {"test": "jest"}})
    project.write({"package.json": package, "Cargo.toml": "[package]\nname = 'a'\n"})
    assert "npm run test -- -t 'a; b' --json " in script_of(ws, "npm:test", ("-t", "a; b"))
    assert "cargo test --no-fail-fast -- --exact" in script_of(ws, "cargo:test", ("--", "--exact"))


def test_the_release_gate_takes_no_selection_as_evidence(project, ws, tasks):
    tasks(CHOOSY)
    project.git_init({"a": ""})
    for request in (TaskRequest("project:test", ("some",)), TaskRequest(command=TAP)):
        assert ws.verify.run([request]).status == "passed"
        assert ws.verify.newly_passed_digest(None) is None
        assert [blocker.code for blocker in ws.verify.release_gate().blockers] == ["not_verified"]
        with refused("INVALID_INPUT", "whole tasks"):
            ws.verify.release_gate([request])


def test_an_approval_holds_for_one_command_and_its_arguments(project, tasks):
    tasks(CHOOSY)
    ws = project.open(sandbox="off")
    tools = Tools(Toolbox(ws))
    for asked, other, shown in [
        ({"command": TAP}, {"command": f"{TAP} >x"}, TAP),
        (
            {"taskId": "project:test", "args": ["a"]},
            {"taskId": "project:test", "args": ["b"]},
            "f a",
        ),
    ]:
        approval = tools.error("verify_changes", tasks=[asked]).detail["approvalId"]
        assert shown in ws.policy.approve(approval).preview
        assert tools.error("verify_changes", tasks=[other]).code == "APPROVAL_REQUIRED"
        assert tools.ok("verify_changes", tasks=[asked])["status"] == "passed"


@pytest.mark.parametrize(
    "task",
    [
        {},
        {"command": " "},
        {"command": "echo [secret] >a"},
        {"command": "true", "taskId": "project:test"},
        {"command": "true", "args": ["a"]},
        {"taskId": "project:test", "args": ["\0"]},
    ],
)
def test_a_task_that_makes_no_sense_is_refused(project, ws, tasks, task):
    tasks()
    project.write({".env": "API_TOKEN=made-up-value-1234\n"})
    assert Tools(Toolbox(ws)).error("verify_changes", tasks=[task]).code == "INVALID_INPUT"


def test_the_command_line_takes_commands_and_arguments(project, tasks):
    tasks(CHOOSY)
    done = project.juju("verify", "project:test", "--args", "'a b'", "-c", TAP)
    assert (done.returncode, "2 tests passed. Selected: " in done.stdout) == (0, True)


@pytest.mark.parametrize("named", [["project:test"], "project:test", '["project:test"]'])
def test_a_plain_string_names_a_task(project, tasks, named):
    tasks()
    tools = Tools(Toolbox(project.open(), trust="trusted"))
    plan = tools.ok("verify_changes", tasks=named, mode="plan")
    assert [task["taskId"] for task in plan["tasks"]] == ["project:test"]
    assert tools.ok("release_gate", tasks=named)["blockers"][0]["code"] == "no_commit"


def test_unittest_can_be_named_in_a_django_project(project):
    case = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): ...\n"
    project.write({"manage.py": "import django\n", "tests/test_a.py": case})
    ws = project.open()
    assert [task.task_id for task in ws.verify.plan().tasks] == ["django:test"]
    found = ws.verify.run(["python:unittest"])
    assert (found.status, found.tasks[0].tests.passed) == ("passed", 1)


def test_the_cause_of_a_failed_maven_build_is_not_lost_behind_its_advice(project, ws):
    cause = "Failed to execute goal on project app: Could not resolve dependencies"
    project.write({"said": f"[ERROR] {cause}\n" + "[ERROR] Re-run Maven with -e.\n" * 50})
    (task,) = ws.verify.run([TaskRequest(command="cat said; false")]).tasks
    assert (task.status, [failure.message for failure in task.failures]) == ("failed", [cause])


def test_rspec_is_found_by_its_helper_alone(project, ws):
    project.write({"spec/spec_helper.rb": "RSpec.configure {}\n", "spec/a_spec.rb": ""})
    assert [task.command for task in ws.verify.plan().tasks] == ["rspec"]
