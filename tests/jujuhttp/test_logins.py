import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import uvicorn

from jujucore import ErrorCode, Host, JujuError
from jujuhttp import create_app
from tests.support import eventually
from tests.web import CALLBACK, Site, browser, query_of

DOCUMENT = "https://client.example/oauth/client.json"


@pytest.fixture
def client(site):
    return site.register(client_name="<b>Test</b>\x1b[2J").json()["client_id"]


def test_the_metadata_leads_from_the_refusal_to_every_endpoint(site):
    challenge = site.http.get("/mcp").headers["WWW-Authenticate"]
    resource = site.http.get(challenge.split('"')[1]).json()
    assert resource == site.http.get("/.well-known/oauth-protected-resource").json()
    assert (resource["resource"], resource["authorization_servers"]) == (site.resource, [site.url])
    server = site.http.get("/.well-known/oauth-authorization-server").json()
    assert (server["issuer"], server["code_challenge_methods_supported"]) == (site.url, ["S256"])
    endpoints = [url for name, url in server.items() if name.endswith(("_endpoint", "_uri"))]
    assert [site.http.get(url).status_code for url in endpoints] == [400, 405, 405, 405, 200]


def test_the_page_and_the_owner_see_the_same_and_only_its_browser_goes_on(project, site, client):
    page = site.begin(client, scope="juju:read juju:write").headers["Location"]
    waiting = site.http.get(page)
    (pending,) = json.loads(project.juju("auth", "pending", "--json").stdout)
    said = project.juju("auth", "pending").stdout
    for shown in (waiting.text, said):
        assert pending["id"] in shown
        assert pending["phrase"] in shown
        assert CALLBACK in shown
    assert all(fact in said for fact in ("juju:read juju:write", str(project.root)))
    assert (
        "\x1b" in said,
        "<b>" in waiting.text,
    ) == (False, False)
    assert site.http.get(f"{page}?status").status_code == 204
    assert str(project.root) not in waiting.text
    assert site.http.post(page).status_code == 405

    assert project.juju("auth", "approve", pending["id"], "--scopes", "read,exec").returncode == 0
    with browser(base_url=site.url) as stranger:
        assert stranger.get(page).status_code == 404
    assert site.http.get(f"{page}?status").status_code == 205
    assert site.http.head(page).status_code == 405
    answer = query_of(site.http.get(page))
    assert (answer["state"], answer["iss"]) == ("s", site.url)
    assert site.exchange(client, answer["code"]).json()["scope"] == "juju:read"
    assert site.http.get(page).status_code == 410


def test_a_denied_login_goes_back_and_an_old_one_lapses(project, site, client, clock):
    denied, old = (site.begin(client).headers["Location"] for _ in range(2))
    assert project.juju("auth", "deny", denied.rpartition("/")[2]).returncode == 0
    assert query_of(site.http.get(denied)) == {
        "error": "access_denied",
        "error_description": "The owner has denied this login.",
        "state": "s",
        "iss": site.url,
    }
    assert project.juju("auth", "approve", denied.rpartition("/")[2]).returncode == 1
    clock.advance(minutes=16)
    assert (site.http.get(old).status_code, site.access.consent.pending()) == (404, [])


def test_a_bad_request_goes_back_to_its_client_with_the_issuer(site, client):
    for given, error in [
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"response_type": ""}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"code_challenge": ""}, "invalid_request"),
        ({"resource": "https://other.example/mcp"}, "invalid_target"),
        ({"scope": "admin"}, "invalid_scope"),
    ]:
        answer = query_of(site.begin(client, **given))
        assert (answer["error"], answer["iss"]) == (error, site.url)
    assert site.access.consent.pending() == []


def test_a_refusal_sends_a_browser_to_the_web_only_for_a_client_that_the_owner_knows(site):
    callback = {"redirect_uri": "https://a.example/cb"}
    client = site.register(redirect_uris=[*callback.values()]).json()["client_id"]

    def refusals():
        page = site.begin(client, **callback).headers["Location"]
        site.access.consent.deny(page.rpartition("/")[2])
        return site.begin(client, scope="admin", **callback), site.http.get(page)

    for page, error in zip(refusals(), ("invalid_scope", "access_denied"), strict=True):
        assert "Location" not in page.headers
        assert f'<a href="https://a.example/cb?error={error}&amp;' in page.text
    site.login(client, **callback)
    assert [query_of(each)["error"] for each in refusals()] == ["invalid_scope", "access_denied"]


def test_the_resource_may_be_named_as_clients_spell_it(site, client):
    for resource in (site.url, f"{site.resource}/", site.resource.replace("http", "HTTP")):
        assert site.login(client, resource=resource).is_in
    assert query_of(site.begin(client, resource=f"{site.url}/MCP"))["error"] == "invalid_target"


