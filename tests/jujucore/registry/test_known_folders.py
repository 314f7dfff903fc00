"""What JUJU keeps goes with the folder, and never with its path."""

import json
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from jujucore import Create, Delete, Host, Installation, ScheduleSpec, Toolbox
from jujucore.fs import folder_identity
from jujucore.policy import Scope
from tests.compatibility.releases import archive_of
from tests.support import Project, needs, refused

FILES = {"a": "work", ".juju.json": '{"tasks": {"lint": "true"}}'}
NOTHING = {"trust": "inspect"}


def opened(project):
    return project.open(features=("automation", "desktop"))


def kept(project):
    """Each kind of thing that the folder has any of."""
    ws = opened(project)
    access, here = ws.installation.access, ws.workspace_id
    found = {
        "trust": ws.policy.trust,
        "history": [each.changeset_id for each in ws.changes.history()],
        "notes": [*ws.notes.todos.list(), *ws.notes.memory.list(), *ws.notes.handoffs.list()],
        "approvals": [each.approval_id for each in ws.policy.pending()],
        "standing": [each.approval_id for each in ws.policy.standing()],
        "grant": access.table.scopes("script", here),
        "clients": [each.client_id for each in access.summaries(here) if each.scopes],
        "schedules": [
            each.schedule_id for each in Host(ws).schedules.list() if here in each.spec.workspaces
        ],
        "consent": ws.desktop.consent.current().mode == "control",
    }
    return {kind: value for kind, value in found.items() if value}


@pytest.fixture
def everything(project):
    project.write(FILES)
    ws = opened(project)
    access = ws.installation.access
    ws.policy.set_trust("edit")
    ws.changes.make([Delete("a")])
    ws.notes.todos.add("Port it")
    ws.notes.memory.write("deploy", "By hand")
    ws.notes.handoffs.write("Half done")
    spec = ScheduleSpec(
        name="Lint", tasks=("project:lint",), cron="0 2 * * *", workspaces=(ws.workspace_id,)
    )
    ws.policy.approve(Host(ws).schedules.propose(spec).approval_id)
    Toolbox(ws).call("run_command", {"command": "true"})
    access.grants.add(project.root, "script")
    client, _ = access.clients.add("Remote", ["https://example.com/callback"])
    access.allow(client.client_id, ws.workspace_id, [Scope.READ])
    ws.desktop.consent.allow(for_ms=None)
    found = kept(project)
    assert len(found) == 9
    project.close()
    return found


def restore(project):
    """Put a copy in the folder's place."""
    shutil.copytree(project.root, project.base / "backup")
    shutil.rmtree(project.root)
    shutil.copytree(project.base / "backup", project.root)


def move_to_another_disk(project):
    old, project.root = project.root, project.base / "disk" / "project"
    shutil.copytree(old, project.root)
    shutil.rmtree(old)


def test_a_renamed_folder_keeps_all_and_one_in_its_place_gets_nothing(project, everything):
    renamed = project.root.rename(project.base / "renamed")
    project.write(FILES)
    assert kept(project) == NOTHING
    with refused("NOT_FOUND"):
        opened(project).changes.undo()
    project.root = renamed
    assert kept(project) == everything
    opened(project).changes.undo()
    assert project.files()["a"] == b"work"


def test_a_schedule_does_not_run_in_the_folder_that_took_its_projects_place(project):
    files = {".juju.json": '{"tasks": {"mark": "touch ran"}}'}
    project.write(files)
    ws = opened(project)
    spec = ScheduleSpec(name="Mark", tasks=("project:mark",), cron="* * * * *")
    schedule = Host(ws).schedules.propose(spec)
    ws.policy.approve(schedule.approval_id)
    project.root.rename(project.base / "renamed")
    project.write(files)
    done = project.juju("schedule", "trigger", schedule.schedule_id)
    assert done.returncode == 1, done.stdout
    assert "ran" not in project.files()


def test_a_renamed_folder_keeps_its_pending_recovery(project):
    project.crash([Create("a", "1"), Create("b", "2")], renames=1)
    old, project.root = project.root, project.root.rename(project.base / "renamed")
    old.symlink_to(project.root)
    ws = project.open()
    ws.changes.recover("finish")
    assert project.files() == {"a": b"1", "b": b"2"}
    assert ws.installation.root_of(ws.workspace_id) == project.root


@pytest.mark.parametrize("event", [restore, move_to_another_disk])
def test_a_restored_folder_gets_nothing_until_it_adopts(project, everything, event):
    event(project)
    assert kept(project) == NOTHING
    assert "`juju adopt`" in project.juju("log").stderr
    assert json.loads(project.juju("adopt", "--json").stdout)["trustMode"] == "edit"
    del everything["approvals"]
    assert kept(project) == everything
    assert project.juju("undo").stderr == ""
    assert project.files()["a"] == b"work"


