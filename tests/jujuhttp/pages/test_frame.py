"""The frame of the console, and a way through its sections, in real Chromium."""

import pytest
from playwright.sync_api import expect

from tests.pages import SOURCE, go, picture
from tests.web import Site

pytestmark = pytest.mark.programs


def test_an_edit_is_approved_by_keyboard_then_seen_in_the_audit(project, site, page):
    project.write({"cart.py": SOURCE})
    login = site.login(site.register(client_name="Claude").json()["client_id"])
    page.goto(site.console_link)
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    assert ("#" in page.url, page.context.cookies()) == (False, [])

    edit = {"path": "cart.py", "find": "prices[1:]", "replace": "prices"}
    assert login.call("edit_file", **edit)["error"]["code"] == "APPROVAL_REQUIRED"
    expect(page.locator(".added")).to_have_text("+    return sum(prices)")
    expect(page).to_have_title("(1) JUJU")
    picture(page, "inbox")
    for _ in range(12):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent") == "Approve":
            break
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Approved")
    assert login.call("edit_file", **edit)["ok"]

    page.reload()
    go(page, "Audit")
    expect(page.get_by_role("row").filter(has_text="edit_file").first).to_contain_text("Claude")
    picture(page, "audit")


def test_without_the_capability_it_says_how_to_get_one(site, page):
    page.goto(site.console_link.partition("#")[0])
    expect(page.get_by_role("alert")).to_contain_text("juju console")


def test_a_capability_opens_no_other_console_and_is_dropped_once_it_is_refused(project, site, page):
    page.goto(site.console_link)
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    kept = page.evaluate("localStorage.capability")

    other = Site.in_thread(project).console_link
    page.goto(other)
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    page.evaluate("kept => localStorage.capability = kept", kept)
    expect(page.get_by_role("alert")).to_contain_text("expired")
    assert page.evaluate("localStorage.length") == 0
