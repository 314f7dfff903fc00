"""The Jobs section, in real Chromium."""

import pytest
from playwright.sync_api import expect

from tests.pages import MARKUP, go, picture, press
from tests.support import new_mark, running
from tests.web import Site

pytestmark = pytest.mark.programs


def test_a_job_is_followed_and_cancelled_and_all_text_stays_text(project, page):
    site, mark = Site.in_thread(project, trust="trusted"), new_mark()
    login = site.login(site.register(client_name=MARKUP).json()["client_id"])
    login.call("write_file", path=MARKUP, content=f"{MARKUP}\u202e\n")
    login.call("run_command", command=f"echo '{MARKUP}'; sleep {mark}", waitMs=0)
    page.goto(site.console_link)
    go(page, "Jobs")
    page.locator("summary").click()
    expect(page.locator("pre")).to_have_text(MARKUP)
    assert page.locator("main img").count() == 0
    picture(page, "jobs")
    press(page, "Cancel")
    expect(page.locator("summary")).to_contain_text("cancelled")
    assert running(mark) == 0
    login.call("run_commands", commands=["sleep 99", "true"], waitMs=0)
    go(page, "Timeline")
    go(page, "Jobs")
    expect(page.locator("summary").first).to_contain_text("waits for the command before it")
