"""Real Chromium, on the tests' own servers. JUJU_SCREENSHOTS names a folder for pictures."""

import base64
import json
import os
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters

from jujucore import Toolbox
from jujucore.process.keeper import descendants
from jujucore.web.browser import Move
from tests.support import JUJU, Project, Tools, eventually, needs, refused
from tests.web import certificate, listening

pytestmark = [pytest.mark.programs, pytest.mark.xdist_group("browser")]

PASSWORD = "c0rrect h&rse"
FORM = """<title>Form</title><form action=/done>
<label>User <input name=user></label> <label>Key <input name=key type=password></label>
<select name=size aria-label=Size><option>S<option>L</select></form>
<button onclick="document.forms[0].key.type = 'text'">Show</button>
<button onclick="document.title = confirm('Sure?')">Ask</button>
<button onclick="document.forms[0].submit()">Go</button>
<button onclick="window.open('/done')">Go</button>
<a href=/done download>Save</a><p style="height: 3000px"></p>
<script>onscroll = () => document.title = `At ${scrollY}`</script>"""
LEAKY = """<iframe src=OTHER/frame></iframe><img src=/out><script>
const failed = name => () => document.body.append(` ${name} failed.`);
fetch("OTHER/fetch").catch(failed("fetch"));
new WebSocket("OTHER/socket".replace("http", "ws")).onerror = failed("socket");
navigator.serviceWorker.onmessage = failed("worker");
navigator.serviceWorker.register("/worker.js");
const peer = new RTCPeerConnection({iceServers: [{urls: "stun:127.0.0.1:UDP"}]});
peer.onicecandidate = event => event.candidate || failed("peer")();
peer.createDataChannel(""); peer.setLocalDescription();
</script><button onclick="window.open('OTHER/popup')">Pop</button><a href=file:///>File</a>"""
WORKER = """oninstall = event => event.waitUntil(fetch("OTHER/worker").catch(async () =>
    (await clients.matchAll({includeUncontrolled: true})).forEach(page => page.postMessage(0))))"""


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """One browser for the tests that leave it alive."""
    needs("chromium")
    with Project(tmp_path_factory.mktemp("browser")) as project:
        project.ws = project.open(features=("browser",), limits={"browser_pages": 2})
        project.tools = Tools(Toolbox(project.ws, trust="trusted"))
        yield project


def serving(project, pages, tls=None):
    def answer(request):
        server.seen.append(request.path)
        page = pages.get(path := request.path.partition("?")[0], "<h1>Done</h1>")
        if page.startswith("http"):
            return 302, [("Location", page)], b""
        kind = "text/javascript" if path.endswith(".js") else "text/html"
        return 404 if path == "/missing" else 200, [("Content-Type", kind)], page.encode()

    server = project.enter_context(listening(answer, tls))
    server.seen = []
    return server


def ref(seen, label):
    return re.search(rf"{label}.*?\[ref=(\w+)\]", seen["snapshot"])[1]


def keep(name, picture):
    assert picture.startswith(b"\x89PNG")
    if folder := os.environ.get("JUJU_SCREENSHOTS"):
        Path(folder, f"{name}.png").write_bytes(picture)


class Visit:
    def __init__(self, tools, url):
        self.tools, self.steps = tools, []
        self.seen = tools.ok("browser_open", url=url)

    def args(self, action, label=None, **more):
        more |= {"ref": ref(self.seen, label)} if label else {}
        return {"observationId": self.seen["observationId"], "action": action, **more}

    def do(self, *what, **more):
        self.steps.append({"tool": "browser_action", "args": self.args(*what, **more)})
        self.seen = self.tools.ok("browser_action", **self.steps[-1]["args"])
        return self.seen

    def error(self, *what, **more):
        return self.tools.error("browser_action", **self.args(*what, **more))


