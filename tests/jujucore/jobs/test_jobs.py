import subprocess
import sys

import pytest

from jujucore import Workspace
from tests.support import eventually, is_running, refused


def test_a_shell_command_and_a_program(project, ws):
    project.write({"d/a": ""})
    job = ws.jobs.run("ls; echo oops >&2; exit 3", cwd="d")
    assert (job.status, job.exit_code, job.stdout, job.stderr) == ("exited", 3, "a\n", "oops\n")
    assert ws.jobs.run(["echo", "$HOME;", "*"]).stdout == "$HOME; *\n"
    assert ws.jobs.run("cat").succeeded
    assert ws.jobs.run("kill -9 $$").exit_code == 137


def test_a_missing_program_shows_the_path(ws):
    job = ws.jobs.run(["no-such-program"])
    assert (job.status, job.exit_code) == ("failed_to_start", None)
    assert "PATH was" in job.warnings[0]


@pytest.mark.parametrize(
    ("command", "cwd", "code"),
    [
        (" ", ".", "INVALID_INPUT"),
        ([], ".", "INVALID_INPUT"),
        ("a\0", ".", "INVALID_INPUT"),
        ("true", "file", "INVALID_INPUT"),
        ("true", "..", "PATH_DENIED"),
        ("true", "missing", "NOT_FOUND"),
    ],
)
def test_bad_commands(project, ws, command, cwd, code):
    project.write({"file": ""})
    with refused(code):
        ws.jobs.run(command, cwd=cwd)


def test_the_environment_is_an_allow_list_with_the_projects_tools_first(project, monkeypatch):
    project.write({".venv/pyvenv.cfg": "", ".venv/bin/ls": "#!/bin/sh\necho ours\n", "d/a": ""})
    (project.root / ".venv/bin/ls").chmod(0o755)
    monkeypatch.setenv("API_TOKEN", "secret")
    monkeypatch.setenv("WANTED", "yes")
    jobs = project.open(pass_env=("WANTED", "JUJU_CONFIG_DIR")).jobs
    assert jobs.run("ls; echo $API_TOKEN$JUJU_CONFIG_DIR$WANTED", cwd="d").stdout == "ours\nyes\n"


def test_a_time_out_ends_the_group_even_if_it_ignores_term(project):
    ws = project.open(limits={"job_grace_ms": 100})
    job = ws.jobs.run("trap '' TERM; sleep 99 & echo $!; wait", timeout_ms=1000)
    assert job.status == "timed_out"
    assert eventually(lambda: not is_running(int(job.stdout)))


def test_a_background_child_ends_with_its_job(ws):
    job = ws.jobs.run("sleep 99 & echo $!")
    assert job.succeeded
    assert "left processes running" in job.warnings[0]
    assert eventually(lambda: not is_running(int(job.stdout)))


def test_another_opening_can_follow_and_cancel_a_job(project, ws):
    job = ws.jobs.start("trap 'echo bye; exit' TERM; echo hi; sleep 99 & wait")
    other = project.open()
    assert eventually(lambda: other.jobs.get(job.job_id).stdout == "hi\n")
    assert other.jobs.wait(job.job_id, 10).status == "running"
    ended = other.jobs.cancel(job.job_id)
    assert (ended.status, ended.stdout) == ("cancelled", "hi\nbye\n")


def test_closing_the_workspace_ends_its_jobs(project):
    with Workspace.open(project.root) as ws:
        job_id = ws.jobs.start("sleep 99").job_id
    assert project.open().jobs.get(job_id).status == "cancelled"


def test_a_job_whose_process_died_is_interrupted(project, ws):
    script = (
        "import os; from jujucore import Workspace\n"
        "print(Workspace.open('.').jobs.start('sleep 2').job_id, flush=True); os._exit(0)"
    )
    job_id = subprocess.check_output([sys.executable, "-c", script], cwd=project.root, text=True)
    assert ws.jobs.get(job_id.strip()).status == "interrupted_on_restart"


def test_jobs_are_capped(project):
    jobs = project.open(limits={"running_jobs": 1}).jobs
    first = jobs.start("sleep 99")
    with refused("BUSY"):
        jobs.start("true")
    jobs.cancel(first.job_id)
    assert jobs.run("true").succeeded


def test_output_loses_colours_and_redrawn_lines(ws):
    job = ws.jobs.run(r"printf '\033[31mE\033[0m\r\n\033]0;title\a1%%\r50%%\r100%%\n\377'")
    assert job.stdout == "E\n100%\n\ufffd"


def test_the_spool_is_bounded_and_keeps_both_ends(project):
    job = project.open(limits={"spool_bytes": 8000}).jobs.run("seq 100000")
    whole = "".join(f"{n}\n" for n in range(1, 100_001))
    head, gap, tail = (
        job.stdout.partition("\n[… ")[0],
        *job.stdout.partition("\n[… ")[2].split("\n", 1),
    )
    assert job.truncated
    assert (whole[: len(head)], whole[-len(tail) :]) == (head, tail)
    assert gap == f"{len(whole) - len(head) - len(tail):,} bytes left out …]"
    assert sum(path.stat().st_size for path in (project.state / "jobs").glob("*/*")) <= 8000


def test_old_jobs_are_swept(project, ws, clock):
    job = ws.jobs.run("echo a")
    clock.advance(days=8)
    ws.sweep_if_due()
    with refused("NOT_FOUND"):
        ws.jobs.get(job.job_id)
    assert list((project.state / "jobs").iterdir()) == []
