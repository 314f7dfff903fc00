"""The timeline in real Chromium: reviewing a turn, and taking it back."""

import os
import re

import pytest
from playwright.sync_api import expect

from jujucore import Write
from tests import shop
from tests.lived_in import TOKEN, in_a_turn
from tests.pages import MARKUP, go, picture, press
from tests.web import listening

pytestmark = pytest.mark.programs
LINES = "".join(f"line {number}\n" for number in range(20))


@pytest.fixture
def ws(site):
    return site.host.workspace


def visit(page, site, address):
    page.goto(site.console_link)
    expect(page.get_by_role("heading", level=1)).to_have_text("Inbox")
    page.goto(f"{site.console_link.partition('#')[0]}#{address}")


def file_in(page, path):
    found = page.locator(".file").filter(has=page.locator("summary").get_by_text(path, exact=True))
    found.scroll_into_view_if_needed()
    return found


def test_a_turn_is_reviewed_like_a_pull_request(project, ws, site, page):
    turn_id = shop.build(project, ws)
    answers = []
    page.on("requestfinished", lambda request: answers.append(request))
    page.goto(site.console_link)
    expect(page.get_by_role("link", name=shop.PROMPT)).to_be_visible()
    go(page, "Timeline")
    save, turn = page.locator(".item").nth(0), page.locator(".item").nth(1)
    expect(save).to_contain_text("You changed README.md")
    expect(save.locator(".author")).to_have_text("You")
    expect(turn.locator(".author")).to_have_text("claude-code")
    expect(turn.locator(".counts")).to_have_text("+18 \N{MINUS SIGN}3")
    turn.get_by_text("6 steps").click()
    expect(turn.locator(".step").nth(4)).to_contain_text("pytest -q")
    picture(page, "timeline")

    page.get_by_role("link", name=shop.PROMPT).click()
    cart = file_in(page, "shop/cart.py")
    changed = cart.locator(".added", has_text="def total")
    expect(changed.locator(".keyword").first).to_have_text("def")
    assert "".join(changed.locator("mark").all_inner_texts()) == ", code: str | None = None"
    assert (changed.get_attribute("data-new"), page.url.endswith(turn_id)) == ("22", True)
    expect(cart.locator(".removed").first).to_have_attribute("data-old", "21")
    expect(page.get_by_role("navigation", name="Changed files")).not_to_contain_text("README")
    expect(file_in(page, ".env")).to_contain_text("never shown")
    expect(file_in(page, ".git")).to_contain_text("main")
    expect(file_in(page, "shop.db")).to_contain_text("ignored")
    picture(page, "turn")
    save_the_manuals_picture(page)
    press(file_in(page, ".coverage"), "Show its lines")
    expect(file_in(page, ".coverage").locator(".added")).to_have_text("+97")
    press(cart, "Whole file")
    expect(cart).to_contain_text("Add at least one.")
    assert not any(TOKEN in request.response().text() for request in list(answers))


def save_the_manuals_picture(page):
    if folder := os.environ.get("JUJU_SCREENSHOTS"):
        page.set_viewport_size({"width": 1440, "height": 960})
        page.get_by_text("6 steps").click()
        page.evaluate("scrollTo(0, 0)")
        page.evaluate("document.querySelector('header code').textContent = '/home/me/shop'")
        page.mouse.move(0, 0)
        page.screenshot(path=f"{folder}/timeline.png")


def test_each_view_has_an_address_that_survives_a_reload_back_and_a_new_tab(
    project, ws, site, page
):
    shop.build(project, ws)
    visit(page, site, "timeline")
    page.get_by_label("Search the timeline").fill("CART.JS")
    press(page, "Search")
    expect(page.locator(".item")).to_have_count(2)
    page.get_by_role("link", name="Show the currency").click()
    page.locator(".step").get_by_role("link").click()
    expect(page.get_by_text("In the turn")).to_be_visible()
    page.reload()
    expect(page.locator(".added")).to_contain_text("€")
    (tab := page.context.new_page()).goto(page.url)
    expect(tab.locator(".added")).to_contain_text("€")
    tab.goto(page.url.partition("#")[0] + "#no-such-section")
    tab.close()
    page.go_back()
    expect(page.get_by_role("button", name="Undo this turn")).to_be_visible()
    page.go_back()
    expect(page.get_by_label("Search the timeline")).to_have_value("CART.JS")
    expect(page.locator(".item")).to_have_count(2)

    go(page, "Timeline")
    page.get_by_label("Compare: You changed README.md").check()
    page.get_by_label("Compare: Show the currency").check()
    picture(page, "picking")
    page.get_by_role("link", name="Compare the two").click()
    page.reload()
    files = page.get_by_role("navigation", name="Changed files")
    expect(files).to_contain_text("README.md")
    expect(files).not_to_contain_text("cart.js")
    picture(page, "compare")
    page.get_by_label("From").fill("before-discounts")
    page.get_by_label("To", exact=True).fill("")
    press(page, "Compare")
    expect(files).to_contain_text("cart.js")
    visit(page, site, "timeline/cs_0")
    expect(page.locator("main")).to_contain_text("no turn or point")


def test_the_capability_reaches_no_other_port(site, page):
    visit(page, site, "timeline")
    seen = []
    with listening(
        lambda request: (seen.append(str(request.headers)), (200, [], b"x"))[1]
    ) as other:
        page.goto(other.url)
        assert page.evaluate("localStorage.length") == 0
    assert (site.console_link.partition("#")[2] in "".join(seen), bool(seen)) == (False, True)
    assert page.context.cookies() == []