def test_each_action_acts_on_the_latest_observation(shared):
    bodiless = "<body><script>document.body.remove()</script>"
    server = serving(shared, {"/": FORM + "<img src=/missing>", "/bodiless": bodiless})
    visit = Visit(shared.tools, server.url)
    assert f"GET {server.url}/missing: 404" in visit.seen["failedRequests"]
    stale = visit.args("click", "Ask")
    assert visit.do("click", "Ask")["dialogs"] == ["confirm (dismissed): Sure?"]
    assert shared.tools.error("browser_action", **stale).code == "FILE_CHANGED"
    with ThreadPoolExecutor() as pool:
        assert pool.submit(visit.do, "click", "Ask", acceptDialog=True).result()["title"] == "true"
    for error, code in [
        (visit.error("click"), "INVALID_INPUT"),
        (visit.error("click", role="button", name="Go"), "INVALID_INPUT"),
        (visit.error("click", ref="e999"), "NOT_FOUND"),
        (visit.error("navigate", url="file:///"), "INVALID_INPUT"),
    ]:
        assert error.code == code
    assert "Downloads are off" in visit.do("click", "Save")["failedRequests"][0]
    assert visit.do("click", role="button", name="Go", nth=2)["pagesBehind"] == [f"{server.url}/"]
    assert visit.do("close_popup")["pagesBehind"] == []
    assert visit.do("scroll", pixels=500)["title"] == "At 500"
    stranger = Tools(Toolbox(shared.ws, principal="other", trust="trusted"))
    assert stranger.error("browser_action", **visit.args("wait")).code == "NOT_FOUND"
    assert shared.tools.call("browser_observe", maxBytes=1000, screenshot=False).truncated
    assert shared.tools.ok("browser_open", url=f"{server.url}/bodiless")["snapshot"] == ""


