"""A `Disk` in memory that knows what has been synced, and so what a power cut may take.

A file's bytes, an inode's metadata and a folder's entries are each saved only by their own sync.
A rename or an exchange within one folder is atomic. Across folders, a rename's two halves
survive separately. A read-only folder refuses every change of its entries, even to root.
"""

import errno
import os
import zlib
from collections import Counter
from itertools import count
from typing import NamedTuple

from jujucore.fs import Kind, Stat

_ROOT = 1


class Inode(NamedTuple):
    """Never changed in place, so that a copy of the table of inodes is a snapshot."""

    kind: Kind
    #: Each (mode, uid, gid, xattrs) from the last synced one to the current one.
    metas: tuple
    data: bytes = b""
    saved_data: bytes = b""
    #: By folded name, (name, inode number).
    entries: dict = {}  # noqa: RUF012
    saved_entries: dict = {}  # noqa: RUF012
    #: The updates that lead from the saved entries to the current ones. Each is atomic.
    pending: tuple = ()
    mtime_ns: int = 0


def failure(number):
    return OSError(number, os.strerror(number))


class SimDisk:
    def __init__(
        self, *, folds_case=False, renames_exclusively=True, exchanges=True, longest_write=2**30
    ):
        self.inodes = {_ROOT: _new(Kind.DIRECTORY, 0o755)}
        self.handles = {}
        self._key = str.casefold if folds_case else str
        self._renames_exclusively = renames_exclusively
        self._exchanges = exchanges
        self._longest_write = longest_write
        self._writing = set()
        self._numbers = count(3)

    def open_root(self, path):
        return self._handle(_ROOT)

    def stat_root(self, path):
        return self._stat(_ROOT)

    def open_dir(self, folder, name):
        number = self._find(folder, name)
        if self.inodes[number].kind is not Kind.DIRECTORY:
            raise failure(errno.ENOTDIR)
        return self._handle(number)

    def open(self, folder, name):
        number = self._find(folder, name)
        if self.inodes[number].kind is Kind.SYMLINK:
            raise failure(errno.ELOOP)
        return self._handle(number)

    def create_exclusive(self, folder, name, mode):
        handle = self._handle(self._add(folder, name, _new(Kind.FILE, mode & ~0o022)))
        self._writing.add(handle)
        return handle

    def close(self, handle):
        del self.handles[handle]
        self._writing.discard(handle)

    def stat(self, folder, name):
        return self._stat(self._find(folder, name))

    def fstat(self, handle):
        return self._stat(self.handles[handle])

    def entries(self, folder):
        return {name: self.inodes[n].kind for name, n in self._inode(folder).entries.values()}

    def read(self, file, size, offset):
        return self._inode(file).data[offset : offset + size]

    def read_link(self, folder, name):
        inode = self.inodes[self._find(folder, name)]
        if inode.kind is not Kind.SYMLINK:
            raise failure(errno.EINVAL)
        return inode.data

    def xattrs(self, handle):
        return dict(self._inode(handle).metas[-1][3])

    def is_writable(self, folder):
        return bool(self._inode(folder).metas[-1][0] & 0o200)

    def has_writers(self, file):
        return any(self.handles[handle] == self.handles[file] for handle in self._writing)

    def openers(self, file):
        return Counter(0 for each in self._writing if self.handles[each] == self.handles[file])

    def deleted_but_open(self):
        return set()

    def is_write_locked(self, file, start, length):
        return False

    def lock_shared(self, file, start, length):
        raise failure(errno.ENOLCK)

    def overwrite(self, file, data):
        """What an editor does that saves in place. JUJU never does, so no `Disk` has it."""
        self._set(file, data=data)

    def write(self, file, data):
        taken = data[: self._longest_write]
        self._set(file, data=self._inode(file).data + taken)
        return len(taken)

    def set_owner(self, handle, uid, gid):
        self._set_meta(handle, {1: uid, 2: gid})

    def set_mode(self, handle, mode):
        self._set_meta(handle, {0: mode})

    def set_folder_mode(self, parent, name, mode):
        self.set_mode(folder := self.open_dir(parent, name), mode)
        self.close(folder)

    def set_mtime(self, handle, mtime_ns):
        self._set(handle, mtime_ns=mtime_ns)

    def set_xattr(self, handle, name, value):
        xattrs = (self.xattrs(handle) | {name: value}).items()
        self._set_meta(handle, {3: tuple(sorted(pair for pair in xattrs if pair[1] is not None))})

    def sync_file(self, file):
        self.inodes[self.handles[file]] = _synced(self._inode(file))

    sync_dir = sync_file

    def rename(self, source, old, target, new):
        number = self._find(source, old)
        gone, come = {self._key(old): None}, {self._key(new): (new, number)}
        if self._has(target, new):
            if self._find(target, new) == number:
                return
            if self.inodes[self._find(target, new)].kind is Kind.DIRECTORY:
                raise failure(errno.EISDIR)
        if self.handles[source] == self.handles[target]:
            self._enter(source, gone | come)
        else:
            self._check_writable(target)
            self._enter(source, gone)
            self._enter(target, come)

    def rename_exclusive(self, source, old, target, new):
        if not self._renames_exclusively:
            raise failure(errno.EINVAL)
        self._find(source, old)
        self._check_free(target, new)
        self.rename(source, old, target, new)

    def exchange(self, folder, one, other):
        if not self._exchanges:
            raise failure(errno.EINVAL)
        numbers = {one: self._find(folder, other), other: self._find(folder, one)}
        entries = self._inode(folder).entries
        keys = {self._key(name): number for name, number in numbers.items()}
        self._enter(folder, {key: (entries[key][0], number) for key, number in keys.items()})

    def link(self, source, old, target, new):
        number = self._find(source, old)
        self._check_free(target, new)
        self._enter(target, {self._key(new): (new, number)})

    def symlink(self, folder, name, target):
        self._add(folder, name, _synced(_new(Kind.SYMLINK, 0o777)._replace(data=target)))

    def unlink(self, folder, name):
        if self.inodes[self._find(folder, name)].kind is Kind.DIRECTORY:
            raise failure(errno.EISDIR)
        self._enter(folder, {self._key(name): None})

    def mkdir(self, folder, name, mode):
        self._add(folder, name, _new(Kind.DIRECTORY, mode & ~0o022))

    def rmdir(self, folder, name):
        inode = self.inodes[self._find(folder, name)]
        if inode.kind is not Kind.DIRECTORY or inode.entries:
            raise failure(errno.ENOTEMPTY if inode.entries else errno.ENOTDIR)
        self._enter(folder, {self._key(name): None})

    def sync_all(self):
        self.inodes = {number: _synced(inode) for number, inode in self.inodes.items()}

    def _handle(self, number):
        handle = next(self._numbers)
        self.handles[handle] = number
        return handle

    def _inode(self, handle):
        return self.inodes[self.handles[handle]]

    def _set(self, handle, **fields):
        self.inodes[self.handles[handle]] = self._inode(handle)._replace(**fields)

    def _set_meta(self, handle, changes):
        metas = self._inode(handle).metas
        meta = tuple(changes.get(index, old) for index, old in enumerate(metas[-1]))
        self._set(handle, metas=(*metas, meta))

    def _has(self, folder, name):
        return self._key(name) in self._inode(folder).entries

    def _check_free(self, folder, name):
        if self._has(folder, name):
            raise failure(errno.EEXIST)

    def _find(self, folder, name):
        if name == ".":
            return self.handles[folder]
        if not self._has(folder, name):
            raise failure(errno.ENOENT)
        return self._inode(folder).entries[self._key(name)][1]

    def _add(self, folder, name, inode):
        self._check_free(folder, name)
        number = next(self._numbers)
        self.inodes[number] = inode
        self._enter(folder, {self._key(name): (name, number)})
        return number

    def _check_writable(self, folder):
        if not self.is_writable(folder):
            raise failure(errno.EACCES)

    def _enter(self, folder, update):
        self._check_writable(folder)
        inode = self._inode(folder)
        self._set(
            folder, entries=_updated(inode.entries, [update]), pending=(*inode.pending, update)
        )

    def _stat(self, number):
        inode, links = self.inodes[number], 1
        if inode.kind is Kind.FILE:
            folders = (each.entries.values() for each in self.inodes.values() if each.entries)
            links = sum(n == number for entries in folders for _, n in entries)
        mode, uid, gid, _ = inode.metas[-1]
        # It changes with the file, as a real one does, and yet equal states stay equal.
        ctime_ns = zlib.crc32(inode.data + repr(inode.metas[-1]).encode())
        return Stat(
            inode.kind, len(inode.data), mode, uid, gid, links, 1, number, inode.mtime_ns, ctime_ns
        )


