"""Registered servers. Most are real ty behind a script, which does first what it is told."""

import json
import sys
from contextlib import suppress

import pytest
from ty import find_ty_bin

from jujucore import JujuError
from jujucore.config import LanguageServer
from tests.killing import killed_after
from tests.support import eventually, needs, new_mark, refused, running
from tests.web import listening

# It pushes diagnostics only to a client that takes them. Their message is what it has been told.
PUSHING = r"""
import json, sys
def send(**message):
    body = json.dumps({"jsonrpc": "2.0", **message})
    print(f"Content-Length: {len(body)}\r\n\r\n{body}", end="", flush=True)
while header := sys.stdin.buffer.readline():
    sys.stdin.buffer.readline()
    got = json.loads(sys.stdin.buffer.read(int(header.split()[1])))
    if got.get("method") == "initialize":
        pushes = "publishDiagnostics" in got["params"]["capabilities"]["textDocument"]
        send(id=got["id"], result={"capabilities": {}})
    elif got.get("method") == "textDocument/didOpen":
        opened = got["params"]["textDocument"]
        send(id=1, method="workspace/workspaceFolders")
    elif "result" in got and pushes:
        told = f"{opened['languageId']} in {got['result'][0]['name']}"
        found = [{"range": {"start": {"line": 0, "character": 0}}, "message": told}]
        params = {"uri": opened["uri"], "diagnostics": found}
        send(method="textDocument/publishDiagnostics", params=params)
"""


def registered(project, script, unsandboxed=False):
    project.write({"a.py": "def f(): ...\nf()\n"})
    command = ("sh", "-c", f'{script}\nexec "$0" server', find_ty_bin())
    return {
        "language_servers": {
            "mine": LanguageServer(command=command, extensions=("PY",), unsandboxed=unsandboxed)
        }
    }


def count(ws):
    return len(ws.code.references("a.py", "f").locations)


@pytest.mark.parametrize("backend", ["bubblewrap", "landlock"])
def test_it_can_neither_write_the_workspace_nor_use_the_network(project, backend):
    asked = []
    port = project.enter_context(listening(lambda r: asked.append(r) or (200, [], b""))).server_port
    reach = f"{needs('bash')} -c 'printf \"GET / HTTP/1.0\\r\\n\\r\\n\" >/dev/tcp/127.0.0.1/{port}'"
    ws = project.sandboxed(backend, **registered(project, f"touch planted; rm a.py; {reach}"))
    assert (ws.code.references("a.py", "f").engine, list(project.files()), asked) == (
        "mine",
        ["a.py"],
        [],
    )


def test_one_that_pushes_diagnostics_is_told_what_the_protocol_promises(project):
    project.write({"a.kt": "", "b.sh": ""})
    command = (sys.executable, "-c", PUSHING)
    server = LanguageServer(command=command, extensions=(".kt", ".sh"), unsandboxed=True)
    found = project.open(sandbox="off", language_servers={"mine": server}).code.diagnostics()
    assert [d.message for d in found.diagnostics] == ["kotlin in project", "shellscript in project"]


def test_without_a_sandbox_it_starts_only_if_the_owner_says_so(project):
    found = project.open(sandbox="off", **registered(project, "touch ran")).code.references(
        "a.py", "f"
    )
    assert (found.engine, "unsandboxed" in found.warnings[0], "ran" in project.files()) == (
        "syntax",
        True,
        False,
    )
    assert count(project.open(sandbox="off", **registered(project, "touch ran", True))) == 2
    assert "ran" in project.files()


@pytest.mark.parametrize("backend", ["bubblewrap", "none"])
def test_one_that_hangs_is_ended_and_the_next_call_starts_afresh(project, backend):
    mark = new_mark()
    settings = registered(project, f"[ -e hang ] && sleep {mark}", True)
    project.write({"hang": ""})
    ws = project.sandboxed(backend, limits={"language_server_ms": 500}, **settings)
    with refused("TIMEOUT"):
        count(ws)
    assert eventually(lambda: not running(mark))
    (project.root / "hang").unlink()

    def answers():
        with suppress(JujuError):  # On a busy machine, a start can take that long too.
            return count(ws) == 2

    assert eventually(answers)


@pytest.mark.parametrize("first", ["exit", "printf 'nonsense\\r\\n\\r\\n'; exec cat"])
def test_one_that_dies_gets_a_second_try_and_no_third(project, first):
    once = registered(project, f"[ -e tried ] || {{ touch tried; {first}; }}", True)
    assert count(project.open(sandbox="off", **once)) == 2
    with refused("IO_ERROR", "mine ended"):
        count(project.open(sandbox="off", **registered(project, first, True)))


def test_it_ends_when_idle_when_closed_and_when_juju_is_killed(project):
    mark = new_mark()
    settings = registered(project, f"sleep {mark} >/dev/null </dev/null &", True)
    ws = project.open(limits={"language_server_idle_ms": 700}, **settings)
    assert (count(ws), eventually(lambda: not running(mark))) == (2, True)
    ws = project.open(**settings)
    assert (count(ws), running(mark)) == (2, 1)
    ws.close()
    assert eventually(lambda: not running(mark))

    command = list(settings["language_servers"]["mine"].command)
    project.configure(
        f"[languageServers.mine]\ncommand = {json.dumps(command)}\n"
        "extensions = ['.py']\nunsandboxed = true"
    )
    with killed_after(project, "ws.code.references('a.py', 'f')"):
        assert running(mark) == 1
    assert eventually(lambda: not running(mark))
