"""Who has the network. Every listener here is the test's own, on loopback."""

import socket
import sys

import pytest

from jujucore import Toolbox
from jujucore.process.sandbox import landlock
from jujucore.process.sandbox.loopback import Loopback
from tests.sandboxes import Client, both, move_root
from tests.support import Tools

PASSWORD = "made-up-pass-4471"


@pytest.fixture
def connect():
    """A command that succeeds only outside the sandbox's own loopback."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f": >/dev/tcp/127.0.0.1/{listener.getsockname()[1]}"


def start_server(client, **arguments):
    """Gives the answer, and a command that prints the file `page` from that server."""
    command = f"{sys.executable} -m http.server -b 127.0.0.1 0"
    started = client.call("run_command", command=command, waitMs=0, **arguments)
    said = client.ok("job_wait", jobId=started.data["jobId"], until="...")["stdout"]
    url = f"{said.split('(')[1].split(')')[0]}page"
    code = f"from urllib.request import *; print(urlopen('{url}').read().decode())"
    return started, f'{sys.executable} -c "{code}"'


@both
def test_below_trusted_a_command_is_offline_unless_it_asks(project, backend, connect):
    client = Client(project, backend)
    assert "run it again with `network: true`" in client.warnings(connect)
    assert "without the network" in client.preview
    assert client.run(connect)["exitCode"] == 1
    assert client.run(connect, network=True)["exitCode"] == 0
    assert "with the network" in client.preview


def test_every_tool_that_runs_a_command_is_offline(project, connect):
    project.write({".juju.json": f'{{"tasks": {{"a": "{connect}"}}}}'})
    client = Client(project)
    for network, exit_code in (({}, 1), ({"network": True}, 0)):
        jobs = [
            client.ok("exec_command", program="bash", args=["-c", connect], **network),
            client.ok("run_task", taskId="project:a", **network),
            *client.ok("run_commands", commands=[connect], **network)["jobs"],
        ]
        assert [job["exitCode"] for job in jobs] == [exit_code] * 3


def test_an_approval_for_an_offline_command_does_not_give_the_network(project, connect):
    ws = project.sandboxed("bubblewrap")
    tools = Tools(Toolbox(ws))
    ws.policy.approve(tools.error("run_command", command=connect).detail["approvalId"], always=True)
    assert tools.error("run_command", command=connect, network=True).code == "APPROVAL_REQUIRED"
    assert tools.ok("run_command", command=connect)["exitCode"] == 1


def test_the_owner_and_a_trusted_client_keep_the_network(project, connect):
    ws = project.sandboxed("bubblewrap")
    assert ws.jobs.run(connect).succeeded
    assert project.juju("call", "run_command", "--command", connect).returncode == 0
    trusted = Tools(Toolbox(ws, trust="trusted"))
    assert trusted.ok("run_command", command=connect)["exitCode"] == 0
    assert trusted.ok("run_command", command=connect, network=False)["exitCode"] == 1


def test_nobody_is_told_to_ask_for_what_the_settings_deny(project, connect):
    said = Client(project, network=False).warnings(connect, network=True)
    assert ("settings do not allow the network" in said, "`network: true`" in said) == (True, False)


def test_where_the_network_cannot_be_cut_the_approval_says_so(project, connect):
    client = Client(project, "none")
    assert "had the network" in client.warnings(connect)
    assert "WITH THE NETWORK, which cannot be cut here" in client.preview


def test_without_a_namespace_landlock_says_what_it_leaves_open(project, connect, monkeypatch):
    monkeypatch.setattr(Loopback, "entrance", lambda _: None)
    monkeypatch.setattr(landlock, "can_cut_udp", lambda: False)
    client = Client(project, "landlock")
    if not landlock.can_cut_network():
        pytest.skip("this kernel's Landlock does not cover TCP")
    assert "It cannot use localhost either" in client.warnings(connect)
    assert "WITH UDP" in client.preview


@both
def test_a_second_command_reaches_the_server_that_the_first_started(project, backend, monkeypatch):
    monkeypatch.setenv("http_proxy", "http://proxy.invalid:3128")
    project.write({"page": "served"})
    client = Client(project, backend)
    started, fetch = start_server(client)
    assert "For a browser to reach it" in started.warnings[0]
    assert client.printed(fetch) == "served\n"

    monkeypatch.delenv("http_proxy")
    assert "Connection refused" in client.ws.jobs.run(fetch).stderr
    move_root(project, "other")
    assert "Connection refused" in Client(project, backend).run(fetch)["stderr"]


def test_another_process_joins_the_same_loopback(project):
    project.write({"page": "served"})
    _, fetch = start_server(Client(project))
    job = project.serve("--trust", "trusted").call("run_command", command=fetch, network=False)
    assert job["data"]["stdout"] == "served\n"


def test_a_server_with_the_network_is_reached_from_outside(project):
    project.write({"page": "served"})
    client = Client(project)
    started, fetch = start_server(client, network=True)
    assert "offline" not in str(started.warnings)
    assert client.ws.jobs.run(fetch).stdout == "served\n"


@both
def test_a_command_inherits_no_descriptor_of_the_namespace(project, backend):
    listed = Client(project, backend).printed("ls -l /proc/self/fd/")
    assert ("pipe:" in listed, "net:" in listed, "user:" in listed) == (True, False, False)


@pytest.mark.parametrize("login", ["http://me:{}@", "me:{}@", "socks5://{}@"])
def test_the_proxy_is_passed_on_and_its_password_is_masked(project, monkeypatch, login):
    monkeypatch.setenv("HTTPS_PROXY", f"{login.format(PASSWORD)}proxy.invalid:3128")
    client = Client(project)
    shown = client.printed("echo $HTTPS_PROXY | tee proxy", network=True)
    assert shown == f"{login.format('[secret]')}proxy.invalid:3128\n"
    assert PASSWORD in (project.root / "proxy").read_text()
    assert "@" not in client.printed("echo $HTTPS_PROXY")


def test_a_secret_in_pass_env_is_masked_wherever_it_gets_to(project, monkeypatch):
    values = {"DB_PASSWORD": PASSWORD, "DEPLOY": "made4Up9Key7Q2w8E3r5T1y6", "STAGE": "production"}
    for name, value in values.items():
        monkeypatch.setenv(name, value)
    client = Client(project, pass_env=tuple(values))
    job = client.run("echo $DB_PASSWORD $DEPLOY $STAGE | tee log")
    assert job["stdout"] == client.ws.jobs.output(job["jobId"]).text
    assert job["stdout"] == "[secret] [secret] production\n"
    assert (project.root / "log").read_text().split() == list(values.values())
    assert "[secret] [secret] production" in str(client.ok("read_files", paths=["log"]))
