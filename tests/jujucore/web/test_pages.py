"""fetch_url. The rule gets a stand-in resolver; only the test's own servers are connected to."""

import gzip
import time
from contextlib import suppress

import attrs
import pytest

from jujucore import Settings, Toolbox
from jujucore.web.addresses import AddressPolicy
from jujucore.web.fetching import fetch_following
from jujucore.web.origins import Origin
from jujucore.web.own_addresses import is_own_port
from tests.support import Tools, refused
from tests.web import Site, listening

PUBLIC = "93.184.215.14"
TEXT = [("Content-Type", "text/plain")]
PAGE = """<title>Caf\xe9</title><script>no()</script><nav>Menu</nav><main><h1>Men\xfc</h1>
<a href="../b">a_link</a><pre><code class="language-py">x = 1</code></pre></main>"""


def reach(addresses, *listed):
    own = frozenset(map(Origin.of, listed))
    tunnels = {Origin.of("https://tunnel.example")}
    return AddressPolicy(own, {7}.__contains__, tunnels.__contains__, lambda _: addresses)


@pytest.mark.parametrize(
    ("url", "addresses", "loopback", "says"),
    [
        ("http://a.example", [PUBLIC, "10.0.0.1"], False, "not a public"),
        ("http://localhost:8", ["127.0.0.1"], False, "not a public"),
        ("http://a.example", ["127.0.0.1"], True, "not a public"),
        ("http://10.0.0.1", ["10.0.0.1"], True, "not a public"),
        ("https://wiki.example", ["10.0.0.1"], True, "not a public"),
        ("https://Tunnel.example:443", [PUBLIC], True, "JUJU's own"),
        ("http://localhost:7", ["::1"], True, "JUJU's own"),
        ("http://wiki.example:7", ["127.0.0.1"], True, "JUJU's own"),
        ("http://[::ffff:7f00:1]:7", ["::ffff:127.0.0.1"], True, "JUJU's own"),
        ("http://0:7", ["0.0.0.0"], True, "JUJU's own"),
    ],
)
def test_the_rule_refuses(url, addresses, loopback, says):
    rule = reach(addresses, "http://wiki.example", "http://wiki.example:7")
    with refused("FORBIDDEN", says):
        rule.addresses(Origin.of(url), loopback=loopback)


def test_the_rule_allows_what_is_public_listed_or_named_as_loopback():
    assert reach([PUBLIC]).addresses(Origin.of("http://a.example:7")) == [PUBLIC]
    assert reach(["10.0.0.1"], "http://wiki/").addresses(Origin.of("HTTP://Wiki:80/a"))
    assert reach(["::1"]).addresses(Origin.of("http://app.localhost:8"), loopback=True)


@pytest.mark.parametrize(
    "url", ["file:///a", "a.example", "http://", "http://u@a", "http://a\\b", "http://a:x", ""]
)
def test_an_address_that_is_not_plain_http_is_refused(url):
    with refused("INVALID_INPUT"):
        Origin.of(url)


def test_a_listed_origin_must_be_one():
    with refused("CONFIG_INVALID", "webOrigins"):
        Settings(web_origins=("https://a.example/path",))


def test_a_servers_ports_are_jujus_own_while_it_lives(project):
    with Site.in_thread(project) as site:
        url = site.console_link.partition("#")[0]
        ws = project.open(features=("web", "browser"), web_origins=(url,))
        for opening in (ws.web.fetch, ws.browser.open):
            with refused("FORBIDDEN", "JUJU's own"):
                opening(url)
    assert not is_own_port(project.state, Origin.of(url).port)
    assert is_own_port(project.state, 21730)


def test_a_tunnel_is_jujus_own_wherever_the_owner_named_it(project):
    ws = project.open(public_url="https://filed.example")
    rule = attrs.evolve(AddressPolicy.of(ws.installation), resolve=lambda _: [PUBLIC])
    with Site.in_thread(project, public_url="https://flagged.example"):
        ws.installation.access.set_public_url("https://saved.example", ws.workspace_id)
        for name in ("filed", "flagged", "saved"):
            for url in (f"https://{name}.example", f"http://{name}.example."):
                with refused("FORBIDDEN", "JUJU's own"):
                    rule.addresses(Origin.of(url))
    for url in ("https://flagged.example", "https://saved.example:8443"):
        assert rule.addresses(Origin.of(url)) == [PUBLIC]


@pytest.fixture
def server(project):
    def answer(request):
        made.seen.append(request)
        found = made.answers[request.path]
        return found(request) if callable(found) else found

    made = project.enter_context(listening(answer))
    made.answers, made.seen = {}, []
    return made


def opened(project, server, **limits):
    return project.open(features=("web",), web_origins=(server.url,), limits=limits)


