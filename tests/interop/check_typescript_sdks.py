import os
import subprocess
from pathlib import Path

import pytest

from tests.support import needs
from tests.web import Site, certificate, proxy


@pytest.mark.parametrize("era", ["legacy", "modern"])
@pytest.mark.parametrize("tunnelled", [False, True], ids=["loopback", "tunnel"])
def test_it_logs_in_edits_refreshes_and_survives_a_restart(project, clock, era, tunnelled):
    pem = certificate(project.base / "tunnel.pem")
    tunnel = project.enter_context(proxy(pem))
    options = {"trust": "edit", "public_url": tunnel.url if tunnelled else None}
    site = Site.in_thread(project, **options)
    tunnel.port = site.port
    argv = [needs("node"), Path(__file__).with_name("client.js"), era, site.resource]
    env, pipe = os.environ | {"NODE_EXTRA_CA_CERTS": str(pem)}, subprocess.PIPE

    with subprocess.Popen(argv, env=env, stdin=pipe, stdout=pipe, text=True, bufsize=1) as client:

        def edit(content):
            client.stdin.write(f"{content}\n")
            refresh_token = client.stdout.readline()
            assert project.files() == {"a": content.encode()}
            return refresh_token

        client.stdin.write(f"{site.as_the_owner(client.stdout.readline().strip())}\n")
        first = edit("logged in")
        clock.advance(minutes=61)
        assert edit("refreshed") != first
        site.close()
        Site.in_thread(project, port=site.port, **options)
        edit("restarted")
    assert client.returncode == 0
