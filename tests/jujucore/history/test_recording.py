"""What a point holds, and whose a change is."""

import mmap
import os
import threading

import pytest

from jujucore import Toolbox, Write
from tests.lived_in import TOKEN, build, in_a_turn, is_stored_in_the_clear, sh, story
from tests.support import Tools, eventually, refused, without_privilege

SERVER = "echo up; sleep 99"


def serving(ws, first="true"):
    job_id = ws.jobs.start(f"{first}; {SERVER}").job_id
    assert eventually(lambda: ws.jobs.get(job_id).stdout)
    return job_id


def test_whatever_a_command_does_can_be_undone_and_redone(project, ws):
    project.write({"d/e/a": "a", "bin": os.urandom(2**19), "run": "r", "old": "m", "f": "f"})
    sh(project, "ln -s f link; chmod 750 d; mkdir g; touch g/h")
    before = project.snapshot()
    job = ws.jobs.run(
        "rm -r d; echo >>bin; chmod +x run; mv old 'new name'; ln -sf run link; mkdir empty;"
        " rm f; mkdir f; touch f/x; rm -r g; ln -s / g"
    )
    after, changeset = project.snapshot(), ws.changes.get(job.changeset_id)
    assert {"move old", "modify run", "delete d/e/a"} < {
        f"{f.op} {f.path}" for f in changeset.files
    }
    assert (job.warnings, changeset.source) == ((), "command")
    undo = ws.changes.undo()
    assert project.snapshot() == before
    ws.changes.rollback(undo.changeset_id)
    assert project.snapshot() == after


def test_a_look_that_finds_no_change_makes_no_point(project, ws):
    build(project)
    start = ws.timeline.mark()
    job = ws.jobs.run(
        "touch src/*; git status; echo >b; rm b; mkdir __pycache__; touch __pycache__/a"
    )
    assert (job.changeset_id, job.warnings) == (None, ())
    assert ws.timeline.mark().point_id == start.point_id


def test_each_command_starts_from_what_was_saved_just_before_it(project, ws):
    for text in "123":
        project.write({"a": text})
        ws.changes.rollback(ws.jobs.run("printf x >a").changeset_id)
        assert project.files() == {"a": text.encode()}


@pytest.mark.parametrize("watch", [True, False])
def test_edits_commands_and_saves_are_told_apart(project, watch):
    ws = project.open(watch=watch)
    tools = Tools(Toolbox(ws, trust="trusted", principal="model"))
    tools.ok("write_file", path="a", content="1")
    project.write({"mine": "1"})
    tools.ok("run_command", command="echo 2 >a")
    assert story(ws) == [("edit", "a"), ("outside", "mine"), ("command", "a")]
    command, outside, edit, _ = ws.timeline.points()
    assert (command.by, command.label, outside.by) == ("model", "echo 2 >a", "owner")
    assert (command.turn_id, outside.turn_id) == (edit.turn_id, None)


def test_a_clients_turn_ends_with_a_pause_or_a_mark_but_not_while_it_reads(
    project, ws, tools, clock
):
    def turn_of_an_edit():
        tools.ok("write_file", path=os.urandom(4).hex(), content="")
        return ws.timeline.points()[0].turn_id

    first = turn_of_an_edit()
    for _ in range(3):
        clock.advance(minutes=4)
        tools.ok("list_files")
    assert turn_of_an_edit() == first
    clock.advance(minutes=6)
    second = turn_of_an_edit()
    tools.ok("timeline_mark", name="here")
    assert len({first, second, turn_of_an_edit()}) == 3


def test_a_job_is_a_command_only_while_a_call_waits_on_it(project, ws, tools):
    script = "sleep 0.3; echo >waited; echo ready; until [ -e go ]; do sleep 0.01; done; echo >go2"
    job_id = tools.ok("run_command", command=f"{script}; {SERVER}", waitMs=0)["jobId"]
    tools.ok("job_wait", jobId=job_id, until="ready")
    project.write({"go": ""})
    assert eventually((project.root / "go2").exists)
    job = tools.ok("job_cancel", jobId=job_id)
    assert story(ws) == [("command", "waited"), ("background", "go", "go2")]
    assert ws.timeline.points()[0].turn_id is None
    tools.ok("rollback_changes", changesetId=job["changesetId"])
    assert sorted(project.files()) == ["go", "go2"]


def test_a_command_that_a_look_has_split_is_undone_whole(project, ws):
    script = "echo >early; echo up; until [ -e ../go ]; do sleep 0.01; done; echo >late"
    ws = project.sandboxed("none")
    with ws.jobs.attending():
        job_id = ws.jobs.start(script).job_id
        ws.jobs.wait(job_id, until="up")
        project.open().timeline.mark()
        (project.base / "go").touch()
        ws.jobs.wait(job_id)
    assert story(ws) == [("command", "early"), ("command", "late")]
    ws.changes.undo()
    assert project.files() == {}


def test_a_server_claims_neither_edits_nor_other_commands(project, ws):
    server = serving(ws)
    ws.jobs.run("echo >made")
    project.open().changes.make([Write("edited", "")])
    project.write({"saved": ""})
    ws.jobs.cancel(server)
    assert story(ws) == [("command", "made"), ("edit", "edited"), ("background", "saved")]
    ws.changes.undo(), ws.changes.undo()
    assert list(project.files()) == ["saved"]


