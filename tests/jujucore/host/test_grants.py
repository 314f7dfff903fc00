import json
import threading
from concurrent.futures import ThreadPoolExecutor

import attrs
import pytest

from jujucore import Host, Toolbox, Workspace
from jujucore.policy import OWNER
from tests.support import Tools, eventually, new_mark, refused, running, snapshot

WRITE = {"path": "a", "content": "x"}
SLEEP = "echo up; exec sleep 99"


@pytest.fixture
def other(project):
    (folder := project.base / "other").mkdir()
    (folder / "note").write_text("other\n")
    return folder


@pytest.fixture
def grants(ws):
    return ws.installation.access.grants


def listed(tools):
    return [each["name"] for each in tools.ok("project_overview")["workspaces"]]


def test_a_grant_opens_a_folder_with_its_own_trust_and_history(ws, tools, grants, other):
    before = snapshot(other)
    there = {"workspaceId": grants.add(other, "script").workspace_id}
    assert listed(tools) == ["project", "other"]
    assert tools.ok("read_files", paths="note", **there)["files"][0]["content"] == "other\n"
    assert tools.ok("project_overview", **there)["trustMode"] == "inspect"
    assert tools.error("run_command", command="true", **there).code == "APPROVAL_REQUIRED"
    asked = tools.error("write_file", **WRITE, **there).detail["approvalId"]
    assert snapshot(other) == before

    ws.installation.approvals.approve(asked)
    with ws.changes.exclusive(), ThreadPoolExecutor() as pool:
        pool.submit(tools.ok, "write_file", **WRITE, **there).result(20)
    assert (other / "a").read_text() == "x"
    assert len(tools.ok("change_history", **there)["changesets"]) == 1
    assert ws.changes.history() == []


def test_a_read_only_grant_only_reads(ws, tools, grants, other):
    granted = grants.add(other, "script", read_only=True)
    there = {"workspaceId": granted.workspace_id}
    ws.installation.policy(granted.workspace_id).set_trust("trusted")
    assert granted.scopes == ("juju:read",)
    assert tools.ok("list_files", **there)["entries"]
    assert tools.error("write_file", **WRITE, dryRun=True, **there).code == "FORBIDDEN"
    assert tools.error("run_command", command="true", **there).code == "FORBIDDEN"


def replace(folder):
    (folder / "note").unlink()
    folder.rmdir()
    folder.mkdir()


def link(folder):
    folder.symlink_to(folder.rename(folder.with_name("moved")))


@pytest.mark.parametrize(
    "ending",
    [
        *(
            "expired",
            "revoked",
            "moved",
            "replaced",
            "replaced while open",
            "linked",
            "principal = 'another'",
        ),
        *("expires_at = 'never'", "expires_at = NULL", "expires_at = 9e999", "birthmark = NULL"),
        *("scopes = 'juju:read all'", "granted_at = expires_at + 1"),
        "scopes = CAST(x'ff' AS TEXT)",
    ],
)
def test_an_ended_grant_is_like_one_that_never_was(ws, tools, grants, other, clock, ending):
    workspace_id = grants.add(other, "script", duration="2h").workspace_id
    if ending != "replaced":  # Only the inode of a folder that is not open is used again.
        tools.ok("list_files", workspaceId=workspace_id)
    {
        "expired": lambda: clock.advance(minutes=120),
        "revoked": lambda: grants.revoke(other),
        "moved": lambda: other.rename(other.with_name("moved")),
        "replaced": lambda: replace(other),
        "replaced while open": lambda: replace(other),
        "linked": lambda: link(other),
    }.get(ending, lambda: ws.installation.store.write(f"UPDATE access SET {ending}"))()

    ended, unknown = (tools.call("list_files", workspaceId=each) for each in (workspace_id, "ws_0"))
    assert (ended.error.code, ended.workspace_id) == ("WORKSPACE_MISMATCH", None)
    assert attrs.evolve(ended, operation_id=unknown.operation_id) == unknown
    first, second = (attrs.astuple(event)[2:] for event in ws.policy.audit(limit=2))
    assert first == second
    assert listed(tools) == ["project"]
    assert len(grants.all()) == (ending != "revoked")


