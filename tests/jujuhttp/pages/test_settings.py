"""The Clients and Settings sections, in real Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.pages import MARKUP, enter, go, notice, picture, press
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
    press(page.get_by_role("article").first, "Delete…")
    expect(dialog).to_contain_text("1 login, access to 1 workspace")
    page.keyboard.press("Escape")
    assert login.is_in
    press(page.get_by_role("article").first, "Delete…")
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
    notice(page).to_have_text(f"Now serving {other}.")
    expect(page.get_by_role("button", name="Dismiss")).to_have_count(0)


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


def save_trust(page, mode):
    page.get_by_role("radio", name=re.compile(f"^{mode}")).check()
    press(page, "Save trust mode")


def test_a_new_client_shows_at_once_with_its_callbacks_split(site, page):
    callbacks = ("https://a.example/cb", "https://b.example/cb")
    page.goto(site.console_link)
    go(page, "Clients")
    enter(page, Name="  ", Callbacks=",".join(callbacks))
    press(page, "Add")
    notice(page).to_have_text("Give the client a name.")
    enter(page, Name=MARKUP)
    press(page, "Add")
    press(page.get_by_role("dialog"), "Done")
    expect(page.get_by_role("article").get_by_role("heading")).to_have_text(MARKUP)
    assert [client.redirect_uris for client in site.access.clients.all()] == [callbacks]


def test_a_scope_that_the_login_lacks_is_not_shown_as_in_force(site, page):
    site.login(scope="juju:read")
    page.goto(site.console_link)
    go(page, "Clients")
    page.get_by_label("juju:exec").check()
    press(page, "Save access")
    expect(page.get_by_role("article")).to_contain_text("Its login lacks juju:exec")
    expect(page.locator(".in-force")).to_have_text("juju:read")
    expect(page.get_by_role("button", name="Save access")).to_be_focused()


def test_saving_the_trust_mode_says_only_what_happened(project, site, page):
    project.write({".juju.json": '{"trust": "edit"}'})
    site.login().call("run_command", command="true")
    page.goto(site.console_link)
    go(page, "Settings")
    save_trust(page, "inspect")
    notice(page).to_have_text("The trust mode is inspect already.")
    save_trust(page, "trusted")
    notice(page).to_contain_text("holds clients to edit. 1 open approval has lapsed.")
    page.reload()
    expect(page.get_by_role("radio", name=re.compile("^trusted"))).to_be_checked()
    expect(page.get_by_text("You chose trusted, but edit is in force")).to_be_visible()
    picture(page, "capped")


def test_a_switch_made_elsewhere_stops_saves_until_its_notice_is_dismissed(project, site, page):
    (other := project.base / "other").mkdir()
    page.clock.install()
    page.goto(site.console_link)
    go(page, "Settings")
    site.host.switch(other)
    switched = page.get_by_role("alert").filter(has_text=f"now serves {other}")
    expect(switched).to_be_visible()
    expect(page.locator("header")).to_contain_text(str(other))
    page.clock.fast_forward("10:00")
    save_trust(page, "trusted")
    notice(page).to_contain_text("Nothing was done")
    assert site.host.workspace.policy.trust == "inspect"
    picture(page, "switched")
    press(switched, "Dismiss")
    save_trust(page, "edit")
    notice(page).to_have_text("Saved the trust mode edit.")


def test_a_bad_path_or_a_removed_folder_gets_a_sentence_about_the_form(project, site, page):
    (other := project.base / "other").mkdir()
    page.goto(site.console_link)
    go(page, "Settings")
    shutil.rmtree(project.root)
    page.reload()
    expect(page.locator("#facts")).to_contain_text("unknown")
    press(page, "Save trust mode")
    notice(page).to_contain_text(f"Nothing was saved, as {project.root} has been moved, removed")
    for typed, said in {
        f"{other}/none": f"{other}/none is not a folder. Name the folder of one project.",
        "/": "/ is too broad to be a workspace. Name the folder of one project.",
        f"{other} ": f"Now serving {other}.",
    }.items():
        enter(page, Folder=typed)
        press(page, "Switch…")
        press(page.get_by_role("dialog"), "Switch")
        notice(page).to_have_text(said)
