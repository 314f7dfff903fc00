"""`Tree`: which visible files exist, and which changed since a mark. Nothing else walks."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from itertools import islice, takewhile
from typing import Final, NamedTuple

import attrs

from jujucore.errors import JujuError, os_errors
from jujucore.fs import paths
from jujucore.fs.disk import Kind, Stat
from jujucore.fs.handles import Folder
from jujucore.fs.ignores import CACHES, INSTALLED, MARKERS, Ignores, is_made_by_a_tool
from jujucore.fs.paths import ROOT
from jujucore.fs.workspace_fs import WorkspaceFS
from jujucore.marks import hash_of_chunks

# The coarsest timestamps in use, FAT's. A file younger than this can change and keep its stat.
_TIMESTAMP_GRAIN_NS: Final = 2 * 10**9
_LOOKED_AT_IF_IGNORED: Final = 5000


class Entry(NamedTuple):
    path: str
    kind: Kind

    @property
    def key(self) -> str:
        """Walks go in the order of this key, which for files is the order of their paths."""
        return f"{self.path}/" if self.kind is Kind.DIRECTORY else self.path


@attrs.frozen
class Survey:
    """The whole tree at one time."""

    #: All that is visible, folders too.
    stats: Mapping[str, Stat]
    #: The topmost of what is ignored or unreadable, tool caches aside; and all that is secret.
    unseen: Mapping[str, Stat]
    #: Also those inside ignored folders, unless a tool made these.
    secrets: tuple[str, ...]
    #: Each `.git`, be it a folder or a file.
    repositories: tuple[str, ...]
    began_ns: int
    #: False if it stopped at a limit.
    is_whole: bool

    def is_young(self, stat: Stat) -> bool:
        """Whether the file could have been written again since, and kept its stat."""
        return stat.ctime_ns > self.began_ns - _TIMESTAMP_GRAIN_NS


@attrs.frozen
class Mark:
    stats: Mapping[str, Stat]
    hashes_of_young: Mapping[str, str | None]


def stamp_of(stat: Stat) -> str:
    return f"{stat.inode}:{stat.size}:{stat.mtime_ns}:{stat.ctime_ns}"


class Tree:
    def __init__(self, fs: WorkspaceFS) -> None:
        self._fs = fs

    def walk(
        self,
        folder: str = ROOT,
        *,
        include_ignored: bool = False,
        enter: Callable[[str], bool] | None = None,
        start: str = "",
    ) -> "Walk":
        """The visible entries below a located `folder`, from the key `start` on.

        Only folders that `enter` accepts are entered. Naming an ignored folder shows all of it.
        """
        return Walk(self._fs, folder, include_ignored, enter or (lambda _: True), start)

    def survey(self) -> Survey:
        """Bounded by the limits checkpointFiles and checkpointMs."""
        limits, began, walk = self._fs.limits, time.time_ns(), self.walk()
        deadline = time.monotonic() + limits.checkpoint_ms / 1000
        with closing(iter(walk)) as entries:
            in_time = takewhile(lambda _: time.monotonic() < deadline, entries)
            stats = self._stat_all(path for path, _ in islice(in_time, limits.checkpoint_files))
            is_whole = time.monotonic() < deadline and next(entries, None) is None
        hidden = [*walk.hidden, *self._hidden_in_ignored(walk, deadline)]
        secrets = list(self._with_contents(e for e in hidden if self._fs.rules.is_secret(e.path)))
        unseen = self._stat_all([*(entry.path for entry in walk.ignored), *walk.unread, *secrets])
        repositories = tuple(path for path, _ in hidden if paths.split(path)[1] == ".git")
        return Survey(stats, unseen, tuple(secrets), repositories, began, is_whole)

    def mark(self) -> Mark:
        began = time.time_ns()
        stats = self._stats()
        young = [p for p, stat in stats.items() if stat.ctime_ns > began - _TIMESTAMP_GRAIN_NS]
        return Mark(stats, {path: self._hash(path) for path in young})

    def changed_since(self, mark: Mark) -> list[str]:
        """The visible files and links that were added, written to or removed."""
        stats = self._stats()
        changed = {p for p in {*stats, *mark.stats} if stats.get(p) != mark.stats.get(p)}
        for path, then in mark.hashes_of_young.items():
            if path not in changed and self._hash(path) != then:
                changed.add(path)
        return sorted(changed)

    def _stats(self) -> dict[str, Stat]:
        return self._stat_all(p for p, kind in self.walk() if kind in (Kind.FILE, Kind.SYMLINK))

    def _stat_all(self, found: Iterable[str]) -> dict[str, Stat]:
        stats = {}
        with self._fs.neighbours() as reach:
            for path in found:
                with suppress(OSError, JujuError):
                    folder, name = reach(path)
                    if stat := folder.stat(name):
                        stats[path] = stat
        return stats

    def _hidden_in_ignored(self, walk: "Walk", deadline: float) -> Iterator[Entry]:
        """People keep secrets in a folder that they ignore for that very reason."""

        def is_by_hand(path: str) -> bool:
            parent, name = paths.split(path)
            if name in CACHES or name in INSTALLED or time.monotonic() > deadline:
                return False
            with suppress(OSError, JujuError), self._fs.folder(parent) as folder:
                return not is_made_by_a_tool(folder, name)
            return False

        for top, kind in walk.ignored:
            if kind is Kind.DIRECTORY and is_by_hand(top):
                inner = self.walk(top, include_ignored=True, enter=is_by_hand)
                with suppress(JujuError), closing(iter(inner)) as entries:
                    deque(islice(entries, _LOOKED_AT_IF_IGNORED), maxlen=0)
                yield from inner.hidden

    def _with_contents(self, secrets: Iterable[Entry]) -> Iterator[str]:
        for path, kind in secrets:
            yield path
            if kind is Kind.DIRECTORY:
                with suppress(OSError, JujuError), self._fs.folder(path) as folder:
                    held = islice((found := folder.entries()).items(), _LOOKED_AT_IF_IGNORED)
                    # A virtual environment may well be named `.env`.
                    if found.keys().isdisjoint(MARKERS):
                        yield from self._with_contents(Entry(f"{path}/{n}", k) for n, k in held)

    def _hash(self, path: str) -> str | None:
        with suppress(JujuError), self._fs.open(path) as file:
            return hash_of_chunks(file.chunks())
        return None


class Walk:
    """One pass over a folder. As it goes, it notes what it left out."""

    def __init__(
        self,
        fs: WorkspaceFS,
        folder: str,
        include_ignored: bool,
        enter: Callable[[str], bool],
        start: str,
    ) -> None:
        #: The topmost of what was ignored, tool caches aside.
        self.ignored: list[Entry] = []
        #: What is secret or protected, which no result may name.
        self.hidden: list[Entry] = []
        #: Folders that could not be read, or lie too deep.
        self.unread: list[str] = []
        self._fs = fs
        self._folder = folder
        self._include_ignored = include_ignored
        self._enter = enter
        self._start = start
        self._rules = fs.rules

    def __iter__(self) -> Generator[Entry, None, None]:
        self._rules.check(self._folder)
        with os_errors(f"list {self._folder}"):
            ignores = None if self._include_ignored else self._inherited()
            with self._fs.folder(self._folder) as folder:
                yield from self._visit(folder, ignores)

    def _inherited(self) -> Ignores | None:
        ignores, path = Ignores.above(self._fs.root), ROOT
        for name in paths.names_of(self._folder):
            with self._fs.folder(path) as folder:
                ignores = self._read(ignores, folder, folder.entries())
                if _is_ignored(ignores, folder, name, Kind.DIRECTORY):
                    return None
            ignores, path = ignores.inside(name), paths.join(path, name)
        return ignores

    def _read(self, ignores: Ignores, folder: Folder, found: dict[str, Kind]) -> Ignores:
        return ignores.reading(folder, found, self._fs.limits.manifest_bytes)

    def _visit(self, folder: Folder, ignores: Ignores | None) -> Iterator[Entry]:
        found = folder.entries()
        ignores = ignores and self._read(ignores, folder, found)
        entries = (
            (Entry(paths.join(folder.path, name), kind), name) for name, kind in found.items()
        )
        for key, entry, name in sorted((entry.key, entry, name) for entry, name in entries):
            is_folder = entry.kind is Kind.DIRECTORY
            is_due = key >= self._start
            if not (is_due or (is_folder and self._start.startswith(key))):
                continue
            if self._rules.hides(entry.path):
                self.hidden.append(entry)
                continue
            if ignores and _is_ignored(ignores, folder, name, entry.kind):
                if name not in CACHES:
                    self.ignored.append(entry)
                continue
            if is_due:
                yield entry
            if is_folder and self._enter(entry.path):
                yield from self._descend(folder, name, ignores and ignores.inside(name))

    def _descend(self, parent: Folder, name: str, ignores: Ignores | None) -> Iterator[Entry]:
        path = paths.join(parent.path, name)
        if path.count("/") + 1 >= self._fs.limits.path_depth:
            self.unread.append(path)
            return
        try:
            with parent.folder(name) as folder:
                yield from self._visit(folder, ignores)
        except FileNotFoundError:
            pass
        except (OSError, JujuError):
            self.unread.append(path)


def _is_ignored(ignores: Ignores, folder: Folder, name: str, kind: Kind) -> bool:
    is_folder = kind is Kind.DIRECTORY
    return ignores.ignores(name, is_folder) or (is_folder and is_made_by_a_tool(folder, name))
