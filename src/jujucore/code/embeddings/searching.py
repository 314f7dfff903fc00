"""The passages' vectors, stored by their file's content, and the search among them."""

import heapq
import json
import re
import time
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Final, NamedTuple

import attrs

from jujucore.code.embeddings.model import Model, folder_of
from jujucore.code.index import Catalogue, Index, key_of
from jujucore.code.outlines import Outline
from jujucore.code.sources import SourceFile
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import WorkspaceFS
from jujucore.installation import Installation
from jujucore.jobs.internal import InternalJob
from jujucore.messages import clipped, counted
from jujucore.wire import Warnings

_LEAST_CHARACTERS: Final = 200
_MOST_CHARACTERS: Final = 1200
_WORD_BORDER: Final = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[\W_]+")

# A search first takes in what was edited since, if that is quickly done.
_CATCHING_UP_SECONDS: Final = 3
_PROGRESS_SECONDS: Final = 2
_ROWS_AT_ONCE: Final = 500
_EXCERPT_LENGTH: Final = 1500


class Span(NamedTuple):
    start_line: int
    end_line: int
    #: The declaration that begins it, or that it lies in.
    symbol: str | None


def spans_of(source: SourceFile, outline: Outline) -> Iterator[Span]:
    """Cut a file into spans at its functions. A short span joins the next; a long one is cut."""
    blocks = [
        each for each in outline.headings if each.kind not in ("field", "variable", "constant")
    ]
    names = {each.line: each.qualified_name for each in blocks}
    last = len(source.lines) - (not source.lines[-1])
    start, size, symbol = 1, 0, None
    for line, following in pairwise(range(1, last + 2)):
        symbol = names.get(line, symbol) if not size or symbol is None else symbol
        size += len(source.lines[line - 1].strip())
        is_border = following in names and size >= _LEAST_CHARACTERS
        if size and (is_border or size >= _MOST_CHARACTERS or line == last):
            yield Span(start, line, symbol)
            start, size = following, 0


def prose_of(source: SourceFile, span: Span) -> str:
    """The words of a span. The model knows prose, and would spend its tokens on punctuation."""
    lines = source.lines[span.start_line - 1 : span.end_line]
    return as_words(f"{span.symbol or ''} {' '.join(lines)}")


def as_words(text: str) -> str:
    return _WORD_BORDER.sub(" ", text[: 4 * _MOST_CHARACTERS]).strip()


@attrs.frozen
class Passage:
    path: str
    start_line: int
    end_line: int
    symbol: str | None
    #: The cosine of its angle with the query.
    score: float
    excerpt: str


@attrs.frozen
class Passages:
    #: False while some source files have no vectors.
    complete: bool
    matches: tuple[Passage, ...]
    warnings: Warnings = ()


class Embeddings:
    def __init__(
        self, fs: WorkspaceFS, index: Index, installation: Installation, workspace_id: str
    ) -> None:
        self._fs = fs
        self._index = index
        self._installation = installation
        self._store = installation.store
        self._workspace_id = workspace_id

    @cached_property
    def _model(self) -> Model:
        installation = self._installation
        return Model(folder_of(installation.settings.semantic_model, installation.folder))

    def builder(self) -> InternalJob:
        """The job that builds the vectors. A missing model raises here, before any job starts."""
        _ = self._model
        return self._building()

    def _building(self) -> InternalJob:
        while (catalogue := self._index.now(1)).pending:
            yield None
        due, said = self._due(catalogue), time.monotonic()
        yield f"{counted(len(due), 'file')} to embed, of {len(catalogue.files):,}."
        for done, path in enumerate(due, 1):
            yield from self._embedding(catalogue, path)
            if time.monotonic() > said + _PROGRESS_SECONDS or done == len(due):
                said = time.monotonic()
                yield f"{done:,} of {len(due):,}"
        if catalogue.snapshot.is_whole:
            live = json.dumps([self._key(each.hash) for each in catalogue.files.values()])
            self._store.write(
                "DELETE FROM embeddings WHERE workspace_id = ?"
                " AND key NOT IN (SELECT value FROM json_each(?))",
                *(self._workspace_id, live),
            )

    def search(self, query: str, most: int, seconds: float) -> Passages:
        if not as_words(query):
            raise JujuError(ErrorCode.INVALID_INPUT, "`query` has no words.")
        self._fs.limits.check("query_length", len(query), "The query's length")
        catalogue, deadline = self._index.now(seconds), time.monotonic() + _CATCHING_UP_SECONDS
        for _ in (
            step for path in self._due(catalogue) for step in self._embedding(catalogue, path)
        ):
            if time.monotonic() > deadline:
                break
        lacking = len(self._due(catalogue)) + catalogue.pending
        note = (
            f"There are no embeddings yet for {counted(lacking, 'file')}; index_embeddings makes"
            " them."
        )
        best = heapq.nlargest(most, self._scored(catalogue, query), key=lambda each: each[0])
        found = tuple(filter(None, (self._passage(*each) for each in best)))
        warnings = (*catalogue.warnings, note) if lacking else catalogue.warnings
        return Passages(not lacking, found, warnings)

    def _scored(self, catalogue: Catalogue, query: str) -> Iterator[tuple[float, str, Span]]:
        """Score every passage. The vectors stay in the store, so memory does not grow with them."""
        (wanted,) = self._model.embed([as_words(query)])
        import numpy

        paths: dict[str, list[str]] = {}
        for path, each in sorted(catalogue.files.items()):
            paths.setdefault(self._key(each.hash), []).append(path)
        sql = "SELECT key, spans, vectors FROM embeddings WHERE workspace_id = ? AND key > ?"
        key = ""
        while rows := self._store.rows(
            f"{sql} ORDER BY key LIMIT {_ROWS_AT_ONCE}", self._workspace_id, key
        ):
            for key, spans, vectors in rows:
                for path in paths.get(key, ()):
                    scores = numpy.frombuffer(vectors, "<f2").reshape(-1, len(wanted)) @ wanted
                    for score, span in zip(scores.tolist(), json.loads(spans), strict=True):
                        yield score, path, Span(*span)

    def _key(self, content_hash: str) -> str:
        return key_of(self._model.edition, content_hash)

    def _due(self, catalogue: Catalogue) -> list[str]:
        sql = "SELECT key FROM embeddings WHERE workspace_id = ?"
        known = {row[0] for row in self._store.rows(sql, self._workspace_id)}
        return sorted(p for p, each in catalogue.files.items() if self._key(each.hash) not in known)

    def _embedding(self, catalogue: Catalogue, path: str) -> Iterator[None]:
        """Embed one file, unless it has changed meanwhile, which leaves it for the next time."""
        source, indexed = SourceFile.read_optional(self._fs, path), catalogue.files[path]
        if source and source.hash == indexed.hash:
            spans, vectors = list(spans_of(source, indexed.outline)), b""
            for span in spans:
                vectors += self._model.embed([prose_of(source, span)]).astype("<f2").tobytes()
                yield None
            key, table = self._key(source.hash), self._store.table("embeddings")
            table.replace(
                workspace_id=self._workspace_id, key=key, spans=json.dumps(spans), vectors=vectors
            )

    def _passage(self, score: float, path: str, span: Span) -> Passage | None:
        if (source := SourceFile.read_optional(self._fs, path)) is None:
            return None
        text = "\n".join(source.lines[span.start_line - 1 : span.end_line]).rstrip()
        return Passage(path, *span, round(score, 3), clipped(text, _EXCERPT_LENGTH))
