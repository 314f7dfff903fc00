"""`juju console` where no HTTP server serves the project."""

import json
from urllib.parse import urlsplit

import pytest

from jujucore.web import is_served
from tests.support import JUJU, eventually
from tests.web import Site, browser


@pytest.fixture(autouse=True)
def _no_console_is_left(project):
    yield
    project.juju("kill")


def servers(project):
    found = json.loads(project.juju("status", "--json").stdout)
    return sorted((each["transport"], each["root"], each.get("url")) for each in found)


def client(project, link):
    base, _, capability = link.strip().partition("#")
    headers = {"Authorization": f"Bearer {capability}"}
    return project.enter_context(browser(base_url=base, headers=headers))


def test_it_starts_once_for_the_project_under_the_same_guards_and_is_stopped(project):
    project.git_init({"src/a.py": ""})
    inside = project.root / "src"
    first = project.juju("console", cwd=inside).stdout
    (second,) = json.loads(project.juju("console", "--json").stdout)
    assert (first != second, urlsplit(first).netloc) == (True, urlsplit(second).netloc)
    assert servers(project) == [("console", str(project.root), None)]
    assert is_served(project.state, urlsplit(first).port)

    page = client(project, first)
    state = page.get("/api/state").json()
    assert (state["root"], state["url"]) == (str(project.root), None)
    for header, status in [
        ({"Authorization": "Bearer x"}, 401),
        ({"X-Forwarded-For": "192.0.2.1"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Host": "other.example"}, 421),
    ]:
        assert page.get("/api/timeline/entries", headers=header).status_code == status
    assert page.post("/mcp").status_code == 404
    here = {name: state[name] for name in ("workspaceId", "workspaceEpoch")}
    assert page.post("/api/switch", json=here | {"value": str(inside)}).status_code == 400
    assert project.juju("switch", str(inside)).returncode == 1

    assert project.juju("stop", cwd=inside).returncode == 0
    assert servers(project) == []


def test_it_answers_a_stdio_servers_request_and_not_with_another_folders_console(project):
    (other := project.base / "other").mkdir()
    site = Site.in_process(project, "--root", str(other), popen=project.popen)
    stdio = project.serve()
    assert not stdio.call("write_file", path="a", content="1")["ok"]
    process = project.enter_context(
        project.popen([JUJU, "console", "--until-idle"], cwd=project.root)
    )
    project.callback(process.terminate)
    assert eventually(lambda: len(servers(project)) == 3)
    page = client(project, project.juju("console").stdout)
    state = page.get("/api/state").json()
    order = {name: state[name] for name in ("workspaceId", "workspaceEpoch")}
    page.post("/api/approve", json=order | {"id": state["approvals"][0]["approvalId"]})
    assert stdio.call("write_file", path="a", content="1")["ok"]
    (other / "below").mkdir()
    for folder in (other / "below", "/"):
        link = project.juju("console", cwd=folder).stdout
        assert urlsplit(link).netloc == urlsplit(site.console_link).netloc


def test_it_ends_when_no_page_calls(project):
    project.constants = {"jujucore.host.lifetime._IDLE_SECONDS": 0}
    done = project.juju("console", "--until-idle")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_folder_that_cannot_be_a_workspace_is_refused_with_the_reason(project, home):
    done = project.juju("console", cwd=home)
    assert (done.returncode, "--allow-unsafe-root" in done.stderr) == (1, True)
