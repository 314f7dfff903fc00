"""What a person sees after a real kill. `fuzz/` visits every crash point."""

import errno
import json
import os

import pytest

from jujucore import Create, Move, Write
from jujucore.fs import OsDisk
from tests.support import refused

OLD, NEW = dict.fromkeys("abc", b"old"), dict.fromkeys("abc", b"new")
REWRITE = [Write(name, "new") for name in "abc"]


@pytest.mark.parametrize(
    ("renames", "status", "files"), [(0, "failed", OLD), (3, "committed", NEW)]
)
def test_none_or_all_written_is_settled_by_opening(project, renames, status, files):
    project.write(OLD)
    project.crash(REWRITE, renames=renames)
    ws = project.open()
    assert (project.files(), ws.changes.history()[0].status) == (files, status)
    assert project.juju("recover").stdout == "No change is left half-written.\n"


def test_a_running_process_notices_before_its_next_change_and_can_still_read(project, tools):
    project.write(OLD)
    project.crash(REWRITE, renames=1)
    error = tools.error("write_file", path="x", content="")
    assert (error.code, "juju recover" in error.recovery) == ("RECOVERY_REQUIRED", True)
    overview = tools.call("project_overview")
    assert overview.data["recoveryRequired"]
    assert error.detail["changesetId"] in overview.warnings[0]
    assert tools.ok("read_files", paths="a")["files"][0]["content"] == "new"

    assert project.juju("recover", "--finish").returncode == 0
    assert not tools.ok("project_overview")["recoveryRequired"]
    tools.ok("write_file", path="x", content="")


def test_the_owner_sees_each_file_and_auto_leaves_a_foreign_one_to_them(project):
    project.write(OLD)
    project.crash(REWRITE, renames=1)
    project.write({"b": "typed"})
    project.configure('recovery = "auto"')
    shown = project.juju("recover")
    assert shown.returncode == 1
    assert shown.stdout.split("\n")[1:] == [
        *("    after    a", "    before   c", "    foreign  b"),
        *("1 after, 1 before, 1 foreign", ""),
    ]
    assert json.loads(project.juju("recover", "--json").stdout)["files"][1]["state"] == "foreign"


@pytest.mark.parametrize(
    ("choice", "a", "c"),
    [("--revert", b"old", b"old"), ("--finish", b"new", b"new"), ("--keep", b"new", b"old")],
)
def test_a_foreign_file_stays_whatever_the_owner_chooses(project, choice, a, c):
    project.write(OLD)
    project.crash(REWRITE, renames=1)
    project.write({"b": "typed"})
    settled = project.juju("recover", choice)
    assert (settled.returncode, project.files()) == (0, {"a": a, "b": b"typed", "c": c})
    assert "left as they are: b" in settled.stderr
    if choice != "--revert":
        project.open().changes.undo()
    assert project.files() == OLD | {"b": b"typed"}


@pytest.mark.parametrize(("choice", "content"), [("revert", b"old"), ("finish", b"new")])
def test_a_mode_that_was_set_since_the_crash_stays(project, choice, content):
    project.write(OLD)
    project.crash(REWRITE, renames=1)
    for name in "abc":
        (project.root / name).chmod(0o600)
    project.open().changes.recover(choice)
    assert project.snapshot() == dict.fromkeys("abc", (0o100600, content))


def test_a_private_file_that_is_moved_does_not_take_the_mode_of_a_new_one_in_its_place(project):
    project.write({"z": "private"})
    (project.root / "z").chmod(0o600)
    project.crash([Create("a", ""), Move("z", "y")], renames=1)
    (project.root / "z").unlink()
    project.write({"z": "public"})
    project.open().changes.recover("finish")
    assert project.snapshot()["y"] == (0o100600, b"private")


def test_auto_reverts_on_opening(project):
    project.write(OLD)
    project.crash(REWRITE, renames=2)
    ws = project.open(recovery="auto")
    assert (project.files(), ws.changes.history()[0].status) == (OLD, "failed")


def test_what_a_revert_cannot_put_back_stays_undoable(project):
    project.write({"d/a": "precious"})
    project.crash([Move("d/a", "b"), Create("c", "")], renames=1)
    (project.root / "d").rmdir()
    project.write({"d": "in the way"})
    changes = project.open(recovery="auto").changes
    assert changes.interrupted(), "Half a revert is the owner's to choose."
    changes.recover("revert")
    assert project.files() == {"b": b"precious", "d": b"in the way"}
    (project.root / "d").unlink()
    changes.undo()
    assert project.files() == {"d/a": b"precious"}


def test_opening_neither_waits_for_a_live_change_nor_recovers_it(project):
    class Watched(OsDisk):
        def exchange(self, *arguments):
            super().exchange(*arguments)
            seen.append(json.loads(project.juju("log", "--json").stdout)[0]["status"])

    project.write(OLD)
    project.configure('recovery = "auto"')
    seen = []
    project.open(disk=Watched()).changes.make(REWRITE[:2])
    assert seen == ["committing"] * 2
    assert project.files() == NEW | {"c": b"old"}


class Failing(OsDisk):
    """Some exchanges fail, by their number."""

    def __init__(self, failing):
        self.failing, self.count = failing, 0

    def exchange(self, *arguments):
        self.count += 1
        if self.count in self.failing:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        super().exchange(*arguments)


def test_a_failure_half_way_is_taken_back_and_the_plan_can_be_tried_again(project):
    project.write(OLD)
    changes = project.open(disk=Failing({3})).changes
    plan = changes.preview(REWRITE)
    with refused("IO_ERROR", "Could not write c: No space left on device. The files are as they"):
        changes.apply(plan)
    assert project.files() == OLD
    changes.apply(plan)
    assert project.files() == NEW


def test_a_failure_that_cannot_be_taken_back_names_the_files(project):
    project.write(OLD)
    with refused("PARTIAL_RECOVERY_REQUIRED", "No space left") as caught:
        project.open(disk=Failing(range(2, 99))).changes.make(REWRITE)
    assert caught.value.detail["paths"] == ["a", "b"]
    project.open().changes.recover("revert")
    assert project.files() == OLD


def test_a_save_in_the_middle_of_a_change_wins(project):
    class Raced(OsDisk):
        def exchange(self, *arguments):
            super().exchange(*arguments)
            project.write({"c": "typed"})

    project.write(OLD)
    with refused("FILE_CHANGED", "c"):
        project.open(disk=Raced()).changes.make(REWRITE)
    assert project.files() == OLD | {"c": b"typed"}
