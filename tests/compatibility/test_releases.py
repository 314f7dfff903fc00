"""What a release has stored opens, whole, in this version."""

import os

import pytest

from jujucore import Delete, Host, Installation, Toolbox
from jujucore.automation.portfolios.records import PortfolioRecords
from jujucore.config import load_settings
from jujucore.store.migrations import MIGRATIONS
from tests.compatibility.releases import APP, FOLDER, LARGE, LOST, ONCE, PUBLIC_URL, unpack
from tests.lived_in import sh
from tests.support import Project
from tests.web import Login, Site

RELEASES = sorted(path.name.removesuffix(".tar.gz") for path in FOLDER.glob("format-*.tar.gz"))
before_the_timeline = pytest.mark.parametrize("unpacked", RELEASES[:1], indirect=True)
with_a_timeline = pytest.mark.parametrize("unpacked", RELEASES[1:], indirect=True)


@pytest.fixture(params=RELEASES)
def unpacked(request, tmp_path, clock):
    """The project, restored to another place a minute after the release last used it."""
    facts = unpack(FOLDER / f"{request.param}.tar.gz", tmp_path)
    with Project(tmp_path, clock) as project:
        project.facts = facts
        clock.now = project.facts["time"] + 60
        yield project


@pytest.fixture
def stored(unpacked):
    with Installation(unpacked.state, clock=unpacked.clock) as installation:
        installation.adopt(unpacked.root, unpacked.facts["workspaceId"])
    return unpacked


def test_every_format_before_the_newest_has_its_state_folder():
    """Only the newest can be unreleased, since changes between two releases share one format."""
    assert {f"format-{number}" for number in range(1, len(MIGRATIONS))} <= set(RELEASES)


@pytest.mark.parametrize("has_a_point", [False, True])
def test_its_changesets_can_be_undone(stored, has_a_point):
    ws = stored.open()
    if has_a_point:
        ws.timeline.mark()
    ws.changes.sweep()
    assert stored.files()["app.py"] == APP.replace(b"1", b"2")

    assert [file.path for file in ws.changes.undo().files] == ["made.txt"]
    ws.changes.undo()

    assert (stored.files()["app.py"], stored.files()["large.txt"]) == (APP, LARGE)
    assert "made.txt" not in stored.files()


@before_the_timeline
def test_its_changesets_are_listed_and_undone_in_the_console(stored):
    site = Site.in_thread(stored)
    site.host.workspace.timeline.mark()
    (old,) = site.console.get("/api/timeline/entries", params={"search": "app.py"}).json()
    assert (old["pointId"], old["canUndo"], old["summary"]["added"]) == (None, True, 1)
    shown = site.console.get("/api/timeline/file", params={"id": old["id"], "key": "app.py"})
    assert "added" in [line["kind"] for line in shown.json()["lines"]]

    offer = site.order("timeline/offer-undo", id=old["id"]).json()
    assert site.order("timeline/accept", id=offer["id"]).status_code == 200

    assert stored.files()["app.py"] == APP


def test_what_its_plan_wrote_outlasts_the_plan(stored):
    ws = stored.open()
    made = ws.changes.apply(stored.facts["planId"], stored.facts["planHash"])
    ws.changes.make([Delete("planned.txt")])
    stored.clock.advance(days=2)
    ws.changes.sweep()

    ws.timeline.rewind(made.changeset_id)

    assert stored.files()["planned.txt"] == b"planned\n"


@before_the_timeline
def test_its_contents_give_way_to_the_first_point(stored):
    stored.write({"new.bin": (data := os.urandom(700_000))})
    timeline = stored.open(limits={"history_bytes": len(LARGE) + 100_000}).timeline
    timeline.mark("start")
    stored.write({"new.bin": "overwritten"})

    timeline.rewind("start")

    assert stored.files()["new.bin"] == data
    assert not any((stored.state / "contents").iterdir())


@with_a_timeline
@pytest.mark.parametrize("way", ["rewind to the mark", "undo the turn"])
def test_what_a_turn_deleted_comes_back(stored, way):
    timeline = stored.open().timeline
    told = [(point.cause, point.turn_label) for point in timeline.points(".env")]
    assert [label for _, label in told if label] == ["rm -r .git .env data", "echo lost > .env"]
    assert "rewind" in dict(told)

    if way == "undo the turn":
        timeline.undo(stored.facts["turnId"])
    else:
        assert not timeline.rewind("start").not_restored

    assert LOST.items() <= stored.files().items()
    assert sh(stored, "git fsck --no-progress; git rev-parse HEAD") == stored.facts["commit"]
    assert ("made.txt" in stored.files()) == (way == "undo the turn")


@with_a_timeline
def test_its_encrypted_records_can_be_read(unpacked):
    facts = unpacked.facts
    with Installation(unpacked.state, clock=unpacked.clock) as installation:
        standing = installation.policy(facts["workspaceId"]).standing()
        assert any(each.preview.endswith("echo …\n") for each in standing)
        assert (
            PortfolioRecords(installation).proposal(facts["portfolioId"]).blueprint.name == "Count"
        )
        installation.adopt(unpacked.root, facts["workspaceId"])
    replay = Toolbox(unpacked.open()).call("write_file", ONCE)
    assert "nothing was done again" in replay.warnings[-1]
    assert unpacked.files()["once"] == b"2\n"


def test_its_logins_are_kept_with_their_caps(stored):
    site = Site.in_thread(stored, public_url=PUBLIC_URL)
    login = Login(site, stored.facts["clientId"], stored.facts["tokens"])
    assert login.call("read_files", paths=["made.txt"])["data"]["files"][0]["content"] == "made\n"
    assert login.call("write_file", path="a", content="")["error"]["code"] == "FORBIDDEN"

    stored.clock.advance(days=30)
    assert not login.is_in
    assert Login(site, login.client_id, login.refresh().json()).is_in


def test_its_approval_holds_until_another_folder_adopts_it(unpacked):
    with Installation(unpacked.state, clock=unpacked.clock) as installation:
        policy = installation.policy(unpacked.facts["workspaceId"])
        *_, asked = (event.subject for event in policy.audit() if event.code == "APPROVAL_REQUIRED")
        approval = policy.approval(asked)
    assert approval.status == "approved"
    # Format 1's facts do not have the preview.
    assert unpacked.facts.get("preview", "with the network:\ntrue") in approval.preview


def test_all_else_is_there(stored):
    ws, facts = stored.open(), stored.facts
    assert (ws.workspace_id, ws.policy.trust) == (facts["workspaceId"], "edit")
    assert load_settings(stored.state).limits.read_paths == 7
    assert ws.jobs.output(facts["jobId"]).text == "done\n"
    assert ws.verify.report(facts["verificationId"]).status == "passed"
    assert [todo.content for todo in ws.notes.todos.list()] == ["Port the parser"]
    assert ws.notes.handoffs.newest().summary == "The parser is next."
    assert [memory.name for memory in ws.notes.memory.search("deployer").memories] == ["deploy"]
    assert [schedule.spec.name for schedule in Host(ws).schedules.list()] == ["Nightly"]
    assert "APPROVAL_REQUIRED" in [event.code for event in ws.policy.audit()]
    ws.changes.apply(facts["planId"], facts["planHash"])
    assert stored.files()["planned.txt"] == b"planned\n"
