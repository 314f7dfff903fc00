"""Searching the text of many files, a megabyte at a time."""

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Final, NamedTuple

import attrs

from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.files.cache import TextCache, can_cache
from jujucore.files.candidates import Candidates, PathFilter, through_links
from jujucore.files.editorconfig import Charsets
from jujucore.files.patterns import Query, compile_pattern, line_around, timed_out
from jujucore.files.scans import Position
from jujucore.files.text_file import TextFile
from jujucore.fs import Folder, Located, OpenFile, WorkspaceFS, paths
from jujucore.messages import clipped, some_of
from jujucore.secrets.masking import MaskedView
from jujucore.secrets.patterns import Span
from jujucore.text.encodings import SHIFT, UTF8, form_of, is_padded_text, named_form
from jujucore.text.lines import with_lf
from jujucore.tree import Tree
from jujucore.wire import Warnings

MOST_CONTEXT: Final = 20

_SHOWN_CHARACTERS: Final = 300
_MARGIN: Final = 64 * 1024

_Steps = Generator[tuple[Position, "Match | None"], None, None]


@attrs.frozen
class Match:
    path: str
    line: int
    column: int
    #: The line; of a long one, the part around the match.
    text: str
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()


@attrs.frozen
class SearchResult:
    matches: tuple[Match, ...]
    #: There are more matches than `max_results`.
    truncated: bool = False
    warnings: Warnings = ()


def each_line_once(matches: Sequence[Match]) -> tuple[Match, ...]:
    """Cut the context of neighbouring matches where it would repeat a line."""
    kept = list(matches[:1])
    for match in matches[1:]:
        last = kept[-1]
        if last.path == match.path:
            between = match.line - last.line - 1
            kept[-1] = attrs.evolve(last, after=last.after[:between])
            repeated = len(kept[-1].after) + len(match.before) - between
            match = attrs.evolve(match, before=match.before[max(repeated, 0) :])
        kept.append(match)
    return tuple(kept)


class _Window(NamedTuple):
    """Some of a file's text. Matches that begin in `start:limit` are this window's to report.

    The margins on both sides let a match, and its context, reach across the windows' borders.
    """

    text: str
    start: int
    limit: int
    #: Of `text[0]`; the column counts from 0.
    line: int
    column: int


