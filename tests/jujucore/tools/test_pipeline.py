import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest

from jujucore import Host, Toolbox, Workspace
from jujucore.fs import OsDisk
from tests.support import Tools, eventually


def test_an_absolute_path_inside_the_root_is_understood(project, tmp_path):
    (tmp_path / "alias").symlink_to(project.root)
    project.write({"a": "a"})
    with Workspace.open(tmp_path / "alias") as ws:
        tools = Tools(Toolbox(ws, trust="edit"))
        tools.ok("move_path", path=f"{project.root}/a", destination=f"{tmp_path}/alias/b")
        assert tools.ok("glob_files", pattern=f"{project.root}/*")["paths"] == ["b"]
        assert tools.ok("search_code", query="a", path=str(project.root))["matches"]


@pytest.mark.parametrize("suffix", ["-old/a", "/../project-old/a", "/.env", "/missing", "/a\\b"])
def test_a_refusal_never_gives_the_root_away(project, tools, suffix):
    project.write({"fine": "", "../project-old/a": ""})
    path = f"{project.root}{suffix}"
    for envelope in [
        tools.call("read_files", paths=["fine", path]),
        tools.call("read_files", paths=[path, path]),
        tools.call("delete_path", path=path),
    ]:
        text = json.dumps(envelope.to_dict())
        assert "PATH_DENIED" in text or "NOT_FOUND" in text
        assert str(project.root) not in text


@pytest.mark.parametrize(
    ("name", "arguments", "code"),
    [
        ("read_file", {}, "NOT_FOUND"),
        (None, {}, "NOT_FOUND"),
        ("list_files", [], "INVALID_INPUT"),
        ("list_files", {"path": object()}, "INVALID_INPUT"),
        ("list_files", {1: 2}, "INVALID_INPUT"),
        ("list_files", {"workspaceId": 7}, "INVALID_INPUT"),
        ("list_files", {"idempotencyKey": "k"}, "INVALID_INPUT"),
        ("read_files", {"paths": []}, "INVALID_INPUT"),
        ("read_files", {"paths": ["a"] * 501}, "LIMIT_EXCEEDED"),
        ("write_file", {"path": "a", "content": "x" * 5000}, "LIMIT_EXCEEDED"),
    ],
    ids=range(10),
)
def test_a_call_never_raises(project, name, arguments, code):
    toolbox = Toolbox(project.open(limits={"request_bytes": 4000}), trust="trusted")
    error = toolbox.call(name, arguments).error
    assert (error.code, bool(error.recovery)) == (code, True)


def test_a_fault_of_ours_tells_the_log_and_not_the_client(project, caplog):
    class Faulty(OsDisk):
        def entries(self, folder):
            raise RuntimeError("MARK")

    error = Toolbox(project.open(disk=Faulty())).call("list_files").error
    assert error.code == "INTERNAL_ERROR"
    assert "MARK" not in repr(error)
    assert "MARK" in caplog.text


def test_a_name_that_is_not_utf8_can_be_listed_and_then_used(project, tools):
    project.write({os.fsdecode(b"caf\xe9"): "hit"})
    (entry,) = tools.ok("list_files")["entries"]
    for envelope in (
        tools.call("search_code", query="hit"),
        tools.call("delete_path", path=entry["path"]),
    ):
        assert "caf\ufffd".encode() in json.dumps(envelope.to_dict(), ensure_ascii=False).encode()
    assert project.files() == {}


def test_parallel_edits_of_one_file_all_land(project):
    project.write({"a": "".join(f"<{n}>\n" for n in range(40))})
    callers = [Tools(Toolbox(project.open(), trust="edit")) for _ in range(3)]

    def edit(n):
        callers[n % 3].ok("edit_file", path="a", find=f"<{n}>", replace=f"[{n}]")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(edit, range(40)))
    assert project.files() == {"a": "".join(f"[{n}]\n" for n in range(40)).encode()}


def test_waiting_calls_leave_threads_for_reads(ws):
    toolbox = Toolbox(ws)
    asked = toolbox.call("make_directory", {"path": "a"}).error.detail["approvalId"]
    finished = []

    async def call(name, arguments):
        finished.append((name, (await toolbox.acall(name, arguments)).ok))

    async def main():
        async with anyio.create_task_group() as calls:
            for _ in range(45):
                calls.start_soon(call, "approval_status", {"approvalId": asked, "waitMs": 50_000})
            await anyio.wait_all_tasks_blocked()
            await call("list_files", {})
            ws.policy.approve(asked)

    anyio.run(main)
    assert finished == [("list_files", True)] + [("approval_status", True)] * 45


def test_closing_a_host_ends_waits_and_lets_calls_finish(project):
    host, answers = Host(project.open()), []
    toolbox = Toolbox(host, trust="trusted")
    command = {"command": "touch began; sleep 99"}
    caller = threading.Thread(target=lambda: answers.append(toolbox.call("run_command", command)))
    caller.start()
    assert eventually((project.root / "began").exists)
    host.close()
    caller.join()
    assert answers[0].data["status"] == "cancelled"
    assert toolbox.call("list_files").error.code == "STALE_WORKSPACE"


@pytest.mark.parametrize(
    ("paths", "code"), [(["a", "gone", ".env"], "PATH_DENIED"), (["a", "gone"], "NOT_FOUND")]
)
def test_a_read_of_which_a_file_was_refused_is_audited_as_partial(project, ws, tools, paths, code):
    project.write({"a": ""})
    (event,) = ws.policy.audit(tools.call("read_files", paths=paths).operation_id)
    assert (event.phase, event.code) == ("partial", code)
