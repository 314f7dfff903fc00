"""Finding a workspace's secret files, and keeping up with what they hold."""

import os
import threading
import time
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Final

from jujucore.errors import JujuError
from jujucore.fs import paths
from jujucore.fs.by_path import read_plain
from jujucore.fs.disk import Kind
from jujucore.fs.git.ignores import TOOL_FOLDERS, has_tool_marker
from jujucore.fs.workspace_fs import WorkspaceFS
from jujucore.secrets.values import LARGEST_FILE, Secrets
from jujucore.tree.mirror import Mirror
from jujucore.tree.snapshot import TIMESTAMP_GRAIN_NS
from jujucore.tree.walk import TreeEntry, classify

_MOST_IGNORED_FOLDERS: Final = 1000
_MOST_IN_A_SECRET_FOLDER: Final = 5000
# Without events, the pause between searches is this multiple of the time that a search takes.
_PAUSE_FACTOR: Final = 20
_MOST_REMEMBERED: Final = 200_000
_WATCHED_FILES: Final = 32


def read_secrets(root: Path, found: Iterable[str]) -> Secrets:
    """The secrets in these files. They are read by path, as a `.env` is often a link."""
    return Secrets.joined(Secrets.of(read_plain(root / p, LARGEST_FILE), root.name) for p in found)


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
        self._others = self._values = others

    def find(
        self, ignored: Sequence[TreeEntry], hidden: Sequence[TreeEntry]
    ) -> tuple[list[TreeEntry], list[str]]:
        """All hidden entries, with those in ignored folders; and the secret paths among them."""
        began, rules = time.monotonic(), self._fs.rules
        deadline = began + self._fs.limits.checkpoint_ms / 1000
        found = [*hidden, *self._hidden_in_ignored(ignored, deadline)]
        secret = list(self._with_contents(e for e in found if rules.is_secret(e.path)))
        self._paths, self._began_from = secret, (set(ignored), set(hidden))
        self._repositories = [path for path, _ in found if paths.split(path)[1] == ".git"]
        self._pause_after(began)
        return found, secret

    def values(self) -> Secrets:
        """All secrets seen so far. One stays secret when its file is renamed or deleted."""
        with self._lock:
            # A workspace that can no longer be listed still has the secrets that it had.
            with suppress(JujuError):
                self._find_if_due()
            if new := [secrets for path in self._paths if (secrets := self._if_changed(path))]:
                if len(self._values.values) > _MOST_REMEMBERED:
                    self._values = read_secrets(self._fs.root, self._paths) | self._others
                self._values = Secrets.joined([self._values, *new])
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
        is_due = began >= self._good_until
        if not (has_events or is_due):
            return
        ignored, hidden = self._mirror.left_out(self._fs.limits.checkpoint_ms / 1000)
        if is_due or self._began_from != (set(ignored), set(hidden)):
            self.find(ignored, hidden)
        if not self._mirror.follows_events:
            self._pause_after(began)

    def _pause_after(self, began: float) -> None:
        now = time.monotonic()
        self._good_until = now + _PAUSE_FACTOR * (now - began)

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
    ) -> Iterator[TreeEntry]:
        """Search ignored folders, since people ignore a folder because it holds secrets.

        The shallowest folders come first, so that a large one of data does not use up the search.
        """
        rules = self._fs.rules
        waiting = deque(path for path, kind in ignored if kind is Kind.DIRECTORY)
        for _ in range(len(waiting) + _MOST_IGNORED_FOLDERS):
            if not waiting or time.monotonic() > deadline:
                return
            found = self._entries(path := waiting.popleft())
            rest, _, hidden = classify(path, found, rules, None)
            yield from (TreeEntry(paths.join(path, name), found[name]) for name in sorted(hidden))
            waiting += (paths.join(path, n) for n in sorted(rest) if rest[n] is Kind.DIRECTORY)

    def _entries(self, path: str) -> dict[str, Kind]:
        """What a folder holds, unless a tool has made it. A virtual environment may be `.env`."""
        name = paths.split(path)[1]
        if name not in TOOL_FOLDERS and path.count("/") < self._fs.limits.path_depth:
            with suppress(OSError, JujuError), self._fs.folder(path) as folder:
                found = folder.entries()
                return {} if has_tool_marker(found) else found
        return {}

    def _with_contents(self, secrets: Iterable[TreeEntry]) -> Iterator[str]:
        for path, kind in secrets:
            yield path
            if kind is Kind.DIRECTORY:
                held = islice(self._entries(path).items(), _MOST_IN_A_SECRET_FOLDER)
                yield from self._with_contents(TreeEntry(f"{path}/{n}", k) for n, k in held)


class CurrentValues:
    """The secret values that a job began with, plus any added to its secret files since."""

    def __init__(self, root: Path, paths: Sequence[str], secrets: Secrets) -> None:
        self._root = root
        self._paths = sorted(paths, key=lambda path: path.count("/"))[:_WATCHED_FILES]
        self._values = secrets.values
        self._stamps = dict.fromkeys(self._paths, 0)

    def __call__(self) -> Collection[bytes]:
        stamps = {path: _stamp(self._root / path) for path in self._paths}
        if changed := [path for path in self._paths if stamps[path] != self._stamps[path]]:
            self._values |= read_secrets(self._root, changed).values
        self._stamps = stamps
        return self._values


def _stamp(path: Path) -> int:
    try:
        return os.stat(path).st_ctime_ns
    except OSError:
        return 0
