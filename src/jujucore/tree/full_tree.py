"""Every path in the root, as the timeline sees it: also what is ignored, secret or git's.

It keeps no list of its own. It is given the stamps that were last recorded, and hands out the
paths that differ from them. With a watcher it looks only where something has happened.
"""

import os
import re
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cache
from typing import Final, NamedTuple, TypeAlias

from jujucore.errors import JujuError, os_errors
from jujucore.fs import Folder, Kind, OsDisk, Stat, WorkspaceFS, paths
from jujucore.fs.cursor import Cursor
from jujucore.fs.git.ignores import CACHES, INSTALLED, MARKERS, has_tool_marker, is_made_by_a_tool
from jujucore.fs.git.repository import Repository
from jujucore.fs.globs import Glob
from jujucore.fs.paths import ROOT
from jujucore.tree.areas import Area, Areas
from jujucore.tree.mirror import SMALL_TREE, TIME_BETWEEN_SCANS
from jujucore.tree.watcher import Watcher

#: For each recorded folder, the stamps of its entries by name. An empty stamp proves nothing.
Stamps: TypeAlias = Mapping[str, Mapping[str, str]]

#: The stamp of a folder that can be installed again, whose contents are not looked at.
INSTALLED_STAMP: Final = "installed"
#: The stamp of a folder that could not be looked into, and of which nothing is known.
UNREAD_STAMP: Final = "unread"

_GITS_SCRATCH: Final = re.compile(
    r"(?:(?:^|/)\.git|^\.juju-cs_git)/(?:.*\.(?:lock|juju)|(?:.*/)?objects/(?:.*/)?tmp_.*)$"
)
# fmt: off
#: What the makers of virtual environments, and the packages in them, put at the top of one.
_PARTS_OF_A_VENV: Final = frozenset({
    "bin", "etc", "include", "lib", "lib64", "local", "man", "share", "Include", "Lib", "Scripts",
    "pyvenv.cfg", "CACHEDIR.TAG",
})
# fmt: on
_BESIDE_A_VENV: Final = (".gitignore", ".lock", ".DS_Store")


class Found(NamedTuple):
    stat: Stat
    stamp: str


def stamp_for(stat: Stat) -> str:
    if stat.kind is Kind.DIRECTORY:
        return f"d{stat.mode}:{stat.uid}:{stat.gid}"
    # Each file has one in the store, so it is kept short.
    return f"{stat.inode:x}:{stat.size:x}:{stat.mtime_ns:x}:{stat.ctime_ns - stat.mtime_ns:x}"


def is_never_recorded(path: str, is_folder: bool, globs: tuple[str, ...]) -> bool:
    """Whether an entry is a cache, a temporary file, or one that the owner's `globs` name."""
    name = path.rpartition("/")[2]
    is_cache = is_folder and name in CACHES and not paths.is_in_git(path)
    if is_cache or name.startswith(paths.STAGING_PREFIX):
        return path != paths.LINKED_GIT
    if "git/" in path and _GITS_SCRATCH.search(path):
        return True
    return bool(globs) and any(glob.matches(paths.folded_path(path)) for glob in _compiled(globs))


@cache
def _compiled(globs: tuple[str, ...]) -> list[Glob]:
    return [Glob(paths.folded_path(glob), any_depth=True) for glob in globs]


