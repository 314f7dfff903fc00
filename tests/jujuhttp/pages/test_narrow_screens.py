"""The sections on a phone and a tablet, in real Chromium."""

import pytest
from playwright.sync_api import expect

from tests.pages import go, picture

pytestmark = pytest.mark.programs

# The texts that are broken into lines of only a few letters.
SQUEEZED = """() => [...document.querySelectorAll("main :is(code, bdi, h2, td, span, p, button)")]
    .filter((node) => node.textContent.length > 8 && node.checkVisibility())
    .filter((node) => node.getBoundingClientRect().width < 45)
    .map((node) => node.textContent)"""


def test_rows_wrap_and_nothing_scrolls_sideways(project, site, page):
    long = "a-rather-long-name-" * 5
    registered = site.register(client_name=long).json()["client_id"]
    login = site.login(registered)
    site.access.grants.add(project.root, registered, reason=long)
    asked = login.call("run_command", command=f"echo {long}")["error"]["detail"]["approvalId"]
    project.open().policy.approve(asked, always=True)
    for command in (f"echo {long}", f"ls {long}"):
        login.call("run_command", command=command)
    site.begin(registered)
    page.goto(site.console_link)
    for section in ("Jobs", "Audit", "Clients", "Grants", "Settings", "Inbox"):
        go(page, section)
        expect(page.locator("main")).to_contain_text(long)
        for width in (360, 600, 740, 800):
            page.set_viewport_size({"width": width, "height": 720})
            assert (section, page.evaluate("document.documentElement.scrollWidth")) == (
                section,
                width,
            )
            assert (section, width, page.evaluate(SQUEEZED)) == (section, width, [])
        picture(page, f"long-{section.lower()}")
