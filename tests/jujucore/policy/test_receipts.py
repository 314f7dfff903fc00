import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from jujucore import Toolbox
from tests.support import Tools, eventually

APPEND = {"path": "a", "find": "\n", "replace": "x\n", "idempotencyKey": "once"}


def test_a_key_replays_in_any_process_and_only_for_its_call(project, tools):
    project.write({"a": "\n"})
    first = tools.ok("edit_file", **APPEND)
    later = Tools(Toolbox(project.open()))
    assert later.ok("edit_file", **APPEND) == first
    assert later.error("edit_file", **APPEND | {"replace": "y"}).code == "IDEMPOTENCY_CONFLICT"
    assert project.files() == {"a": b"x\n"}


def test_keys_belong_to_their_principal(project, ws, tools):
    project.write({"a": "\n"})
    for caller in (tools, Tools(Toolbox(ws, principal="other", trust="edit"))):
        caller.ok("edit_file", **APPEND)
    assert project.files() == {"a": b"xx\n"}


def test_racing_twins_edit_once(project, tools):
    project.write({"a": "\n"})
    with ThreadPoolExecutor(6) as pool:
        ids = set(pool.map(lambda _: tools.ok("edit_file", **APPEND)["changesetId"], range(6)))
    assert (len(ids), project.files()) == (1, {"a": b"x\n"})


def test_a_call_that_did_nothing_uses_up_no_key(project):
    tools = Tools(
        Toolbox(project.open(limits={"running_jobs": 1, "queued_jobs": 0}), trust="trusted")
    )
    run = {"command": "true", "idempotencyKey": "k"}
    blocker = tools.ok("run_command", command="sleep 99", waitMs=0)
    assert tools.error("run_command", **run).code == "BUSY"
    tools.ok("job_cancel", jobId=blocker["jobId"])
    assert tools.ok("run_command", **run)["exitCode"] == 0

    assert tools.error("edit_file", **APPEND).code == "NOT_FOUND"
    project.write({"a": "\n"})
    tools.ok("edit_file", **APPEND, dryRun=True)
    assert tools.ok("edit_file", **APPEND)["changesetId"]


def test_an_uncertain_call_is_never_run_again(project, clock):
    run = {"command": "echo x >> ran; sleep 99", "idempotencyKey": "k"}
    script = "from jujucore import *; tools = Toolbox(Workspace.open(), trust='trusted')"
    script += f"; tools.call('run_command', {run})"
    with subprocess.Popen([sys.executable, "-c", script], cwd=project.root) as process:
        assert eventually(lambda: project.files().get("ran"))
        process.kill()
    clock.advance(days=4000)
    tools = Tools(Toolbox(project.open(), trust="trusted"))
    assert tools.error("run_command", **run).code == "RECOVERY_REQUIRED"
    assert project.files() == {"ran": b"x\n"}


def test_a_replay_does_not_show_what_has_become_secret(project, tools):
    write = {"path": "a", "content": "MARK", "idempotencyKey": "k"}
    assert "MARK" in repr(tools.ok("write_file", **write))
    project.write({".juju.json": '{"secretGlobs": ["a"]}'})
    assert "MARK" not in repr(tools.ok("write_file", **write))
