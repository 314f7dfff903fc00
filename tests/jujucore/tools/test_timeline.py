"""A client and the timeline: what it sees, and when it must ask."""

import json
import os
import threading

import pytest

from jujucore import Toolbox
from jujucore.history.capture import Capture
from jujucore.policy import Principal
from tests.lived_in import TOKEN, sh
from tests.support import Tools, eventually


def approve(ws, error):
    assert error.code == "APPROVAL_REQUIRED"
    ws.policy.approve(error.detail["approvalId"])
    return error.message


@pytest.fixture
def cramped(project):
    """A workspace in which a large file can be neither copied nor linked."""
    ws = project.open(limits={"history_bytes": 100_000})
    (project.state / "large").touch()
    project.write({".gitignore": "*.bin"})
    return ws, Tools(Toolbox(ws, trust="trusted"))


def test_a_client_takes_back_its_own_work_unasked(project, tools):
    project.write({".env": f"API_TOKEN={TOKEN}", "a": "1"})
    before, point = project.snapshot(), tools.ok("timeline_mark", name="start")["pointId"]
    tools.ok("run_command", command="rm .env a; touch b")
    assert tools.ok("rewind", point="start", dryRun=True)["changesetId"] is None
    done = tools.ok("rewind", point="start")
    assert (done["pointId"], project.snapshot()) == (point, before)
    tools.ok("rewind", point=done["undoPointId"])
    assert list(project.files()) == ["b"]


@pytest.mark.parametrize(
    "path", [".git/hooks/pre-commit", ".git/config", ".mcp.json", ".juju.json"]
)
def test_it_asks_before_it_restores_what_starts_programs(project, path):
    project.git_init()
    project.write({path: "" if ".git/" in path else "{}"})
    ws = project.sandboxed("none")
    tools = Tools(Toolbox(ws, trust="trusted"))
    point = tools.ok("timeline_mark", name="start")["pointId"]
    tools.ok("run_command", command=f"rm {path}")
    assert path in approve(ws, tools.error("rewind", point=point))
    assert not (project.root / path).exists()
    tools.ok("rewind", point=point)
    assert (project.root / path).exists()


def test_it_asks_before_it_takes_back_what_changed_beside_its_server(project, ws, tools):
    point = tools.ok("timeline_mark", name="start")["pointId"]
    job = tools.ok("run_command", command="echo up; sleep 99", waitMs=0)
    tools.ok("job_wait", jobId=job["jobId"], until="up")
    project.write({"saved": "1"})
    assert "background" in approve(ws, tools.error("rewind", point=point))
    project.write({"saved": "2"})
    assert tools.error("rewind", point=point).code == "APPROVAL_REQUIRED"
    assert project.files() == {"saved": b"2"}


def test_it_cannot_move_the_owners_mark(ws, tools):
    ws.timeline.mark("safe")
    assert tools.error("timeline_mark", name="safe").code == "ALREADY_EXISTS"


def test_a_diff_comes_in_pages_and_holds_no_secret(project, ws, tools):
    project.write({".env": f"API_TOKEN={TOKEN}\n"})
    ws.timeline.mark("start")
    sh(project, f"seq 3000 >a; echo {TOKEN} >>a; echo >>.env")
    pages = [page.data for page in tools.pages("timeline_diff", fromPoint="start", maxBytes=4000)]
    patch = "".join(page["patch"] for page in pages)
    assert (len(pages) > 3, patch.count("\n+"), TOKEN in json.dumps(pages)) == (True, 3002, False)
    assert [file["kind"] for file in pages[0]["files"]] == ["secret", "file"]


def test_the_list_comes_in_pages(project, ws, tools):
    for number in range(12):
        tools.ok("write_file", path="a", content=str(number))
    pages = list(tools.pages("timeline_list", maxBytes=1500))
    listed = [point["pointId"] for page in pages for point in page.data["points"]]
    assert (len(pages) > 1, listed) == (True, [point.point_id for point in ws.timeline.points()])


def test_giving_up_undo_asks_in_every_mode(ws, tools):
    assert "checkpoint" in approve(ws, tools.error("run_command", command="true", checkpoint=False))
    assert tools.ok("run_command", command="true", checkpoint=False)["exitCode"] == 0


@pytest.mark.parametrize(("name", "asks_again"), [("model.bin", False), ("video.mp4", True)])
def test_a_file_that_cannot_be_kept_asks_and_an_ignored_one_only_once(
    project, cramped, name, asks_again
):
    ws, tools = cramped
    project.write({name: os.urandom(500_000)})
    assert f"no copy of {name} (there is no room" in approve(
        ws, tools.error("run_command", command="ls")
    )
    assert tools.ok("run_command", command="ls")["exitCode"] == 0
    assert tools.call("run_command", command="true").ok != asks_again
    assert ws.jobs.run("true").succeeded


def test_a_command_does_not_start_if_the_risk_shows_only_then(project, cramped):
    _, tools = cramped
    first, second = tools.ok("run_commands", commands=["head -c 500000 /dev/urandom >a", "rm a"])[
        "jobs"
    ]
    assert (first["exitCode"], second["status"]) == (0, "failed_to_start")
    assert tools.error("run_command", command="rm a").code == "APPROVAL_REQUIRED"
    assert "a" in project.files()


