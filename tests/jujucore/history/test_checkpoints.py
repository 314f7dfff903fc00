import os

import pytest

from jujucore import Write
from tests.support import eventually, refused

WAIT = "until [ -e ignored/go ]; do sleep 0.01; done"


def changed(ws, job):
    files = ws.changes.get(job.changeset_id).files if job.changeset_id else ()
    return [" ".join(filter(None, (file.op, file.path, file.destination))) for file in files]


def stored_anywhere(project, text):
    return any(text in path.read_bytes() for path in project.state.rglob("*") if path.is_file())


def test_whatever_a_command_does_can_be_undone_and_redone(project, ws):
    project.write(
        {"d/e/a": "a", "bin": os.urandom(2**21), "run": "r", "moved": "m", "f": "f", "g/h": ""}
    )
    (project.root / "link").symlink_to("f")
    (project.root / "d").chmod(0o750)
    before = project.snapshot()
    job = ws.jobs.run(
        "rm -r d; echo >>bin; chmod +x run; mv moved 'new name'; ln -sf run link; mkdir empty;"
        " rm f; mkdir f; touch f/x; rm -r g; ln -s / g"
    )
    after = project.snapshot()
    assert {"move moved new name", "modify run", "delete d/e/a"} < set(changed(ws, job))
    assert (job.warnings, ws.changes.history()[0].source) == ((), "command")
    undo = ws.changes.undo()
    assert project.snapshot() == before
    ws.changes.rollback(undo.changeset_id)
    assert project.snapshot() == after


def test_a_command_that_changes_nothing_leaves_nothing(project, ws):
    project.write({"a": "1"})
    before = project.snapshot()
    job = ws.jobs.run(
        "touch a; echo 2 >b; rm b; mkdir __pycache__; touch __pycache__/a; rm -r __py*"
    )
    assert (job.changeset_id, job.warnings, project.snapshot()) == (None, (), before)


def test_each_checkpoint_sees_what_was_saved_just_before_it(project, ws):
    for text in "123":
        project.write({"a": text})
        ws.changes.rollback(ws.jobs.run("printf x >a").changeset_id)
        assert project.files() == {"a": text.encode()}
    assert len(ws.installation.store.rows("SELECT * FROM baseline")) == 1


def test_what_is_left_out_is_said_and_never_stored(project):
    project.write(
        {".gitignore": "*.log", ".env": "KEY=MARKMARK", "large": "x" * 200, ".jujuignore": ""}
    )
    ws = project.sandboxed("none", limits={"checkpoint_file_bytes": 100})
    job = ws.jobs.run(
        "cp .env copy; echo >>.env; echo >>large; echo >a.log; mkfifo pipe; echo >.jujuignore;"
        " mkdir .pytest_cache; echo >kept; echo >one; ln one two"
    )
    assert changed(ws, job) == ["create kept"]
    said = "\n".join(job.warnings)
    for note in (
        *("(a copy of a secret file): copy", "not kept): large", "(ignored): a.log"),
        *("hard-linked): one, pipe, two", "(protected): .jujuignore", "1 secret path changed"),
    ):
        assert note in said
    assert ".pytest_cache" not in said
    ws.changes.undo()
    assert not stored_anywhere(project, b"MARKMARK")


def test_a_change_of_the_ignore_rules_is_no_change_of_the_files(project, ws):
    project.write({".gitignore": "was", "was/a": "mine", "now": "mine"})
    job = ws.jobs.run("echo now >.gitignore")
    assert changed(ws, job) == ["modify .gitignore"]
    job = ws.jobs.run("echo was >.gitignore; echo >was/new")
    assert "(ignored): was" in job.warnings[0]


@pytest.mark.parametrize(
    "command",
    [
        "mv data dataset",
        "mv data/a.csv .",
        "mv app web",
        "gzip -f large",
        "mv .env old; echo >>old",
    ],
)
def test_an_undo_spares_the_only_copy_of_what_was_not_kept(project, command):
    precious = {"data/a.csv": "1", "app/out/b": "2", "large": "3" * 900, ".env": f"KEY={'k3y' * 6}"}
    project.write({**precious, ".gitignore": "/data/\n/app/out/", "app/main": "m"})
    for name in (*precious, "app/main"):
        os.utime(project.root / name, (1e9, 1e9))
    ws = project.sandboxed("none", limits={"checkpoint_file_bytes": 100})
    job = ws.jobs.run(f"{command}; echo >made")
    assert "copy of" in "".join(job.warnings)
    ws.changes.undo()
    files = project.files()
    assert (len(files), files["app/main"], "made" in files) == (len(precious) + 2, b"m", False)


def test_data_that_may_have_gone_into_a_new_file_is_warned_of(project, ws):
    project.write({".gitignore": "data", "data/a": "1"})
    job = ws.jobs.run("cat data/a >packed; rm -r data")
    assert (changed(ws, job), "brings none back" in job.warnings[0]) == (["create packed"], True)