def test_html_comes_back_as_markdown(project, server):
    headers = [("Content-Type", "text/html; charset=latin-1"), ("Content-Encoding", "gzip")]
    server.answers["/"] = (302, [("Location", "/a/%C3%A9")], b"")
    server.answers["/a/%C3%A9"] = (404, headers, gzip.compress(PAGE.encode("latin-1")))
    page = opened(project, server).web.fetch(server.url)
    assert (page.status, page.title, page.url) == (404, "Café", f"{server.url}/a/%C3%A9")
    assert page.content == f"# Menü\n\n[a_link]({server.url}/b)\n\n```py\nx = 1\n```"
    assert "untrusted" in page.notice


def test_the_address_is_pinned_and_each_redirect_is_judged(project, server):
    reached, asked = [], []
    other = project.enter_context(listening(reached.append))
    server.answers = {"/": (200, TEXT, b"a"), "/out": (307, [("Location", other.url)], b"")}
    ws, url = opened(project, server), f"http://a.invalid:{server.server_port}"
    rule = attrs.evolve(reach([], url), resolve=lambda host: asked.append(host) or ["127.0.0.1"])
    assert fetch_following(url, rule, ws.fs.limits, time.monotonic() + 20).body == b"a"
    assert (asked, server.seen[0].headers["Host"]) == (["a.invalid"], url.removeprefix("http://"))
    with refused("FORBIDDEN", "not a public"):
        ws.web.fetch(f"{server.url}/out")
    assert not reached


def test_a_corrupt_or_endless_answer_ends_in_a_typed_error(project, server):
    zipped = [*TEXT, ("Content-Encoding", "gzip")]
    web = opened(project, server, fetch_bytes=2000).web
    for answer, code, says in [
        ((200, TEXT, bytes(2001)), "LIMIT_EXCEEDED", "fetchBytes"),
        ((200, zipped, gzip.compress(bytes(10**6))), "LIMIT_EXCEEDED", "fetchBytes"),
        ((200, zipped, gzip.compress(b"a")[:-4]), "IO_ERROR", "cut short"),
        ((200, zipped, b"not gzip"), "IO_ERROR", "decompress"),
        ((200, [("Content-Length", "9")], b"a"), "IO_ERROR", "cut short"),
        ((302, [("Location", "/")], b""), "LIMIT_EXCEEDED", "fetchRedirects"),
        ((302, [("Location", "file:///a")], b""), "INVALID_INPUT", "only http"),
        ((200, [("Content-Type", "image/png")], b"a"), "UNSUPPORTED_ENCODING", "image/png"),
    ]:
        server.answers["/"] = answer
        with refused(code, says):
            web.fetch(server.url)

    def drip(request):
        with suppress(OSError):
            request.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
            while request.wfile.write(b"a"):
                time.sleep(0.01)
        request.wfile = open("/dev/null", "wb")  # noqa: SIM115
        return 200, [], b""

    for answer in (drip, (200, [("Content-Type", "text/html")], b"<p><b>a" * 10**6)):
        server.answers["/"] = answer
        with refused("TIMEOUT", "fetchMs"):
            opened(project, server, fetch_ms=200).web.fetch(server.url)


def test_pages_need_one_approval_and_one_fetch(project, server, clock):
    text = "".join(f"line {number} é\n" for number in range(500))
    server.answers["/"] = (200, TEXT, text.encode())
    ws = opened(project, server)
    tools, asked = Tools(Toolbox(ws)), {"url": server.url, "maxBytes": 2000, "idempotencyKey": "k"}
    approval = tools.error("fetch_url", **asked).detail["approvalId"]
    assert not server.seen
    ws.policy.approve(approval)
    pages = list(tools.pages("fetch_url", **asked))
    assert "".join(page.data["content"] for page in pages) == text
    assert len(pages) > 3
    assert tools.call("fetch_url", **asked).next_cursor == (cursor := pages[0].next_cursor)
    stranger = Tools(Toolbox(ws, principal="other", trust="trusted"))
    assert stranger.error("fetch_url", **asked, cursor=cursor).code == "NOT_FOUND"
    clock.advance(minutes=16)
    assert "no longer kept" in tools.error("fetch_url", **asked, cursor=cursor).message
    assert len(server.seen) == 1


@pytest.mark.parametrize("name", ["fetch_url", "browser_open"])
def test_nothing_is_reached_unless_the_owner_allows_it(project, server, name):
    enabled = {"features": ("web", "browser"), "web_origins": (server.url,)}
    for settings, code in [
        ({}, "NOT_SUPPORTED"),
        ({**enabled, "network": False}, "FORBIDDEN"),
        ({**enabled, "sandbox": "strict"}, "FORBIDDEN"),
    ]:
        tools = Tools(Toolbox(project.open(**settings), trust="trusted"))
        assert tools.error(name, url=server.url).code == code
    assert not server.seen
