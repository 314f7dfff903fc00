import base64
import json
import os
import signal
import subprocess

import anyio
import pytest
from mcp import Client, StdioServerParameters

from tests.support import JUJU, PNG, eventually, new_mark, running

SHORT_WAITS = {
    "jujustdio.server._LAST_CALLS_SECONDS": 0.05,
    "jujustdio.writer._PATIENCE_SECONDS": 0.1,
}


@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
def test_the_sdks_client_in_both_eras(project, mode, version):
    project.write({"a": "é\n", "a.png": PNG})
    project.configure("[limits]\nmessageBytes = 100_000")
    server = StdioServerParameters(
        command=JUJU, args=["stdio"], cwd=project.root, env=dict(os.environ)
    )

    async def main():
        async with Client(server, mode=mode) as client:
            assert client.protocol_version == version
            assert "project_overview" in client.instructions
            assert (await client.list_tools()).tools[0].name == "project_overview"

            read = await client.call_tool("read_files", {"paths": ["a"]})
            assert json.loads(read.content[0].text) == read.structured_content
            assert '"content":"é\\n"' in read.content[0].text

            for content, code in [("", "APPROVAL_REQUIRED"), ("x" * 300_000, "LIMIT_EXCEEDED")]:
                failed = await client.call_tool("write_file", {"path": "b", "content": content})
                assert (failed.is_error, failed.structured_content["error"]["code"]) == (True, code)

            image = await client.call_tool("read_image", {"path": "a.png"})
            assert image.structured_content is None
            assert json.loads(image.content[0].text)["data"]["path"] == "a.png"
            assert base64.b64decode(image.content[1].data) == PNG

    anyio.run(main)


def test_calls_piped_in_are_answered_and_stdout_holds_nothing_else(project):
    project.configure('toolSurface = "compact"')
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "a", "version": "1"},
    }
    run = {
        "name": "juju_run",
        "arguments": {"action": "run_command", "args": {"command": "cat; echo hi"}},
    }
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": run},
    ]
    lines = "\r\n".join(json.dumps({"jsonrpc": "2.0", **message}) for message in messages)
    done = project.juju("stdio", "--bypass", stdin=lines)
    answers = [json.loads(line) for line in done.stdout.split("\n")[:-1]]
    assert (done.returncode, [answer["id"] for answer in answers]) == (0, [1, 2])
    assert answers[1]["result"]["structuredContent"]["data"]["stdout"] == "hi\n"
    assert "compact surface, " in done.stderr
    assert " bytes; trust trusted" in done.stderr
    assert project.open().policy.trust == "inspect"


def test_input_that_is_not_a_pipe(project):
    done = subprocess.run(
        [JUJU, "stdio"], cwd=project.root, stdin=subprocess.DEVNULL, capture_output=True
    )
    assert (done.returncode, done.stdout) == (0, b"")


def test_bad_messages_change_nothing_and_never_end_the_server(project):
    project.configure("[limits]\nmessageBytes = 100_000")
    server = project.serve("--trust", "trusted")

    def write_file(content):
        params = b'{"name":"write_file","arguments":{"path":"a","id":5,"content":"%b"}}' % content
        server.write(b'{"method":"tools/call","params":%b,"jsonrpc":"2.0","id":"last"}' % params)
        answer = server.read()
        assert answer["id"] == "last"
        return answer["result"]["structuredContent"]["error"]["code"]

    assert write_file(b"x" * 3_000_000) == "LIMIT_EXCEEDED"
    assert write_file(b"\xff") == write_file(rb"\ud800") == "INVALID_INPUT"
    server.write(b"x" * 200_000)
    assert "messageBytes" in server.read()["error"]["message"]
    for junk, code in [(b"{", -32700), (b"[1]", -32600), (b"null", -32600), (b"{}", -32600)]:
        server.write(b"\n" + junk)
        answer = server.read()
        assert (answer["id"], answer["error"]["code"]) == (None, code)
    assert server.request("tools/list", cursor="made-up")["error"]["code"] == -32602
    assert server.request("no/such/method")["error"]["code"] == -32601
    assert project.files() == {}
    assert server.call("write_file", path="a", content="😀")["ok"]


@pytest.mark.parametrize("ending", ["stdin closes", "SIGTERM", "the client is gone"])
def test_the_end_is_clean_and_takes_the_jobs_along(project, ending):
    project.constants = SHORT_WAITS
    server = project.serve("--trust", "trusted")
    command = {"command": f"sleep {(mark := new_mark())}"}
    server.send("tools/call", name="run_command", arguments=command)
    assert eventually(lambda: running(mark))
    if ending == "SIGTERM":
        server.process.send_signal(signal.SIGTERM)
    else:
        if ending == "the client is gone":
            server.process.stdout.close()
        server.process.stdin.close()
    assert server.process.wait(25) == 0
    assert b"Traceback" not in server.process.stderr.read()
    assert not running(mark)


@pytest.mark.parametrize("ending", ["stdin closes", "SIGTERM"])
def test_a_client_that_has_stopped_reading_does_not_hold_up_the_end(project, ending):
    project.constants = SHORT_WAITS
    project.write({"big": "x" * 500_000})
    server = project.serve()
    server.send("tools/call", name="read_files", arguments={"paths": "big", "maxBytes": 10**6})
    assert server.process.stdout.read(1)
    server.process.terminate() if ending == "SIGTERM" else server.process.stdin.close()
    assert server.process.wait(25) == 0
