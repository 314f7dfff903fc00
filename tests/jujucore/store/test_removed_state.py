"""A process whose state folder has gone must not act on what it knew."""

import shutil

import pytest

from jujucore import Create, Host, ScheduleSpec, Toolbox, Workspace
from tests.support import Tools, refused

CALLS = {
    "delete_path": {"path": "a"},
    "run_command": {"command": "rm a"},
    "memory_write": {"name": "n", "content": "c"},
    "read_files": {"paths": "a"},
}


def removed(project):
    shutil.rmtree(project.state)


def started_afresh(project):
    removed(project)
    Workspace.open(project.root).close()


def restored(project):
    shutil.copytree(project.state.rename(project.base / "old"), project.state)


def without_its_log(project):
    for name in ("juju.sqlite-wal", "juju.sqlite-shm"):
        (project.state / name).unlink()


@pytest.mark.parametrize("event", [removed, started_afresh, restored, without_its_log])
def test_nothing_more_is_done_and_the_answer_says_why(project, event):
    project.write({"a": "work", ".juju.json": '{"tasks": {"clean": "rm a"}}'})
    ws = project.open(features=("automation",))
    ws.policy.set_trust("trusted")
    host = project.enter_context(Host(ws))
    tools, before = Tools(Toolbox(host)), project.files()
    spec = ScheduleSpec(name="Clean", tasks=("project:clean",), cron="* * * * *")
    ws.policy.approve(host.schedules.propose(spec).approval_id)
    event(project)

    for name, arguments in CALLS.items():
        error = tools.error(name, **arguments)
        assert (error.code, error.detail) == ("STORE_ERROR", {"stateIsGone": True})
        assert "restart" in error.recovery
    project.clock.advance(minutes=2)
    for attempt in (lambda: ws.changes.make([Create("b", "")]), host.schedules.tick):
        with refused("STORE_ERROR", "removed or replaced"):
            attempt()
    assert project.files() == before


def test_closing_leaves_the_new_store_whole(project):
    old = Workspace.open(project.root)
    removed(project)
    project.open().policy.set_trust("edit")
    old.close()
    assert project.juju("trust").stdout.startswith("edit")
