"""`juju stdio --find-root`, which a client starts for whichever project it has open."""

import json

import pytest

from tests.support import JUJU, Server

MODERN = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {"roots": {}},
}
READ = {"name": "read_files", "arguments": {"paths": ["a"]}}


class Silent(Server):
    """A client that has not said anything yet."""

    def __init__(self, project, cwd):
        self.process = project.popen([JUJU, "stdio", "--find-root"], cwd=cwd)
        self._buffer, self._id = bytearray(), 0


def started_in(project, cwd):
    return project.enter_context(Server([JUJU, "stdio", "--find-root"], cwd, project.popen))


@pytest.fixture
def roots(project, home):
    (folder := project.base / "my café").mkdir()
    (folder / "a").write_text("found")
    return {"roots": [{"uri": home.as_uri()}, {"uri": folder.as_uri()}]}


def test_in_a_subfolder_it_serves_the_repository(project):
    project.git_init({"a": "found", "sub/b": ""})
    assert "found" in str(started_in(project, project.root / "sub").call("read_files", paths=["a"]))


def test_in_a_broad_folder_it_starts_and_says_why_it_cannot_work(project, home):
    (home / "a").write_text("private")
    server = started_in(project, home)
    listed = server.request("tools/list")["result"]
    assert listed == started_in(project, project.root).request("tools/list")["result"]
    error = server.call("read_files", paths=["a"])["error"]
    assert (error["code"], "juju install" in error["recovery"]) == ("PATH_DENIED", True)


def test_broken_settings_do_not_keep_it_from_starting(project):
    project.configure("not toml")
    assert started_in(project, project.root).call("list_files")["error"]["code"] == "CONFIG_INVALID"


def test_it_asks_for_the_roots_after_a_handshake(project, roots):
    with Silent(project, "/") as server:
        hello = {"capabilities": {"roots": {}}, "clientInfo": {"name": "test", "version": "1"}}
        server.request("initialize", protocolVersion="2025-11-25", **hello)
        server.write(b'{"jsonrpc":"2.0","method":"notifications/initialized"}')
        server.send("tools/call", **READ)
        asked = server.read()
        assert asked["method"] == "roots/list"
        server.write(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": roots}).encode())
        assert "found" in str(server.read()["result"])
        assert "found" in str(server.request("tools/call", **READ)["result"])
        assert "my café" in project.juju("status", cwd=project.base / "my café").stdout


def test_it_asks_for_the_roots_in_the_stateless_protocol(project, roots):
    with Silent(project, "/") as server:
        asked = server.request("tools/call", **READ, _meta=MODERN)["result"]["inputRequests"]
        assert [each["method"] for each in asked.values()] == ["roots/list"]
        answers = dict.fromkeys(asked, roots)
        assert "found" in str(
            server.request("tools/call", **READ, inputResponses=answers, _meta=MODERN)["result"]
        )
