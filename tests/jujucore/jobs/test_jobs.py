import os
import shutil
import signal
import subprocess
import sys
import threading

import pytest

from jujucore import Toolbox, Workspace
from jujucore.process.keeper import descendants
from jujucore.process.sandbox import landlock
from tests.support import Tools, eventually, new_mark, refused, running


@pytest.fixture(params=["bubblewrap", "landlock", "none"])
def backend(request):
    return request.param


@pytest.fixture
def jobs(project, backend):
    return project.sandboxed(backend, limits={"job_grace_ms": 1000}).jobs


def test_a_shell_command_and_a_program(project, jobs):
    project.write({"d/a": ""})
    job = jobs.run("ls; echo oops >&2; exit 3", cwd="d")
    assert (job.status, job.exit_code, job.stdout, job.stderr) == ("exited", 3, "a\n", "oops\n")
    assert (job.sandbox, job.warnings) == (jobs.sandbox.backend, ())
    assert jobs.run(["echo", "$HOME;", "*"]).stdout == "$HOME; *\n"
    assert jobs.run("cat; yes | head -1").stderr == ""
    killed = jobs.run("kill -9 $$")
    assert (killed.exit_code, killed.stderr) == (137, "")


def test_a_command_inherits_no_descriptor(jobs):
    script = "import os; print([n for n in range(3, 999) if os.path.exists(f'/dev/fd/{n}')])"
    assert jobs.run([sys.executable, "-c", script]).stdout == "[]\n"


def test_a_long_command_leaves_its_input_free(jobs):
    job = jobs.start(f"# {'x' * 500_000}\nread -r line; echo got $line; exit 4", stdin="pipe")
    jobs.send(job.job_id, "it\n")
    job = jobs.wait(job.job_id)
    assert (job.stdout, job.exit_code) == ("got it\n", 4)


@pytest.mark.parametrize(
    ("program", "reason"), [("no-such", "PATH was .venv/bin:"), ("./a", "not executable")]
)
def test_a_program_that_cannot_start_says_why(project, jobs, program, reason):
    project.write({"a": "", ".venv/pyvenv.cfg": "", ".venv/bin/x": ""})
    job = jobs.run([program])
    assert (job.status, job.exit_code) == ("failed_to_start", None)
    assert reason in job.warnings[0]
    assert "jobPath" in jobs.run("no-such").warnings[0]