def test_a_new_file_with_a_key_in_it_is_left_out_and_an_old_one_is_not(project, ws):
    project.write({".env": "NAME=a\nKEY=sk_9fA3kQ7zLm2Xw8Rt", "old": "sk_9fA3kQ7zLm2Xw8Rt"})
    job = ws.jobs.run("sed s/NAME/N/ .env >staging; echo >>old")
    assert changed(ws, job) == ["modify old"]
    assert "(a copy of a secret file): staging" in job.warnings[0]


def test_a_folders_mode_is_said_to_be_left_out(project, ws):
    project.write({"d/a": ""})
    assert "(a folder's mode): d" in ws.jobs.run("chmod 700 d").warnings[0]


def test_a_job_is_not_said_to_overlap_what_it_saw_from_its_start(project, ws):
    project.write({".gitignore": "ignored", "a": "1"})
    first = ws.jobs.start("echo 2 >a; echo up; sleep 99")
    ws.jobs.wait(first.job_id, until="up")
    second = ws.jobs.start(f"echo up; {WAIT}")
    ws.jobs.wait(second.job_id, until="up")
    assert changed(ws, ws.jobs.cancel(first.job_id)) == ["modify a"]
    project.write({"ignored/go": ""})
    second = ws.jobs.wait(second.job_id)
    assert (second.changeset_id, "Another writer" in "".join(second.warnings)) == (None, False)


def test_edits_through_juju_meanwhile_are_not_the_jobs(project, ws):
    project.write({".gitignore": "ignored", "theirs": "1", "both": "1", "early": "1"})
    job = ws.jobs.start(f"echo job >early; echo up; {WAIT}; echo job >both; echo job >own")
    ws.jobs.wait(job.job_id, until="up")
    project.open().changes.make([Write(name, "2") for name in ("theirs", "both", "early", "d/new")])
    project.write({"ignored/go": ""})
    job = ws.jobs.wait(job.job_id)
    assert changed(ws, job) == ["modify both", "create own"]
    assert "Another writer changed these too: both, early." in job.warnings[0]
    ws.changes.undo()
    assert {project.files()[name] for name in ("theirs", "both", "early", "d/new")} == {b"2"}


def test_a_server_does_not_claim_the_work_of_jobs_that_came_and_went(project, ws):
    project.write({"a": "1", "b": "1"})
    server = ws.jobs.start("echo up; sleep 99")
    ws.jobs.wait(server.job_id, until="up")
    assert server.job_id in ws.jobs.run("echo 2 >a").warnings[0]
    ws.jobs.run("rm a")
    project.write({"b": "saved by a person"})
    server = ws.jobs.cancel(server.job_id)
    assert changed(ws, server) == ["modify b"]
    assert "whatever a person saved" in server.warnings[-1]
    undo = ws.changes.undo()
    assert "-saved by a person" in undo.files[0].diff
    ws.changes.rollback(undo.changeset_id)
    assert project.files() == {"b": b"saved by a person"}


def test_an_undo_is_refused_once_a_person_has_worked_on(project, ws):
    ws.jobs.run("echo 1 >a")
    project.write({"a": "typed"})
    with refused("FILE_CHANGED"):
        ws.changes.undo()


@pytest.mark.parametrize(
    ("limits", "warning"),
    [({"checkpoint_files": 3}, "checkpointFiles"), ({"history_bytes": 100}, "historyBytes")],
)
def test_a_huge_tree_or_a_full_quota_is_a_warning(project, limits, warning):
    project.write({str(n): str(n) * 30 for n in range(5)})
    job = project.open(limits=limits).jobs.run("echo ran")
    assert (job.stdout, warning in job.warnings[0]) == ("ran\n", True)


def test_a_checkpoint_can_be_done_without(project):
    for ws, options in (
        (project.open(), {"checkpoint": False}),
        (project.open(checkpoints=False), {}),
    ):
        assert ws.jobs.run("echo >>a", **options).changeset_id is None
    assert ws.changes.history() == []


def test_the_quota_spares_what_a_running_job_needs_and_time_does_not(project, clock):
    ws = project.open(limits={"history_bytes": 100})
    project.write({".gitignore": "ignored", "a": "precious"})
    job = ws.jobs.start(f"rm a; echo up; {WAIT}")
    ws.jobs.wait(job.job_id, until="up")
    ws.jobs.run("true")
    for n in range(3):
        ws.changes.make([Write("b", str(n) * 200)])
    project.write({"ignored/go": ""})
    ws.changes.rollback(ws.jobs.wait(job.job_id).changeset_id)
    assert project.files()["a"] == b"precious"

    clock.advance(days=31)
    assert eventually(
        lambda: ws.changes.sweep() or not ws.installation.store.rows("SELECT * FROM contents")
    )


def test_a_change_is_recorded_even_if_the_tree_outgrows_its_limit(project):
    project.write({"z/kept": "old"})
    ws = project.open(limits={"tree_entries": 5})
    job = ws.jobs.run("echo new >z/kept; for n in 1 2 3 4 5 6 7; do mkdir a$n; touch a$n/x; done")
    assert "modify z/kept" in changed(ws, job)
    assert any("too large" in warning for warning in job.warnings)
