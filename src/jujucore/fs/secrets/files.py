"""Finding a workspace's secret files, and keeping up with what they hold."""

import os
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Final

from jujucore.errors import JujuError
from jujucore.fs import paths
from jujucore.fs.by_path import read_plain
from jujucore.fs.disk import Kind
from jujucore.fs.ignores import CACHES, INSTALLED, MARKERS, is_made_by_a_tool
from jujucore.fs.mirror import Mirror
from jujucore.fs.secrets.values import LARGEST_FILE, Secrets
from jujucore.fs.walks import Entry, Walk
from jujucore.fs.workspace_fs import WorkspaceFS

_LOOKED_AT_IF_IGNORED: Final = 5000
# Where no events tell of new files, calls in quick succession spend one part in so many on looking.
_REST_FACTOR: Final = 20
# A file that is younger can be written again and keep its stat.
_YOUNG_NS: Final = 2 * 10**9
_MOST_REMEMBERED: Final = 200_000


class SecretFiles:
    def __init__(self, fs: WorkspaceFS, mirror: Mirror) -> None:
        self._fs = fs
        self._mirror = mirror
        self._lock = threading.Lock()
        #: The secret paths at the last search, what it began from, and until when it will do.
        self._paths: Sequence[str] = ()
        self._began_from: tuple[set[Entry], set[Entry]] | None = None
        self._good_until = 0.0
        #: For each file that was read, its stat if that can be trusted, and its content's hash.
        self._read: dict[str, tuple[tuple[int, ...] | None, int]] = {}
        self._values = Secrets()

    def find(
        self, ignored: Sequence[Entry], hidden: Sequence[Entry]
    ) -> tuple[list[Entry], list[str]]:
        """All hidden entries, with those in ignored folders; and the secret paths among them."""
        began, rules = time.monotonic(), self._fs.rules
        deadline = began + self._fs.limits.checkpoint_ms / 1000
        found = [*hidden, *self._hidden_in_ignored(ignored, deadline)]
        secret = list(self._with_contents(e for e in found if rules.is_secret(e.path)))
        self._paths, self._began_from = secret, (set(ignored), set(hidden))
        self._rest_after(began)
        return found, secret

    def values(self) -> Secrets:
        """A value stays secret when its file is renamed, emptied or deleted."""
        with self._lock:
            # A workspace that can no longer be listed still has the secrets that it had.
            with suppress(JujuError):
                self._find_if_due()
            if new := [secrets for path in self._paths if (secrets := self._if_changed(path))]:
                if len(self._values.values) > _MOST_REMEMBERED:
                    self._values = Secrets.read(self._fs.root, self._paths)
                self._values = Secrets.joined([self._values, *new])
            return self._values

    def _find_if_due(self) -> None:
        began, has_events = time.monotonic(), self._mirror.follows_events
        is_due = began >= self._good_until
        if not (has_events or is_due):
            return
        ignored, hidden = self._mirror.left_out(self._fs.limits.checkpoint_ms / 1000)
        if is_due or self._began_from != (set(ignored), set(hidden)):
            self.find(ignored, hidden)
        if not self._mirror.follows_events:
            self._rest_after(began)

    def _rest_after(self, began: float) -> None:
        now = time.monotonic()
        self._good_until = now + _REST_FACTOR * (now - began)

    def _if_changed(self, path: str) -> Secrets | None:
        try:
            stat = os.stat(self._fs.root / path)
        except OSError:
            return None
        stamp = (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        known_stamp, known_hash = self._read.get(path, (None, None))
        if stamp == known_stamp:
            return None
        is_young = stat.st_ctime_ns > time.time_ns() - _YOUNG_NS
        raw = read_plain(self._fs.root / path, LARGEST_FILE)
        self._read[path] = None if is_young else stamp, hash(raw)
        return None if hash(raw) == known_hash else Secrets.of(raw, self._fs.root.name)

    def _hidden_in_ignored(self, ignored: Iterable[Entry], deadline: float) -> Iterator[Entry]:
        """People keep secrets in a folder that they ignore for that very reason."""

        def is_by_hand(path: str) -> bool:
            parent, name = paths.split(path)
            if name in CACHES or name in INSTALLED or time.monotonic() > deadline:
                return False
            with suppress(OSError, JujuError), self._fs.folder(parent) as folder:
                return not is_made_by_a_tool(folder, name)
            return False

        for top, kind in ignored:
            if kind is Kind.DIRECTORY and is_by_hand(top):
                inner = Walk(self._fs, top, True, is_by_hand, "")
                with suppress(JujuError):
                    deque(islice(entries := iter(inner), _LOOKED_AT_IF_IGNORED), maxlen=0)
                    entries.close()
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
