"""The scenarios of the official kit that need none of its fixture tools, prompts or resources."""

import re
import socket
import subprocess
from pathlib import Path

import pytest

from tests.support import eventually, needs
from tests.web import Site, proxy

KIT = Path(__file__).with_name("node_modules") / ".bin" / "conformance"
SCENARIOS = {
    "2025-11-25": ["server-initialize", "ping", "tools-list", "dns-rebinding-protection"],
    "2026-07-28": [
        "tools-list",
        "dns-rebinding-protection",
        "http-header-validation",
        "server-sse-multiple-streams",
        "server-stateless",
        "caching",
    ],
}


@pytest.mark.parametrize(
    ("version", "scenario"), [(version, s) for version, each in SCENARIOS.items() for s in each]
)
def test_server(project, version, scenario):
    site, relay = Site.in_thread(project), project.enter_context(proxy())
    token, relay.port = site.login().token, site.port

    # The kit cannot send a token. Its own address becomes the server's, and any other stays.
    def rewrite(headers):
        own = (f":{relay.server_port}", f":{site.port}")
        passed = {name: value.replace(*own) for name, value in headers.items()}
        return passed | {"authorization": f"Bearer {token}"}

    relay.rewrite = rewrite
    argv = [needs("node"), KIT, "server", "--url", f"{relay.url}/mcp", "--scenario", scenario]
    argv += ["--spec-version", version, "--expected-failures", KIT.parents[2] / "fixtures.yml"]
    done = subprocess.run(argv, cwd=project.base, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    print(re.search(r"Passed: [1-9].*", done.stdout)[0])


def test_authorization(project):
    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", 31730)) == 0

    site = Site.in_thread(project)
    client_id = site.access.clients.add("kit", ["http://127.0.0.1/callback"])[0].client_id
    argv = [needs("node"), KIT, "authorization", "--url", site.url, "--client-id", client_id]
    argv += ["--resource", site.resource, "-p", "31730"]
    with subprocess.Popen(argv, cwd=project.base, stdout=subprocess.PIPE, text=True) as kit:
        said = ""
        for line in kit.stdout:
            said += line
            if address := re.search(r"http\S+/authorize\?\S+", line):
                assert eventually(is_listening)  # The kit prints the address first.
                site.http.get(site.as_the_owner(address[0]))
    assert kit.returncode == 0, said
    print(re.search(r"Total: [1-9].*", said)[0])