def test_no_request_leaves_the_allowed_origins(shared):
    other = shared.enter_context(socket.create_server(("127.0.0.1", 0)))
    udp = shared.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    udp.bind(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{other.getsockname()[1]}"
    pages = {"/": LEAKY.replace("UDP", str(udp.getsockname()[1])), "/worker.js": WORKER}
    pages = {path: page.replace("OTHER", url) for path, page in pages.items()}
    server = serving(shared, pages | {"/out": f"{url}/redirect"})
    assert shared.tools.error("browser_open", url=f"{server.url}/out").code == "FORBIDDEN"
    visit = Visit(shared.tools, server.url)
    failures = list(visit.seen["failedRequests"])
    for name in ("fetch", "socket", "worker", "peer"):
        if f"{name} failed" not in visit.seen["snapshot"]:
            failures += visit.do("wait", text=f"{name} failed")["failedRequests"]
    assert visit.do("click", "File")["url"] == f"{server.url}/"
    for path in ("frame", "redirect", "fetch", "socket"):
        assert f"/{path}: {url} is not an allowed origin." in "\n".join(failures)
    assert visit.error("navigate", url=url).code == "FORBIDDEN"
    # It goes last, since a pop-up that comes late makes the observation stale.
    assert visit.do("click", "Pop")["url"] == f"{server.url}/"
    other.setblocking(False)
    for arrival in (other.accept, lambda: udp.recv(1, socket.MSG_DONTWAIT)):
        with pytest.raises(BlockingIOError):
            arrival()


def test_an_origin_that_was_opened_may_be_reached_and_popups_are_bounded(shared):
    api = serving(shared, {})
    script = f"new WebSocket('{api.url.replace('http', 'ws')}/socket'); open('/a'); open('/b')"
    app = serving(shared, {"/": f"<script>{script}</script>"})
    shared.tools.ok("browser_open", url=api.url)
    visit = Visit(shared.tools, app.url)
    assert eventually(lambda: "/socket" in api.seen)
    failures = visit.seen["failedRequests"]

    def is_closed():
        failures.extend(shared.tools.ok("browser_observe", screenshot=False)["failedRequests"])
        return "browserPages" in "".join(failures)

    assert eventually(is_closed)


def test_a_demonstration_is_replayed_under_approval_and_no_password_is_kept(shared):
    server, tools = serving(shared, {"/": FORM}), shared.tools
    visit = Visit(tools, server.url)
    visit.do("type", 'textbox "User"', text="ann")
    visit.steps[0]["args"]["text"] = "{{user}}"
    typed = visit.do("type", 'textbox "Key"', text=PASSWORD, idempotencyKey="typed")
    assert re.search(r'textbox "Key".*: \[secret\]', typed["snapshot"])
    assert "key by key" in visit.error("key", key="x").message
    visit.do("select", "Size", text="L")
    assert "c0rrect" not in json.dumps(visit.do("click", "Show"))
    keep("revealed", tools.call("browser_observe").media.data)
    visit.seen = tools.ok("browser_observe", screenshot=False)
    assert visit.do("click", "Go")["url"] == f"{server.url}/done?user=ann&key=[secret]&size=L"
    del visit.steps[3]
    saved = tools.ok("workflow_save", name="log in", steps=visit.steps)
    assert saved["parameters"] == ["user", "password"]
    assert saved["steps"][3]["args"] == {
        "action": "click",
        "role": "button",
        "name": "Go",
        "nth": 1,
    }

    def step(number, seen):
        values = {"user": "bob", "password": "an0ther one"}
        here = seen["observationId"]
        return {"name": "log in", "step": number, "observationId": here, "parameters": values}

    assert tools.error("workflow_step", **step(1, visit.seen)).code == "NOT_FOUND"
    seen, careful = tools.ok("browser_open", url=server.url), Tools(Toolbox(shared.ws))
    for number in (1, 2, 3, 4):
        asked = careful.error("workflow_step", **step(number, seen))
        approval = shared.ws.policy.approve(asked.detail["approvalId"])
        assert ("text: [secret]" in approval.preview) == (number == 2)
        replayed = careful.ok("workflow_step", **step(number, seen))
        seen = replayed["result"]
    assert replayed["nextStep"] is None
    assert "/done?user=bob&key=an0ther+one&size=L" in server.seen
    stored = b"".join(path.read_bytes() for path in shared.state.glob("juju.sqlite*"))
    assert b"{{password}}" in stored
    assert not re.search(b"c0rrect|an0ther", stored)


def test_a_step_that_was_saved_anew_needs_approval_and_closing_does_not(shared):
    seen = shared.tools.ok("browser_open", url=serving(shared, {"/": FORM}).url)
    careful, asked = Tools(Toolbox(shared.ws)), {"observationId": seen["observationId"]}
    for name in ("Show", "Ask"):
        args = {"action": "click", "role": "button", "name": name}
        careful.ok("workflow_save", name="w", steps=[{"tool": "browser_action", "args": args}])
        error = careful.error("workflow_step", name="w", step=1, **asked)
        assert error.code == "APPROVAL_REQUIRED"
        shared.ws.policy.approve(error.detail["approvalId"])
    assert [careful.ok("browser_close")["wasOpen"] for _ in range(2)] == [True, False]


def test_a_page_that_loops_ends_in_a_typed_error_and_leaves_no_process(project):
    needs("chromium")
    server = serving(project, {"/": "<button onclick='for (;;);'>Loop</button>"})
    ws, before = project.open(features=("browser",)), set(descendants(os.getpid()))
    seen = (browser := ws.browser).open(server.url)
    # Only now, so that a busy machine has time to load the page.
    object.__setattr__(ws.installation.settings.limits, "browser_step_ms", 600)
    started = set(descendants(os.getpid())) - before
    with refused("TIMEOUT", "browserStepMs"):
        browser.act(seen.observation_id, Move(action="click", role="button", name="Loop"))
    assert eventually(lambda: not alive(started))
    with refused("NOT_FOUND", "No browser"):
        browser.observe()


def test_a_certificate_that_nobody_vouches_for_does_only_on_loopback(project, monkeypatch):
    needs("chromium")
    server = serving(project, {}, certificate(project.base / "own.pem"))
    wiki, resolve = f"https://wiki.invalid:{server.server_port}", socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *a, **k: resolve("127.0.0.1", *a, **k))
    browser = project.open(features=("browser",), web_origins=(wiki,)).browser
    assert '"Done"' in browser.open(server.url).snapshot
    with refused("IO_ERROR", "ERR_CERT_") as refusal:
        browser.open(f"{wiki}/page")
    assert "certificate" in refusal.value.recovery
    assert "/page" not in server.seen