def test_edits_and_commands_in_a_block_are_one_turn_from_any_process(project, ws):
    project.write({"before": ""})
    with ws.timeline.turn("an idea") as turn:
        project.write({"by_hand": ""})
        ws.jobs.run("echo >by_job")
        assert (
            project.juju("call", "write_file", "--path", "by_cli", "--content", "").returncode == 0
        )
    assert story(ws) == [("command", "by_hand"), ("command", "by_job"), ("edit", "by_cli")]
    assert {each.turn_label for each in ws.timeline.points()[:3]} == {"an idea"}
    ws.timeline.undo(turn.turn_id)
    assert list(project.files()) == ["before"]


def test_a_block_that_raises_is_recorded_all_the_same(project, ws):
    def fail():
        with ws.timeline.turn():
            project.write({"a": ""})
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        fail()
    assert story(ws) == [("command", "a")]


def test_the_first_point_counts_as_adding_every_path_and_cannot_be_undone(project, ws):
    project.write({"d/a": ""})
    first = ws.timeline.mark()
    in_a_turn(project, ws, "rm -r d; touch new")
    assert [len(ws.timeline.points(path)) for path in ("d/a", "d", "new", "never")] == [2, 2, 1, 0]
    with refused("INVALID_INPUT", "first point"):
        ws.timeline.undo(first.point_id)


def test_no_content_label_or_hash_of_a_secret_lies_in_the_clear(project, ws):
    project.write({".env": f"API_TOKEN={TOKEN}\n", "notes.txt": "a private thought"})
    content_hash = sh(project, "sha256sum .env").split()[0]
    in_a_turn(project, ws, f"echo {TOKEN} >token.txt; echo >>.env")
    assert "[secret]" in ws.timeline.points()[0].label
    for text in (TOKEN, "a private thought", content_hash):
        assert not is_stored_in_the_clear(project, text)


def test_a_secret_under_another_name_is_still_only_named(project, ws):
    project.write({".env": f"API_TOKEN={TOKEN}\n"})
    in_a_turn(project, ws, "mv .env old.txt")
    found = ws.timeline.diff(paths=["old.txt", ".env"])
    assert ([file.kind for file in found.files], TOKEN in found.patch) == (["secret"] * 2, False)


def test_what_can_be_installed_again_is_named_but_neither_kept_nor_removed(project, ws):
    project.write(
        {"node_modules/a/index.js": os.urandom(10**6), "env/pyvenv.cfg": "", "env/lib/b": ""}
    )
    turn = in_a_turn(
        project, ws, "rm -r node_modules; mkdir -p web/node_modules/c; touch env/lib/new"
    )
    assert ws.changes.stored.blobs.size < 1000
    done = ws.timeline.rewind(turn)
    assert [(each.path, "install" in each.reason) for each in done.not_restored] == [
        ("node_modules", True)
    ]
    assert {"web/node_modules/c", "env/lib/new"} < set(project.snapshot())


def test_what_the_owner_excludes_is_neither_kept_nor_removed(project):
    ws = project.open(never_record_globs=("*.log", "scratch"))
    project.write({"a.log": "1", "scratch/b": "1"})
    turn = in_a_turn(project, ws, "echo 2 >a.log; touch b.log scratch/c kept")
    assert story(ws) == [("command", "kept")]
    ws.timeline.rewind(turn)
    assert sorted(project.files()) == ["a.log", "b.log", "scratch/b", "scratch/c"]


def test_a_write_through_a_mapping_is_found_before_a_rewind(project, ws):
    project.write({"a": "old"})
    start = ws.timeline.mark().point_id
    with open(project.root / "a", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[:] = b"new"
        done = ws.timeline.rewind(start)
    assert project.files() == {"a": b"old"}
    ws.timeline.rewind(done.undo_point_id)
    assert project.files() == {"a": b"new"}


@pytest.mark.parametrize("mode", [0, 0o644])
def test_a_folder_that_cannot_be_read_is_not_taken_for_empty(project, ws, mode):
    project.write({"d/a": "precious"})
    start = ws.timeline.mark().point_id
    (project.root / "d").chmod(mode)
    with without_privilege():
        ws.timeline.mark()
        assert [each.path for each in ws.timeline.recorder.unprotected] == ["d"]
        assert story(ws) == [("outside", "d")]
        assert ws.timeline.rewind(start).not_restored == ()
        assert project.files() == {"d/a": b"precious"}


def test_a_watch_records_after_each_quiet_moment(project, ws):
    ws.timeline.mark()
    points = ws.timeline.watch(stop := threading.Event())
    project.write({"a": "1"})
    assert next(points).cause == "outside"
    project.write({"b": "1"})
    stop.set()
    assert len(list(points)) == 1
    assert story(ws) == [("outside", "a"), ("outside", "b")]


def test_a_command_without_a_checkpoint_has_no_changeset(project):
    assert project.open(checkpoints=False).jobs.run("echo >>a").changeset_id is None
    ws = project.open()
    assert (ws.jobs.run("echo >>a", checkpoint=False).changeset_id, ws.timeline.points()) == (
        None,
        [],
    )


def test_with_checkpoints_off_edits_can_still_be_undone(project):
    ws = project.open(checkpoints=False)
    project.write({"a": "1", "other": os.urandom(10_000)})
    ws.changes.make([Write("a", "2")])
    ws.changes.undo()
    assert (project.files()["a"], ws.changes.stored.blobs.size < 1000) == (b"1", True)
