"""Reads, lists and searches a workspace's files. This is `ws.files`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from typing import Final

from jujucore.errors import ErrorCode, JujuError
from jujucore.files.cache import TextCache
from jujucore.files.listing import FileEntry, GlobResult, Listing, scan_entries, scan_paths
from jujucore.files.patterns import Query
from jujucore.files.reading import FileText, Image, TextPosition, read_image, read_text
from jujucore.files.scans import START, Position, Scan
from jujucore.files.searching import Match, Search, SearchResult
from jujucore.fs import WorkspaceFS
from jujucore.fs.paths import ROOT
from jujucore.fs.workspace_fs import PathLike
from jujucore.messages import did_you_mean
from jujucore.secrets import Secrets
from jujucore.secrets.masking import MaskedView
from jujucore.tree import Tree

_ENTRIES_FOR_SUGGESTIONS: Final = 5000


class Files:
    """Each method gives a whole answer. The `excerpt` and `scan_` ones give it in parts."""

    def __init__(self, fs: WorkspaceFS, tree: Tree) -> None:
        self._fs = fs
        self._tree = tree
        self._cache = TextCache(fs.limits.cache_bytes)

    def read(
        self,
        path: PathLike,
        start_line: int | None = None,
        end_line: int | None = None,
        *,
        encoding: str | None = None,
        cells: bool = False,
    ) -> FileText:
        """A text file, or some of its lines. Negative numbers count from the end.

        With `cells`, a notebook is given as its cells, with their outputs summarised.
        """
        limit = self._fs.limits.file_bytes
        text = self.excerpt(path, start_line, end_line, encoding=encoding, cells=cells, most=limit)
        if text.rest:
            raise JujuError(
                ErrorCode.FILE_TOO_LARGE,
                f"The text asked for from {text.path} is over"
                f" {self._fs.limits.in_words('file_bytes')}.",
                recovery="Read a range of lines.",
            )
        return text

    def read_image(self, path: PathLike) -> Image:
        return read_image(self._fs, path)

    def list(
        self, path: PathLike = ROOT, *, depth: int = 2, include_ignored: bool = False
    ) -> Listing:
        scan = self.scan_list(path, depth=depth, include_ignored=include_ignored)
        return Listing(scan.take(), scan.warnings())

    def glob(
        self, pattern: str, path: PathLike = ROOT, *, include_ignored: bool = False
    ) -> GlobResult:
        """The files whose paths below `path` match. `*` stays in one folder, and `**` does not."""
        scan = self.scan_glob(pattern, path, include_ignored=include_ignored)
        return GlobResult(scan.take(), scan.warnings())

    def search(
        self,
        query: str,
        path: PathLike = ROOT,
        *,
        regex: bool = False,
        ignore_case: bool = False,
        glob: str | None = None,
        context: int = 0,
        files_only: bool = False,
        max_results: int | None = None,
        include_ignored: bool = False,
        encoding: str | None = None,
    ) -> SearchResult:
        """One match for each matching line, by path and line.

        `encoding` is that of the files that are not UTF-8 and name no encoding.
        """
        if max_results is not None and max_results < 1:
            raise JujuError(ErrorCode.INVALID_INPUT, "`max_results` must be at least 1.")
        asked = Query(
            query, regex, ignore_case, glob, context, files_only, include_ignored, encoding
        )
        scan = self.scan_search(asked, path)
        found = scan.take(max_results and max_results + 1)
        matches = found[:max_results]
        return SearchResult(matches, len(found) > len(matches), scan.warnings())

    def excerpt(
        self,
        path: PathLike,
        start_line: int | None = None,
        end_line: int | None = None,
        *,
        encoding: str | None = None,
        cells: bool = False,
        most: int,
        resume: TextPosition | None = None,
        view: MaskedView | None = None,
    ) -> FileText:
        """At most `most` characters of a range. Pass the result's `rest` as `resume` to go on."""
        with self.suggesting():
            lines = (start_line, end_line)
            return read_text(self._fs, path, lines, encoding, most, resume, view, cells=cells)

    @contextmanager
    def suggesting(self) -> Iterator[None]:
        """If a path is not found and nothing beside it is close, look for its name elsewhere."""
        try:
            yield
        except JujuError as error:
            if error.code is ErrorCode.NOT_FOUND and error.detail.get("suggestions") == []:
                ending = "/" + error.detail["path"].rpartition("/")[2]
                with closing(iter(self._tree.walk())) as entries:
                    near = islice(entries, _ENTRIES_FOR_SUGGESTIONS)
                    found = [path for path, _ in near if f"/{path}".endswith(ending)][:3]
                error.message += did_you_mean(found)
                error.detail["suggestions"] = found
            raise

    def scan_list(
        self, path: PathLike, *, depth: int, include_ignored: bool, start: Position = START
    ) -> Scan[FileEntry]:
        at = self._fs.existing(path)
        return scan_entries(self._fs, self._tree, at, depth, include_ignored, start)

    def scan_glob(
        self, pattern: str, path: PathLike, *, include_ignored: bool, start: Position = START
    ) -> Scan[str]:
        at = self._fs.existing(path)
        return scan_paths(self._fs, self._tree, at, pattern, include_ignored, start)

    def scan_search(
        self,
        query: Query,
        path: PathLike,
        *,
        start: Position = START,
        view: MaskedView | None = None,
    ) -> Scan[Match]:
        at = self._fs.existing(path)
        search = Search(self._fs, self._tree, self._cache, at, query, start, view)
        return Scan(search.steps(), search.warnings)

    def warm(self, goes_on: Callable[[], bool]) -> None:
        """Read the tree, the secrets and the files that a search needs, while `goes_on` holds."""
        if snapshot := self._tree.snapshot_with(ROOT):
            self._tree.secrets()
            self._cache.fill(self._fs, snapshot, goes_on)

    def symlinks(self) -> Sequence[str]:
        return self._tree.symlinks()

    def masked_view(self) -> MaskedView:
        return self._tree.masked_view()

    def secrets(self) -> Secrets:
        return self._tree.seen_secrets()
