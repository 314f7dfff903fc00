"""The simulated disk answers every call as the real one does."""

import errno
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fuzz.crashes.sim_disk import SimDisk, after_power_cut
from fuzz.crashes.trees import view
from jujucore.fs import Kind, OsDisk

# POSIX leaves these open, and macOS differs from Linux.
ALIKE = {errno.EPERM: errno.EISDIR, errno.ELOOP: errno.ENOTDIR}

NAMES, FOLDERS = st.sampled_from("abc"), st.sampled_from([0, 1])
CALLS = st.one_of(
    st.tuples(st.sampled_from(["create", "create", "mkdir", "symlink"]), FOLDERS, NAMES),
    st.tuples(
        st.sampled_from(["unlink", "rmdir", "look", "open_dir", "read_link"]), FOLDERS, NAMES
    ),
    st.tuples(st.sampled_from(["set_mode", "set_xattr", "sync"]), FOLDERS, NAMES),
    st.tuples(
        st.sampled_from(["rename", "rename_exclusive", "link"]), FOLDERS, NAMES, FOLDERS, NAMES
    ),
    st.tuples(st.just("exchange"), FOLDERS, NAMES, NAMES),
)


def perform(disk, folders, number, call, index, name, *target):
    folder = folders[index]
    if call == "exchange":
        return disk.exchange(folder, name, *target)
    if target:
        if disk.stat(folder, name).kind is Kind.DIRECTORY:
            return None  # The applier moves a folder by making a new one.
        return getattr(disk, call)(folder, name, folders[target[0]], target[1])
    if call in ("unlink", "rmdir", "read_link", "mkdir", "symlink"):
        more = {"mkdir": [0o700], "symlink": [b"a"]}.get(call, [])
        return getattr(disk, call)(folder, name, *more)
    if call == "create":
        handle = disk.create_exclusive(folder, name, 0o600)
    else:
        handle = (disk.open_dir if call == "open_dir" else disk.open)(folder, name)
    try:
        if call == "create":
            return disk.write(handle, b"%d" % number * 2)
        if call == "set_mode":
            disk.set_mode(handle, 0o700 + number % 8)
        elif call == "set_xattr":
            disk.set_xattr(handle, "user.n", None if disk.xattrs(handle) else b"%d" % number)
        elif call == "sync":
            disk.sync_file(handle)
        stat = disk.fstat(handle)
        assert stat.identity == disk.stat(folder, name).identity
        is_file = stat.kind is Kind.FILE
        return stat.kind, stat.mode, is_file and (stat.size, stat.links, disk.read(handle, 2, 1))
    finally:
        disk.close(handle)


def transcript(disk, root, calls):
    top, answers = disk.open_root(root), []
    disk.mkdir(top, "sub", 0o700)
    folders = [top, disk.open_dir(top, "sub")]
    for number, call in enumerate(calls):
        try:
            answers.append(perform(disk, folders, number, *call))
        except OSError as error:
            answers.append(ALIKE.get(error.errno, error.errno))
    for folder in folders:
        disk.close(folder)
    return answers, view(SimpleNamespace(disk=disk, root=root))


@given(st.lists(CALLS, min_size=15, max_size=40))
def test_both_disks_give_the_same_answers_and_the_same_tree(calls):
    with tempfile.TemporaryDirectory() as root:
        assert transcript(SimDisk(), Path(root), calls) == transcript(OsDisk(), Path(root), calls)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has leases")
@pytest.mark.parametrize("disk", [SimDisk(), OsDisk()], ids=["simulated", "real"])
def test_both_disks_know_whether_a_file_is_open_for_writing(disk, tmp_path):
    top = disk.open_root(tmp_path)
    writer, reader = disk.create_exclusive(top, "a", 0o600), disk.open(top, "a")
    assert disk.has_writers(reader)
    disk.close(writer)
    assert not disk.has_writers(reader)
    disk.close(reader)
    disk.close(top)


def test_a_name_and_its_bytes_are_each_saved_by_their_own_sync():
    disk = SimDisk()
    top = disk.open_root(Path("project"))
    files = {name: disk.create_exclusive(top, name, 0o600) for name in ("name only", "both")}
    disk.sync_dir(top)
    files["bytes only"] = disk.create_exclusive(top, "bytes only", 0o600)
    for name, file in files.items():
        disk.write(file, b"x")
        if name != "name only":
            disk.sync_file(file)
    disk.inodes = after_power_cut(disk.inodes, lambda fates: fates[0])
    found = view(SimpleNamespace(disk=disk, root=Path("project")))
    assert {name: thing.data for name, thing in found.items()} == {"name only": b"", "both": b"x"}
