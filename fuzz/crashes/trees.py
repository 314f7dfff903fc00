"""Making, editing and reading a tree through a `Disk`, as another program would."""

from contextlib import contextmanager, suppress
from typing import NamedTuple

from jujucore.fs import Folder, Kind, paths


class Thing(NamedTuple):
    kind: Kind
    data: bytes = b""
    mode: int = 0o777
    xattrs: tuple = ()
    links: int = 1


@contextmanager
def _folder(machine, path):
    folder = Folder(machine.disk, machine.disk.open_root(machine.root), paths.ROOT)
    for name in paths.names_of(path):
        with folder:
            folder = Folder(machine.disk, machine.disk.open_dir(folder.handle, name), name)
    with folder:
        yield folder


def view(machine, top=paths.ROOT):
    """Everything in the project, by path."""
    disk, found = machine.disk, {}
    with _folder(machine, top) as folder:
        for name, kind in folder.entries().items():
            path = paths.join(top, name)
            if kind is Kind.SYMLINK:
                found[path] = Thing(kind, disk.read_link(folder.handle, name))
                continue
            handle = disk.open(folder.handle, name)
            stat, xattrs = disk.fstat(handle), tuple(sorted(disk.xattrs(handle).items()))
            if kind is Kind.FILE:
                found[path] = Thing(kind, disk.read(handle, 999, 0), stat.mode, xattrs, stat.links)
            else:
                found |= {path: Thing(kind, b"", stat.mode, xattrs), **view(machine, path)}
            disk.close(handle)
    return found


def plant(machine, tree):
    """Parents come first in `tree`. Nothing is synced."""
    disk = machine.disk
    for path, thing in tree.items():
        parent, name = paths.split(path)
        with _folder(machine, parent) as folder:
            if thing.kind is Kind.SYMLINK:
                disk.symlink(folder.handle, name, thing.data)
                continue
            if thing.kind is Kind.DIRECTORY:
                disk.mkdir(folder.handle, name, 0o700)
            with (
                folder.create(name, 0o600)
                if thing.kind is Kind.FILE
                else folder.folder(name) as new
            ):
                if thing.data:
                    new.write([thing.data])
                for key, value in thing.xattrs:
                    disk.set_xattr(new.handle, key, value)
                if thing.kind is Kind.FILE:
                    disk.set_mode(new.handle, thing.mode)
    for path, thing in tree.items():
        if thing.kind is Kind.DIRECTORY:
            with _folder(machine, path) as folder:
                disk.set_mode(folder.handle, thing.mode)


def replant(machine, tree):
    """Durably put another tree in the place of all that is there."""
    disk, old = machine.disk, view(machine)
    for path in (path for path, thing in old.items() if thing.kind is Kind.DIRECTORY):
        with _folder(machine, path) as folder:
            disk.set_mode(folder.handle, 0o700)
    for path in sorted(old, reverse=True):
        parent, name = paths.split(path)
        with _folder(machine, parent) as folder:
            (disk.rmdir if old[path].kind is Kind.DIRECTORY else disk.unlink)(folder.handle, name)
    plant(machine, tree)
    machine.sync_files()


def leave_unsynced(machine, name):
    """Make it so that a simulated file's name has reached the disk, and its bytes have not."""
    with _folder(machine, paths.ROOT) as folder:
        number, inodes = folder.stat(name).inode, machine.disk.inodes
    inodes[number] = inodes[number]._replace(saved_data=b"")


def edit(machine, path, data, *, in_place=False):
    """Durably save bytes, set a mode, or for None delete. False if there is no place for it."""
    disk, (parent, name) = machine.disk, paths.split(path)
    with suppress(OSError), _folder(machine, parent) as folder:
        there = folder.entries().get(name)
        if parent != paths.ROOT and parent not in view(machine):
            return False  # It is there in another letter case.
        if there not in (None, Kind.FILE) or (there is None and folder.stat(name)):
            return False
        if data is None:
            disk.unlink(folder.handle, name)
        elif isinstance(data, int):
            with folder.file(name, linked_ok=True) as file:
                if file.stat.links > 1:
                    return False
                disk.set_mode(file.handle, data)
                disk.sync_file(file.handle)
        elif in_place and there:
            with folder.file(name, linked_ok=True) as file:
                disk.overwrite(file.handle, data)
                disk.sync_file(file.handle)
        else:
            with folder.create("saving", 0o644) as file:
                file.write([data])
                disk.sync_file(file.handle)
            disk.rename(folder.handle, "saving", folder.handle, name)
        for each in paths.parents(path):
            with _folder(machine, each) as above:
                above.sync()
        return True
    return False
