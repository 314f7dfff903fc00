import json

import pytest

from tests.web import Site

WRITE = {"path": "a", "content": "x"}


def gateways(login):
    return {tool["name"] for tool in login.site.post(login.token).json()["result"]["tools"]}


def code_of(envelope):
    return envelope["error"] and envelope["error"]["code"]


def test_a_call_must_name_the_workspace_and_epoch(project):
    login = Site.in_thread(project, trust="edit").login()
    here, edit = login.here(), {"action": "write_file", "args": WRITE}
    for named, code in [
        ({}, "INVALID_INPUT"),
        ({"workspaceId": here["workspaceId"]}, "INVALID_INPUT"),
        (here | {"workspaceId": "ws_0"}, "WORKSPACE_MISMATCH"),
        (here | {"workspaceEpoch": "ep_0"}, "STALE_WORKSPACE"),
        (here, None),
    ]:
        assert code_of(login.bare_call("juju_edit", **edit, **named)) == code
    assert login.bare_call("juju_discover")["ok"]
    assert project.open().changes.history()[0].principal == login.client_id


def test_scopes_are_what_both_the_login_and_the_access_give_now(project):
    site = Site.in_thread(project, trust="trusted")
    login = site.login(scope="juju:read juju:write")
    assert ("juju_edit" in gateways(login), "juju_run" in gateways(login)) == (True, False)
    project.juju("auth", "access", login.client_id, "--scopes", "read exec")
    assert not {"juju_edit", "juju_run"} & gateways(login)
    assert code_of(login.call("write_file", **WRITE)) == "FORBIDDEN"
    assert code_of(login.call("run_command", command="true")) == "FORBIDDEN"

    project.juju("auth", "access", login.client_id, "--remove")
    refusal = login.bare_call("project_overview")
    assert (code_of(refusal), refusal["workspaceId"], gateways(login)) == ("FORBIDDEN", None, set())
    listed = [project.juju("auth", "clients", "--json", *all_).stdout for all_ in ([], ["--all"])]
    assert [len(json.loads(each)) for each in listed] == [0, 1]


def test_revoking_counts_at_once_and_takes_back_what_was_under_way(project, site):
    login = site.login()
    approval_id = login.call("write_file", **WRITE)["error"]["detail"]["approvalId"]
    code = site.code(login.client_id)
    assert "1 login" in project.juju("auth", "revoke", login.client_id).stdout
    assert (login.is_in, login.refresh().status_code) == (False, 400)
    assert site.exchange(login.client_id, code).status_code == 400
    assert project.open().policy.approval(approval_id).status == "denied"
    assert site.login(login.client_id).is_in


@pytest.mark.parametrize("how", [["revoke"], ["delete-client"], ["access", "--scopes", "read"]])
def test_a_queued_job_does_not_start_once_its_client_may_not_run_it(project, how):
    site = Site.in_thread(project, trust="trusted", limits={"running_jobs": 1})
    login, other, jobs = site.login(), site.login(), site.host.workspace.jobs
    jobs.start("until [ -e go ]; do sleep 0.01; done")
    queued = [
        each.call("run_command", command="true", waitMs=0)["data"]["jobId"]
        for each in (login, other)
    ]
    assert project.juju("auth", *how, login.client_id).returncode == 0
    project.write({"go": ""})
    assert [jobs.wait(job_id).status for job_id in queued] == ["cancelled", "exited"]


def test_a_deleted_client_is_gone_and_its_history_is_not(project):
    site = Site.in_thread(project, trust="edit")
    login = site.login()
    login.call("write_file", **WRITE)
    assert project.juju("auth", "delete-client", login.client_id).returncode == 0
    assert (login.is_in, site.begin(login.client_id).status_code) == (False, 400)
    assert site.access.table.workspaces(login.client_id) == []
    assert login.client_id in project.juju("log").stdout
    assert project.juju("auth", "delete-client", login.client_id).returncode == 1


def test_principals_toml_caps_a_client_and_a_broken_one_caps_all(project):
    site = Site.in_thread(project, trust="edit")
    capped, free = site.login(), site.login()

    def outcomes():
        return [code_of(login.call("write_file", **WRITE)) for login in (capped, free)]

    caps = project.state / "principals.toml"
    caps.write_bytes(f'\ufeff[principals]\r\n"{capped.client_id}" = "review"\r\n'.encode())
    assert outcomes() == ["FORBIDDEN", None]
    for broken in ("[", '[principals]\na = "admin"', "principal = {}"):
        caps.write_text(broken)
        assert outcomes() == ["FORBIDDEN", "FORBIDDEN"]
        assert free.call("list_files")["ok"]
    assert "principals.toml" in site.console.get("/api/state").json()["problems"][0]
    caps.unlink()
    assert outcomes() == [None, None]


def test_clients_do_not_see_each_others_jobs(project):
    site = Site.in_thread(project, trust="trusted")
    job_id = site.login().call("run_command", command="true")["data"]["jobId"]
    assert code_of(site.login().call("job_status", jobId=job_id)) == "NOT_FOUND"


def test_a_login_gives_no_access_to_a_folder_that_is_switched_to(project, site):
    (other := project.base / "other").mkdir()
    login = site.login()
    before = login.here()
    assert project.juju("switch", str(other)).returncode == 0
    assert code_of(login.bare_call("list_files", **before)) == "WORKSPACE_MISMATCH"
    assert code_of(login.bare_call("project_overview")) == "FORBIDDEN"
    project.juju("auth", "access", login.client_id, "--scopes", "read", cwd=other)
    assert login.call("list_files")["ok"]


def test_an_empty_list_of_scopes_takes_no_access_away(project, site):
    login = site.login()
    assert project.juju("auth", "access", login.client_id, "--scopes", "").returncode == 2
    assert login.bare_call("project_overview")["ok"]