def test_an_idle_browser_ends(project):
    needs("chromium")
    browser = project.open(features=("browser",), limits={"browser_idle_ms": 300}).browser
    before = set(descendants(os.getpid()))
    browser.open(serving(project, {}).url)
    assert eventually(lambda: set(descendants(os.getpid())) <= before)
    assert not browser.end()


def test_setup_says_what_is_missing(project):
    project.configure('browserProgram = "/nowhere/chromium"')
    done = project.juju("setup", "browser")
    assert (done.returncode, "install Chromium" in done.stderr) == (1, True)


def alive(pids):
    argv = [needs("ps"), "-o", "stat=", "-p", ",".join(map(str, pids))]
    states = subprocess.run(argv, capture_output=True, text=True).stdout.split()
    return [state for state in states if state[0] != "Z"]


def test_a_client_mends_a_page_and_the_browser_dies_with_the_server(project):
    needs("chromium")
    project.configure('features = ["browser"]')
    page = "<h1>Shop</h1><button id=buy>Buy</button><script src=app.js></script>"
    script = "bye.onclick = () => document.body.append('Thank you');"
    project.write({"index.html": page, "app.js": script})
    os.utime(project.root / "app.js", (0, 0))  # A cache would now keep it for years.
    policy = project.open().policy
    server = StdioServerParameters(
        command=JUJU, args=["stdio"], cwd=project.root, env=dict(os.environ)
    )

    async def main():
        before = set(descendants(os.getpid()))
        async with Client(server) as client:

            async def call(tool, /, *, asks=True, **arguments):
                result = await client.call_tool(tool, arguments)
                if asks:
                    error = json.loads(result.content[0].text)["error"]
                    assert error["code"] == "APPROVAL_REQUIRED", error
                    policy.approve(error["detail"]["approvalId"])
                    result = await client.call_tool(tool, arguments)
                assert not result.is_error, result.content[0].text
                for image in result.content[1:]:
                    keep("shop", pictures.setdefault(tool, base64.b64decode(image.data)))
                return json.loads(result.content[0].text)["data"]

            argv = ["-m", "http.server", "-b", "127.0.0.1", "0"]
            job = await call(
                "exec_command", program=sys.executable, args=argv, waitMs=0, network=True
            )
            job = await call("job_wait", asks=False, jobId=job["jobId"], until="Serving HTTP")
            seen = await call("browser_open", url=re.search(r"http://[\d.:]+", job["stdout"])[0])
            assert re.search(r"(?s)bye is not defined.*app\.js:1", seen["consoleErrors"][0])
            await call("edit_file", path="app.js", find="bye", replace="buy")
            here = {"observationId": seen["observationId"]}
            seen = await call("browser_action", **here, action="navigate")
            assert seen["consoleErrors"] == []
            click = {"observationId": seen["observationId"], "action": "click"}
            seen = await call("browser_action", **(click := click | {"ref": ref(seen, "Buy")}))
            assert "Thank you" in seen["snapshot"]
            steps = [{"tool": "browser_action", "args": click}]
            await call("workflow_save", asks=False, name="buy", steps=steps)
            (found,) = (await call("workflow_search", asks=False, query="buy"))["workflows"]
            here = {"observationId": seen["observationId"]}
            await call("workflow_step", name=found["name"], step=1, **here)
            assert (await call("browser_observe"))["snapshot"].count("Thank you") == 2

            started = [pid for pid in descendants(os.getpid()) if pid not in before]
            assert len(started) > 5
            os.kill(started[0], 9)
            assert eventually(lambda: not alive(started))

    pictures = {}
    anyio.run(main)
    assert list(pictures) == ["browser_observe"]
