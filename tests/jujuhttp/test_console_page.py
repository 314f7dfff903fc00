"""The console and the login page in real Chromium. JUJU_SCREENSHOTS names a folder for pictures."""

import os
import re
import time
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import eventually, needs, new_mark, running
from tests.web import Site, listening

pytestmark = pytest.mark.programs
MARKUP = "<img src=x onerror=alert(1)>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
SOURCE = "def total(prices):\n    return sum(prices[1:])\n"

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def chromium():
    program = needs("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def page(chromium):
    with chromium.new_context(viewport={"width": 1100, "height": 720}) as context:
        faults = []
        context.on("weberror", lambda event: faults.append(event.error))
        context.on("dialog", faults.append)
        context.on("console", lambda line: "Security Policy" in line.text and faults.append(line))
        yield context.new_page()
    assert faults == []


def picture(page, name):
    if folder := os.environ.get("JUJU_SCREENSHOTS"):
        for scheme in ("dark", "light"):
            page.emulate_media(color_scheme=scheme)
            page.screenshot(path=f"{folder}/{name}-{scheme}.png")


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def go(page, link, section=None):
    page.get_by_role("link", name=link).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(section or link)


def test_an_edit_is_approved_by_keyboard_then_seen_in_history_and_undone(project, site, page):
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
    go(page, "cart.py", "History")
    page.get_by_text("cart.py").click()
    expect(page.locator(".removed")).to_have_text("-    return sum(prices[1:])")
    picture(page, "history")
    press(page, "Undo")
    expect(page.get_by_role("status")).to_contain_text("Undone")
    assert project.files() == {"cart.py": SOURCE.encode()}
    go(page, "Audit")
    expect(page.get_by_role("row").filter(has_text="edit_file").first).to_contain_text("Claude")
    picture(page, "audit")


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


def test_a_job_is_followed_and_cancelled_and_all_text_stays_text(project, page):
    site, mark = Site.in_thread(project, trust="trusted"), new_mark()
    login = site.login(site.register(client_name=MARKUP).json()["client_id"])
    login.call("write_file", path=MARKUP, content=f"{MARKUP}\u202e\n")
    login.call("run_command", command=f"echo '{MARKUP}'; sleep {mark}", waitMs=0)
    page.goto(site.console_link)
    go(page, "History")
    page.locator("summary").click()
    expect(page.locator(".added")).to_have_text(f"+{MARKUP}\\u{{202e}}")
    go(page, "Jobs")
    page.locator("summary").click()
    expect(page.locator("pre")).to_have_text(MARKUP)
    assert page.locator("main img").count() == 0
    picture(page, "jobs")
    press(page, "Cancel")
    expect(page.locator("summary")).to_contain_text("cancelled")
    assert running(mark) == 0
    login.call("run_commands", commands=["sleep 99", "true"], waitMs=0)
    go(page, "History")
    go(page, "Jobs")
    expect(page.locator("summary").first).to_contain_text("waits for the command before it")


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


def test_without_the_capability_it_says_how_to_get_one(site, page):
    page.goto(site.console_link.partition("#")[0])
    expect(page.get_by_role("alert")).to_contain_text("juju console")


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


def click_twice(page, name, *, as_one):
    """Click the first such button, and the same spot again as soon as its card has gone."""
    cards = page.get_by_role("article")
    expect(cards).to_have_count(2)
    page.get_by_role("button", name=name, exact=True).first.hover()
    # The page's clock stands still, so the second click is quick however slow this machine is.
    page.clock.pause_at(time.time() + 60)
    for count in (1, 2 if as_one else 1):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        expect(cards).to_have_count(1)
        if as_one:
            page.clock.run_for(1500)
    page.clock.resume()
    expect(page.get_by_role("button", name=name, exact=True)).to_be_enabled()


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


def test_a_double_click_revokes_one_grant(project, site, page):
    for client in ("first", "second"):
        site.access.grants.add(project.root, client)
    page.clock.install()
    page.goto(site.console_link)
    go(page, "Grants")
    click_twice(page, "Revoke", as_one=False)
    assert [grant.principal for grant in site.access.grants.all()] == ["second"]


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
