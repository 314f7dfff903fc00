"""The Grants section, in real Chromium."""

import pytest
from playwright.sync_api import expect

from tests.pages import MARKUP, click_twice, go, picture, press

pytestmark = pytest.mark.programs


def test_a_folder_is_granted_and_revoked(project, site, page):
    (other := project.base / "other").mkdir()
    page.goto(site.console_link)
    go(page, "Grants")
    for label, text in {"Folder": str(other), "Client": "local", "Reason": MARKUP}.items():
        page.get_by_label(label, exact=True).fill(text)
    press(page, "Grant")
    expect(page.get_by_role("article")).to_contain_text(MARKUP)
    picture(page, "grants")
    press(page, "Revoke")
    expect(page.get_by_text("Nothing is granted")).to_be_visible()
    assert site.access.grants.all() == []


def test_a_double_click_revokes_one_grant(project, site, page):
    for client in ("first", "second"):
        site.access.grants.add(project.root, client)
    page.clock.install()
    page.goto(site.console_link)
    go(page, "Grants")
    click_twice(page, "Revoke", as_one=False)
    assert [grant.principal for grant in site.access.grants.all()] == ["second"]
