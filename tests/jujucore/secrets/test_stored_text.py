"""A token in an ordinary file lies nowhere in the state folder in the clear."""

import pytest

from jujucore import Blueprint, Host, Step, Toolbox
from jujucore.cipher import KEY_FILE
from tests.jujucore.secrets.made_up import KEY, PASSWORD
from tests.lived_in import is_stored_in_the_clear
from tests.support import Tools

SOURCE = f'API_KEY = "{KEY}"\nLOGIN = "{PASSWORD}"\nx = 1\n'
EDIT = {"path": "app.py", "find": "x = 1", "replace": "x = 2"}


@pytest.fixture(autouse=True)
def source(project):
    project.write({"app.py": SOURCE})


def ask(ws, tool, **arguments):
    return ws.policy.approval(Tools(Toolbox(ws)).error(tool, **arguments).detail["approvalId"])


def test_an_approval_shows_it_only_to_the_owner(project, ws):
    assert KEY in ask(ws, "edit_file", **EDIT).preview
    assert not is_stored_in_the_clear(project, KEY)


def test_a_standing_approval_of_a_command_that_holds_it(project):
    ws = project.sandboxed("bubblewrap")
    asked = ask(ws, "run_command", command=f"echo API_KEY={KEY} again")
    ws.policy.approve(asked.approval_id, always=True, prefix=f"echo API_KEY={KEY}")
    assert KEY in ws.policy.standing()[0].preview
    assert not is_stored_in_the_clear(project, KEY)


def test_a_receipt_of_a_diff_with_a_password_that_no_rule_knows(project, tools):
    first = tools.ok("edit_file", **EDIT, idempotencyKey="once")
    assert PASSWORD in str(first)
    assert tools.ok("edit_file", **EDIT, idempotencyKey="once") == first
    assert not is_stored_in_the_clear(project, PASSWORD)


def test_a_plan_and_the_code_index(project, tools):
    tools.ok("edit_file", **EDIT, dryRun=True)
    tools.ok("context_for_task", goal="the key and the login")
    assert not any(is_stored_in_the_clear(project, text) for text in (KEY, PASSWORD))


def test_a_portfolios_patch(project):
    host = project.enter_context(Host(project.open(features=("automation",))))
    patch = f'--- app.py\n+++ app.py\n@@\n LOGIN = "{PASSWORD}"\n-x = 1\n+x = 2\n'
    step = Step("edit", "patch", host.workspace.workspace_id, patch=patch)
    started = host.portfolios.start(Blueprint("test", [step]))
    assert host.portfolios.wait(started.portfolio_id, 20_000).status == "succeeded"
    assert not is_stored_in_the_clear(project, PASSWORD)


def test_the_inbox_still_opens_when_the_key_is_lost(project, ws):
    ask(ws, "edit_file", **EDIT)
    (project.state / KEY_FILE).unlink()
    (asked,) = project.open().policy.pending()
    assert KEY_FILE in asked.preview
