"""The visible files by their content, and what has become of them since a run began.

A verdict does not rely on inotify, which misses writes through a memory mapping. It looks at every
file's size and times, and reads again each file that was young when it was last read. A cache or a
report does not count unless git tracks it, and neither does a lock file that the run creates.
"""

import json
import re
import threading
import time
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Final, NamedTuple

import attrs

from jujucore.errors import JujuError
from jujucore.fs import Folder, Kind, Stat, WorkspaceFS
from jujucore.fs.git.ignores import CACHES
from jujucore.fs.git.repository import Repository
from jujucore.ids import hash_of, hash_of_chunks
from jujucore.tree import Tree, TreeSnapshot
from jujucore.tree.service import stamp_of
from jujucore.tree.snapshot import is_young

#: Where runners leave their reports when nobody has told them otherwise.
USUAL_REPORT: Final = re.compile(
    r"(?:^|/)(?:(?:junit[^/]*|TEST-[^/]*|pytest|test[-_]output|TestResult)\.xml|[^/]*\.(?:tap|trx)"
    r"|rspec[^/]*\.(?:json|xml)"
    r"|(?:[^/]*[-_.]|test)?(?:report|results|junit|xunit|nunit)\.xml"
    r"|(?:(?:surefire-|failsafe-|test-)?reports|test-results)/(?:[^/]+/)?[^/]*\.xml)$"
)
# A project's own data can have such a name too.
_TEST_DATA: Final = re.compile(r"(?:^|/)(?:_*fixtures_*|(?:test[-_]?)?data|resources)/")
_REPORT_START: Final = re.compile(
    rb'\A\Z|<(?:testsuite|coverage|checkstyle|TestRun|test-run|test-results)|"examples"\s*+:'
    rb"|^(?:TAP version |1\.\.\d|(?:not )?ok\b)",
    re.MULTILINE,
)
_CACHE: Final = re.compile(
    r"(?:^|/)(?:\.coverage(?:\.[^/]*)?|\.(?:eslint|stylelint)cache|\.testmondata[^/]*|lcov\.info"
    r"|\.phpunit\.result\.cache|\.phpunit\.cache/.*|\.rspec_status"
    r"|[^/]*\.tsbuildinfo|cover(?:age)?\.(?:xml|out|lcov)|(?:htmlcov|[^/]*\.egg-info|lcov-report)/.*"
    r"|coverage/(?:.*\.html|\.?tmp/.*|clover\.xml|coverage-\w+\.json|(?:base|prettify)\.css"
    r"|(?:block-navigation|prettify|sorter)\.js|(?:favicon|sort-arrow-sprite)\.png))$"
)
# The run that makes one of these also uses it.
_MADE_AND_USED: Final = re.compile(r"(?:^|/)(?:(?:Cargo|uv|Gemfile)\.lock|go\.work\.sum)$")
# A page of a mapped file can be written again with no new time until the system has flushed it,
# which Linux does after about half a minute.
_SETTLING_NS: Final = 60 * 10**9


def is_by_product(path: str) -> bool:
    """Whether its name marks an ignored file as a log or a cache, which no test depends on."""
    is_cached = not CACHES.isdisjoint(path.split("/"))
    return is_cached or path.endswith(".log") or bool(_CACHE.search(path))


class SourceState(NamedTuple):
    stamp: str
    content: str
    #: False if it could have been written again and kept its stamp.
    is_settled: bool


@attrs.frozen(eq=False)
class Fingerprint:
    files: Mapping[str, SourceState]
    is_whole: bool = True

    @cached_property
    def digest(self) -> str:
        lines = sorted([f"{path}\0{seen.content}\0" for path, seen in self.files.items()])
        return hash_of("".join(lines).encode(errors="surrogateescape"))

    def packed(self) -> bytes:
        return zlib.compress(json.dumps([self.files, self.is_whole]).encode(), 1)

    @classmethod
    def unpacked(cls, raw: bytes) -> "Fingerprint":
        files, is_whole = json.loads(zlib.decompress(raw))
        return cls({path: SourceState(*seen) for path, seen in files.items()}, is_whole)

    def changed_since(self, earlier: "Fingerprint") -> list[str]:
        """The paths whose content changed. A partial scan says nothing of files it missed."""
        before, now = earlier.files, self.files
        changed = {p for p in before.keys() & now.keys() if before[p].content != now[p].content}
        changed |= before.keys() - now.keys() if self.is_whole else set()
        changed |= now.keys() - before.keys() if earlier.is_whole else set()
        return sorted(changed)

    def written_since(self, start: "Fingerprint") -> list[str]:
        """The paths that were written at all, since the tests may have seen other bytes."""
        before, now = start.files, self.files
        written = {p for p in before.keys() & now.keys() if before[p].stamp != now[p].stamp}
        changed = (
            p for p in self.changed_since(start) if p in before or not _MADE_AND_USED.search(p)
        )
        return sorted(written.union(changed))