def test_a_preview_of_the_link_begins_no_login(site, client):
    assert site.http.head(site.begin(client).request.url).status_code == 405
    assert len(site.access.consent.pending()) == 1


def test_a_callback_is_exact_but_for_the_port_on_loopback(site):
    client = site.register(redirect_uris=[CALLBACK, "https://a.example/cb"]).json()["client_id"]
    for uri in ("http://127.0.0.1:5002/cb", "http://127.0.0.1/cb", "https://a.example/cb"):
        assert site.begin(client, redirect_uri=uri).headers["Location"].startswith("/authorize/")
    for uri in (
        *("http://localhost:5001/cb", f"{CALLBACK}/x", f"{CALLBACK}?x", "https://a.example:1/cb"),
        *("http://127.0.0.1:5001@a.example/cb", "https://a.example/cb/", ""),
    ):
        answer = site.begin(client, redirect_uri=uri)
        assert (answer.status_code, answer.headers.get("Location")) == (400, None), uri


def test_a_code_works_once_soon_and_only_as_it_was_asked_for(site, client, clock):
    other = site.register().json()["client_id"]
    for wrong in ({"code_verifier": "w" * 43}, {"redirect_uri": "http://127.0.0.1:1/cb"}):
        assert site.exchange(client, site.code(client), **wrong).json()["error"] == "invalid_grant"
    assert site.exchange(other, site.code(client)).json()["error"] == "invalid_grant"
    late = site.code(client)
    clock.advance(minutes=3)
    assert site.exchange(client, late).json()["error"] == "invalid_grant"

    code = site.code(client)
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: site.exchange(client, code), range(6)))
    (tokens,) = (answer.json() for answer in answers if answer.status_code == 200)
    assert site.post(tokens["access_token"]).status_code == 401, "a replay ends the login"


def test_a_static_client_with_a_secret_must_give_it(project, site):
    made = project.juju("auth", "add-client", "--redirect-uri", CALLBACK, "--secret", "--json")
    client, secret = (json.loads(made.stdout)[name] for name in ("clientId", "clientSecret"))
    code = site.code(client)
    for wrong in ({}, {"client_secret": "x"}, {"auth": (client, "x")}):
        answer = site.exchange(client, code, **wrong)
        assert (answer.status_code, answer.json()["error"]) == (401, "invalid_client")
        assert answer.headers["WWW-Authenticate"].startswith("Basic ")
    assert site.exchange(client, code, auth=(client, secret)).status_code == 200


def test_credentials_in_the_header_and_the_form_must_agree(site, client):
    made = site.register(token_endpoint_auth_method="client_secret_basic").json()
    own, secret = auth = made["client_id"], made["client_secret"]
    code = site.code(own)
    for answer in (
        site.exchange(client, code, auth=auth),
        site.exchange(own, code, auth=auth, client_secret="x"),
    ):
        assert (answer.status_code, answer.json().get("error")) == (400, "invalid_request")
    assert site.exchange(own, code, auth=auth, client_secret=secret).status_code == 200


def test_no_cache_may_keep_a_token_or_a_secret(site, client):
    for answer in (site.register(), site.exchange(client, site.code(client))):
        assert answer.is_success
        assert answer.headers["Cache-Control"] == "no-store"
        assert answer.headers.get("Pragma") == "no-cache"


def test_registration_takes_only_safe_callbacks(site):
    for uri in ("cursor://anysphere.cursor-mcp/oauth/callback", "http://[::1]:1/", "com.a.b:/cb"):
        assert site.register(redirect_uris=[uri]).status_code == 201
    for uri in (
        *("javascript:alert(1)", "data:text/html,x", "file:///a", "http://a.example/cb", "/cb"),
        *("https://a.example/#x", "https://*.a.example/", "https://a@b.example/", "https://a/\n"),
    ):
        assert site.register(redirect_uris=[uri]).json()["error"] == "invalid_redirect_uri", uri
    description = site.register(redirect_uris=['é"\\' * 50]).json()["error_description"]
    assert (description.isascii(), {'"', "\\"} & set(description)) == (True, set())
    for body in (b"[", b"[]", b'{"redirect_uris": [1]}', b"\xff", b"[" * 60_000):
        assert site.http.post("/register", content=body).status_code == 400
    assert site.http.post("/register", content=bytes(70_000)).status_code == 413


