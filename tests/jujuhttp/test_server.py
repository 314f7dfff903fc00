import json
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import JUJU, eventually, new_mark, refused, running
from tests.web import MCP_HEADERS, Site, browser

PUBLIC = "https://juju.example.com"
ROUTES = ["/mcp", "/healthz", "/ready", "/authorize", "/token", "/.well-known/jwks.json", "/none"]
WAIT = "until [ -e go ]; do sleep 0.01; done"


def send_raw(site, token, length, body=b""):
    headers = MCP_HEADERS | {"Host": f"127.0.0.1:{site.port}", "Content-Length": length}
    lines = [f"{name}: {value}" for name, value in headers.items()]
    lines = ["POST /mcp HTTP/1.1", *lines, f"Authorization: Bearer {token}", "", ""]
    connection = socket.create_connection(("127.0.0.1", site.port), 30)
    connection.sendall("\r\n".join(lines).encode() + body)
    return connection


def test_bare_juju_serves_with_a_banner_and_a_second_finds_the_port_busy(project):
    site = Site.in_process(project, "--trust", "edit")
    sandbox = project.open().jobs.sandbox.backend
    assert all(fact in site.banner for fact in (f"{site.url}/mcp", "Trust    edit", sandbox))
    tools = site.post(site.login().token).json()["result"]["tools"]
    assert tools[0]["name"] == "juju_project"
    second = project.juju("start", "--port", str(site.port))
    assert (second.returncode, f"Port {site.port} is in use." in second.stderr) == (1, True)


def test_two_servers_need_no_port_for_their_consoles(project):
    links = set()
    for _ in range(2):
        argv = [JUJU, "--port", "0"]
        process = subprocess.Popen(argv, cwd=project.root, stderr=subprocess.PIPE, text=True)
        project.enter_context(process)
        project.callback(process.terminate)
        links.add(next(line for line in process.stderr if "Console" in line).partition("#")[0])
    assert len(links) == 2


def test_under_nohup_it_outlives_a_hang_up_and_its_log_has_no_capability(project):
    argv, log = ["nohup", JUJU, "--port", "0", "--console-port", "0"], project.root / "nohup.out"
    with log.open("w") as file:
        process = subprocess.Popen(argv, cwd=project.root, stdout=file, stderr=file)
    project.enter_context(process)
    project.callback(process.terminate)
    assert eventually(lambda: "Console" in log.read_text())
    assert ("#" in log.read_text(), "juju console" in log.read_text()) == (False, True)
    process.send_signal(signal.SIGHUP)
    link = project.juju("console").stdout.strip()
    with browser() as owner:
        assert owner.get(link).status_code == 200


def test_a_bad_public_url_in_the_settings_names_their_file(project):
    with refused("CONFIG_INVALID", "config.toml"):
        _ = project.open(public_url="http://plain.example").installation.access.public_url


def test_health_reveals_nothing(site):
    for path in ("/healthz", "/ready"):
        answer = site.http.get(path)
        assert (answer.json(), answer.headers.get("Server")) == ({"ok": True}, None)


def test_it_is_alive_but_not_ready_while_its_folder_is_gone(project, site):
    moved = project.root.rename(project.base / "moved")
    project.root.mkdir()
    assert [site.http.get(path).status_code for path in ("/healthz", "/ready")] == [200, 503]
    assert site.order("switch", value=str(moved)).status_code == 200
    assert site.http.get("/ready").status_code == 200


def test_a_client_is_told_that_the_state_folder_is_gone(project, site):
    token = site.login().token
    project.state.rename(project.base / "old")
    answer = site.post(token)
    assert (answer.status_code, site.http.get("/ready").status_code) == (503, 503)
    assert "restart the JUJU server" in answer.json()["error_description"]
    (project.base / "old").rename(project.state)
    assert site.post(token).status_code == 200


def test_what_is_forwarded_is_locked_out_until_there_is_a_public_url(site):
    token = site.login().token
    for header in ("X-Forwarded-For", "X-Forwarded-Host", "Forwarded", "CF-Connecting-IP"):
        answers = [site.http.get(path, headers={header: "x"}) for path in ROUTES]
        answers.append(site.post(token, headers={header: "x", "Host": "tunnel.example"}))
        assert {(a.status_code, a.json()["error"]) for a in answers} == {(401, "setup_required")}
        assert {a.json()["code"] for a in answers} == {"AUTH_REQUIRED"}


def test_one_guard_covers_every_route_and_no_header_sets_the_issuer(project):
    site = Site.in_thread(project, public_url=f"{PUBLIC}/mcp/")
    for header, status in [
        ({"Host": "other.example"}, 421),
        ({"Host": "juju.example.com.other.example"}, 421),
        ({"Host": "127.0.0.1:1"}, 421),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
    ]:
        assert {site.http.get(path, headers=header).status_code for path in ROUTES} == {status}
    for header in ({}, {"Host": "juju.example.com"}, {"X-Forwarded-Host": "other.example"}):
        answer = site.http.get("/.well-known/oauth-authorization-server", headers=header)
        assert answer.json()["issuer"] == PUBLIC
    client_id = site.register().json()["client_id"]
    for by_tunnel in ({"Host": "juju.example.com"}, {"X-Forwarded-Proto": "https"}):
        site.http.headers = by_tunnel
        cookie = site.begin(client_id).headers["Set-Cookie"]
        assert all(attribute in cookie for attribute in ("Secure", "HttpOnly", "SameSite=lax"))


