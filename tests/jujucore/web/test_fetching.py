"""The address rules get a stand-in resolver. Only the test's own server is ever connected to."""

import socket

import pytest

from jujucore.web import fetch_public
from jujucore.web.addresses import public_address
from tests.support import refused
from tests.web import certificate, listening

PUBLIC = "93.184.215.14"


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.0.1", "169.254.1.1"),
        *("100.64.0.1", "224.0.0.1", "255.255.255.255", "::1", "::", "fe80::1%eth0", "fd00::1"),
        *("fec0::1", "ff02::1", "::ffff:10.0.0.1", "64:ff9b::7f00:1", "2002:7f00:1::", "::7f00:1"),
    ],
)
def test_one_address_that_is_not_public_refuses_the_host(address):
    with refused("FORBIDDEN"):
        public_address("a.example", lambda _: [PUBLIC, address])


def test_a_public_host_gives_its_address():
    assert public_address("a.example", lambda _: ["2606:2800::1", PUBLIC]) == PUBLIC


def test_a_fetch_is_https_verified_bounded_and_not_redirected(tmp_path, monkeypatch):
    pem = certificate(tmp_path / "server.pem")
    answers = {
        "/doc?a": (200, [], b"{}"),
        "/long": (200, [], bytes(101)),
        "/moved": (302, [("Location", "/doc?a")], b""),
    }

    def fetch(url, seconds=20):
        return fetch_public(url, most_bytes=100, seconds=seconds, locate=lambda _: "127.0.0.1")

    with listening(lambda request: answers[request.path], pem) as server:
        with refused("IO_ERROR", "CERTIFICATE"):
            fetch(f"{server.url}/doc?a")
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
        assert fetch(f"{server.url}/doc?a") == b"{}"
        for url, problem in [
            (f"{server.url}/long", "too long"),
            (f"{server.url}/moved", "status 302"),
            (f"http://127.0.0.1:{server.server_port}/doc?a", "not https"),
            (f"https://other.example:{server.server_port}/doc?a", "CERTIFICATE"),
        ]:
            with refused("IO_ERROR", problem):
                fetch(url)
        with refused("FORBIDDEN", "not a public address"):
            fetch_public(f"{server.url}/doc?a", most_bytes=100, seconds=20)
    with socket.create_server(("127.0.0.1", 0)) as mute, refused("IO_ERROR"):
        fetch(f"https://127.0.0.1:{mute.getsockname()[1]}/", seconds=0.1)
