"""Helpers for the pages in Chromium. JUJU_SCREENSHOTS names a folder for pictures."""

import os
import time

from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)>"
SOURCE = "def total(prices):\n    return sum(prices[1:])\n"
WIDE = {"width": 1100, "height": 720}

expect.set_options(timeout=20_000)


def picture(page, name):
    """Save the screen in both schemes, wide and narrow."""
    if not (folder := os.environ.get("JUJU_SCREENSHOTS")):
        return
    for width in (360, 800, WIDE["width"]):
        page.set_viewport_size(WIDE | {"width": width})
        for scheme in ("dark", "light"):
            page.emulate_media(color_scheme=scheme)
            page.screenshot(path=f"{folder}/{name}-{width}-{scheme}.png", full_page=True)


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def go(page, link, section=None):
    page.get_by_role("link", name=link).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(section or link)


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


def notice(page):
    return expect(page.get_by_role("status"))


def enter(within, **texts):
    for label, text in texts.items():
        within.get_by_label(label, exact=True).fill(text)


def selected_after(page, locator, wait):
    """Select an element's text, call `wait`, and give what is selected then."""
    locator.evaluate("node => getSelection().selectAllChildren(node)")
    wait()
    return page.evaluate("getSelection().toString()")
