"""Finding the project's files that have another name outside it, as pnpm's and uv's have."""

import os
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Final, NamedTuple

from jujucore.config import Settings, machine
from jujucore.fs import WorkspaceFS, paths
from jujucore.fs.stat_cache import TIMESTAMP_GRAIN_NS
from jujucore.tree.full_tree import is_never_recorded
from jujucore.tree.mirror import SMALL_TREE

# Looking at every file takes no more than one part in so many of the time.
_TIME_BETWEEN_SCANS: Final = 100


class _Link(NamedTuple):
    name: str
    identity: tuple[int, int]
    #: How many names the file has, anywhere.
    names: int


class _Listing(NamedTuple):
    stamp: tuple[int, int] | None
    folders: tuple[str, ...]
    #: None if the folder cannot be read.
    links: tuple[_Link, ...] | None
    size: int


class HardLinks:
    """A new link to a file changes no folder here, so now and then each file is looked at again."""

    def __init__(self, fs: WorkspaceFS, settings: Settings, state: Path) -> None:
        self._fs = fs
        self._own_links = state / "large"
        # The owner has given these up, and they may be too large to search.
        self._never_recorded = settings.never_record_globs
        self._left_out = {str(state), *map(str, machine.real_paths(settings.sandbox_writable))}
        self._lock = threading.Lock()
        self._listings: dict[str, _Listing] = {}
        self._links: dict[str, tuple[_Link, ...] | None] = {}
        self._shared = frozenset[str]()
        self._next_scan = 0.0

    def shared(self) -> frozenset[str]:
        """Return the files that have a name outside, and the folders that cannot be searched."""
        with self._lock:
            is_small = sum(each.size for each in self._listings.values()) <= SMALL_TREE
            if not is_small and time.monotonic() < self._next_scan:
                # A file only seems to be shared if its other name is in a listing that is old.
                known = self._shared
                self._search(self._listings)
                if self._shared is known or self._shared <= known:
                    return self._shared
            began = time.monotonic()
            self._search({})
            self._next_scan = began + _TIME_BETWEEN_SCANS * (time.monotonic() - began)
            return self._shared

    def _search(self, known: Mapping[str, _Listing]) -> None:
        listings, waiting = {}, [(paths.ROOT, str(self._fs.root))]
        if linked := self._fs.linked_git:
            waiting.append((paths.LINKED_GIT, str(linked.shared)))
        while waiting:
            path, on_disk = waiting.pop()
            if on_disk in self._left_out and path != paths.ROOT:
                continue
            if self._never_recorded and is_never_recorded(path, False, self._never_recorded):
                continue
            if listing := _listing(on_disk, known.get(path)):
                listings[path] = listing
                waiting += ((paths.join(path, n), f"{on_disk}/{n}") for n in listing.folders)
        links = {path: each.links for path, each in listings.items() if each.links != ()}
        if links != self._links:
            self._shared = frozenset(self._with_a_name_outside(links))
        self._listings, self._links = listings, links

    def _with_a_name_outside(self, found: Mapping[str, tuple[_Link, ...] | None]) -> Iterator[str]:
        inside = Counter(link.identity for links in found.values() for link in links or ())
        jujus = {path.name for path in self._own_links.glob("*")}
        for folder, links in found.items():
            if links is None:
                yield folder
            for link in links or ():
                outside = link.names - inside[link.identity]
                if outside > 1 or (outside == 1 and str(link.identity[1]) not in jujus):
                    yield paths.join(folder, link.name)


def _listing(folder: str, known: _Listing | None) -> _Listing | None:
    try:
        stat = os.lstat(folder)
        if known and known.stamp == (stat.st_ino, stat.st_ctime_ns):
            return known
        is_young = stat.st_ctime_ns > time.time_ns() - TIMESTAMP_GRAIN_NS
        with os.scandir(folder) as listed:
            entries = list(listed)
        return _Listing(
            None if is_young else (stat.st_ino, stat.st_ctime_ns),
            tuple(entry.name for entry in entries if entry.is_dir(follow_symlinks=False)),
            tuple(filter(None, map(_link, entries))),
            len(entries),
        )
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        return _Listing(None, (), None, 0)


def _link(entry: os.DirEntry[str]) -> _Link | None:
    with suppress(FileNotFoundError):
        if entry.is_file(follow_symlinks=False):
            stat = entry.stat(follow_symlinks=False)
            if stat.st_nlink > 1:
                return _Link(entry.name, (stat.st_dev, stat.st_ino), stat.st_nlink)
    return None