def test_unused_registrations_make_room_and_expire_and_used_ones_stay(project, clock):
    site = Site.in_thread(project, limits={"unused_clients": 2})
    used, waiting = site.login().client_id, site.register().json()["client_id"]
    site.begin(waiting)
    unused = [site.register().json()["client_id"] for _ in range(4)]
    assert [each.client_id for each in site.access.clients.all()] == [used, waiting, *unused[2:]]
    clock.advance(days=2)
    site.access.sweep()
    assert [each.client_id for each in site.access.clients.all()] == [used]


def test_the_owner_can_switch_off_clients_that_introduce_themselves(project):
    site = Site.in_thread(project, settings={"dynamic_clients": False, "client_documents": False})
    metadata = site.http.get("/.well-known/oauth-authorization-server").json()
    assert "registration_endpoint" not in metadata
    assert not metadata["client_id_metadata_document_supported"]
    assert site.register().status_code == 403
    assert "switched metadata documents off" in site.begin(DOCUMENT).text


def test_attempts_are_bounded_but_do_not_hold_up_a_refresh(project):
    site = Site.in_thread(project, limits={"logins_per_minute": 5, "pending_logins": 1})
    login = site.login()
    assert [site.begin(login.client_id).status_code for _ in range(2)] == [303, 429]
    for attempt in (site.register, lambda: login.refresh(refresh_token="guess")):
        last = [attempt() for _ in range(8)][-1]
        assert (last.status_code, int(last.headers["Retry-After"]) > 0) == (429, True)
    assert login.refresh().status_code == 200


@pytest.fixture
def embedded(project):
    """`create_app` under the embedder's own uvicorn, with a stand-in for the internet."""

    def fetch(url):
        site.fetched.append(url)
        if url not in site.documents:
            raise JujuError(ErrorCode.IO_ERROR, "PRIVATE DETAIL")
        return json.dumps(site.documents[url]).encode()

    with socket.create_server(("127.0.0.1", 0)) as listener, Site() as site:
        port, host = listener.getsockname()[1], Host(project.open())
        site.fetched, site.documents, site.access = [], {}, host.installation.access
        site.http = site.enter_context(browser(base_url=f"http://127.0.0.1:{port}"))
        app = create_app(host, port=port, fetch=fetch)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        assert eventually(lambda: server.started)
        yield site
        server.should_exit = True
        thread.join()


def test_a_metadata_document_is_a_client_and_is_fetched_again_in_time(embedded, clock):
    embedded.documents[DOCUMENT] = document = {
        "client_id": DOCUMENT,
        "redirect_uris": [CALLBACK],
        "token_endpoint_auth_method": "private_key_jwt",
        "token_endpoint_auth_methods_supported": ["none", "private_key_jwt"],
    }
    assert [embedded.login(DOCUMENT).is_in for _ in range(2)] == [True, True]
    assert embedded.fetched == [DOCUMENT]
    document["redirect_uris"] = ["https://client.example/cb"]
    clock.advance(minutes=61)
    assert embedded.begin(DOCUMENT).status_code == 400


@pytest.mark.parametrize(
    ("named", "is_client"),
    [("", True), ("?token_endpoint_auth_method=none", True), ("?another=client", False)],
)
def test_a_documents_address_may_have_a_query_as_chatgpts_does(embedded, named, is_client):
    url = f"{DOCUMENT}?token_endpoint_auth_method=none"
    embedded.documents[url] = {"client_id": DOCUMENT + named, "redirect_uris": [CALLBACK]}
    assert embedded.login(url).is_in if is_client else embedded.begin(url).status_code == 400
    assert embedded.fetched == [url]


def test_a_bad_metadata_document_is_no_client(embedded):
    good = {"client_id": DOCUMENT, "redirect_uris": [CALLBACK]}
    assert "PRIVATE" not in embedded.begin(DOCUMENT).text
    for fault in (
        {"client_id": "https://client.example/other.json"},
        {"redirect_uris": [CALLBACK, "javascript:x"]},
        {"token_endpoint_auth_method": "client_secret_basic"},
    ):
        embedded.documents[DOCUMENT] = good | fault
        assert embedded.begin(DOCUMENT).status_code == 400
    embedded.fetched.clear()
    for url in ("http://a.example/c", "https://a.example", "https://u@a.example/c", f"{DOCUMENT}#"):
        assert embedded.begin(url).status_code == 400
    assert (embedded.fetched, embedded.access.clients.all()) == ([], [])


def test_a_login_is_not_approved_while_its_folder_is_not_served(project, site, client):
    (other := project.base / "other").mkdir()
    request_id = site.begin(client).headers["Location"].rpartition("/")[2]
    site.host.switch(other)
    refused = project.juju("auth", "approve", request_id)
    assert (refused.returncode, "is not served now" in refused.stderr) == (1, True)
    site.host.switch(project.root)
    assert project.juju("auth", "approve", request_id).returncode == 0
