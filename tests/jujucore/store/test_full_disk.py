"""The project and its state folder lie on one small disk, which really fills up."""

import os
import shutil
import subprocess
from contextlib import nullcontext, suppress

import pytest

from jujucore import JujuError, Write
from tests.support import Project, needs, refused

MB = 1024 * 1024


@pytest.fixture
def small(tmp_path):
    (base := tmp_path / "disk").mkdir()
    argv = [needs("mount"), "-t", "tmpfs", "-o", "size=32m", "tmpfs", base]
    if subprocess.run(argv, capture_output=True).returncode:
        pytest.skip("mounting a tmpfs needs root on Linux")
    try:
        with Project(base) as project:
            yield project
    finally:
        subprocess.run(["umount", "--lazy", base], check=True)


def fill(path):
    with path.open("ab", buffering=0) as file:
        for size in (MB, 4096):
            with suppress(OSError):
                while file.write(bytes(size)):
                    pass
    assert free(path) == 0


def free(path):
    return shutil.disk_usage(path).free


@pytest.mark.parametrize("restarts", [False, True])
def test_pruning_gives_room_back_and_spares_the_newest_work(small, restarts):
    small.write({"notes.md": "only copy\n"})
    timeline, versions = small.open().timeline, [os.urandom(2 * MB) for _ in range(8)]
    for number, version in enumerate(versions):
        small.write({"dev.db": version})
        timeline.mark(str(number))
        (small.root / "notes.md").unlink(missing_ok=True)
    if restarts:
        small.close()
    fill(small.base / "filler")

    ws = small.open()
    ws.changes.sweep()

    assert free(small.base) > 2 * MB
    assert ws.installation.store.check_whole()
    ws.timeline.rewind("0", paths="notes.md")
    ws.timeline.rewind("6", paths="dev.db")
    assert small.files() == {"notes.md": b"only copy\n", "dev.db": versions[6]}


@pytest.mark.parametrize("restarts", [False, True])
def test_a_command_that_filled_the_disk_can_be_rewound(small, restarts):
    small.write({"a.py": "work\n", "b.py": "work\n", "dev.db": os.urandom(3 * MB)})
    before, ws = small.files(), small.open()
    ws.timeline.mark("start")
    if restarts:
        small.close()
    with nullcontext() if restarts else ws.timeline.turn("a runaway dump"):
        (small.root / "a.py").unlink()
        small.write({"b.py": "lost\n"})
        fill(small.root / "dump")
    ws = small.open() if restarts else ws

    assert not ws.timeline.rewind("start").not_restored

    assert small.files() == before
    ws.timeline.mark()
    assert free(small.base) > 20 * MB


def test_a_rewind_with_no_room_says_so_and_works_once_there_is_some(small):
    small.write({"dev.db": os.urandom(4 * MB)})
    before, timeline = small.files(), small.open().timeline
    timeline.mark("start")
    small.write({"dev.db": "dropped\n"})
    fill(small.base / "filler")

    with refused("IO_ERROR", "No space left.*The files are as they were"):
        timeline.rewind("start")
    assert small.files() == {"dev.db": b"dropped\n"}

    (small.base / "filler").unlink()
    timeline.rewind("start")
    assert small.files() == before


def test_a_failed_look_is_a_visible_gap_and_the_point_before_survives(small):
    small.write({"a.py": "work\n"})
    timeline = small.open().timeline
    timeline.mark("start")
    # Their rows alone need more room than is set aside.
    small.write({"a.py": "lost\n", **{f"new/{number:0200}": "" for number in range(2000)}})
    fill(small.base / "filler")

    with refused("STORE_ERROR", "disk is full"):
        timeline.mark("failed")

    assert [(point.is_gap, point.names) for point in timeline.points()] == [
        (True, ()),
        (False, ("start",)),
    ]
    (small.base / "filler").unlink()
    timeline.rewind("start", paths="a.py")
    assert small.files()["a.py"] == b"work\n"


def test_history_leaves_a_share_of_the_disk_free_and_keeps_up_with_churn(small):
    ws = small.open()
    for _ in range(20):
        small.write({"dev.db": (before := os.urandom(2 * MB))})
        with ws.timeline.turn("a migration"):
            small.write({"dev.db": "dropped\n"})
        assert free(small.base) > 32 * MB // 20
    ws.timeline.rewind()
    assert small.files() == {"dev.db": before}


def test_an_edit_on_a_full_disk_is_whole_or_refused(small):
    small.write({"a.py": "work\n"})
    changes = small.open().changes
    changes.make([Write("a.py", "more work\n")])
    fill(small.base / "filler")

    with pytest.raises(JujuError, match=r"disk is full|No space left"):
        changes.make([Write("a.py", os.urandom(MB).hex())])

    assert small.files() == {"a.py": b"more work\n"}
    changes.undo()
    assert small.files() == {"a.py": b"work\n"}
