"""The visible tree, kept in memory.

With a watcher, it looks again only where something has happened. Without one, or when events were
lost, it looks everywhere. Both are the same `_scan`, so they cannot come to differ.
"""

import itertools
import threading
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Final, NamedTuple

import attrs

from jujucore.errors import JujuError, os_errors
from jujucore.fs import paths
from jujucore.fs.disk import Kind, Stat
from jujucore.fs.git.ignores import Ignores, has_tool_marker, is_made_by_a_tool
from jujucore.fs.handles import Folder
from jujucore.fs.os_disk import OsDisk
from jujucore.fs.paths import ROOT
from jujucore.fs.rules import IGNORE_FILE, PathRules
from jujucore.fs.secret_names import is_doubtful
from jujucore.fs.workspace_fs import WorkspaceFS
from jujucore.tree.snapshot import TreeSnapshot, is_young
from jujucore.tree.walk import TreeEntry, classify
from jujucore.tree.watcher import Watcher

_RULE_FILES: Final = (".gitignore", IGNORE_FILE)
SMALL_TREE: Final = 1000
#: The pause between full scans, as a multiple of the time that the last scan took.
TIME_BETWEEN_SCANS: Final = 100


@attrs.define
class _KnownFolder:
    """A folder that is not ignored by name."""

    inherited: Ignores
    #: The inherited rules plus the folder's own, or None until its entries are classified.
    ignores: Ignores | None = None
    #: The folder's stat, if it is old enough that any change to the entries would alter it.
    settled: Stat | None = None
    #: The entries that were last classified, or None if they must be classified again.
    found: dict[str, Kind] | None = None
    visible: dict[str, Kind] = attrs.Factory(dict)
    depends_on_index: bool = False
    #: Whether some entry's contents decide if it is hidden.
    depends_on_contents: bool = False


class _LeftOut(NamedTuple):
    """The entries of one folder that are not visible."""

    ignored: tuple[TreeEntry, ...] = ()
    hidden: tuple[TreeEntry, ...] = ()
    unread: tuple[str, ...] = ()


