"""The login page, and its card in the Inbox, in real Chromium."""

from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from tests.pages import MARKUP, notice, picture, press, selected_after
from tests.web import listening

pytestmark = pytest.mark.programs


def test_a_login_waits_without_script_and_goes_on_once_approved(project, site, page, chromium):
    callback = project.enter_context(listening(lambda _: (200, [], b"back"))).url
    client_id = site.register(client_name=MARKUP, redirect_uris=[callback]).json()["client_id"]
    address = site.begin(client_id, redirect_uri=callback).request.url
    site.access.consent.deny(site.access.consent.pending()[0].id)
    with chromium.new_context(java_script_enabled=False) as context:
        (waiting := context.new_page()).goto(str(address))
        phrase = waiting.locator(".phrase").inner_text()
        expect(waiting.get_by_text(MARKUP)).to_be_visible()
        picture(waiting, "waiting")

        page.goto(site.console_link)
        expect(page.get_by_role("article")).to_contain_text(f"{phrase}Client{MARKUP}")
        page.get_by_label("juju:exec").uncheck()
        picture(page, "login")
        press(page, "Approve…")
        press(page.get_by_role("dialog"), "Let it in")
        waiting.wait_for_url(f"{callback}/**")
        (code,) = parse_qs(urlsplit(waiting.url).query)["code"]
    assert site.exchange(client_id, code).json()["scope"] == "juju:read juju:write"


def test_the_pages_text_stays_selected_and_it_goes_on_by_itself(project, site, page):
    callback = project.enter_context(listening(lambda _: (200, [], b"back"))).url
    client_id = site.register(redirect_uris=[callback]).json()["client_id"]
    page.goto(str(site.begin(client_id, redirect_uri=callback).request.url))
    request = site.access.consent.pending()[-1]

    def three_looks():
        for _ in range(3):
            page.wait_for_event("response")

    selected = selected_after(page, page.locator("code"), three_looks)
    assert selected == f"juju auth approve {request.id}"
    site.access.consent.approve(request.id)
    page.wait_for_url(f"{callback}/?code=*")


def test_a_login_from_before_a_switch_says_that_its_folder_is_not_served(project, site, page):
    (other := project.base / "other").mkdir()
    site.begin(site.register(client_name="Claude").json()["client_id"])
    site.host.switch(other)
    page.goto(site.console_link)
    expect(page.get_by_role("article")).to_contain_text(f"{project.root}, which is not served now")
    expect(page.get_by_role("button", name="Approve…")).to_have_count(0)
    assert site.order("approve-login", id=site.access.consent.pending()[0].id).status_code == 409
    press(page, "Deny")
    notice(page).to_have_text("Denied the login of Claude.")
