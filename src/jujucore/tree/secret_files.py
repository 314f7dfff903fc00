"""Finding a workspace's secret files, and keeping up with what they hold."""

import os
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Final, NamedTuple

from jujucore.errors import JujuError
from jujucore.fs import paths
from jujucore.fs.by_path import read_plain
from jujucore.fs.disk import Kind
from jujucore.fs.git.ignores import TOOL_FOLDERS, has_tool_marker
from jujucore.fs.rules import PathRules
from jujucore.fs.stat_cache import TIMESTAMP_GRAIN_NS, cached_by_stat
from jujucore.fs.workspace_fs import WorkspaceFS
from jujucore.secrets.values import LARGEST_FILE, Secrets, remembered
from jujucore.tree.mirror import Mirror
from jujucore.tree.walk import TreeEntry

# Without events, the pause between searches is this multiple of the time that a search takes.
_PAUSE_FACTOR: Final = 20
# The first search of ignored folders is far slower than the rest, and must not set a long pause.
_LONGEST_PAUSE_SECONDS: Final = 3
#: Each value counts about ten times, for the forms in which it may be printed.
_MOST_GONE_FROM_A_FILE: Final = 200_000
#: So many secret files are checked for each piece of a job's output, and the rest as time allows.
_ALWAYS_CHECKED: Final = 32


def read_secrets(root: Path, found: Iterable[str]) -> Secrets:
    """The secrets in these files. They are read by path, as a `.env` is often a link."""
    return Secrets.joined(Secrets.of(read_plain(root / p, LARGEST_FILE), root.name) for p in found)


class Hidden(NamedTuple):
    #: Also those inside ignored folders.
    entries: list[TreeEntry]
    secrets: list[str]
    #: False if the search stopped at a limit.
    is_whole: bool


class _Listing(NamedTuple):
    folders: tuple[str, ...]
    suspects: Mapping[str, Kind]


