"""The terms of every visible text file, in memory. It follows the catalogue.

Each process builds it at its first call, and later reads only what has changed. If the files do not
all fit, source goes in first.
"""

import time
from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Final, NamedTuple

from jujucore.code.categories import Category, category_of, stem_of
from jujucore.code.context.terms import pieces_of, terms_of, words_of
from jujucore.code.index import Catalogue
from jujucore.code.languages import language_of
from jujucore.code.sources import SourceFile, reading_many
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import WorkspaceFS
from jujucore.messages import counted
from jujucore.tree import TreeSnapshot

#: Each entry takes eight bytes.
_MOST_ENTRIES: Final = 12_000_000
_COUNT_BITS: Final = 32


class Bag:
    """How often each term occurs."""

    __slots__ = ("_entries", "length")

    def __init__(self, words: Iterable[str]) -> None:
        counts: dict[int, int] = {}
        for word, count in Counter(words).items():
            for term in terms_of(word):
                counts[term] = counts.get(term, 0) + count
        self.length = sum(counts.values())
        self._entries = array("Q", sorted([t << _COUNT_BITS | n for t, n in counts.items()]))

    def __len__(self) -> int:
        return len(self._entries)

    def counts(self, terms: Iterable[int]) -> dict[int, int]:
        """The counts of those of the terms that occur."""
        entries, size, found = self._entries, len(self._entries), {}
        for term in terms if size else ():
            at = bisect_left(entries, least := term << _COUNT_BITS)
            if at < size and entries[at] >> _COUNT_BITS == term:
                found[term] = entries[at] - least
        return found


class IndexedText(NamedTuple):
    category: Category
    #: With the words of its path and of the names that it declares.
    text: Bag
    names: Bag
    path: Bag


class Corpus:
    def __init__(self, fs: WorkspaceFS) -> None:
        self._documents: dict[str, IndexedText] = {}
        self.warnings: tuple[str, ...] = ()
        self._fs = fs
        self._seen = TreeSnapshot()
        self._pending: set[str] = set()

    def follow(self, catalogue: Catalogue, deadline: float) -> None:
        snapshot = catalogue.snapshot
        due = self._pending | snapshot.changed_since(self._seen)
        if not due:
            return
        documents = {path: each for path, each in self._documents.items() if path not in due}
        room = _MOST_ENTRIES - sum(len(each.text) for each in documents.values())
        order = list(Category)
        waiting = sorted(
            ((order.index(category_of(path)), path) for path in due.intersection(snapshot.files)),
            reverse=True,
        )
        with reading_many(self._fs) as read:
            while waiting and room > 0 and time.monotonic() < deadline:
                category, path = waiting.pop()
                try:
                    documents[path] = _document(catalogue, path, order[category], read(path).text)
                    room -= len(documents[path].text)
                except JujuError as error:
                    if error.code is ErrorCode.STALE_WORKSPACE:
                        raise
        self._documents, self._seen = documents, snapshot
        self._pending = {path for _, path in waiting}
        why = "call again" if room > 0 else "the text index is full"
        note = f"Not ranked: {counted(len(waiting), 'file')}; {why}."
        self.warnings = (note,) if waiting else ()
        if catalogue.pending:
            # Their declarations are still to come.
            self._pending.update(filter(language_of, documents.keys() - catalogue.files.keys()))

    def including(self, named: Iterable[str], catalogue: Catalogue) -> Mapping[str, IndexedText]:
        """The documents, plus named files that are ignored. One that is no text is an error."""
        texts = {p: SourceFile.read(self._fs, p).text for p in named if p not in self._documents}
        more = {p: _document(catalogue, p, category_of(p), text) for p, text in texts.items()}
        return self._documents | more


def _document(catalogue: Catalogue, path: str, category: Category, text: str) -> IndexedText:
    indexed = catalogue.files.get(path)
    names = [each.name for each in indexed.outline.headings] if indexed else []
    own = words_of(stem_of(path))
    pieces = [piece for word in own for piece in pieces_of(word)]
    # A file's own name says more than its folders do.
    place = [*words_of(path.rpartition("/")[0]), *own * 3, *pieces]
    return IndexedText(category, Bag(words_of(text) + place), Bag(names), Bag(place))
