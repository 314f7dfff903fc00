"""The Audit section, in real Chromium."""

import pytest
from playwright.sync_api import expect

from tests.pages import MARKUP, enter, go, picture

pytestmark = pytest.mark.programs


def test_a_refused_call_is_found_and_rows_lead_to_the_approval_job_and_point(project, site, page):
    login, rows = site.login(), page.locator("tbody tr")
    command = f"echo '{MARKUP}' >made"
    asked = login.call("run_command", command=command)["error"]["detail"]["approvalId"]
    project.open().policy.approve(asked)
    job = login.call("run_command", command=command)["data"]
    login.call("read_files", paths=[".env"])
    page.goto(site.console_link)
    go(page, "Audit")
    expect(rows.first).to_contain_text(".env")
    picture(page, "audit-rows")

    for outcome, text in {"denied": "read_files .env", "waited": f"run_command {command}"}.items():
        page.get_by_label("Outcome", exact=True).select_option(outcome)
        expect(rows).to_have_count(1)
        expect(rows).to_contain_text(f"{text}{outcome}")
    page.get_by_label("Outcome", exact=True).select_option("succeeded")
    enter(page, Search="MADE")
    expect(rows.locator("strong")).to_have_text(["run_command", "approve"])
    expect(page.get_by_label("Search")).to_be_focused()
    point = rows.first.get_by_role("link", name="Point")
    expect(point).to_have_attribute("href", f"#timeline/{job['changesetId']}")
    rows.first.get_by_role("link", name="Approval").click()
    expect(page.get_by_role("article")).to_contain_text(f"used{asked}")
    page.go_back()
    expect(page.get_by_label("Search")).to_have_value("MADE")
    rows.first.get_by_role("link", name="Job").click()
    expect(page.locator(".command")).to_have_text(command)
