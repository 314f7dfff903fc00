"""The Jobs section, in real Chromium."""

import pytest
from playwright.sync_api import expect

from tests.pages import MARKUP, go, notice, picture, press, selected_after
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


def test_output_follows_in_a_box_and_keeps_a_selection_and_cancel_in_view(project, page):
    site = Site.in_thread(project, trust="trusted")
    steps = "; ".join(
        f"until [ -e {name} ]; do sleep 0.05; done; echo {name}" for name in ("one", "two")
    )
    command = f": {'long ' * 60}; seq 200000; {steps}; printf 'half'; sleep 99 # the end"
    site.login().call("run_command", command=command, waitMs=0)
    page.goto(site.console_link)
    go(page, "Jobs")
    page.locator("summary").click()
    box = page.get_by_label("stdout")
    expect(box).to_contain_text("200000")
    expect(page.locator(".command")).to_have_text(command)
    assert page.locator("details").bounding_box()["height"] < 720

    def print_next(name):
        project.write({name: ""})
        expect(box).to_contain_text(name)

    print_next("one")
    assert box.evaluate("box => box.scrollHeight - box.scrollTop - box.clientHeight") < 2
    expect(page.get_by_role("button", name="Cancel")).to_be_in_viewport()
    picture(page, "output")
    line = box.locator("span", has_text="one")
    assert selected_after(page, line, lambda: print_next("two")).strip().endswith("one")
    press(page, "Cancel")
    notice(page).to_contain_text("Cancelled")
    expect(page.locator("summary")).to_be_focused()
    assert page.evaluate("getSelection().toString()").strip().endswith("one")
    assert box.text_content().endswith("199999\n200000\none\ntwo\nhalf")


def test_a_long_command_scrolls_in_its_own_box(project, page):
    site, command = Site.in_thread(project, trust="trusted"), ": word\n" * 3000 + "echo end"
    site.login().call("run_command", command=command)
    page.goto(site.console_link)
    go(page, "Jobs")
    page.locator("summary").click()
    expect(page.get_by_label("stdout")).to_be_in_viewport()
    assert page.locator(".command").text_content() == command