def test_a_replaced_folder_is_granted_anew_or_by_adoption(ws, tools, grants, other):
    there = {"workspaceId": grants.add(other, "script").workspace_id}
    old = tools.call("list_files", **there).workspace_epoch
    replace(other)
    anew = grants.add(other, "script").workspace_id
    assert tools.ok("list_files", workspaceId=anew)["entries"] == []
    assert tools.error("list_files", **there).code == "WORKSPACE_MISMATCH"
    ws.installation.adopt(other)
    assert tools.ok("list_files", **there)["entries"] == []
    assert tools.error("list_files", **there, workspaceEpoch=old).code == "STALE_WORKSPACE"
    assert tools.error("list_files", workspaceId=anew).code == "WORKSPACE_MISMATCH"


def test_revoking_takes_back_that_clients_approvals_there_alone(ws, grants, other):
    for name in ("one", "two"):
        there = grants.add(other, name).workspace_id
        for workspace_id in (there, None):
            Toolbox(ws, principal=name).call("write_file", WRITE | {"workspaceId": workspace_id})
    grants.revoke(other, "one")
    waiting = [(a.principal, a.workspace_id == there) for a in ws.installation.approvals.pending()]
    assert waiting == [("one", False), ("two", True), ("two", False)]


@pytest.mark.parametrize("ending", ["revoked", "expired", "disabled"])
def test_when_access_ends_no_queued_job_starts_and_a_running_one_goes_on(
    project, clock, other, ending
):
    ws = project.open(limits={"running_jobs": 1})
    tools, grants = Tools(Toolbox(ws)), ws.installation.access.grants
    there = grants.add(other, "script", duration="1m").workspace_id
    ws.installation.policy(there).set_trust("trusted")
    begun, queued = (
        tools.ok("run_command", command=command, waitMs=0, workspaceId=there)["jobId"]
        for command in ("touch began; until [ -e go ]; do sleep 0.01; done", "touch ran")
    )
    assert eventually((other / "began").exists)
    {
        "revoked": lambda: grants.revoke(other),
        "expired": lambda: clock.advance(minutes=2),
        "disabled": lambda: ws.installation.policy(there).set_disabled(True),
    }[ending]()
    (other / "go").touch()
    with ws.beside(other) as owners:
        statuses = [owners.jobs.wait(job).status for job in (begun, queued)]
    assert statuses == ["exited", "cancelled" if ending == "revoked" else "failed_to_start"]
    assert not (other / "ran").exists()


def test_a_grant_is_bounded_and_bad_ones_are_refused(project, grants, other, home):
    for duration, seconds in {
        "90s": 90,
        "30m": 1800,
        "2h": 7200,
        "7d": 604800,
        None: 28800,
    }.items():
        made = grants.add(other, "local", duration=duration)
        assert (made.expires_at - made.granted_at).total_seconds() == seconds
    for duration in ("", "0s", "-1h", "2", "1y", "\u0662h"):
        with refused("INVALID_INPUT"):
            grants.add(other, "local", duration=duration)
    with refused("LIMIT_EXCEEDED", "A grant can last at most 90 days"):
        grants.add(other, "local", duration="91d")
    for unsafe in (home, project.state, project.base):
        with refused("PATH_DENIED"):
            grants.add(unsafe, "local")
    for folder, client in ((other / "note", "local"), (other, "client_0")):
        with refused("NOT_FOUND"):
            grants.add(folder, client)
    with refused("NOT_FOUND"):
        grants.revoke(other, "script")
    assert grants.all() == [made]


def test_a_disabled_workspace_is_read_and_takes_no_new_work(ws, tools):
    changeset_id = tools.ok("write_file", **WRITE)["changesetId"]
    job_id = tools.ok("run_command", command=SLEEP, waitMs=0)["jobId"]
    ws.jobs.wait(job_id, until="up")
    ws.policy.set_disabled(True)
    for error in (
        tools.error("write_file", **WRITE, dryRun=True),
        tools.error("rollback_changes", changesetId=changeset_id),
        tools.error("run_command", command="true"),
    ):
        assert (error.code, error.detail) == ("FORBIDDEN", {"reason": "disabled"})
    assert tools.ok("project_overview")["capabilities"]["mutate"] == "forbidden"
    assert tools.ok("change_history")["changesets"]
    assert tools.ok("job_cancel", jobId=job_id)["status"] == "cancelled"
    ws.policy.set_disabled(False)
    tools.ok("rollback_changes", changesetId=changeset_id)


