"""The Grants section, in real Chromium."""

import pytest
from playwright.sync_api import expect

from tests.pages import MARKUP, click_twice, enter, go, notice, picture, press

pytestmark = pytest.mark.programs


def grant(page, folder, client, **texts):
    enter(page, Folder=str(folder), **texts)
    page.get_by_label("Client", exact=True).select_option(client)
    press(page, "Grant")


def test_a_folder_is_granted_to_a_known_client_and_revoked(project, site, page):
    (other := project.base / "other").mkdir()
    client_id = site.login(site.register(client_name=MARKUP).json()["client_id"]).client_id
    page.goto(site.console_link)
    go(page, "Grants")
    expect(page.get_by_role("option")).to_have_text(
        ["Choose a client", "local (every client on stdio)", f"{MARKUP} ({client_id})"]
    )
    assert site.order("grant", id="somebody", value=str(other)).status_code == 404
    grant(page, other, client_id, For="100d")
    notice(page).to_have_text("A grant can last at most 90 days.")
    grant(page, f"{other} ", client_id, For="", Reason=MARKUP)
    notice(page).to_have_text(f"Granted {other} to {MARKUP}.")
    expect(page.get_by_role("button", name="Grant", exact=True)).to_be_focused()
    expect(page.get_by_role("article")).to_contain_text(MARKUP)
    press(page, "Revoke")
    expect(page.get_by_text("Nothing is granted")).to_be_visible()
    assert site.access.grants.all() == []


def test_a_grant_of_the_served_folder_shows_what_holds_and_leaves_a_login(project, site, page):
    login, cards = site.login(scope="juju:read"), page.get_by_role("article")
    page.goto(site.console_link)
    go(page, "Grants")
    page.get_by_label("Read-only").check()
    grant(page, project.root, "local")
    notice(page).to_contain_text("limits nothing")
    expect(cards).to_contain_text("juju:read juju:write juju:exec")
    expect(cards).not_to_contain_text("read-only")
    grant(page, project.root, login.client_id)
    expect(cards.last).to_contain_text("read-only")
    expect(cards.last).to_contain_text("Its login lacks juju:write and juju:exec")
    picture(page, "grants")
    press(cards.last, "Revoke")
    notice(page).to_contain_text("What its login gave there stays")
    assert login.call("list_files")["ok"]


def test_a_double_click_revokes_one_grant(project, site, page):
    for client in ("first", "second"):
        site.access.grants.add(project.root, client)
    page.clock.install()
    page.goto(site.console_link)
    go(page, "Grants")
    click_twice(page, "Revoke", as_one=False)
    assert [grant.principal for grant in site.access.grants.all()] == ["second"]