class Sources:
    """Hashes only what the tree says may have changed. `stored` gives a new process its start."""

    def __init__(self, fs: WorkspaceFS, tree: Tree, stored: Callable[[], bytes | None]) -> None:
        self._fs = fs
        self._tree = tree
        self._stored = stored
        self._lock = threading.Lock()
        self._last: Fingerprint | None = None
        #: What `_last` was made from, if it is whole.
        self._snapshot: TreeSnapshot | None = None
        self._caches: set[str] = set()

    def now(self, *, thorough: bool = False) -> Fingerprint:
        """The current fingerprint. A verdict needs `thorough`, which does not rely on events."""
        with self._lock:
            if thorough:
                self._tree.rescan()
            began_ns, snapshot = time.time_ns(), self._tree.snapshot()
            if self._last is None:
                self._last = Fingerprint.unpacked(raw) if (raw := self._stored()) else None
            known = self._last.files if self._last else {}
            if self._last and self._snapshot:
                # A cache becomes a source when git begins to track it, with no sign in the tree.
                due = snapshot.changed_since(self._snapshot) | self._caches
                if thorough:
                    due |= {path for path, seen in known.items() if not seen.is_settled}
                if not due and snapshot.is_whole and not snapshot.unread:
                    self._snapshot = snapshot
                    return self._last
                files = {path: seen for path, seen in known.items() if path not in due}
            else:
                due, files = set(snapshot.revisions), {}
            present = due & snapshot.revisions.keys()
            self._caches = self._caches_among(present)
            is_whole = self._hash_files(present - self._caches, snapshot, known, files, began_ns)
            is_whole &= snapshot.is_whole and not snapshot.unread
            if not (self._last and self._last.is_whole == is_whole and files == known):
                self._last = Fingerprint(files, is_whole)
            self._snapshot = snapshot if is_whole else None
            return self._last

    def _caches_among(self, found: Iterable[str]) -> set[str]:
        """What test runs write, unless git tracks it."""
        named = {path for path in found if _CACHE.search(path) or self._is_report(path)}
        if named and (repository := Repository.around(self._fs.root)):
            root = self._fs.root.relative_to(repository.top)
            return {path for path in named if not repository.tracks(bytes(root / path))}
        return named

    def _is_report(self, path: str) -> bool:
        if USUAL_REPORT.search(path) and not _TEST_DATA.search(path):
            with suppress(JujuError), self._fs.open(path) as file:
                return bool(_REPORT_START.search(file.head))
        return False

    def _hash_files(
        self,
        due: set[str],
        snapshot: TreeSnapshot,
        known: Mapping[str, SourceState],
        into: dict[str, SourceState],
        began_ns: int,
    ) -> bool:
        """Hash the `due` files into `into`, and return whether there was time for all."""
        deadline, is_whole = time.monotonic() + self._fs.limits.scan_ms / 1000, True
        with self._fs.neighbours() as reach:
            for path in sorted(due):
                stamp = stamp_of(stat := snapshot.stats[path])
                if (seen := known.get(path)) and seen.is_settled and seen.stamp == stamp:
                    into[path] = seen
                elif time.monotonic() > deadline:
                    is_whole = False
                else:
                    # What cannot be hashed is known by its stamp, which any write changes.
                    content = stamp
                    with suppress(OSError, JujuError):
                        content = self._content(*reach(path), stat) or stamp
                    may_be_mapped = abs(began_ns - stat.mtime_ns) < _SETTLING_NS
                    is_settled = not (may_be_mapped or is_young(stat, began_ns))
                    into[path] = SourceState(stamp, content, is_settled)
        return is_whole

    def _content(self, folder: Folder, name: str, stat: Stat) -> str | None:
        if stat.kind is Kind.SYMLINK:
            return f"link {hash_of(folder.disk.read_link(folder.handle, name))}"
        if stat.kind is not Kind.FILE or stat.size > self._fs.limits.hashed_file_bytes:
            return None
        with folder.file(name, linked_ok=True) as file:
            content = hash_of_chunks(file.chunks())
        return f"x {content}" if stat.mode & 0o100 else content