def test_a_rewind_does_what_was_shown_and_ticked_and_can_be_taken_back(project, ws, site, page):
    turn_id, dialog = shop.build(project, ws), page.get_by_role("dialog")
    visit(page, site, f"timeline/{turn_id}")
    press(page, "Rewind to here")
    expect(dialog.locator("label", has_text="README.md")).to_contain_text("changed by you")
    expect(dialog.locator(".fate.delete")).to_contain_text("shop/discounts.py")
    expect(dialog.locator("label", has_text="shop/cart.py")).to_contain_text("by claude-code")
    dialog.get_by_label("README.md").uncheck()
    picture(page, "rewind")
    project.write({"notes.txt": "mine\n"})
    before = project.files()
    press(dialog, "Rewind")
    expect(dialog).to_contain_text("The folder changed while you looked")
    assert project.files() == before
    expect(dialog.get_by_label("README.md")).not_to_be_checked()
    dialog.get_by_label("notes.txt").uncheck()
    press(dialog, "Rewind")
    expect(page.locator(".outcome")).to_contain_text("Rewound.")
    now = project.files()
    assert (now["shop/cart.py"], now[".env"]) == (shop.CART.encode(), b"DEBUG=0\n")
    assert (now["README.md"], now["notes.txt"]) == (before["README.md"], b"mine\n")
    assert "shop/discounts.py" not in now
    picture(page, "rewound")

    page.reload()
    address = page.url
    press(page, "Take that back")
    press(dialog, "Rewind")
    expect(page).not_to_have_url(address)
    assert project.files() == before


def test_an_undo_offers_a_merge_and_the_way_back(project, ws, site, page):
    project.write({"a.txt": LINES})
    turn_id = in_a_turn(project, ws, "sed -i.bak 's/line 2$/two/' a.txt; rm a.txt.bak; touch b")
    project.write({"a.txt": (later := LINES.replace("line 2\n", "two\n") + "mine\n")})
    dialog = page.get_by_role("dialog")
    visit(page, site, f"timeline/{turn_id}")
    press(page, "Undo this turn")
    expect(dialog).to_contain_text("Changed since, but in other lines: a.txt")
    picture(page, "undo")
    press(dialog, "Undo and merge")
    expect(page.locator(".outcome")).to_contain_text("Undone.")
    assert project.files() == {"a.txt": f"{LINES}mine\n".encode()}
    address = page.url
    press(page, "Take that back")
    press(dialog, "Undo")
    expect(page).not_to_have_url(address)
    assert project.files() == {"a.txt": later.encode(), "b": b""}


def test_lines_are_told_apart_by_their_hunks_and_all_text_stays_text(project, ws, site, page):
    project.write({"a.sql": "-- never drop\nSELECT 1;\n"})
    login = site.login(site.register(client_name=MARKUP).json()["client_id"])
    edit = {"path": "a.sql", "find": "-- never drop", "replace": "++ x"}
    approval = login.call("edit_file", **edit)["error"]["detail"]["approvalId"]
    page.goto(site.console_link)
    expect(page.locator(".removed")).to_have_text("--- never drop")
    expect(page.locator(".added")).to_have_text("+++ x")
    picture(page, "preview")
    site.order("approve", id=approval)
    assert login.call("edit_file", **edit)["ok"]
    ws.changes.make([Write(f"{MARKUP}.html", f"{MARKUP}\u202e\n")])
    go(page, "Timeline")
    page.get_by_role("link", name="a.sql").first.click()
    expect(page.locator(".removed")).to_have_text("--- never drop")
    expect(page.locator(".added")).to_have_text("+++ x")
    expect(page.locator(".author").first).to_contain_text(MARKUP)
    page.go_back()
    page.get_by_role("link", name=MARKUP).first.click()
    expect(page.locator(".added")).to_have_text(f"+{MARKUP}\\u{{202e}}")
    assert page.locator("main img").count() == 0


def test_a_long_diff_and_a_long_list_come_in_pieces(project, ws, site, page):
    for number in range(35):
        project.write({"n": str(number)})
        ws.timeline.mark()
    turn_id = in_a_turn(project, ws, "seq 20000 | sed 's/^/x = /' >big.py")
    visit(page, site, "timeline")
    expect(page.locator(".item")).to_have_count(30)
    press(page, "Show older")
    expect(page.locator(".item").last).to_contain_text("first saw it")
    visit(page, site, f"timeline/{turn_id}")
    expect(page.locator(".added").first).to_have_text("+x = 1")
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    expect(page.locator(".added").last).to_have_text("+x = 20000")
    assert page.locator(".line").count() < 2000


def test_a_console_without_a_server_shows_a_save_and_no_address(project, page):
    project.write({"a.py": "x = 1\n"})
    project.juju("mark")
    project.callback(project.juju, "kill")
    page.goto(project.juju("console").stdout.strip())
    go(page, "Settings")
    expect(page.get_by_role("heading", name="Trust mode")).to_be_visible()
    expect(page.locator("body")).not_to_contain_text(re.compile("/mcp|Public URL|Switch…"))
    project.write({"a.py": "x = 2\n"})
    go(page, "Timeline")
    expect(page.locator(".item").first).to_contain_text("You changed a.py")


def test_a_dev_servers_log_does_not_bury_the_turns(project, ws, site, page):
    project.write({".gitignore": "*.log\n"})
    in_a_turn(project, ws, "echo 1 >a")
    for number in range(5):
        project.write({"dev.log": "x" * number})
        ws.timeline.mark()
    page.goto(site.console_link)
    expect(page.locator(".item.turn")).to_be_visible()
    go(page, "Timeline")
    rows = page.get_by_role("link", name="dev.log")
    summary = page.get_by_text("5 changes to ignored files: dev.log")
    expect(summary).to_be_visible()
    expect(rows).to_have_count(0)
    summary.click()
    expect(rows).to_have_count(5)
    picture(page, "folded")
