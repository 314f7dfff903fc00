"""An editor's save in the instant of a write, on the real disk. `fuzz/` tries every instant."""

import errno
import os
import sys
import threading

import pytest

from jujucore import Delete, Move, Write
from jujucore.fs import OsDisk
from tests.support import refused

OPERATIONS = [Write("a", "new"), Delete("a"), Move("a", "d/b")]


class Raced(OsDisk):
    """Before each call that takes the file `a` from its path, the next of the events happens."""

    def __init__(self, *events):
        self.events = list(events)

    def rename(self, source, old, target, new):
        self._before(old)
        super().rename(source, old, target, new)

    def exchange(self, folder, one, other):
        self._before(other)
        super().exchange(folder, one, other)

    def _before(self, name):
        if name == "a" and self.events:
            self.events.pop(0)()


class Plain(Raced):
    """A disk with neither exchange, exclusive rename nor hard links."""

    def exchange(self, *_):
        raise OSError(errno.EINVAL, "not here")

    rename_exclusive = exchange

    def link(self, *_):
        raise OSError(errno.EPERM, "not here")


def saving(project, text, *, in_place=False):
    def save():
        project.write({"a" if in_place else "a~": text})
        if not in_place:
            (project.root / "a~").rename(project.root / "a")

    return save


@pytest.mark.parametrize("operation", OPERATIONS)
@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("disk", [Raced, Plain])
def test_the_save_wins_and_the_change_is_refused(project, operation, in_place, disk):
    project.write({"a": "old"})
    changes = project.open(disk=disk(saving(project, "saved", in_place=in_place))).changes
    with refused("FILE_CHANGED", "began: a"):
        changes.make([Write("0", "first"), operation])
    assert project.files() == {"a": b"saved"}
    changes.make([operation])
    changes.undo()
    assert project.files() == {"a": b"saved"}


def test_an_undo_keeps_it_too(project):
    project.write({"a": "old"})
    project.open().changes.make([Write("a", "new")])
    with refused("FILE_CHANGED"):
        project.open(disk=Raced(saving(project, "saved"))).changes.undo()
    assert project.files() == {"a": b"saved"}


def test_a_second_save_gets_the_path_and_the_first_is_kept_beside_it(project):
    project.write({"a": "old"})
    disk = Raced(saving(project, "first"), saving(project, "second"))
    with refused("FILE_CHANGED") as caught:
        project.open(disk=disk).changes.make([Write("a", "new")])
    assert project.files() == {"a": b"second", "a.juju-saved-1": b"first"}
    assert "a.juju-saved-1" in caught.value.recovery


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("later", [None, "second"])
def test_recovery_puts_back_a_save_that_a_kill_left_under_a_temporary_name(project, later):
    project.write({"a": "old"})
    if not (child := os.fork()):
        try:
            disk = Raced(saving(project, "first"), lambda: os._exit(9))
            project.open(disk=disk).changes.make([Write("a", "new")])
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9
    expected = {"a": b"first"}
    if later:
        saving(project, later)()
        expected = {"a": b"second", "a.juju-saved-1": b"first"}
    settled = project.open().changes.recover("revert")
    assert project.files() == expected
    assert {file.path: file.state for file in settled.files} == dict.fromkeys(expected, "foreign")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who has a file open")
def test_an_editor_that_has_opened_the_file_and_not_yet_written_is_waited_for(project):
    class Watching(OsDisk):
        def has_writers(self, file):
            found = super().has_writers(file)
            asked.set()
            return found

    def append():
        with editor:
            asked.wait(20)
            editor.write(", and more")

    project.write({"a": "old"})
    asked, editor = threading.Event(), (project.root / "a").open("a")
    (thread := threading.Thread(target=append)).start()
    with refused("FILE_CHANGED"):
        project.open(disk=Watching()).changes.make([Write("a", "new")])
    thread.join()
    assert project.files() == {"a": b"old, and more"}


def test_a_change_stands_if_a_cleaner_removes_the_old_file_once_it_is_out(project):
    class Cleaned(OsDisk):
        def exchange(self, folder, one, other):
            super().exchange(folder, one, other)
            self.unlink(folder, one)

    project.write({"a": "old"})
    changes = project.open(disk=Cleaned()).changes
    assert changes.make([Write("a", "new")]).changeset_id
    assert project.files() == {"a": b"new"}


def test_a_file_that_stays_open_can_still_be_deleted(project, ws):
    with (project.root / "log").open("w"):
        ws.changes.make([Delete("log")])
    assert project.files() == {}
