"""The Inbox, in real Chromium."""

import pytest
from playwright.sync_api import expect

from tests.pages import MARKUP, click_twice, enter, go, notice, picture, press

pytestmark = pytest.mark.programs


@pytest.mark.parametrize(
    ("name", "as_one"), [("Approve", True), ("Approve", False), ("Deny", False)]
)
def test_a_double_click_answers_one_request(project, site, page, name, as_one):
    login, policy = site.login(), project.open().policy
    for path in "ab":
        login.call("write_file", path=path, content="")
    second = policy.pending()[1]
    page.clock.install()
    page.goto(site.console_link)
    click_twice(page, name, as_one=as_one)
    assert policy.pending() == [second]
    press(page, name)
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()


def test_an_approval_is_listed_until_it_is_used_and_can_be_taken_back(site, page):
    login, write = site.login(), {"path": MARKUP, "content": "x\n"}
    login.call("write_file", **write)
    page.goto(site.console_link)
    press(page, "Approve")
    listed = page.locator("section", has_text="not yet repeated")
    expect(listed).to_contain_text(MARKUP)
    picture(page, "approved")
    press(listed, "Take back")
    notice(page).to_contain_text("Took back")
    expect(listed).to_be_hidden()
    assert login.call("write_file", **write)["error"]["code"] == "APPROVAL_REQUIRED"


def test_the_answers_are_a_reason_a_prefix_and_a_time(project, site, page):
    login, dialog, cards = site.login(), page.get_by_role("dialog"), page.get_by_role("article")
    for command in ("rm -r build", "echo one two"):
        login.call("run_command", command=command)
    login.call("write_file", path="a", content="x\n")
    page.goto(site.console_link)
    enter(cards.first, Reason="Keep the build")
    picture(page, "answers")
    press(cards.first, "Deny")
    notice(page).to_contain_text("Denied, with your reason")
    expect(cards.first).to_be_focused()
    press(cards.first, "Always…")
    enter(dialog, Prefix="ls")
    press(dialog, "Approve")
    expect(dialog).to_contain_text("does not begin with the words 'ls'")
    picture(page, "always")
    enter(dialog, Prefix="echo one")
    press(dialog, "Approve")
    notice(page).to_contain_text("for always: every simple command that begins with echo one")
    press(cards, "For a while…")
    expect(dialog).to_contain_text("change any file")
    enter(dialog, For="30m")
    press(dialog, "Approve")
    notice(page).to_contain_text("Approved for 30m")

    assert "Keep the build" in login.call("run_command", command="rm -r build")["error"]["message"]
    assert login.call("run_command", command="echo one three")["ok"]
    assert login.call("write_file", path="b", content="")["ok"]
    go(page, "Settings")
    expect(page.get_by_role("button", name="Drop")).to_have_count(2)
    picture(page, "lasting")
    page.get_by_role("button", name="Drop").last.click()
    notice(page).to_contain_text("Dropped")
    assert not login.call("write_file", path="c", content="")["ok"]


def test_what_was_held_back_is_shown_and_applied(project, site, page):
    site.host.workspace.jobs.run("echo {} >.mcp.json")
    page.goto(site.console_link)
    expect(page.get_by_role("article")).to_contain_text("Put back.mcp.json")
    picture(page, "held-back")
    press(page, "Approve")
    notice(page).to_have_text("Applied the change to .mcp.json.")
    assert project.files() == {".mcp.json": b"{}\n"}
