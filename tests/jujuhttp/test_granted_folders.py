import pytest

from tests.support import refused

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
    access, client_id = site.access, site.register().json()["client_id"]
    given = access.grants.add(project.root, client_id, duration="1h")
    site.login(client_id)
    assert project.juju("auth", "access", client_id, "--scopes", "read").returncode == 0
    (kept,) = access.grants.all()
    assert (kept.scopes, kept.expires_at) == (("juju:read",), given.expires_at)

    shown = access.summary(client_id, given.workspace_id).digest
    project.clock.advance(minutes=61)
    assert not site.order("access", id=client_id, scopes=["read"], value=shown).is_success
    assert access.table.scopes(client_id, given.workspace_id) == ()


@pytest.mark.parametrize("ending", ["revoked", "expired", "swept"])
def test_a_logins_access_outlasts_a_grant_of_the_same_folder(project, site, ending):
    access, login = site.access, site.login(allow=["juju:read", "juju:write"])
    for read_only in (False, True):
        here = access.grants.add(project.root, login.client_id, read_only=read_only).workspace_id
    assert login.call("write_file", **WRITE)["error"]["code"] == "FORBIDDEN"
    if ending == "revoked":
        access.grants.revoke(project.root)
    else:
        project.clock.advance(days=1)
    if ending == "swept":
        access.table.sweep(project.clock())
    assert access.table.scopes(login.client_id, here) == ("juju:read", "juju:write")
    assert access.table.workspaces(login.client_id) == [here]
    assert len(access.grants.all()) == (ending == "expired")


def test_a_scope_taken_away_during_a_grant_does_not_come_back(project, site):
    access, client_id = site.access, site.login().client_id
    here = access.grants.add(project.root, client_id).workspace_id
    access.allow(client_id, here, ["juju:read"])
    access.grants.revoke(project.root)
    assert access.table.scopes(client_id, here) == ("juju:read",)


def test_a_shown_name_or_a_mistyped_id_is_no_grant_to_nobody(project, site):
    grants, client_id = site.access.grants, site.login().client_id
    for typed in ("Test", "test ", client_id[1:], client_id.upper(), client_id[:-1]):
        with refused("NOT_FOUND", f"Did you mean {client_id}"):
            grants.add(project.root, typed)
    with refused("NOT_FOUND", "Did you mean local"):
        grants.add(project.root, "Local")
    site.register(client_name="script")
    assert [grants.add(project.root, "script")] == grants.all()


def test_the_command_line_says_what_really_holds(project, site):
    said = project.juju("grant", "add", ".", "--client", "local", "--read-only").stderr
    assert "limits nothing" in said
    client_id = site.login(scope="juju:read").client_id
    said = project.juju("auth", "access", client_id, "--scopes", "read,exec").stderr
    assert "login lacks juju:exec" in said
    (project.state / "principals.toml").write_text('default = "review"')
    held = site.access.in_force("local", ["juju:read", "juju:write"])
    assert (held.scopes, "profile review" in held.notes[0]) == (("juju:read",), True)


def test_callbacks_that_the_owner_types_as_a_list_are_split(site):
    one, two = "https://a.example/cb?x=1,2", "http://127.0.0.1/cb"
    for typed in (f"{one},{two}", f"{one}, {two},", f" {one} , {two}", f"{one};{two}"):
        assert site.access.clients.add("CI", [typed])[0].redirect_uris == (one, two)
