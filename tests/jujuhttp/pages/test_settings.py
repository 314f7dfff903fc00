"""The Clients and Settings sections, in real Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.pages import go, picture, press
from tests.support import eventually

pytestmark = pytest.mark.programs


def test_clients_are_added_and_deleted_and_settings_changed(project, site, page):
    login, dialog = site.login(), page.get_by_role("dialog")
    page.goto(site.console_link)
    go(page, "Clients")
    page.get_by_label("Name").fill("Build server")
    page.get_by_label("Callbacks").fill("https://ci.example.com/callback")
    page.get_by_label("With a secret").check()
    press(page, "Add")
    expect(dialog).to_contain_text("shown this once")
    assert site.access.clients.is_authentic(*dialog.locator("code").all_inner_texts())
    press(dialog, "Done")
    picture(page, "clients")
    press(page, "Delete…")
    expect(dialog).to_contain_text("1 login, access to 1 workspace")
    page.keyboard.press("Escape")
    assert login.is_in
    press(page, "Delete…")
    press(dialog, "Delete")
    assert eventually(lambda: not login.is_in)

    go(page, "Settings")
    page.get_by_role("radio", name=re.compile("^edit")).check()
    press(page, "Save trust mode")
    expect(page.locator("#facts")).to_contain_text("edit")
    page.get_by_label("Address").fill("https://juju.example.com")
    press(page, "Save address")
    press(dialog, "Save")
    expect(page.locator("header")).to_contain_text("https://juju.example.com/mcp")
    picture(page, "settings")
    (other := project.base / "other").mkdir()
    page.get_by_label("Folder").fill(str(other))
    press(page, "Switch…")
    press(dialog, "Switch")
    expect(page.locator("header")).to_contain_text(str(other))
    expect(page.locator("#facts")).to_contain_text("inspect")


def test_saving_access_keeps_a_grants_end(project, site, page):
    client_id = site.login().client_id
    given = site.access.grants.add(project.root, client_id, duration="1h", reason="A review")
    page.goto(site.console_link)
    go(page, "Clients")
    expect(page.get_by_role("article")).to_contain_text("a grant, which ends at")
    page.get_by_label("juju:exec").uncheck()
    press(page, "Save access")
    expect(page.get_by_role("status")).to_contain_text("Saved")
    (kept,) = site.access.grants.all()
    assert kept.scopes == ("juju:read", "juju:write")
    assert (kept.expires_at, kept.reason) == (given.expires_at, "A review")


def test_the_desktops_consent_is_shown_and_switched_off(project, site, page):
    consent = project.open().desktop.consent
    consent.allow(for_ms=600_000)
    page.goto(site.console_link)
    go(page, "Settings")
    expect(page.get_by_text("Clients may see and control it until")).to_be_visible()
    picture(page, "desktop")
    press(page, "Switch off")
    expect(page.get_by_text("Clients can neither see nor control it")).to_be_visible()
    assert consent.current().mode == "off"
