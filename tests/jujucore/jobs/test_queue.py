import json
import os
import shutil
import signal
import subprocess
import sys
import threading

import attrs
import pytest

from jujucore import Toolbox
from jujucore.jobs import Priority
from jujucore.jobs.fairness import Wait
from jujucore.jobs.queue_table import queues
from jujucore.jobs.records import JobRecords
from tests.support import Tools, eventually, refused

ONE_SLOT = {"all_running_jobs": 1}
_HOLDER = """
import sys
from jujucore import Workspace
with Workspace.open() as ws:
    print(*(ws.jobs.start(command).job_id for command in sys.argv[1:]), flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def beside(project):
    def opened(ws, name="other"):
        (project.base / name).mkdir(exist_ok=True)
        return project.enter_context(ws.beside(project.base / name))

    return opened


@pytest.fixture
def holder(project):
    """Starts jobs from a process of its own, with one slot in all."""

    def start(*commands):
        project.configure("[limits]\nallRunningJobs = 1")
        argv, pipe = [sys.executable, "-c", _HOLDER, *commands], subprocess.PIPE
        process = subprocess.Popen(argv, cwd=project.root, stdin=pipe, stdout=pipe, text=True)
        project.enter_context(process)
        project.callback(process.kill)
        return process, process.stdout.readline().split()

    return start


def launch(ws, command, **fields):
    (job_id,) = ws.jobs.launch([attrs.evolve(ws.jobs.prepare(command), **fields)])
    return ws.jobs.get(job_id)


def ran(ws, job):
    return ws.jobs.wait(job.job_id, 20_000).succeeded


def order(ws):
    sql = "SELECT command FROM jobs WHERE exit_code = 0 ORDER BY started_at"
    return [row["command"].removeprefix(": ") for row in ws.installation.store.rows(sql)]


@pytest.fixture
def ticking(project, clock):
    """No two readings of the clock are the same."""

    def tick():
        clock.now += 0.001
        return clock.now

    project.clock = tick


def test_caps_hold_across_processes_and_a_dead_one_frees_its_slots(project, holder, beside):
    process, job_ids = holder("sleep 99", "sleep 98")
    ws = project.open(limits={"running_jobs": 1, "queued_jobs": 1, **ONE_SLOT})
    with refused("BUSY", "2 jobs"):
        ws.jobs.start("true")
    tools = Tools(Toolbox(other := beside(ws), trust="trusted"))
    job = tools.ok("run_command", command="true", waitMs=0)
    assert (job["status"], job["waitingFor"]) == ("queued", Wait.GLOBAL_SLOT)
    assert tools.ok("job_list")["jobs"][0]["waitingFor"] == Wait.GLOBAL_SLOT

    shown = project.juju("status", cwd="/").stdout
    assert f"{other.root}  0 running, 1 queued" in shown
    assert f"{ws.root}  1 running, 1 queued" in shown
    assert f"sleep 98  waits for {Wait.GLOBAL_SLOT}" in shown

    process.kill()
    job = tools.ok("job_wait", jobId=job["jobId"])
    assert (job["exitCode"], "waitingFor" in job, queues(ws.installation)) == (0, False, [])
    assert ws.jobs.run("true").succeeded
    assert {ws.jobs.get(job_id).status for job_id in job_ids} == {"interrupted_on_restart"}


def test_a_suspended_process_is_passed_over_and_later_goes_on(project, holder, beside):
    other = beside(ws := project.open(limits=ONE_SLOT))
    first = other.jobs.start("sleep 99")
    process, (job_id,) = holder("true")
    process.send_signal(signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)
    second = other.jobs.start("true")
    other.jobs.cancel(first.job_id)
    assert ran(other, second)
    assert ws.jobs.get(job_id).waiting_for == Wait.PROCESS
    assert other.jobs.start("true").status != "queued"
    process.send_signal(signal.SIGCONT)
    assert ws.jobs.wait(job_id, 20_000).succeeded


def test_a_replaced_holder_publishes_nothing(project, holder):
    process, (job_id,) = holder("until [ -e go ]; do sleep 0.01; done; echo >late")
    ws = project.open()
    assert eventually(lambda: ws.jobs.entry(job_id).heartbeat_at)
    shutil.rmtree(project.state / "jobs" / job_id)
    assert (buried := ws.jobs.entry(job_id)).status == "interrupted_on_restart"
    project.write({"go": ""})
    process.stdin.close()
    assert process.wait(20) == 0
    assert ws.jobs.entry(job_id) == buried


def test_a_void_claim_ends_its_command_and_leaves_the_record_to_its_successor(project, ws):
    job_id = ws.jobs.start("echo >made; echo up; sleep 99").job_id
    assert ws.jobs.wait(job_id, 20_000, until="up").found
    ws.installation.store.write("UPDATE jobs SET attempt = 2")
    assert eventually(lambda: not ws.jobs.own())
    row = ws.installation.store.row("SELECT status, ended_at, changeset_id FROM jobs")
    assert tuple(row) == ("running", None, None)
    job = ws.jobs.get(job_id)
    assert (job.status, bool(job.changeset_id)) == ("interrupted_on_restart", True)


@pytest.mark.usefixtures("ticking")
def test_a_flood_lets_another_workspace_go_next_with_one_thread_watching(project, beside):
    other = beside(ws := project.open(limits=ONE_SLOT))
    first, *flood = (ws.jobs.start(c) for c in ("sleep 99", ": a1", ": a2", ": a3"))
    assert [thread.name for thread in threading.enumerate()].count("queue") == 1
    other.jobs.start(": b")
    ws.jobs.cancel(first.job_id)
    assert ran(ws, flood[-1])
    assert order(ws) == ["b", "a1", "a2", "a3"]


@pytest.mark.usefixtures("ticking")
def test_turns_survive_a_restart_and_classes_age_by_the_stored_time(project, clock, beside):
    with project.open() as before:
        before.jobs.run("false")
    ws = project.open(limits=ONE_SLOT)
    other, third = beside(ws), beside(ws, "third")
    first = third.jobs.start("sleep 99")
    launch(third, ": aged", priority=Priority.SCHEDULED)
    clock.advance(minutes=3)
    last = launch(ws, ": fresh", priority=Priority.SCHEDULED)
    ws.jobs.start(": served before")
    other.jobs.start(": never served")
    third.jobs.cancel(first.job_id)
    assert ran(ws, last)
    assert order(ws) == ["aged", "never served", "served before", "fresh"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells its free memory")
def test_short_memory_holds_only_a_second_background_job(project):
    ws = project.open(limits={"free_memory_bytes": 2**60})
    first, second = (launch(ws, c, priority=Priority.SCHEDULED) for c in ("sleep 99", "true"))
    assert (first.status, second.waiting_for) == ("running", Wait.MEMORY)
    assert ws.jobs.run("true").succeeded
    ws.jobs.cancel(first.job_id)
    assert ran(ws, second)


def test_worktrees_share_one_check_whose_tasks_run_together(project, ws, beside):
    tasks = {"tasks": {"test": "sleep 99", "lint": "sleep 99", "quick": "true"}}
    project.git_init({".juju.json": json.dumps(tasks)})
    project.git("worktree", "add", "-q", str(project.base / "other"))
    other = beside(ws)
    first = ws.verify.launch(ws.verify.prepare(["project:test", "project:lint"]))
    other.verify.launch(other.verify.prepare(["project:quick"]))
    assert [job.status for job in ws.jobs.list()] == ["running"] * 2
    assert (job := other.jobs.list()[0]).waiting_for == Wait.REPOSITORY_CHECK
    assert other.jobs.run("true").succeeded
    ws.verify.cancel(first)
    assert ran(other, job)


def test_a_frozen_workspace_starts_nothing_and_holds_up_no_other(project, beside):
    other = beside(ws := project.open(limits=ONE_SLOT))
    first, job = other.jobs.start("sleep 99"), ws.jobs.start("true")
    with ws.freeze.hold():
        second = other.jobs.start("true")
        with ws.freeze.exempt():
            gates_own = ws.jobs.start("true")
        other.jobs.cancel(first.job_id)
        assert ran(other, second)
        assert ran(ws, gates_own)
        assert ws.jobs.get(job.job_id).waiting_for == Wait.FREEZE
    assert ran(ws, job)


@pytest.mark.parametrize("column", ["priority", "status", "created_at", "deadline_at"])
def test_an_unreadable_row_holds_up_no_other_workspace(project, beside, column):
    other = beside(ws := project.open(limits=ONE_SLOT))
    assert ws.jobs.wait(ws.jobs.start("echo up; sleep 99").job_id, 20_000, until="up").found
    ws.installation.store.write(f"UPDATE jobs SET {column} = 'nonsense'")
    assert ran(other, other.jobs.start("true"))
    assert queues(ws.installation) == []


@pytest.mark.parametrize("column", ["command", "holder"])
def test_a_row_that_is_not_utf8_holds_up_no_other_workspace(ws, beside, column):
    other = beside(ws)
    ws.jobs.start("sleep 99")
    ws.installation.store.write(f"UPDATE jobs SET {column} = CAST(x'ff' AS TEXT)")
    assert ran(other, other.jobs.start("true"))
    assert [queue.root for queue in queues(ws.installation)] == [str(ws.root)]


def test_a_holder_that_dies_before_the_end_has_named_its_changeset(ws, monkeypatch):
    with monkeypatch.context() as dying:
        dying.setattr(JobRecords, "end", lambda *_: None)
        job_id = ws.jobs.start("echo >made").job_id
        assert eventually(lambda: not ws.jobs.own())
    job, (changeset,) = ws.jobs.get(job_id), ws.changes.history()
    assert (job.status, job.changeset_id) == ("interrupted_on_restart", changeset.changeset_id)


def test_a_workspace_whose_root_is_gone_holds_up_no_other(project, beside):
    other = beside(ws := project.open(limits=ONE_SLOT))
    first, lost, job = ws.jobs.start("sleep 99"), other.jobs.start("true"), ws.jobs.start("true")
    other.root.rmdir()
    ws.jobs.cancel(first.job_id)
    assert ran(ws, job)
    assert other.jobs.wait(lost.job_id, 20_000).status == "failed_to_start"


def test_a_cancel_ends_the_commands_that_follow(project, ws):
    commands = [ws.jobs.prepare(command) for command in ("sleep 99", "touch a", "touch b")]
    first, *rest = ws.jobs.launch(commands, in_turn=True)
    assert [ws.jobs.get(job_id).waiting_for for job_id in rest] == [Wait.EARLIER_JOB] * 2
    project.open().jobs.cancel(first)
    assert [ws.jobs.wait(job_id, 20_000).status for job_id in rest] == ["cancelled"] * 2
    assert project.files() == {}


def test_status_gives_the_queues_as_json_with_no_server(project, ws):
    job = ws.jobs.start("sleep 99")
    (queue,) = json.loads(project.juju("status", "--queues", "--json").stdout)
    assert (queue["root"], queue["jobs"][0]["jobId"]) == (str(ws.root), job.job_id)