def test_tools_that_only_a_granted_folder_allows_are_listed(project, ws, grants, other):
    project.write({".juju.json": '{"profile": "readonly"}'})
    assert "write_file" not in {tool["name"] for tool in Toolbox(ws).list()}
    grants.add(other, "script")
    assert "write_file" in {tool["name"] for tool in Toolbox(ws).list()}


def test_a_slow_opening_holds_up_no_other_call(project, tools, grants, other, monkeypatch):
    (third := project.base / "third").mkdir()
    slow, quick = (grants.add(folder, "script").workspace_id for folder in (other, third))
    reached, go_on, beside = threading.Event(), threading.Event(), Workspace.beside

    def held_up(ws, root):
        if root == other:
            reached.set()
            assert go_on.wait(20)
        return beside(ws, root)

    monkeypatch.setattr(Workspace, "beside", held_up)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(tools.ok, "list_files", workspaceId=slow)
        assert reached.wait(20)
        assert listed(tools) == ["project", "other", "third"]
        tools.ok("list_files", workspaceId=quick)
        go_on.set()
        assert waiting.result()["entries"]


def test_an_idle_one_is_closed_and_its_epoch_holds(project, other):
    host = project.enter_context(Host(project.open(limits={"workspace_idle_ms": 20})))
    workspace_id = host.installation.access.grants.add(other, "script").workspace_id
    with host.lease(OWNER, workspace_id) as first:
        job = first.jobs.start("sleep 99")
    assert not first.closing.wait(0.1)
    first.jobs.cancel(job.job_id)
    assert first.closing.wait(20)
    Tools(Toolbox(host)).ok("list_files", workspaceId=workspace_id, workspaceEpoch=first.epoch)


def test_the_least_used_is_closed_past_the_limit(project):
    host, opened = project.enter_context(Host(project.open(limits={"open_workspaces": 2}))), []
    for name in "abc":
        (project.base / name).mkdir()
        with host.lease(OWNER, host.installation.register(project.base / name)) as ws:
            opened.append(ws)
    assert [ws.closing.is_set() for ws in opened] == [True, False, False]


@pytest.mark.parametrize("closed", ["host", "workspace"])
def test_jobs_anywhere_count_and_end_at_the_close_even_if_broken(ws, grants, other, closed):
    host, mark = Host(ws), new_mark()
    with host.lease(OWNER, grants.add(other, "script").workspace_id) as there:
        job = there.jobs.start(["sleep", mark])
    assert host.jobs() == [job.job_id]
    assert eventually(lambda: running(mark))
    other.rename(other.with_name("moved"))
    assert listed(Tools(Toolbox(host))) == ["project"]
    (host if closed == "host" else ws).close()
    assert not running(mark)


def test_switching_to_a_granted_folder_keeps_its_jobs_and_epoch(project, ws, grants, other):
    host = project.enter_context(Host(ws))
    with host.lease(OWNER, grants.add(other, "script").workspace_id) as there:
        job = there.jobs.wait(there.jobs.start(SLEEP).job_id, until="up")
        assert host.switch(other) is there
    tools = Tools(Toolbox(host))
    assert listed(tools) == ["other"]
    assert (host.jobs(), there.jobs.get(job.job_id).status) == ([job.job_id], "running")
    assert tools.error("list_files", workspaceId=ws.workspace_id).code == "WORKSPACE_MISMATCH"


def test_the_command_line_grants_to_a_running_stdio_server(project, other):
    server = project.serve("--trust", "trusted")
    added = project.juju("grant", "add", "../other", "--client", "local", "--reason", "a\x1b[2Jb")
    assert "trust inspect" in added.stdout
    assert "\x1b" not in added.stdout
    (grant,) = json.loads(project.juju("grant", "list", "--json").stdout)
    write = WRITE | {"workspaceId": grant["workspaceId"]}
    assert server.call("write_file", **write)["error"]["code"] == "APPROVAL_REQUIRED"
    assert str(other) in project.juju("approve", stdin="y\n").stdout
    assert server.call("write_file", **write)["ok"]
    project.juju("grant", "disable", str(other))
    assert server.call("write_file", **write)["error"]["code"] == "FORBIDDEN"
    project.juju("grant", "revoke", str(other))
    assert server.call("write_file", **write)["error"]["code"] == "WORKSPACE_MISMATCH"