class Search:
    def __init__(
        self,
        fs: WorkspaceFS,
        tree: Tree,
        cache: TextCache,
        at: Located,
        query: Query,
        start: Position,
        view: MaskedView | None,
    ) -> None:
        if not 0 <= query.context <= MOST_CONTEXT:
            message = f"`context` must be between 0 and {MOST_CONTEXT}."
            raise JujuError(ErrorCode.INVALID_INPUT, message)
        at, glob = through_links(fs, at, query.glob) if query.glob else (at, query.glob)
        self._opener = fs.opener()
        self._fs, self._at, self._query, self._start = fs, at, query, start
        self._view = view
        self._pattern = compile_pattern(query, fs.limits)
        self._is_beyond_ascii = query.goes_beyond_ascii
        if query.encoding is not None:
            named_form(query.encoding)
        self._filter = None
        if glob is not None:
            folder = at.path if at.is_folder else paths.split(at.path)[0]
            self._filter = PathFilter(fs, folder, glob, any_depth=True)
        self._candidates = Candidates(fs, tree, at, self._filter, query.include_ignored, start.key)
        snapshot = self._candidates.snapshot
        # The cache and the prefilter hold only for the encodings that detection finds.
        if snapshot and (query.encoding or not can_cache(snapshot)):
            snapshot = None
        if snapshot:
            cache.follow(snapshot)
        self._cache, self._snapshot = cache, snapshot
        self._revisions = snapshot.revisions if snapshot else {}
        self._charsets = Charsets(fs, snapshot.stats if snapshot else None)
        self._any_file = False
        self._skipped: list[str] = []
        self._guessed: list[str] = []
        self._binary_matches: list[str] = []
        #: Files whose encoding is not known, so that a query beyond ASCII may miss in them.
        self._undecoded: list[str] = []

    def warnings(self) -> tuple[str, ...]:
        notes = list(self._candidates.warnings())
        if self._filter and not (self._any_file or self._start.key):
            notes.append(
                f"No file matches the glob {clipped(self._query.glob or '')}. It is one pattern for"
                " files, relative to `path`, such as *.{py,pyi} or src/**, with no negation."
            )
        if self._skipped:
            notes.append(f"Not searched: {some_of(self._skipped)}.")
        if self._binary_matches:
            notes.append(
                f"These files match, but were left out as binary: {some_of(self._binary_matches)}."
            )
        if self._guessed:
            notes.append(
                "These files are not UTF-8, so they were read as Windows-1252:"
                f" {some_of(self._guessed)}."
            )
        matched = set(self._guessed)
        if missed := [path for path in self._undecoded if path not in matched]:
            known = f"UTF-8 or {self._query.encoding}" if self._query.encoding else "UTF-8"
            notes.append(
                f"Text beyond ASCII may not be found in files that are not {known}:"
                f" {some_of(missed)}. Give their `encoding`, such as gbk, shift_jis or cp1251."
            )
        return tuple(notes)

    def steps(self) -> _Steps:
        cached, revision_of = self._cache.contents.get, self._revisions.get
        may_match = self._pattern.may_match
        with self._fs.neighbours() as reach:
            for path in self._candidates:
                self._any_file = self._any_file or not path.endswith("/")
                data = cached(revision_of(path, 0))
                if data is not None and not (data and may_match(data)):
                    continue
                first_line = self._start.line if path == self._start.key else 0
                yield Position(path, first_line), None
                try:
                    if data is not None:
                        yield from self._in_bytes(path, data, first_line)
                    elif not path.endswith("/"):
                        yield from self._on_file_or_link(reach, path, first_line)
                except JujuError as error:
                    is_fatal = error.code in (ErrorCode.TIMEOUT, ErrorCode.STALE_WORKSPACE)
                    if is_fatal or not self._at.is_folder:
                        raise
                    if error.code is not ErrorCode.UNSUPPORTED_ENCODING:
                        self._skipped.append(f"{path} ({error.detail.get('reason', 'unreadable')})")

    def _on_file_or_link(
        self, reach: Callable[[str], tuple[Folder, str]], path: str, first_line: int
    ) -> _Steps:
        if (target := self._candidates.targets.get(path)) is None:
            yield from self._on_disk(reach, path, first_line)
        else:
            # A page resumes by the order of the candidates, in which the link has its place.
            for position, match in self._on_disk(reach, target, first_line):
                yield position._replace(key=path), match

    def _on_disk(
        self, reach: Callable[[str], tuple[Folder, str]], path: str, first_line: int
    ) -> _Steps:
        with os_errors(f"read {path}"), self._opener.open(*reach(path)) as file:
            if self._snapshot:
                self._cache.add(file, self._snapshot, self._charsets)
            data = self._cache.contents.get(self._revisions.get(path, 0))
            is_small = len(file.head) == file.stat.size and b"\0" not in file.head
            if data is None and is_small and not self._query.encoding:
                data = file.head
            if data is None:
                yield from self._in_file(file, first_line)
            elif data and self._pattern.may_match(data):
                yield from self._in_bytes(path, data, first_line)

    def _in_file(self, file: OpenFile, first_line: int) -> _Steps:
        try:
            text = self._decoded(file)
        except JujuError as error:
            if error.detail.get("binary") and self._at.is_folder and is_padded_text(file.head):
                if self._matches_without_nuls(file):
                    self._binary_matches.append(file.path)
                elif self._is_beyond_ascii:
                    self._undecoded.append(file.path)
            raise
        yield from self._in_text(file.path, text.pieces(), text.form.guessed, first_line)

    def _decoded(self, file: OpenFile) -> TextFile:
        """The query's encoding is for the files that do not tell their own."""
        if named := self._query.encoding:
            with suppress(JujuError):
                text = TextFile(file, self._charsets)
                if text.form.is_settled(file.head):
                    return text
            with suppress(JujuError):
                return TextFile(file, self._charsets, named)
        return TextFile(file, self._charsets)

    def _matches_without_nuls(self, file: OpenFile) -> bool:
        pieces = (chunk.replace(b"\0", b"").decode(errors="replace") for chunk in file.chunks())
        windows = _windows(map(with_lf, pieces))
        return any(any(self._in_window(file.path, window, 0)) for window in windows)

    def _in_bytes(self, path: str, data: bytes, first_line: int) -> _Steps:
        form = UTF8
        # An escape may shift to other characters, as in ISO-2022.
        if not data.isascii() or b"\x1b" in data:
            form = form_of(path, data, configured=self._charsets.of(path))
        text = with_lf(data.decode() if form is UTF8 else form.decode(data))
        return self._in_text(path, iter([text]), form.guessed, first_line)

    def _in_text(self, path: str, pieces: Iterator[str], is_guess: bool, first_line: int) -> _Steps:
        for window in _windows(pieces):
            is_doubtful = self._is_beyond_ascii and (is_guess or SHIFT in window.text)
            if is_doubtful and not window.start:
                self._undecoded.append(path)
            if first_line and window.line + window.text.count("\n") < first_line:
                continue
            if window.start:
                here = window.line + window.text.count("\n", 0, window.start)
                yield Position(path, max(here, first_line)), None
            for match in self._in_window(path, window, first_line):
                if is_guess and path not in self._guessed[-1:]:
                    self._guessed.append(path)
                yield Position(path, match.line), match
                if self._query.files_only:
                    return
                first_line = match.line + 1

    def _in_window(self, path: str, window: _Window, first_line: int) -> Iterator[Match]:
        text, at, line, counted_to = window.text, window.start, window.line, 0
        budget = self._fs.limits.regex_ms / 1000
        while at < window.limit:
            began = time.monotonic()
            try:
                span = self._pattern.find(text, at, began + budget)
            except TimeoutError:
                raise timed_out(path, self._fs.limits) from None
            budget -= time.monotonic() - began
            if span is None or span[0] >= window.limit:
                return
            line += text.count("\n", counted_to, span[0])
            counted_to = span[0]
            begin, end = line_around(text, span[0])
            if line >= first_line:
                column = span[0] - begin + (0 if begin else window.column) + 1
                shown = partial(self._excerpt, path, text)
                before, after = _context(text, begin, end, self._query.context)
                context = (
                    tuple(shown(*each, each[0]) for each in side) for side in (before, after)
                )
                yield Match(path, line, column, shown(begin, end, span[0]), *context)
            at = end + 1

    def _excerpt(self, path: str, text: str, begin: int, end: int, at: int) -> str:
        """A line, or for a long one the part around `at`."""
        left, right = begin, end
        if end - begin > _SHOWN_CHARACTERS:
            left = max(begin, at - _SHOWN_CHARACTERS // 3)
            right = min(end, left + _SHOWN_CHARACTERS)
        part = self._view.excerpt(path, text, left, right) if self._view else text[left:right]
        return ("…" if left > begin else "") + part + ("…" if right < end else "")


def _windows(pieces: Iterator[str]) -> Iterator[_Window]:
    text, start, line, column = next(pieces, ""), 0, 1, 0
    for piece in pieces:
        if len(text) > 3 * _MARGIN:
            yield _Window(text, start, len(text) - _MARGIN, line, column)
            dropped = len(text) - 2 * _MARGIN
            line += text.count("\n", 0, dropped)
            line_begin = text.rfind("\n", 0, dropped) + 1
            column = dropped - line_begin + (0 if line_begin else column)
            text, start = text[dropped:], _MARGIN
        text += piece
    # A last line with no line feed can match at its very end; after a line feed there is no line.
    yield _Window(text, start, len(text) + (text[-1:] not in ("", "\n")), line, column)


def _context(text: str, begin: int, end: int, lines: int) -> tuple[list[Span], list[Span]]:
    """Where the lines before and after this one begin and end."""
    before: list[Span] = []
    after: list[Span] = []
    while len(before) < lines and begin > 0:
        before.append(line_around(text, begin - 1))
        begin = before[-1][0]
    while len(after) < lines and end + 1 < len(text):
        after.append(line_around(text, end + 1))
        end = after[-1][1]
    return before[::-1], after