class SecretFiles:
    def __init__(self, fs: WorkspaceFS, mirror: Mirror, others: Secrets) -> None:
        self._fs = fs
        self._mirror = mirror
        self._lock = threading.Lock()
        #: The secret paths at the last search, what it began from, and until when it will do.
        self._paths: Sequence[str] = ()
        self._repositories: Sequence[str] = ()
        self._began_from: tuple[set[TreeEntry], set[TreeEntry]] | None = None
        self._good_until = 0.0
        #: For each file that was read, its stat if that can be trusted, and its content's hash.
        self._read: dict[str, tuple[tuple[int, ...] | None, int]] = {}
        #: What each file has held.
        self._seen: dict[str, list[bytes]] = {}
        self._others = self._values = others
        self._lister = lru_cache(maxsize=1)(self._new_lister)

    def find(self, ignored: Sequence[TreeEntry], hidden: Sequence[TreeEntry]) -> Hidden:
        began, rules = time.monotonic(), self._fs.rules
        deadline = began + self._fs.limits.checkpoint_ms / 1000
        in_ignored, is_whole = self._hidden_in_ignored(ignored, deadline)
        found = [*hidden, *in_ignored]
        secret = list(self._with_contents(e for e in found if rules.is_secret(e.path)))
        self._paths, self._began_from = secret, (set(ignored), set(hidden))
        self._repositories = [path for path, _ in found if paths.split(path)[1] == ".git"]
        now = time.monotonic()
        self._good_until = now + min(_PAUSE_FACTOR * (now - began), _LONGEST_PAUSE_SECONDS)
        return Hidden(found, secret, is_whole)

    def values(self) -> Secrets:
        """All secrets seen so far. One stays secret when its file is renamed or deleted."""
        with self._lock:
            # A workspace that can no longer be listed still has the secrets that it had.
            with suppress(JujuError):
                self._find_if_due()
            new = {path: found for path in self._paths if (found := self._if_changed(path))}
            for path, now in new.items():
                seen = self._seen.get(path, ())
                self._seen[path] = remembered(seen, now.values, _MOST_GONE_FROM_A_FILE)
            if new:
                hashes = self._values.hashes.union(*(now.hashes for now in new.values()))
                self._values = Secrets(hashes, self._others.values.union(*self._seen.values()))
            return self._values

    def refresh(self) -> None:
        with self._lock:
            self._find_if_due()

    def identities(self) -> set[tuple[int, int]]:
        """The device and inode of each secret file, and of each repository's settings."""
        self.refresh()
        found = set()
        for path in (*self._paths, *(f"{git}/config" for git in self._repositories)):
            with suppress(OSError):
                stat = os.stat(self._fs.root / path)
                found.add((stat.st_dev, stat.st_ino))
        return found

    def _find_if_due(self) -> None:
        began, has_events = time.monotonic(), self._mirror.follows_events
        is_due = began >= self._good_until or (not has_events and self._has_a_new_one_at_top())
        if not (has_events or is_due):
            return
        ignored, hidden = self._mirror.left_out(self._fs.limits.checkpoint_ms / 1000)
        scan_seconds = time.monotonic() - began
        if is_due or self._began_from != (set(ignored), set(hidden)):
            self.find(ignored, hidden)
        if not self._mirror.follows_events:
            self._good_until += _PAUSE_FACTOR * scan_seconds

    def _has_a_new_one_at_top(self) -> bool:
        """Most secret files lie there, and a look costs a stat where a search may take seconds."""
        rules = self._fs.rules
        with suppress(OSError, JujuError):
            suspects = self._lister(rules)(f"{self._fs.root}/{paths.ROOT}").suspects
            return any(name not in self._paths and rules.is_secret(name) for name in suspects)
        return False

    def _if_changed(self, path: str) -> Secrets | None:
        try:
            stat = os.stat(self._fs.root / path)
        except OSError:
            return None
        stamp = (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        known_stamp, known_hash = self._read.get(path, (None, None))
        if stamp == known_stamp:
            return None
        is_young = stat.st_ctime_ns > time.time_ns() - TIMESTAMP_GRAIN_NS
        raw = read_plain(self._fs.root / path, LARGEST_FILE)
        self._read[path] = None if is_young else stamp, hash(raw)
        return None if hash(raw) == known_hash else Secrets.of(raw, self._fs.root.name)

    def _hidden_in_ignored(
        self, ignored: Iterable[TreeEntry], deadline: float
    ) -> tuple[list[TreeEntry], bool]:
        """Search ignored folders, since people ignore a folder because it holds secrets.

        The shallowest folders come first, so that a huge one of data does not use up the search.
        """
        rules, found = self._fs.rules, list[TreeEntry]()
        list_folder, root = self._lister(rules), self._fs.root
        waiting = [path for path, kind in ignored if kind is Kind.DIRECTORY]
        for count, path in enumerate(waiting):
            if count >= self._fs.limits.checkpoint_files or time.monotonic() > deadline:
                return found, False
            # A failure may pass, so it is caught outside the cache.
            with suppress(OSError, JujuError):
                folders, suspects = list_folder(f"{root}/{path}")
                hidden = sorted(rules.hidden_among(path, suspects)) if suspects else []
                found += (TreeEntry(f"{path}/{name}", suspects[name]) for name in hidden)
                waiting += [f"{path}/{name}" for name in folders if name not in hidden]
        return found, True

    def _new_lister(self, rules: PathRules) -> Callable[[str], _Listing]:
        def list_folder(absolute: str) -> _Listing:
            found = self._entries(path := absolute.removeprefix(f"{self._fs.root}/"))
            suspects = {name: found[name] for name in rules.suspects_among(path, found)}
            folders = sorted(name for name, kind in found.items() if kind is Kind.DIRECTORY)
            return _Listing(tuple(folders), suspects)

        return cached_by_stat(list_folder, self._fs.limits.checkpoint_files)

    def _entries(self, path: str) -> dict[str, Kind]:
        """What a folder holds, unless a tool has made it. A virtual environment may be `.env`."""
        name = paths.split(path)[1]
        if name not in TOOL_FOLDERS and path.count("/") < self._fs.limits.path_depth:
            with self._fs.folder(path) as folder:
                found = folder.entries()
                return {} if has_tool_marker(found) else found
        return {}

    def _with_contents(self, secrets: Iterable[TreeEntry]) -> Iterator[str]:
        for path, kind in secrets:
            yield path
            if kind is Kind.DIRECTORY:
                with suppress(OSError, JujuError):
                    held = self._entries(path).items()
                    yield from self._with_contents(TreeEntry(f"{path}/{n}", k) for n, k in held)


class CurrentValues:
    """The secret values that a job began with, plus any added to its secret files since."""

    def __init__(self, root: Path, paths: Sequence[str], secrets: Secrets) -> None:
        self._root = root
        self._paths = sorted(paths, key=lambda path: path.count("/"))
        self._values = secrets.values
        self._stamps = dict.fromkeys(self._paths, 0)
        self._all_are_due = 0.0

    def __call__(self) -> Collection[bytes]:
        is_due = (began := time.monotonic()) >= self._all_are_due
        checked = self._paths if is_due else self._paths[:_ALWAYS_CHECKED]
        stamps = {path: _stamp(self._root / path) for path in checked}
        if is_due:
            self._all_are_due = began + _PAUSE_FACTOR * (time.monotonic() - began)
        if changed := [path for path in checked if stamps[path] != self._stamps[path]]:
            self._values |= read_secrets(self._root, changed).values
        self._stamps |= stamps
        return self._values


def _stamp(path: Path) -> int:
    try:
        return os.stat(path).st_ctime_ns
    except OSError:
        return 0