def test_a_copy_adopts_only_by_name_and_the_original_then_stops(project, everything):
    original = opened(project)
    project.root = shutil.copytree(project.root, project.base / "copy")
    assert kept(project) == NOTHING
    for old_path in (None, project.base / "never", project.root):
        with refused("NOT_FOUND"):
            original.installation.adopt(project.root, old_path)
    original.installation.adopt(project.root, original.root)
    assert kept(project)["history"] == everything["history"]
    assert Toolbox(original).call("make_directory", {"path": "d"}).error.code == "STALE_WORKSPACE"
    project.root = original.root
    assert kept(project) == NOTHING


def test_what_an_adoption_sets_aside_can_be_adopted_back(project, everything):
    restore(project)
    ws = opened(project)
    ws.notes.todos.add("Written since")
    since = kept(project)
    job = ws.jobs.start("sleep 99")
    with refused("BUSY"):
        ws.installation.adopt(project.root)
    ws.jobs.cancel(job.job_id)
    set_aside = ws.installation.adopt(project.root).set_aside
    assert kept(project)["notes"] == everything["notes"]
    ws.installation.adopt(project.root, set_aside)
    assert kept(project) == since


def test_of_several_earlier_folders_the_owner_must_name_one(project):
    earlier = []
    for _ in range(2):
        ws = project.open()
        ws.policy.set_trust("trusted")
        earlier.append(ws.workspace_id)
        project.root.rmdir()
        project.root.mkdir()
    with refused("INVALID_INPUT", ".*".join(reversed(earlier))):
        ws.installation.adopt(project.root)
    assert ws.installation.adopt(project.root, earlier[0]).workspace_id == earlier[0]


def test_without_birth_times_a_folder_is_known_by_path_and_inode(project, monkeypatch):
    """Format 1 put the device's number in their place, and a reboot has changed it."""
    monkeypatch.setattr(folder_identity, "_birth", lambda *_: "2049")
    ws = project.open()
    ws.installation.access.grants.add(project.root, "script")
    monkeypatch.setattr(folder_identity, "_birth", lambda *_: "")
    assert project.open().workspace_id == ws.workspace_id
    assert ws.installation.access.grants.all()[0].status == "live"

    # An inode alone could be that of a folder that was deleted, so the owner decides.
    project.root = project.root.rename(project.base / "renamed")
    renamed = project.open()
    assert renamed.workspace_id != ws.workspace_id
    assert ws.workspace_id in renamed.notices()[0]


def test_a_snapshot_with_the_same_birthmark_is_a_copy(project, monkeypatch):
    monkeypatch.setattr(folder_identity, "birthmark", lambda _: "256:1700000000.5")
    original = project.open().workspace_id
    project.root = shutil.copytree(project.root, project.base / "snapshot")
    assert project.open().workspace_id != original


def mounted(project, *arguments):
    if subprocess.run([needs("mount"), *arguments], capture_output=True).returncode:
        pytest.skip("this user cannot mount")
    project.callback(subprocess.run, ["umount", "--lazy", arguments[-1]], check=True)


def test_two_paths_to_one_folder_are_one_workspace(project, ws):
    """A bind mount stands in for a disk that ignores letter case."""
    (alias := project.base / "Alias").mkdir()
    mounted(project, "--bind", project.root, alias)
    assert ws.installation.register(alias) == ws.workspace_id
    assert ws.installation.root_of(ws.workspace_id) == project.root


def test_a_folder_of_a_container_image_is_the_same_after_its_first_write(project):
    layers = {name: project.base / name for name in ("lowerdir", "upperdir", "workdir")}
    for folder in (*layers.values(), layers["lowerdir"] / "app"):
        folder.mkdir()
    options = ",".join(f"{name}={folder}" for name, folder in layers.items())
    mounted(project, "-t", "overlay", "overlay", "-o", options, project.root)
    project.root /= "app"
    project.open().changes.make([Create("a", "")])
    assert len(project.open().changes.history()) == 1


@pytest.mark.parametrize("event", ["renamed", "unplugged", "replaced"])
def test_a_workspace_of_format_1_is_tied_to_its_folder_by_the_upgrade(tmp_path, clock, event):
    place = tmp_path.resolve()
    with Project(place, clock) as project:
        if not folder_identity.parts_of(folder_identity.birthmark(place)).birth:
            pytest.skip(f"{place} has no birth time")
        unpack = [needs("tar"), "-xzf", archive_of(1), "--no-same-owner", "-C", place]
        subprocess.run(unpack, check=True)
        with closing(sqlite3.connect(project.state / "juju.sqlite")) as db, db:
            db.execute("UPDATE workspaces SET root = ?", [bytes(project.root)])
        old_id, away = json.loads((place / "facts.json").read_text())["workspaceId"], place / "away"
        if event == "renamed":
            Installation(project.state, clock=clock).close()
            project.root = project.root.rename(away)
        else:
            project.root.rename(away)
            Installation(project.state, clock=clock).close()
            time.sleep(0.02)  # Birth times come from a clock that lags by up to one tick.
            if event == "unplugged":
                away.rename(project.root)
            else:
                project.root.mkdir()
        assert (project.open().workspace_id == old_id) == (event != "replaced")