class Mirror:
    def __init__(self, fs: WorkspaceFS, *, watch: bool) -> None:
        self._fs = fs
        self._lock = threading.Lock()
        self._may_watch = watch and isinstance(fs.disk, OsDisk)
        self._watcher: Watcher | None = None
        self._rules: PathRules | None = None
        self._known: dict[str, _KnownFolder] = {}
        self._stats: dict[str, Stat] = {}
        self._revisions: dict[str, int] = {}
        self._next_revision = itertools.count(1)
        self._left_out: dict[str, _LeftOut] = {}
        self._young: set[str] = set()
        #: Files with other names, through which they can change with no event here.
        self._linked: set[str] = set()
        #: Files that were found with several names, and whose others have yet to be looked for.
        self._newly_linked: set[tuple[int, int]] = set()
        self._symlinks: set[str] = set()
        self._repository_tops: set[str] = set()
        #: Folders whose `.jujuignore` is a link, and so can change with no event there.
        self._with_linked_rules: set[str] = set()
        self._snapshot: TreeSnapshot | None = None
        self._is_whole = self._must_scan = False
        self._began_ns, self._deadline, self._next_scan = 0, 0.0, 0.0

    @property
    def is_watched(self) -> bool:
        return self._watcher is not None

    def close(self) -> None:
        with self._lock:
            self._stop_watching()

    @property
    def is_due_for_a_scan(self) -> bool:
        """Events miss some writes, so a small tree is always due, and a large one now and then."""
        return len(self._stats) <= SMALL_TREE or time.monotonic() >= self._next_scan

    def distrust_events(self) -> None:
        with self._lock:
            self._must_scan = True

    def now(self, seconds: float) -> TreeSnapshot:
        with self._lock:
            self._catch_up(seconds)
            if self._snapshot is None or self._snapshot.is_whole != self._is_whole:
                self._snapshot = self._as_snapshot()
            return self._snapshot

    @property
    def follows_events(self) -> bool:
        """Whether events alone can bring the tree up to date, with no scan."""
        return self._watcher is not None and self._is_whole

    def left_out(self, seconds: float) -> tuple[list[TreeEntry], list[TreeEntry]]:
        """The ignored and the hidden entries. This costs less than a snapshot."""
        with self._lock:
            is_quiet = self._watcher and self._is_whole and not self._watcher.queued_bytes()
            if not is_quiet or self._fs.rules is not self._rules:
                self._catch_up(seconds)
            left_out = self._left_out.values()
            ignored = [entry for each in left_out for entry in each.ignored]
            return ignored, [entry for each in left_out for entry in each.hidden]

    def symlinks(self) -> list[str]:
        """The symbolic links as last seen, ignored ones too, but none inside ignored folders."""
        with self._lock:
            ignored = (entry for each in self._left_out.values() for entry in each.ignored)
            return [*self._symlinks, *(path for path, kind in ignored if kind is Kind.SYMLINK)]

    def _catch_up(self, seconds: float) -> None:
        self._began_ns, self._deadline = time.time_ns(), time.monotonic() + seconds
        was_whole, self._is_whole = self._is_whole, True
        try:
            with os_errors("list the workspace"):
                self._refresh(was_whole)
        except BaseException:
            self._is_whole = False
            raise

    def _as_snapshot(self) -> TreeSnapshot:
        left_out = self._left_out.values()
        return TreeSnapshot(
            self._stats.copy(),
            self._revisions.copy(),
            tuple(sorted(entry for each in left_out for entry in each.ignored)),
            tuple(sorted(entry for each in left_out for entry in each.hidden)),
            tuple(sorted(path for each in left_out for path in each.unread)),
            self._is_whole,
        )

    def _refresh(self, was_whole: bool) -> None:
        if self._may_watch and self._watcher is None:
            self._watcher = Watcher.open()
            self._may_watch, was_whole = self._watcher is not None, False
        touched = self._watcher.drain() if self._watcher else None
        if self._must_scan:
            self._must_scan, touched = False, None
        rules, above = self._fs.rules, Ignores.above(self._fs.root)
        if rules is not self._rules or not was_whole:
            self._rules, touched = rules, None
            for each in self._known.values():
                each.ignores = None
        invalidated = self._invalidated_by_index()
        if touched is None or above != self._known[ROOT].inherited:
            began = time.monotonic()
            with self._fs.folder() as root:
                self._scan(root, above, None)
            self._next_scan = began + TIME_BETWEEN_SCANS * (time.monotonic() - began)
            self._mark_linked()
            return
        # Git's own rules lie where nothing watches.
        due = (*self._repository_tops, *self._with_linked_rules, *invalidated)
        self._scan_touched(dict.fromkeys(due, ()) | touched)
        self._mark_linked()
        self._scan_touched({paths.split(p)[0]: () for p in self._linked if p.endswith(_RULE_FILES)})
        self._restat_linked()

    def _scan_touched(self, touched: Mapping[str, Collection[str]]) -> None:
        """Rescan the given names in each of these folders, outermost folder first."""
        for path in sorted(touched, key=lambda path: (path != ROOT, path)):
            if known := self._known.get(path):
                try:
                    with self._fs.folder(path) as folder:
                        self._scan(folder, known.inherited, touched[path])
                except (OSError, JujuError):
                    if path == ROOT:
                        raise
                    self._scan_from_parent(path)

    def _invalidated_by_index(self) -> list[str]:
        """The folders to classify again because git's index has changed."""
        tops = (self._known.get(path) for path in (ROOT, *self._repository_tops))
        repositories = (known.ignores.repository for known in tops if known and known.ignores)
        changed = [each for each in repositories if each and each.forget_changed_index()]
        if not changed:
            return []
        invalidated = [path for path, known in self._known.items() if known.depends_on_index]
        for path in invalidated:
            self._known[path].found = None
        return invalidated

    def _scan_from_parent(self, path: str) -> None:
        parent, name = paths.split(path)
        with suppress(OSError, JujuError), self._fs.folder(parent) as folder:
            self._scan(folder, self._known[parent].inherited, [name])

    def _scan(self, folder: Folder, inherited: Ignores, touched: Collection[str] | None) -> None:
        """Scan a folder's new entries and its `touched` names, or with None all below it."""
        path = folder.path
        if path != ROOT and self._is_past_limit(path):
            # What was known of it may be stale, so the snapshot goes without.
            self._is_whole = False
            self._drop(path)
            return
        stat = folder.disk.fstat(folder.handle)
        self._watch(folder, stat)
        known = self._known.get(path) or self._known.setdefault(path, _KnownFolder(inherited))
        found, is_new = known.found, known.found is None
        if found is None or self._watcher or stat != known.settled:
            found = folder.entries()
        known.inherited = inherited
        known.settled = None if is_young(stat, self._began_ns) else stat
        if path != ROOT and has_tool_marker(found):
            self._notice_links_among(folder, found, found if touched is None else touched)
            # It stays watched, as it comes into sight again when its marker goes.
            self._exclude_contents(path, known, ignored=True)
            return
        if path != ROOT:
            self._keep(path, stat)
        self._notice_links_among(
            folder, found, (n for n in touched or () if n not in known.visible)
        )
        was_visible = known.visible
        ignores = inherited.reading(self._fs, folder, found)
        if ignores != known.ignores:
            known.ignores, touched = ignores, None
            self._classify(path, known, found)
        elif found != known.found or known.depends_on_contents:
            self._classify(path, known, found)
        if is_new:  # No event has named what it held before it was watched.
            self._notice_links_among(folder, found, found.keys() - known.visible.keys())
        for name in was_visible.keys() - known.visible.keys() if was_visible else ():
            self._drop(paths.join(path, name))
        for name, kind in known.visible.items():
            is_touched = touched is not None and name in touched
            if touched is None or is_touched or was_visible.get(name) is not kind:
                self._scan_entry(folder, known, name, is_touched)

    def _is_past_limit(self, path: str) -> bool:
        is_full = path not in self._known and len(self._stats) > self._fs.limits.tree_entries
        return is_full or time.monotonic() > self._deadline

    def _classify(self, path: str, known: _KnownFolder, found: dict[str, Kind]) -> None:
        assert self._rules
        assert known.ignores
        known.visible, ignored, hidden = classify(path, found, self._rules, known.ignores)
        known.found, known.depends_on_index = found, known.ignores.depends_on_index(found)
        known.depends_on_contents = any(map(is_doubtful, found))
        _set_member(self._repository_tops, path, ".git" in found)
        _set_member(self._with_linked_rules, path, found.get(IGNORE_FILE) is Kind.SYMLINK)

        def entries(names: Collection[str]) -> tuple[TreeEntry, ...]:
            return tuple([TreeEntry(paths.join(path, name), found[name]) for name in sorted(names)])

        self._leave_out(path, _LeftOut(entries(ignored), entries(hidden)))

    def _scan_entry(self, folder: Folder, known: _KnownFolder, name: str, is_touched: bool) -> None:
        path = paths.join(folder.path, name)
        if known.visible[name] is not Kind.DIRECTORY:
            if path in self._known:
                self._drop(path)
            self._restat(folder, name, path, is_touched)
            return
        assert known.ignores
        inherited = known.ignores.inside(name)
        if path in self._revisions:
            self._drop(path)
        try:
            if path.count("/") + 1 < self._fs.limits.path_depth:
                with folder.folder(name) as inner:
                    self._scan(inner, inherited, None)
                return
        except (OSError, JujuError):
            pass
        stat, is_ignored = _stat_of(folder, name), is_made_by_a_tool(folder, name)
        self._exclude_contents(
            path, self._known.setdefault(path, _KnownFolder(inherited)), ignored=is_ignored
        )
        if stat is None or stat.kind is not Kind.DIRECTORY:
            self._drop(path)
        elif not is_ignored:
            self._keep(path, stat)

    def _restat(self, folder: Folder, name: str, path: str, is_touched: bool) -> None:
        stat = _stat_of(folder, name)
        if stat is None or stat.kind is Kind.DIRECTORY:
            self._drop(path)
        elif is_touched or stat != self._stats.get(path) or path in self._young:
            if stat.links > 1 and stat != self._stats.get(path):
                self._notice_links(stat)
            self._stats[path], self._revisions[path] = stat, next(self._next_revision)
            self._snapshot = None
            _set_member(self._young, path, is_young(stat, self._began_ns))
            _set_member(self._linked, path, stat.links > 1)
            _set_member(self._symlinks, path, stat.kind is Kind.SYMLINK)

    def _notice_links_among(
        self, folder: Folder, found: Mapping[str, Kind], names: Iterable[str]
    ) -> None:
        """A name that is left out may be a visible file's too. Without events, a scan tells."""
        for name in names if self._watcher else ():
            if found.get(name) is Kind.FILE:
                self._notice_links(_stat_of(folder, name))

    def _notice_links(self, stat: Stat | None) -> None:
        if stat and stat.links > 1:
            self._newly_linked.add(stat.identity)

    def _mark_linked(self) -> None:
        """Find the other names of newly linked files, since a new link sends no event there."""
        if new := self._newly_linked:
            self._linked.update(path for path, stat in self._stats.items() if stat.identity in new)
            new.clear()

    def _restat_linked(self) -> None:
        with self._fs.neighbours() as reach:
            for path in sorted(self._linked):
                with suppress(OSError, JujuError):
                    self._restat(*reach(path), path, False)

    def _keep(self, path: str, stat: Stat) -> None:
        if self._stats.get(path) != stat:
            self._stats[path], self._snapshot = stat, None

    def _exclude_contents(self, path: str, known: _KnownFolder, *, ignored: bool) -> None:
        """Hide a folder's contents, because a tool made it or it cannot be read."""
        for name in known.visible:
            self._drop(paths.join(path, name))
        known.ignores, known.settled, known.found, known.visible = None, None, None, {}
        self._repository_tops.discard(path)
        if ignored and self._stats.pop(path, None) is not None:
            self._snapshot = None
        entry = TreeEntry(path, Kind.DIRECTORY)
        self._leave_out(path, _LeftOut(ignored=(entry,)) if ignored else _LeftOut(unread=(path,)))

    def _leave_out(self, path: str, left_out: _LeftOut) -> None:
        now = left_out if any(left_out) else None
        if self._left_out.get(path) == now:
            return
        self._snapshot = None
        if now:
            self._left_out[path] = now
        else:
            del self._left_out[path]

    def _drop(self, path: str) -> None:
        if self._stats.pop(path, None):
            self._snapshot = None
        self._revisions.pop(path, None)
        for marked in (self._young, self._linked, self._symlinks, self._repository_tops):
            marked.discard(path)
        if known := self._known.pop(path, None):
            for name in known.visible:
                self._drop(f"{path}/{name}")
            self._leave_out(path, _LeftOut())
            if self._watcher:
                self._watcher.remove(path)

    def _watch(self, folder: Folder, stat: Stat) -> None:
        """Watch a folder. This comes before listing it, so that no change falls in between."""
        try:
            if self._watcher:
                self._watcher.add(folder.path, folder.handle, stat.device)
        except OSError:
            self._stop_watching()

    def _stop_watching(self) -> None:
        watcher, self._watcher, self._may_watch = self._watcher, None, False
        if watcher:
            watcher.close()


def _set_member(marked: set[str], path: str, is_member: bool) -> None:
    if is_member:
        marked.add(path)
    else:
        marked.discard(path)


def _stat_of(folder: Folder, name: str) -> Stat | None:
    try:
        return folder.disk.stat(folder.handle, name)
    except OSError:
        return None
