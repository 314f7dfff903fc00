import pytest
from playwright.sync_api import sync_playwright

from tests.pages import WIDE
from tests.support import needs

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def chromium():
    program = needs("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def page(chromium):
    with chromium.new_context(viewport=WIDE) as context:
        faults = []
        context.on("weberror", lambda event: faults.append(event.error))
        context.on("dialog", faults.append)
        context.on("console", lambda line: "Security Policy" in line.text and faults.append(line))
        yield context.new_page()
    assert faults == []