@pytest.mark.parametrize("origin", ["https://claude.ai", "https://chatgpt.com"])
def test_a_vendors_connector_may_log_in_and_needs_its_token(site, origin):
    headers, token = {"Origin": origin}, site.login().token
    unknown = site.http.post("/mcp", headers=headers)
    assert unknown.status_code == 401
    assert "resource_metadata" in unknown.headers["WWW-Authenticate"]
    assert site.post("made-up", headers=headers).status_code == 401
    known = site.post(token, headers=headers)
    assert (known.status_code, "Access-Control-Allow-Origin" in known.headers) == (200, False)
    assert site.post(token, headers={"Origin": f"{origin}.example"}).status_code == 403
    assert site.console.get("/api/state", headers=headers).status_code == 403


def test_a_cursor_for_the_list_of_tools_is_refused(site):
    assert site.post(site.login().token, cursor="made-up").json()["error"]["code"] == -32602


def test_a_page_that_the_owner_allows_may_call(project):
    origin = "https://inspector.example"
    site = Site.in_thread(project, settings={"allowed_origins": (origin,)})
    asking = {"Origin": origin, "Access-Control-Request-Method": "POST"}
    answers = [site.http.options("/mcp", headers=asking)]
    answers.append(site.post(site.login().token, headers={"Origin": origin}))
    for answer in answers:
        assert (answer.status_code, answer.headers["Access-Control-Allow-Origin"]) == (200, origin)


def test_a_login_holds_only_for_its_address(site):
    login = site.login()
    assert site.order("public-url", value=PUBLIC).status_code == 200
    assert (login.is_in, login.refresh().status_code) == (False, 400)
    assert site.order("public-url", value="http://plain.example").status_code == 400
    site.order("public-url", value="")
    assert login.is_in


def test_the_token_is_checked_before_the_body_and_then_its_size(project):
    site = Site.in_thread(project, limits={"message_bytes": 5000})
    for token, status in (("forged", b"401"), (site.login().token, b"413")):
        with send_raw(site, token, 10**9) as connection:
            assert connection.recv(100).split()[1] == status
    headers = MCP_HEADERS | {"Authorization": f"Bearer {token}"}
    in_chunks = site.http.post("/mcp", content=iter([bytes(4000)] * 2), headers=headers)
    assert in_chunks.status_code == 413
    assert site.http.get("/mcp", headers=headers).status_code == 405


def test_a_client_that_probes_and_initializes_twice_gets_its_tools(site):
    token, hello = site.login().token, {"capabilities": {}, "protocolVersion": "2025-06-18"}
    probe = site.post(token, "server/discover", {"MCP-Protocol-Version": "2099-01-01"})
    assert "error" in probe.json()
    for _ in range(2):
        answer = site.post(token, "initialize", clientInfo={"name": "a", "version": "1"}, **hello)
        assert "workspaceEpoch" in answer.json()["result"]["instructions"]
    assert site.post(token).json()["result"]["tools"]


def test_calls_in_flight_are_bounded_and_health_and_the_console_are_not_held_up(project):
    site = Site.in_thread(project, trust="trusted", limits={"client_calls": 2, "http_calls": 3})
    busy, other, late = (site.login() for _ in range(3))
    wait, jobs = {"command": WAIT, **busy.here()}, site.host.workspace.jobs
    with ThreadPoolExecutor(3) as pool:
        calls = [pool.submit(each.bare_call, "run_command", **wait) for each in (busy, busy, other)]
        assert eventually(lambda: len(jobs.own()) == 3)
        answers = [site.post(each.token) for each in (busy, late)]
        fine = [site.http.get("/healthz"), site.http.get("/ready"), site.console.get("/api/jobs")]
        project.write({"go": ""})
    assert [(a.status_code, a.headers["Retry-After"]) for a in answers] == [(429, "1"), (503, "1")]
    assert [answer.status_code for answer in fine] == [200] * 3
    assert ([call.result()["ok"] for call in calls], busy.is_in) == ([True] * 3, True)


def test_a_dropped_connection_ends_neither_a_commit_nor_a_job(project):
    site = Site.in_thread(project, trust="trusted")
    login, ws = site.login(), site.host.workspace

    def call_and_hang_up(name, **arguments):
        params = {"name": name, "arguments": login.here() | arguments}
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
        assert eventually(lambda: not site.host._leases)
        with send_raw(site, login.token, len(body), body.encode()):
            assert eventually(lambda: site.host._leases)

    with project.open().changes.exclusive():
        call_and_hang_up("write_file", path="a", content="1")
    assert eventually(lambda: not site.host._leases)
    call_and_hang_up("run_command", command=f"{WAIT}; echo 2 >b")
    project.write({"go": ""})
    assert eventually(lambda: [job.exit_code for job in ws.jobs.list()] == [0])
    assert project.files() == {"a": b"1", "b": b"2\n", "go": b""}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_shutdown_answers_the_calls_in_flight_and_ends_the_jobs(project, number):
    project.constants = {"jujuhttp.serving._LAST_CALLS_SECONDS": 0.05}
    site, mark = Site.in_process(project, "--bypass", popen=project.popen), new_mark()
    login = site.login()
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(login.call, "run_command", command=f"sleep {mark}")
        assert eventually(lambda: running(mark))
        site.process.send_signal(number)
        assert call.result()["data"]["status"] == "cancelled"
    assert (site.process.wait(30), site.process.stderr.read(), running(mark)) == (0, b"", 0)
