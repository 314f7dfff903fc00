import json
import resource
import signal
import socket
import stat
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from jujucore import Host, JujuError, Toolbox, __version__
from jujucore.host import ControlSocket, FrontEnd, LiveServer
from jujucore.policy import OWNER
from tests.forked import ForkingProject
from tests.support import Tools, eventually, new_mark, refused, running
from tests.web import Site


def statuses(project):
    return json.loads(project.juju("status", "--json").stdout)


def other_folder(project):
    (folder := project.base / "other").mkdir()
    (folder / "there").touch()
    return folder


def test_status_stop_and_kill_reach_both_kinds_of_server(project):
    other, mark = other_folder(project), new_mark()
    stdio = project.serve("--bypass")
    site = Site.in_process(project, "--root", str(other), popen=project.popen)
    stdio.call("run_command", command=f"sleep {mark}", waitMs=0)
    found = {each["transport"]: each for each in statuses(project)}
    assert (found["stdio"]["pid"], found["stdio"]["jobs"]) == (stdio.process.pid, 1)
    assert (found["stdio"]["queue"][0]["command"], found["http"]["queue"]) == (f"sleep {mark}", [])
    assert (found["http"]["root"], found["http"]["url"]) == (str(other), site.resource)
    assert found["http"]["version"] == found["http"]["installedVersion"] == __version__
    sockets = list(project.state.glob("sockets/*"))
    assert [stat.S_IMODE(path.stat().st_mode) for path in sockets] == [0o600] * 2
    link = project.juju("console", cwd="/").stdout
    assert link.partition("#")[0] == site.console_link.partition("#")[0]

    assert eventually(lambda: running(mark))
    assert project.juju("stop").returncode == 0
    assert (running(mark), stdio.process.wait(30), site.process.poll()) == (0, 0, None)
    assert project.juju("stop").returncode == 1
    assert project.juju("kill", cwd="/").returncode == 0
    assert (site.process.wait(30), list(project.state.glob("sockets/*"))) == (0, [])


def test_a_dead_servers_socket_is_swept_and_a_mute_one_is_not_called_stopped(project):
    dead, stuck = project.serve(), project.serve()
    dead.process.kill()
    dead.process.wait()
    stuck.process.send_signal(signal.SIGSTOP)
    project.constants["jujucore.host.control_client.ANSWER_SECONDS"] = 0.1
    try:
        with ThreadPoolExecutor() as pool:
            killed, stopped = pool.map(project.juju, ["kill", "stop"])
    finally:
        stuck.process.send_signal(signal.SIGCONT)
    project.constants.clear()
    assert (killed.returncode, killed.stdout) == (1, "")
    assert "was not stopped" in killed.stderr
    assert (stopped.returncode, "did not answer" in stopped.stderr) == (1, True)
    assert [each["pid"] for each in statuses(project)] == [stuck.process.pid]


def test_a_state_folder_with_a_long_path_and_nonsense_on_the_socket(tmp_path, monkeypatch):
    (base := tmp_path / ("long" * 40)).mkdir()
    with ForkingProject(base) as project:
        monkeypatch.setenv("JUJU_CONFIG_DIR", str(project.state))
        server = project.serve()
        monkeypatch.chdir(project.state / "sockets")
        (path,) = project.state.glob("sockets/*")
        for nonsense in (b"\xff\n", b"[]\n", b'{"command": "switch", "root": 1}\n'):
            with socket.socket(socket.AF_UNIX) as connection:
                connection.connect(path.name)
                connection.sendall(nonsense)
                assert b'"data"' not in connection.recv(1000)
        assert (len(statuses(project)), project.juju("stop").returncode) == (1, 0)
        assert server.process.wait(30) == 0


def test_a_switch_waits_for_jobs_denies_approvals_and_makes_epochs_stale(project):
    other, server = other_folder(project), project.serve("--bypass")
    asked = server.call("write_file", path=".mcp.json", content="{}")
    job_id = server.call("run_command", command="sleep 99", waitMs=0)["data"]["jobId"]
    refusal = project.juju("switch", "../other")
    assert (refusal.returncode, job_id in refusal.stderr) == (1, True)
    server.call("job_cancel", jobId=job_id)
    assert [project.juju("switch", bad).returncode for bad in ("missing", "/")] == [1, 1]
    assert server.call("list_files", workspaceEpoch=asked["workspaceEpoch"])["ok"]

    assert project.juju("switch", "../other").returncode == 0
    assert server.call("glob_files", pattern="*")["data"]["paths"] == ["there"]
    approval_id = asked["error"]["detail"]["approvalId"]
    assert project.open().policy.approval(approval_id).status == "denied"
    assert project.juju("switch", str(project.root), cwd=other).returncode == 0
    stale = server.call("list_files", workspaceEpoch=asked["workspaceEpoch"])
    assert stale["error"]["code"] == "STALE_WORKSPACE"
    assert server.call("run_command", command="true")["data"]["exitCode"] == 0


def test_a_switch_lets_calls_in_flight_end_first(project):
    host, other = project.enter_context(Host(project.open())), other_folder(project)
    switching = threading.Thread(target=host.switch, args=[other])
    with host.lease(OWNER, None) as ws:
        switching.start()
        assert eventually(ws.closing.is_set)
        assert (host.is_ready, host.workspace, ws.files.glob("*").paths) == (False, ws, ())
    switching.join()
    assert Tools(Toolbox(host)).ok("glob_files", pattern="*")["paths"] == ["there"]


def test_a_switch_that_cannot_drain_changes_nothing(project):
    host, other = Host(project.open(limits={"lock_wait_ms": 20})), other_folder(project)
    with host.lease(OWNER, None), refused("BUSY"):
        host.switch(other)
    assert Toolbox(host, trust="trusted").call("run_command", {"command": "true"}).ok
    assert (host.is_ready, host.workspace.root) == (True, project.root)


def test_one_servers_jobs_keep_all_of_a_folders_servers_from_switching(project):
    other, jobs = other_folder(project), {}
    for _ in range(2):
        host = project.enter_context(Host(project.open()))
        project.enter_context(ControlSocket(host, FrontEnd("stdio", host.drain, lambda: "edit")))
        jobs[host.workspace.epoch] = host.workspace.jobs
    jobs[LiveServer.all()[-1].status.workspace_epoch].start(["sleep", "99"])
    assert "Jobs are running" in project.juju("switch", str(other)).stderr
    assert [server.status.root for server in LiveServer.all()] == [str(project.root)] * 2


@pytest.mark.skipif(sys.platform != "linux", reason="It needs prlimit, and names of any bytes")
def test_a_server_is_stopped_in_an_undecodable_folder_after_a_want_of_descriptors(project):
    (folder := project.base / "caf\udce9").mkdir()
    server = project.serve("--root", str(folder))
    pid, (live,) = server.process.pid, LiveServer.all()
    usual = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, usual[1]))
    with suppress(JujuError):  # It is answered only if a descriptor was set aside for it.
        live.console_link()
    resource.prlimit(pid, resource.RLIMIT_NOFILE, usual)
    assert (project.juju("stop", cwd=folder).returncode, server.process.wait(30)) == (0, 0)