class FullTree:
    """It is not safe to share between threads: its caller holds the workspace's lock."""

    def __init__(self, fs: WorkspaceFS, never_record: tuple[str, ...], *, watch: bool) -> None:
        #: The folders whose contents could not be looked at, each with the reason.
        self.unread: dict[str, str] = {}
        self._fs = fs
        self._never = never_record
        self._may_watch = watch and isinstance(fs.disk, OsDisk)
        self._watcher: Watcher | None = None
        self._must_scan = True
        self._next_scan, self._count = 0.0, 0
        self._stamps: Stamps = {}
        self._changed: dict[str, Found | None] = {}
        self._scanned: set[str] = set()
        self._repositories: dict[object, Repository] = {}

    @property
    def is_watched(self) -> bool:
        return self._watcher is not None and not self._must_scan

    @property
    def is_due_for_a_scan(self) -> bool:
        """Events miss some writes, so a small tree is always due, and a large one now and then."""
        return self._count <= SMALL_TREE or time.monotonic() >= self._next_scan

    @property
    def pending_events(self) -> int | None:
        """A number that grows with each event since the last look, or None without a watcher."""
        return self._watcher.queued_bytes() if self._watcher and not self._must_scan else None

    def close(self) -> None:
        watcher, self._watcher, self._may_watch = self._watcher, None, False
        if watcher:
            watcher.close()

    def distrust_events(self) -> None:
        """Make the next look a full scan, as the changes of the last one were not recorded."""
        self._must_scan = True

    def changes(
        self, stamps: Stamps, suspects: Collection[str] = (), *, only_suspects: bool = False
    ) -> dict[str, Found | None]:
        """The paths that may differ from their stamps. None stands for a path that is gone.

        `suspects` are looked at even if no event has named them.
        """
        self._stamps, self._changed, self._scanned = stamps, {}, set()
        self._areas = Areas(self._fs)
        with os_errors("list the workspace"), Cursor(self._fs) as cursor, self._areas:
            touched = {} if only_suspects else self._drain()
            if touched is None:
                self._scan_all()
                return self._changed
            for path in suspects:
                # A new folder is found from the nearest one above it that is known.
                while (parent := paths.split(path)[0]) != ROOT and parent not in stamps:
                    path = parent
                touched.setdefault(parent, set()).add(paths.split(path)[1])
            for path in sorted(touched, key=lambda path: (path != ROOT, path)):
                if path not in self._scanned:
                    self._look_at_touched(cursor, path, touched[path] - {""})
        return self._changed

    def _drain(self) -> dict[str, set[str]] | None:
        if self._may_watch and self._watcher is None:
            self._watcher, self._must_scan = Watcher.open(suspects_links=False), True
            self._may_watch = self._watcher is not None
        touched = self._watcher.drain() if self._watcher else None
        return None if self._must_scan else touched

    def _scan_all(self) -> None:
        began, self._count = time.monotonic(), 0
        self.unread.clear()
        with self._fs.folder() as root:
            self._watch(root)
            # Where the linked git folder is out of reach, what is known of it stays as it is.
            names = root.entries().keys() - {paths.LINKED_GIT}
            self._scan(root, [*names, paths.LINKED_GIT] if self._fs.linked_git else names)
        self._must_scan = False
        self._next_scan = began + TIME_BETWEEN_SCANS * (time.monotonic() - began)

    def _look_at_touched(self, cursor: Cursor, path: str, names: Collection[str]) -> None:
        parent, name = paths.split(path)
        stamp = "d" if path == ROOT else self._stamps.get(parent, {}).get(name)
        if stamp in (None, UNREAD_STAMP) or (path in self._changed and self._changed[path] is None):
            return
        with suppress(*(() if path == ROOT else (OSError, JujuError))):
            if stamp == INSTALLED_STAMP or (path != ROOT and any(m in names for m in MARKERS)):
                with cursor.folder(parent) as above:
                    self._look_at(above, name)
            else:
                with cursor.folder(path) as folder:
                    for each in names:
                        self._look_at(folder, each, is_touched=True)

    def _scan(self, folder: Folder, found: Collection[str]) -> None:
        self._scanned.add(folder.path)
        self._count += len(found)
        for name in self._stamps.get(folder.path, {}).keys() - found:
            if name != paths.LINKED_GIT:
                self._note_gone(paths.join(folder.path, name))
        for name in found:
            self._look_at(folder, name)

    def _look_at(self, folder: Folder, name: str, *, is_touched: bool = False) -> None:
        path, known = paths.join(folder.path, name), self._stamps.get(folder.path, {}).get(name)
        try:
            stat = folder.stat(name)
        except PermissionError:
            self.unread[folder.path] = "it cannot be read"
            return
        is_folder = stat is not None and stat.kind is Kind.DIRECTORY
        is_left_out = path == self._fs.state_within or is_never_recorded(
            path, is_folder, self._never
        )
        if path.startswith(paths.LINKED_GIT) and (linked := self._fs.linked_git):
            is_left_out |= not linked.is_recorded(path)
        if not stat or stat.kind is Kind.SPECIAL or is_left_out:
            if known is not None:
                self._note_gone(path)
            return
        stamp = self._enter(folder, name, path, stat) if is_folder else stamp_for(stat)
        if stamp == INSTALLED_STAMP or not is_folder:
            for inner in self._stamps.get(path, ()):
                self._note_gone(f"{path}/{inner}")
        # On a disk that ignores case, a touched name may be the old spelling of another.
        if stamp != known and is_touched and known is not None and folder.is_respelled(name, stat):
            self._note_gone(path)
        elif stamp != known:
            self._changed[path] = Found(stat, stamp)

    def _enter(self, parent: Folder, name: str, path: str, stat: Stat) -> str:
        """Scan a subfolder, and return its stamp."""
        limits = self._fs.limits
        self.unread.pop(path, None)
        if name in INSTALLED and not self._is_kept_by_git(path):
            return INSTALLED_STAMP
        is_part = name in _PARTS_OF_A_VENV and parent.path != ROOT and parent.stat("pyvenv.cfg")
        if is_part and not self._is_the_projects(path):
            return INSTALLED_STAMP
        if path.count("/") + 1 >= limits.path_depth:
            self.unread[path] = "it lies past the limit pathDepth"
        elif self._is_past_the_limit(path):
            self.unread[path] = "the project is past the limit checkpointFiles"
        else:
            try:
                with parent.folder(name) as folder:
                    # A marked folder stays watched, as it is recorded again once its marker goes.
                    self._watch(folder)
                    found = folder.entries()
                    if _is_all_a_tools(found) and not self._is_the_projects(path):
                        return INSTALLED_STAMP
                    self._scan(folder, found)
            except (OSError, JujuError):
                if is_made_by_a_tool(parent, name) and not self._is_the_projects(path):
                    return INSTALLED_STAMP
                self.unread[path] = "it cannot be read"
        return UNREAD_STAMP if path in self.unread and path not in self._stamps else stamp_for(stat)

    def _is_past_the_limit(self, path: str) -> bool:
        """Only a new ignored folder is left out, so that data cannot crowd out source or git."""
        if self._count <= self._fs.limits.checkpoint_files or path in self._stamps:
            return False
        return self._areas.of(path, is_folder=True) is Area.IGNORED

    def _is_the_projects(self, path: str) -> bool:
        """A marker that comes later does not take a folder's files out of the record."""
        return path in self._stamps or self._is_kept_by_git(path)

    def _is_kept_by_git(self, path: str) -> bool:
        if paths.is_in_git(path):
            return True
        folder = self._fs.root / path
        if (found := Repository.around(folder.parent)) is None:
            return False
        repository = self._repositories.setdefault(found.identity, found)
        repository.forget_changed_index()
        return repository.tracks(os.fsencode(folder.relative_to(repository.top)))

    def _note_gone(self, path: str) -> None:
        self._changed[path] = None
        self.unread.pop(path, None)
        if self._watcher:
            self._watcher.remove(path)
        for name in self._stamps.get(path, ()):
            self._note_gone(f"{path}/{name}")

    def _watch(self, folder: Folder) -> None:
        """Watch a folder. This comes before listing it, so that no change falls in between."""
        try:
            if self._watcher:
                device = folder.disk.fstat(folder.handle).device
                self._watcher.add(folder.path, folder.handle, device)
        except OSError:
            self.close()


def _is_all_a_tools(entries: Mapping[str, Kind]) -> bool:
    """Whether a folder is a cache or an environment. `python -m venv api` leaves source in one."""
    if "pyvenv.cfg" in entries:
        return all(name in _PARTS_OF_A_VENV or name in _BESIDE_A_VENV for name in entries)
    return has_tool_marker(entries)