def after_power_cut(inodes, choose):
    """What is on the disk afterwards. `choose` picks from fates, which go from lost to kept."""
    survivors, waiting = {}, [_ROOT]
    for number in waiting:
        if number in survivors:
            continue
        inode = inodes[number]
        kept = [update for update in inode.pending if choose([False, True])]
        entries, data = _updated(inode.saved_entries, kept), inode.data
        if data != inode.saved_data:
            garbled = bytes(byte ^ 0x55 for byte in data)
            data = choose([inode.saved_data, data[:-1], bytes(len(data)), garbled, data])
        meta = choose(inode.metas)
        survivors[number] = _synced(inode._replace(entries=entries, data=data, metas=(meta,)))
        waiting += (child for _, child in entries.values())
    return survivors


def fingerprint(inodes):
    """Equal for disks that no call, and no later power cut, could tell apart."""
    return repr(sorted(inodes.items()))


def _new(kind, mode):
    return Inode(kind, ((mode, os.geteuid(), os.getegid(), ()),))


def _synced(inode):
    return inode._replace(
        metas=inode.metas[-1:], saved_data=inode.data, saved_entries=inode.entries, pending=()
    )


def _updated(entries, updates):
    merged = dict(entries)
    for update in updates:
        merged |= update
    return {key: entry for key, entry in sorted(merged.items()) if entry}
