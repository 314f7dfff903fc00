"""The outline of every visible source file. It is stored by content, and follows the tree."""

import json
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from typing import Any, Final, NamedTuple

import attrs

from jujucore.code.languages import Import, Language, language_of
from jujucore.code.languages.unread import unread_in, unread_note
from jujucore.code.outlines import Heading, Outline, outline_of
from jujucore.code.sources import SourceFile, reading_many
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import WorkspaceFS, paths
from jujucore.ids import digest_of
from jujucore.installation import DAY, Installation
from jujucore.messages import counted, some_of
from jujucore.tree import Tree, TreeSnapshot
from jujucore.version import __version__

_EDITION_DIGITS: Final = 8
_CONTENT_DIGITS: Final = 32

_BATCH: Final = 200
_REASONS: Final = {
    ErrorCode.FILE_TOO_LARGE: "past the limit sourceBytes",
    ErrorCode.TIMEOUT: "past the limit parseMs",
    ErrorCode.UNSUPPORTED_ENCODING: "not text",
}


def edition_of(*makers: object) -> str:
    """A short name for whatever decides what a text gives: a query, a model, JUJU's version."""
    return digest_of(makers).removeprefix("sha256:")[:_EDITION_DIGITS]


def key_of(edition: str, content_hash: str) -> str:
    """The key under which the store keeps what this edition has made of this content."""
    return f"{edition} {content_hash.removeprefix('sha256:')[:_CONTENT_DIGITS]}"


@contextmanager
def holding(lock: threading.Lock, deadline: float, busy: str) -> Iterator[None]:
    """Hold the lock, or raise `BUSY` with the message `busy` if it is taken at the deadline."""
    if not lock.acquire(timeout=min(max(deadline - time.monotonic(), 0), threading.TIMEOUT_MAX)):
        raise JujuError(ErrorCode.BUSY, busy)
    try:
        yield
    finally:
        lock.release()


class Indexed(NamedTuple):
    hash: str
    language: Language
    outline: Outline


@attrs.frozen(eq=False)
class Catalogue:
    """The index at one time. While nothing changes, it is the same object."""

    snapshot: TreeSnapshot
    files: Mapping[str, Indexed]
    #: With the reason for each.
    skipped: Mapping[str, str]
    #: How many files there was no time for.
    pending: int = 0

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        return self.warnings_about(paths.ROOT)

    def warnings_about(self, folder: str) -> tuple[str, ...]:
        skipped = [
            f"{p} ({why})" for p, why in sorted(self.skipped.items()) if paths.is_within(p, folder)
        ]
        broken = sorted(
            p
            for p, each in self.files.items()
            if each.outline.is_broken and paths.is_within(p, folder)
        )
        notes = {
            f"Not parsed: {some_of(skipped)}.": skipped,
            (
                "These files were read only in part, as their syntax is wrong or unknown:"
                f" {some_of(broken)}."
            ): broken,
            f"Time ran out with {counted(self.pending, 'file')} to go; call again.": self.pending,
            (
                "The project is too large to scan within the limits treeEntries and scanMs."
            ): not self.snapshot.is_whole,
        }
        due = tuple(note for note, is_due in notes.items() if is_due)
        return due + unread_note(unread_in(self.snapshot, folder))


class Index:
    def __init__(
        self, fs: WorkspaceFS, tree: Tree, installation: Installation, workspace_id: str
    ) -> None:
        #: How many files this object has had to parse.
        self.parses = 0
        self._fs = fs
        self._tree = tree
        self._store, self._clock = installation.store, installation.clock
        self._workspace_id = workspace_id
        self._lock = threading.Lock()
        self._last = Catalogue(TreeSnapshot(), {}, {})
        self._pending: set[str] = set()

    def now(
        self, seconds: float = float("inf"), goes_on: Callable[[], bool] = lambda: True
    ) -> Catalogue:
        deadline = time.monotonic() + seconds
        with holding(self._lock, deadline, "The code index is still being built."):
            snapshot, last = self._tree.snapshot(), self._last
            if snapshot is not last.snapshot or self._pending:
                due = self._pending.union(
                    filter(language_of, snapshot.changed_since(last.snapshot))
                )
                files, skipped = dict(last.files), dict(last.skipped)
                for path in due:
                    files.pop(path, None)
                    skipped.pop(path, None)
                waiting = sorted(due.intersection(snapshot.files), reverse=True)
                self._fill(
                    waiting, files, skipped, lambda: time.monotonic() < deadline and goes_on()
                )
                self._pending = set(waiting)
                self._last = Catalogue(snapshot, files, skipped, len(waiting))
            return self._last

    def sweep(self) -> None:
        oldest = self._clock() - self._fs.limits.index_days * DAY
        self._store.write("DELETE FROM outlines WHERE stored_at < ?", oldest)

    def _fill(
        self,
        waiting: list[str],
        files: dict[str, Indexed],
        skipped: dict[str, str],
        goes_on: Callable[[], bool],
    ) -> None:
        new: dict[str, Outline] = {}
        with reading_many(self._fs) as read:
            while waiting and goes_on():
                path = waiting.pop()
                try:
                    files[path] = self._indexed(read(path), new)
                except JujuError as error:
                    if error.code is ErrorCode.STALE_WORKSPACE:
                        raise
                    skipped[path] = _REASONS.get(
                        error.code, error.detail.get("reason", "unreadable")
                    )
                if len(new) >= _BATCH:
                    self._save(new)
        self._save(new)

    def _indexed(self, source: SourceFile, new: dict[str, Outline]) -> Indexed:
        language = language_of(source.path)
        assert language
        key = key_of(_edition(language), source.hash)
        sql = "SELECT outline FROM outlines WHERE workspace_id = ? AND key = ?"
        if row := self._store.row(sql, self._workspace_id, key):
            return Indexed(source.hash, language, _unpacked(*json.loads(row[0])))
        if key not in new:
            self.parses += 1
            new[key] = outline_of(language, source, self._fs.limits)
        return Indexed(source.hash, language, new[key])

    def _save(self, new: dict[str, Outline]) -> None:
        """Save new outlines. The store is only a cache here, so a full disk costs only time."""
        rows = [
            (self._workspace_id, key, self._clock(), json.dumps(outline, separators=(",", ":")))
            for key, outline in new.items()
        ]
        new.clear()
        if rows:
            with suppress(JujuError):
                self._store.write_many("INSERT OR REPLACE INTO outlines VALUES (?, ?, ?, ?)", rows)


@cache
def _edition(language: Language) -> str:
    """Part of the cache key, since another query or JUJU may find more in the same text."""
    return edition_of(__version__, language.grammar, language.query)


def _unpacked(headings: Iterable[Any], imports: Iterable[Any], is_broken: bool) -> Outline:
    return Outline(
        tuple(map(Heading._make, headings)),
        tuple(Import(line, target, tuple(names), form) for line, target, names, form in imports),
        is_broken,
    )
