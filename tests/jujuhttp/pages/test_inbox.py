"""The Inbox, in real Chromium."""

import pytest
from playwright.sync_api import expect

from tests.pages import click_twice, press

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
