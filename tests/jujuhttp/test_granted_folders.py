WRITE = {"path": "a", "content": "x"}


def test_a_remote_client_works_in_a_folder_that_the_console_grants(project, site):
    (other := project.base / "other").mkdir()
    login, stranger = site.login(), site.login()
    site.order("access", id=login.client_id, scopes=[])
    assert (
        site.order("grant", id=login.client_id, value=str(other), duration="x").status_code == 400
    )
    assert site.order("grant", id=login.client_id, value=str(other), duration="2h").is_success

    (entry,) = login.bare_call("project_overview")["data"]["workspaces"]
    there = {name: entry[name] for name in ("workspaceId", "workspaceEpoch")}
    assert (entry["name"], login.here()) == ("other", there)
    assert "juju_edit" in {t["name"] for t in site.post(login.token).json()["result"]["tools"]}
    assert stranger.bare_call("list_files", **there)["error"]["code"] == "WORKSPACE_MISMATCH"
    assert len(stranger.bare_call("project_overview")["data"]["workspaces"]) == 1

    assert login.call("write_file", **WRITE)["error"]["code"] == "APPROVAL_REQUIRED"
    (waiting,) = site.console.get("/api/state").json()["approvals"]
    assert waiting["root"] == str(other)
    site.order("approve", id=waiting["approvalId"])
    assert login.call("write_file", **WRITE)["ok"]

    (grant,) = site.console.get("/api/grants").json()
    site.order("revoke-grant", id=grant["principal"], value=grant["workspaceId"])
    assert login.bare_call("list_files", **there)["error"]["code"] == "WORKSPACE_MISMATCH"


def test_neither_a_login_nor_new_scopes_make_a_grant_permanent(project, site):
    access, client_id = site.access, site.login().client_id
    given = access.grants.add(project.root, client_id, duration="1h")
    site.login(client_id)
    assert project.juju("auth", "access", client_id, "--scopes", "read").returncode == 0
    (kept,) = access.grants.all()
    assert (kept.scopes, kept.expires_at) == (("juju:read",), given.expires_at)

    shown = access.summary(client_id, given.workspace_id).digest
    project.clock.advance(minutes=61)
    assert not site.order("access", id=client_id, scopes=["read"], value=shown).is_success
    assert access.table.scopes(client_id, given.workspace_id) == ()
