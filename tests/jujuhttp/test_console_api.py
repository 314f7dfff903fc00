from jujucore import Create
from tests.web import Site, browser

WRITE = {"path": "a", "content": "x"}
READS = ["state", "timeline/entries", "jobs", "audit", "clients", "standing"]


def test_only_a_live_capability_in_the_header_gets_in(project, site, clock):
    base, _, capability = site.console_link.partition("#")
    assert {site.console.get(f"/api/{name}").status_code for name in READS} == {200}
    stranger = project.enter_context(browser(base_url=base))
    for headers in (
        {},
        {"Authorization": "Bearer"},
        {"Authorization": f"Bearer {site.login().token}"},
        {"Cookie": f"capability={capability}"},
    ):
        answers = [stranger.get(f"/api/{name}", headers=headers) for name in (*READS, "none")]
        answers.append(stranger.post("/api/trust", headers=headers, json={"value": "trusted"}))
        assert {answer.status_code for answer in answers} == {401}
    assert not any(capability.encode() in file for file in map(bytes_of, project.state.rglob("*")))
    clock.advance(days=1)
    assert site.console.get("/api/state").status_code == 401


def bytes_of(path):
    return path.read_bytes() if path.is_file() else b""


def test_it_is_not_on_the_public_port_and_refuses_what_is_forwarded_or_foreign(site):
    assert site.http.get("/api/state", headers=site.console.headers).status_code == 404
    for path in ("/", "/api/state"):
        for header, status in [
            ({"X-Forwarded-For": "192.0.2.1"}, 403),
            ({"Origin": site.url}, 403),
            ({"Host": "other.example"}, 421),
        ]:
            assert site.console.get(path, headers=header).status_code == status
    page = site.console.get("/")
    assert page.headers["Content-Security-Policy"].startswith("default-src 'self'")
    assert "Set-Cookie" not in page.headers


def test_an_order_holds_only_for_the_workspace_and_epoch_on_screen(site):
    for seen in ({"workspaceId": "ws_0"}, {"workspaceEpoch": "ep_0"}, {"workspaceEpoch": None}):
        assert site.order("trust", value="trusted", **seen).status_code == 409
    assert site.console.get("/api/state").json()["trustMode"] == "inspect"


def test_bad_orders_are_refused_with_a_reason(site):
    for name, fields, status in [
        ("trust", {"value": "all"}, 400),
        ("trust", {"valeu": "edit"}, 400),
        ("trust", {"\ud800": "edit"}, 400),
        ("public-url", {"value": "https://[:::]"}, 400),
        ("public-url", {"value": "https://a.example:99999"}, 400),
        ("public-url", {"value": "https://.."}, 400),
        ("public-url", {"value": "https://\u017f.example"}, 400),
        ("add-client", {"redirectUris": ["https://\u212a.example/"]}, 400),
        ("approve", {"id": "ap_0"}, 404),
        ("timeline/offer-undo", {"id": ""}, 404),
        ("timeline/offer-rewind", {"id": "\ud800"}, 400),
        ("timeline/offer-rewind", {"id": "cs_0", "workspaceEpoch": "ep_0"}, 409),
        ("timeline/accept", {"id": "offer_0"}, 400),
        ("cancel", {"id": "\ud800"}, 400),
        ("recover", {"id": "cs_0", "value": "revert"}, 404),
        ("switch", {"value": "/"}, 400),
        ("switch", {"value": ""}, 400),
        ("add-client", {"redirectUris": ["javascript:x"]}, 400),
        ("none", {}, 404),
    ]:
        answer = site.order(name, **fields)
        assert (name, answer.status_code) == (name, status)
        assert answer.json()["error_description"]
    for body in (b"", b"[]", b"\xff"):
        assert site.console.post("/api/trust", content=body).status_code == 400


def test_a_client_is_deleted_only_as_it_was_reviewed(site):
    login = site.login()
    (reviewed,) = site.console.get("/api/clients").json()
    site.login(login.client_id)
    assert (
        site.order("delete-client", id=login.client_id, value=reviewed["digest"]).status_code == 409
    )
    assert login.is_in


def test_a_trust_mode_set_in_the_console_wins_over_the_flag(project):
    site = Site.in_thread(project, trust="trusted")
    login = site.login()
    site.order("trust", value="inspect")
    assert login.call("write_file", **WRITE)["error"]["code"] == "APPROVAL_REQUIRED"


def test_an_interrupted_change_is_shown_and_settled(project, site):
    project.crash([Create("a", "1"), Create("b", "2")], renames=1)
    found = site.console.get("/api/state").json()["interrupted"]
    assert [file["state"] for file in found["files"]] == ["after", "before"]
    assert site.order("recover", id=found["changesetId"], value="finish").status_code == 200
    assert project.files() == {"a": b"1", "b": b"2"}


def test_the_owner_can_switch_away_from_a_folder_that_is_gone(project, site):
    moved = project.root.rename(project.base / "moved")
    (problem,) = site.console.get("/api/state").json()["problems"]
    assert "was moved" in problem
    assert site.order("switch", value=str(moved)).status_code == 200
    state = site.console.get("/api/state").json()
    assert (state["root"], state["problems"], state["trustMode"]) == (str(moved), [], "inspect")


def test_approving_a_held_back_change_applies_it(project, site):
    answer = site.host.workspace.jobs.run("echo {} >.mcp.json")
    (shown,) = site.console.get("/api/state").json()["approvals"]
    assert ("+{}" in shown["preview"], project.files()) == (True, {})
    assert site.order("approve", id=answer.approval_id).status_code == 200
    assert project.files() == {".mcp.json": b"{}\n"}