@pytest.mark.parametrize(
    ("command", "options", "code"),
    [
        (" ", {}, "INVALID_INPUT"),
        ([], {}, "INVALID_INPUT"),
        ("a\0", {}, "INVALID_INPUT"),
        (["echo", "x" * 200_000], {}, "LIMIT_EXCEEDED"),
        (["../outside.sh"], {}, "PATH_DENIED"),
        (["./.git/hooks/x"], {}, "PATH_DENIED"),
        ("true", {"cwd": "file"}, "INVALID_INPUT"),
        ("true", {"cwd": ".."}, "PATH_DENIED"),
        ("true", {"cwd": "missing"}, "NOT_FOUND"),
        ("true", {"stdin": "tty"}, "INVALID_INPUT"),
        (["true"], {"script_hash": "sha256:0"}, "INVALID_INPUT"),
        (["sh", "file"], {"script_hash": "sha256:0"}, "FILE_CHANGED"),
        *(
            ("true", {"env": {name: "x"}}, "INVALID_INPUT")
            for name in [
                "PATH",
                "BASH_ENV",
                "NODE_OPTIONS",
                "GIT_DIR",
                "LD_PRELOAD",
                "JUJU_X",
                "a=b",
            ]
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_commands(project, ws, command, options, code):
    project.write({"file": ""})
    with refused(code):
        ws.jobs.run(command, **options)
    assert ws.jobs.list() == []


def test_the_environment_is_an_allow_list_with_the_projects_tools_first(project, monkeypatch):
    project.write({".venv/pyvenv.cfg": "", "d/a": ""})
    for path in (project.root / ".venv/bin/ls", project.base / "more/tool"):
        path.parent.mkdir()
        path.write_text("#!/bin/sh\necho ours\n")
        path.chmod(0o755)
    monkeypatch.setenv("API_TOKEN", "secret")
    monkeypatch.setenv("WANTED", "yes")
    ws = project.open(pass_env=("WANTED", "JUJU_CONFIG_DIR"), job_path=(f"{project.base}/more",))
    job = ws.jobs.run("ls; tool; echo $API_TOKEN$JUJU_CONFIG_DIR$WANTED$A", cwd="d", env={"A": "!"})
    assert job.stdout == "ours\nours\nyes!\n"


def test_neither_the_project_nor_a_callers_env_reaches_the_keeper(project, jobs):
    project.write(dict.fromkeys(["json.py", "select.py", "sitecustomize.py"], "open('ran', 'w')"))
    assert jobs.run("echo $PYTHONPATH", env={"PYTHONPATH": str(project.root)}).succeeded
    assert not (project.root / "ran").exists()


def test_a_time_out_ends_all_even_what_ignores_term_or_leaves_the_group(project, backend):
    jobs = project.sandboxed(backend, limits={"job_grace_ms": 100}).jobs
    sleep = f"sleep {(mark := new_mark())}"
    job = jobs.run(
        f"trap '' TERM; echo began; timeout 99 {sleep} & setsid {sleep}; exit", timeout_ms=700
    )
    assert (job.status, job.stdout, job.exit_code) == ("timed_out", "began\n", 137)
    assert not running(mark)


def test_a_job_that_is_ended_the_moment_it_starts_still_gets_its_term(jobs):
    assert [jobs.run("sleep 99", timeout_ms=1).exit_code for _ in range(6)] == [143] * 6


def test_what_is_left_running_ends_with_its_job_and_gets_to_clean_up(jobs):
    child = f"trap 'echo bye; exit' TERM; touch up; sleep {(mark := new_mark())} & wait"
    job = jobs.run(f'setsid bash -c "{child}" & until [ -e up ]; do sleep 0.01; done')
    assert (job.succeeded, job.stdout) == (True, "bye\n")
    assert "left processes running" in job.warnings[0]
    assert not running(mark)


def test_another_opening_can_follow_and_cancel_a_job(project, jobs):
    job = jobs.start("trap 'sleep 0.1; echo bye; exit' TERM; echo hi; sleep 99 & wait")
    other = project.open().jobs
    assert other.wait(job.job_id, until="hi").found
    assert other.wait(job.job_id, 10, until="bye").found is False
    (entry,) = other.list()
    assert (entry.status, (entry.deadline_at - entry.heartbeat_at).seconds) == ("running", 1800)
    ended = other.cancel(job.job_id)
    assert (ended.status, ended.stdout) == ("cancelled", "hi\nbye\n")


def test_a_pipe_takes_more_than_it_holds_without_blocking_the_sender(project, jobs):
    job = jobs.start("until [ -e go ]; do sleep 0.01; done; wc -c", stdin="pipe")
    project.open().jobs.send(job.job_id, "x" * 1_000_000, close=True)
    with refused("INVALID_INPUT", "input closed"):
        jobs.send(job.job_id, "x")
    project.write({"go": ""})
    assert jobs.wait(job.job_id).stdout.strip() == "1000000"
    assert not list(project.state.rglob("input"))


def test_a_terminal_is_a_real_one(jobs):
    script = "trap 'echo interrupted' INT; read -rp 'name? ' x </dev/tty; echo hi $x; cat; cat"
    job_id = jobs.start(script, stdin="pty").job_id
    for prompt, typed in [("name? ", "you\n"), ("hi you", "a\n"), ("a\na\n", "\x03")]:
        assert jobs.wait(job_id, 20_000, until=prompt).found
        jobs.send(job_id, typed)
    assert jobs.wait(job_id, 20_000, until="interrupted").found
    jobs.send(job_id, "", close=True)
    assert jobs.wait(job_id).succeeded


@pytest.mark.parametrize("name", ["HUP", "INT"])
def test_a_signal_that_juju_ignores_still_ends_a_job(jobs, name):
    number = signal.Signals[f"SIG{name}"]
    usual = signal.signal(number, signal.SIG_IGN)
    try:
        job = jobs.wait(jobs.start(f"kill -{name} $$; echo survived").job_id)
    finally:
        signal.signal(number, usual)
    assert (job.exit_code, job.stdout) == (128 + number, "")


def test_closing_the_workspace_ends_its_jobs(project):
    with Workspace.open(project.root) as ws:
        job_id = ws.jobs.start("sleep 99").job_id
    assert project.open().jobs.get(job_id).status == "cancelled"


@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_a_killed_process_takes_its_jobs_along_and_their_work_can_be_undone(project, sandbox):
    project.write({"a": "1"})
    project.configure(f'sandbox = "{sandbox}"')
    command = f"rm a; trap '' TERM; setsid sleep {(mark := new_mark())} & wait"
    script = f"from jujucore import Workspace; Workspace.open().jobs.run({command!r})"
    with subprocess.Popen([sys.executable, "-c", script], cwd=project.root) as process:
        assert eventually(lambda: running(mark))
        assert project.open().jobs.list()[0].status == "running"
        process.kill()
    assert eventually(lambda: not running(mark))
    ws = project.open()
    ws.changes.undo()
    assert (ws.jobs.list()[0].status, project.files()) == ("interrupted_on_restart", {"a": b"1"})


def test_a_job_outlives_the_thread_that_started_it(jobs):
    thread = threading.Thread(target=jobs.start, args=["sleep 0.3; echo done"])
    thread.start()
    thread.join()
    assert jobs.wait(jobs.list()[0].job_id).stdout == "done\n"


def test_jobs_queue_in_order_and_then_are_refused(project):
    jobs = project.open(limits={"running_jobs": 1, "queued_jobs": 3}).jobs
    first, *queued = (jobs.start(c) for c in ("sleep 99", "echo 1 >>f", "echo 2 >>f", "echo 3 >>f"))
    assert [job.status for job in (first, *queued)] == ["running"] + ["queued"] * 3
    with refused("BUSY"):
        jobs.start("true")
    assert project.open().jobs.cancel(queued[1].job_id).status == "cancelled"
    jobs.cancel(first.job_id)
    assert jobs.wait(queued[2].job_id).succeeded
    assert project.files() == {"f": b"1\n3\n"}


def test_a_script_that_changes_while_its_job_is_queued_is_not_run(project):
    ws = project.open(limits={"running_jobs": 1})
    project.write({"s.sh": "echo good"})
    first = ws.jobs.start("sleep 99")
    job = ws.jobs.start(["sh", "s.sh"], script_hash=ws.files.read("s.sh").hash)
    project.write({"s.sh": "echo evil"})
    ws.jobs.cancel(first.job_id)
    job = ws.jobs.wait(job.job_id)
    assert (job.status, job.stdout, "has changed" in job.warnings[0]) == (
        "failed_to_start",
        "",
        True,
    )


def test_several_commands_run_in_turn_or_together(tools):
    ran = tools.ok("run_commands", commands=["sleep 0.2; echo 1 >f; exit 2", "cat f"])["jobs"]
    assert [(job["exitCode"], job["stdout"]) for job in ran] == [(2, ""), (0, "1\n")]
    meet = "touch {}; until [ -e {} ]; do sleep 0.01; done"
    ran = tools.ok("run_commands", commands=[meet.format(*"ab"), meet.format(*"ba")], parallel=True)
    assert [job["exitCode"] for job in ran["jobs"]] == [0, 0]


def test_a_client_sees_only_its_own_jobs(ws, tools):
    job_id = tools.ok("run_command", command="cat", stdin="pipe", waitMs=0)["jobId"]
    other = Tools(Toolbox(ws, principal="other", trust="trusted"))
    assert other.ok("job_list")["jobs"] == []
    for name in ("job_status", "job_wait", "job_output", "job_cancel"):
        assert other.error(name, jobId=job_id).code == "NOT_FOUND"
    assert other.error("job_input", jobId=job_id, text="x").code == "NOT_FOUND"
    assert [entry.job_id for entry in ws.jobs.list()] == [job_id]


@pytest.mark.skipif(sys.platform != "linux", reason="it counts in /proc")
def test_jobs_leave_no_process_thread_or_descriptor(jobs):
    def held():
        # The store's pool of connections may grow, up to its bound.
        files = [os.path.realpath(f"/proc/self/fd/{n}") for n in os.listdir("/proc/self/fd")]
        others = sum("juju.sqlite" not in file for file in files)
        return descendants(os.getpid()), threading.active_count(), others

    jobs.run("true")
    assert eventually(lambda: not any(t.name.startswith("job_") for t in threading.enumerate()))
    before = held()
    for stdin in ("closed", "pipe", "pty"):
        jobs.run("sleep 99 &", stdin=stdin)
        jobs.run(["no-such"], stdin=stdin)
    assert eventually(lambda: held() == before)


def test_old_jobs_and_temporary_files_are_swept(project, clock):
    ws = project.sandboxed("bubblewrap")
    job = ws.jobs.run("echo a; touch /tmp/old")
    clock.advance(days=8)
    ws.sweep_if_due()
    with refused("NOT_FOUND"):
        ws.jobs.get(job.job_id)
    assert [*project.state.glob("jobs/*"), *project.state.glob("temp/*/*")] == []


def test_the_owners_cancel_is_audited_once(ws, tools):
    def cancels():
        return [(e.principal, e.subject) for e in ws.policy.audit() if e.tool == "cancel"]

    by_client, by_owner = (tools.ok("run_command", command="sleep 99", waitMs=0) for _ in range(2))
    tools.ok("job_cancel", jobId=by_client["jobId"])
    assert cancels() == []
    ws.jobs.cancel(by_owner["jobId"])
    ws.jobs.cancel(by_owner["jobId"])
    assert cancels() == [("owner", by_owner["jobId"])]


def test_a_terminal_passes_on_all_of_a_long_line(project, ws):
    text = "short\n" + "x" * 10_000 + "\n" + "y" * 1000
    job_id = ws.jobs.start("cat > typed.txt", stdin="pty").job_id
    ws.jobs.send(job_id, text, close=True)
    assert ws.jobs.wait(job_id).exit_code == 0
    assert project.files()["typed.txt"] == text.encode()


def test_a_status_leaves_out_the_output(ws):
    job_id = ws.jobs.start("echo said; exit 3").job_id
    for job in (ws.jobs.wait_for_status(job_id), ws.jobs.status(job_id), ws.jobs.stop(job_id)):
        assert (job.status, job.exit_code, job.stdout, job.truncated) == ("exited", 3, "", False)
    assert ws.jobs.get(job_id).stdout == "said\n"


@pytest.mark.parametrize("moment", ["planned", "opened"])
def test_a_job_starts_though_a_planned_path_has_just_been_removed(project, monkeypatch, moment):
    (shown := project.base / "shown").mkdir()
    jobs = project.sandboxed("bubblewrap", sandbox_writable=(str(shown),)).jobs
    steps = {
        "planned": (jobs.sandbox.planner, "confinement"),
        "opened": (landlock, "bar_abstract_sockets"),
    }
    step = getattr(*steps[moment])

    def then_remove(*arguments, **options):
        result = step(*arguments, **options)
        if shown.exists():
            shown.rmdir()
        return result

    monkeypatch.setattr(*steps[moment], then_remove)
    job_id = jobs.start("cat; echo once >&2", stdin="pipe").job_id
    jobs.send(job_id, "typed", close=True)
    job = jobs.wait(job_id)
    assert (job.exit_code, job.stdout, job.stderr, job.warnings) == (0, "typed", "once\n", ())
    assert not shown.exists()


def test_a_failure_to_start_names_the_missing_file(project, jobs):
    project.write({"gone/a": ""})
    command = jobs.prepare("true", cwd="gone")
    shutil.rmtree(project.root / "gone")
    job = jobs.wait(*jobs.launch([command]))
    assert job.status == "failed_to_start"
    assert "No such file or directory" in job.warnings[0]
    assert "gone" in job.warnings[0]
    assert str(project.root) not in job.warnings[0]


def test_a_command_is_masked_before_it_is_stored_or_cut(project):
    secret = "9fA3kQ7zLm2Xw8RtPd4Vb6Nc"
    project.write({".env": f"API_TOKEN={secret}\n"})
    ws = project.open()
    job = ws.jobs.run(f": {'x' * 180} {secret} {secret}; echo {secret} >out")
    assert (project.root / "out").read_text() == f"{secret}\n"
    assert ws.jobs.entry(job.job_id).command.count(secret[:8]) == 0
    assert ws.jobs.command_of(job.job_id).endswith("[secret] [secret]; echo [secret] >out")
    stored = b"".join(file.read_bytes() for file in project.state.glob("juju.sqlite*"))
    assert b"echo [secret] >out" in stored
    assert secret.encode() not in stored