def test_a_command_is_queued_until_the_first_point_is_whole_and_a_read_is_not(
    project, ws, tools, monkeypatch
):
    may_finish, finish = threading.Event(), Capture._label_copies_of_secrets
    monkeypatch.setattr(
        Capture, "_label_copies_of_secrets", lambda self: may_finish.wait(20) and finish(self)
    )
    monkeypatch.setattr("jujucore.tools.command_terms._LOOK_SECONDS", 0.01)
    project.write({"a": "1"})
    ws.record_in_background()
    assert eventually(ws.progress)
    job = tools.ok("run_command", command="rm a", waitMs=200)
    assert (job["status"], "Recording the folder" in job["waitingFor"]) == ("queued", True)
    assert tools.ok("read_files", paths=["a"])["files"][0]["content"] == "1"
    may_finish.set()
    tools.ok(
        "rollback_changes", changesetId=tools.ok("job_wait", jobId=job["jobId"])["changesetId"]
    )
    assert project.files() == {"a": b"1"}


def test_a_point_bears_the_name_that_the_client_gave_itself(project):
    project.serve("--trust", "edit").call("write_file", path="a", content="")
    assert project.open().timeline.points()[0].by == "test"


def test_one_client_on_stdio_asks_before_it_takes_back_anothers_work(project, ws):
    one, other = (
        Tools(Toolbox(ws, principal=Principal("local", introduced_as=name), trust="trusted"))
        for name in ("one", "other")
    )
    made = one.ok("write_file", path="a", content="1")["changesetId"]
    assert "another client, one" in other.error("rollback_changes", changesetId=made).message
    one.ok("rollback_changes", changesetId=made)
    assert project.files() == {}


def test_a_client_is_not_asked_about_the_owners_work_that_is_gone_already(project, ws, tools):
    project.write({"a": "1"})
    tools.ok("timeline_mark", name="start")
    project.write({"a": "the owner's"})
    assert tools.error("rewind", point="start").code == "APPROVAL_REQUIRED"
    ws.timeline.rewind("start")
    tools.ok("edit_file", path="a", find="1", replace="2")
    tools.ok("rewind", point="start")
    assert project.files() == {"a": b"1"}


def test_a_clients_file_is_its_own_although_the_owner_once_used_the_name(project, ws, tools):
    tools.ok("timeline_mark", name="start")
    project.write({"scratch": "ours"})
    ws.timeline.mark()
    sh(project, "rm scratch")
    tools.ok("write_file", path="scratch", content="its own")
    tools.ok("move_path", path="scratch", destination="kept")
    tools.ok("rewind", point="start")
    assert project.files() == {}


def test_the_owners_file_stays_theirs_although_its_move_has_changed_it(project, tools):
    project.write({"pkg/__init__.py": "", "pkg/util.py": "X = 1\n"})
    tools.ok("timeline_mark", name="start")
    project.write({"pkg/mine.py": "from .util import X\n"})
    tools.ok("move_path", path="pkg/mine.py", destination="mine.py", updateImports=True)
    assert project.files()["mine.py"] == b"from pkg.util import X\n"
    assert tools.error("rewind", point="start").code == "APPROVAL_REQUIRED"


def test_the_owners_file_stays_theirs_although_a_client_has_undone_a_stand_in(project, tools):
    tools.ok("timeline_mark", name="start")
    project.write({"a": "ours\n"})
    for command in ("echo more >>a", "mv a aside"):
        tools.ok("run_command", command=command)
    stand_in = tools.ok("write_file", path="a", content="for now")
    tools.ok("rollback_changes", changesetId=stand_in["changesetId"])
    tools.ok("run_command", command="mv aside a")
    assert tools.error("rewind", point="start").code == "APPROVAL_REQUIRED"


@pytest.mark.parametrize(
    "commands",
    [["mv a b"], ["mv a b", "mv b a"], ["rm a", "echo ours >a"], ["echo more >>a", "mv a b"]],
)
def test_the_owners_file_stays_theirs_although_a_client_has_moved_it(project, tools, commands):
    tools.ok("timeline_mark", name="start")
    project.write({"a": "ours\n"})
    for command in commands:
        tools.ok("run_command", command=command)
    assert tools.error("rewind", point="start").code == "APPROVAL_REQUIRED"


def test_a_bare_rewind_goes_no_further_than_the_owners_rewind_during_a_turn(project, ws, tools):
    ws.timeline.mark("start")
    project.write({"old": ""})
    tools.ok("write_file", path="a", content="")
    ws.timeline.rewind("start")
    project.write({"mine": ""})
    tools.ok("write_file", path="b", content="")
    ws.timeline.rewind()
    assert list(project.files()) == ["mine"]


def test_a_client_is_not_asked_because_the_owner_once_undid_its_edit(project, ws, tools):
    project.write({"a": "1"})
    tools.ok("timeline_mark", name="start")
    tools.ok("edit_file", path="a", find="1", replace="2")
    ws.timeline.undo()
    tools.ok("edit_file", path="a", find="1", replace="3")
    tools.ok("rewind", point="start")
    assert project.files() == {"a": b"1"}


def test_the_owners_work_stays_theirs_when_a_clients_undo_brings_it_back(project, tools):
    project.write({"a": "1"})
    tools.ok("timeline_mark", name="start")
    project.write({"a": "ours"})
    first = tools.ok("edit_file", path="a", find="ours", replace="1")
    second = tools.ok("edit_file", path="a", find="1", replace="2")
    for made in (second, first):
        tools.ok("rollback_changes", changesetId=made["changesetId"])
    assert tools.error("rewind", point="start").code == "APPROVAL_REQUIRED"
