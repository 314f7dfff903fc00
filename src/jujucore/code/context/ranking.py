"""Which files a goal is about. Every signal adds a score in BM25's units, and gives its reason."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Final, NamedTuple

import attrs

from jujucore.code.categories import Category, is_test, stem_of, subject_of
from jujucore.code.context.corpus import Bag, IndexedText
from jujucore.code.context.goals import Goal
from jujucore.code.context.passages import Matches, Passage
from jujucore.code.context.reasons import neighbour_reasons, word_reasons
from jujucore.code.context.terms import terms_of, words_of
from jujucore.code.graph import Graph
from jujucore.code.outlines import Heading, Outline
from jujucore.code.sources import SourceFile
from jujucore.fs import paths
from jujucore.messages import clipped

# BM25's own two: how soon repeats stop counting, and how much a long text is discounted.
_K1: Final = 1.2
_B: Final = 0.75
# What each signal is worth.
_TEXT: Final = 0.6
_NAMES: Final = 0.5
_PATH: Final = 1.0
_DECLARED: Final = 2.0
_PHRASE: Final = 2.0
_STRETCH: Final = 1.0
_NEIGHBOUR: Final = 0.15
_SIZE: Final = 0.05
_TESTED: Final = 0.15
_IN_NAMED_FOLDER: Final = 0.5
#: The gain of a file whose whole name is in the goal.
_OWN_NAME: Final = 0.5
#: A header repeats the names of the file that holds the code, and is far shorter.
_HEADER: Final = 0.7
_HEADER_ENDINGS: Final = (".h", ".hh", ".hpp", ".hxx", ".d.ts", ".pyi")
_PRIORS: Final = {
    Category.SOURCE: 1.0,
    Category.CONFIG: 0.6,
    Category.TEST: 0.4,
    Category.DOCS: 0.4,
    Category.OTHER: 0.3,
}
#: How many of the best are read again, to see whether their matches stand together.
_READ_FILES: Final = 24
_READ_BYTES: Final = 3_000_000
_SEEDS: Final = 3
_LONGEST_PHRASE: Final = 80
_NO_OUTLINE: Final = Outline((), (), False)


@attrs.define
class Candidate:
    path: str
    category: Category
    prior: float
    evidence: float = 0
    is_named: bool = False
    #: Whether it has a word of the goal that means something.
    has_words: bool = False
    #: Those that need no look at its text.
    reasons: list[str] = attrs.Factory(list)
    #: The declarations that the goal spells out, with their scores and reasons.
    declared: dict[Heading, tuple[float, str]] = attrs.Factory(dict)
    #: The best files that it depends on (True), or that depend on it.
    neighbours: list[tuple[str, bool]] = attrs.Factory(list)

    @property
    def score(self) -> float:
        return self.evidence * self.prior

    @property
    def is_relevant(self) -> bool:
        return (
            self.is_named
            or self.has_words
            or bool(self.reasons or self.declared or self.neighbours)
        )

    def add(self, score: float, reason: str = "") -> None:
        self.evidence += score
        if reason:
            self.reasons.append(reason)


class Explanation(NamedTuple):
    matches: Matches
    reasons: list[str]
    passages: list[Passage]


class Ranking:
    def __init__(
        self,
        goal: Goal,
        documents: Mapping[str, IndexedText],
        graph: Graph,
        read: Callable[[str], SourceFile | None],
    ) -> None:
        self._goal = goal
        self._documents = documents
        self._graph = graph
        self._read = read
        self._found: dict[str, Candidate] = {}
        self._counts = {path: each.text.counts(goal.terms) for path, each in documents.items()}
        holders = Counter(term for counts in self._counts.values() for term in counts)
        weights = goal.weights(holders.keys())
        self._weights = {term: weights[term] * self._idf(n) for term, n in holders.items()}
        self._phrases: dict[str, float] = {}
        self._matches: dict[str, Matches] = {}
        self._wanted: dict[str, list[int]] = {}

    def ranked(self, named: Collection[str], folders: Sequence[str]) -> list[Candidate]:
        """The `named` files come first, and those in the `folders` are preferred."""
        self._score_field("path", _PATH, 0, lambda each: each.path)
        self._score_field("symbols", _NAMES, _B, lambda each: each.names)
        self._score_field("text", _TEXT, _B, lambda each: each.text)
        self._declarations()
        self._mentioned_paths()
        for path in named:
            self._candidate(path).is_named = True
        self._boost_tested()
        self._rescore_best()
        top = max((each.evidence for each in self._found.values()), default=0) or 1
        inside = {p: each for each in folders for p in self._documents if paths.is_within(p, each)}
        for path, folder in inside.items():
            self._candidate(path).add(top * _IN_NAMED_FOLDER, f"in {folder}/")
        self._boost_neighbours(top)
        return self._best()

    def explained(self, candidate: Candidate) -> Explanation | None:
        """Why a file is in the answer and where it matches, from its text as it is now."""
        if not (matches := self._matches_in(candidate.path)):
            return None
        text, headings = matches.source.text, matches.outline.headings
        declared = {each: said for each, said in candidate.declared.items() if each in headings}
        phrases = {phrase: score for phrase, score in self._phrases.items() if phrase in text}
        reasons = [
            *(["named in files"] if candidate.is_named else []),
            *word_reasons(matches, self._goal, self._weights),
            *dict.fromkeys(reason for _, reason in declared.values()),
            *(f"has exactly: {phrase[:_LONGEST_PHRASE]}" for phrase in phrases),
            *candidate.reasons,
            *neighbour_reasons(self._graph, candidate.path, candidate.neighbours),
        ]
        scores = {each: score for each, (score, _) in declared.items()}
        return Explanation(matches, reasons, matches.passages(phrases, scores)) if reasons else None

    def _matches_in(self, path: str) -> Matches | None:
        if path not in self._matches and (source := self._read(path)):
            indexed = self._graph.catalogue.files.get(path)
            outline = indexed.outline if indexed and indexed.hash == source.hash else _NO_OUTLINE
            self._matches[path] = Matches(source, outline, self._weights, self._wanted)
        return self._matches.get(path)

    def _best(self) -> list[Candidate]:
        found = (each for each in self._found.values() if each.is_relevant)
        return sorted(found, key=lambda each: (not each.is_named, -each.score, each.path))

    def _idf(self, holders: int) -> float:
        return math.log(1 + (len(self._documents) - holders + 0.5) / (holders + 0.5))

    def _candidate(self, path: str) -> Candidate:
        if path not in self._found:
            document = self._documents[path]
            self._found[path] = Candidate(path, document.category, self._prior(path))
        return self._found[path]

    def _prior(self, path: str, *, is_named: bool = False) -> float:
        """How likely a file is to be the one to change, whatever its text matches."""
        document = self._documents[path]
        # A file that declares more is more often the one to change.
        prior = 1 + _SIZE * math.log1p(document.names.length)
        if not is_named:
            prior *= _PRIORS[document.category] * (_HEADER if path.endswith(_HEADER_ENDINGS) else 1)
        # The last of a compound's terms is the whole of it.
        parts = [
            t for word in words_of(stem_of(path)) for t in terms_of(word)[:-1] or terms_of(word)
        ]
        in_goal = sum(term in self._weights for term in parts)
        return prior * (1 + _OWN_NAME * in_goal / max(len(parts), 1))

    def _score_field(
        self, label: str, share: float, b: float, bag_of: Callable[[IndexedText], Bag]
    ) -> None:
        lengths = [length for each in self._documents.values() if (length := bag_of(each).length)]
        average = sum(lengths) / len(lengths) if lengths else 1
        for path, held in self._counts.items():
            bag = bag_of(self._documents[path])
            if counts := held if label == "text" else bag.counts(held):
                damping = _K1 * (1 - b + b * bag.length / average)
                scores = {
                    t: self._weights[t] * n * (_K1 + 1) / (n + damping) for t, n in counts.items()
                }
                candidate = self._candidate(path)
                candidate.add(share * sum(scores.values()))
                candidate.has_words |= any(self._goal.terms[term].word for term in scores)

    def _declarations(self) -> None:
        """Boost the files that declare a name, which counts for more than using it."""
        wanted: dict[str, set[str]] = defaultdict(set)
        for name in self._goal.names:
            for each in (".".join(name.split(".")[-2:]), *name.split(".")):
                wanted[_folded(each.rpartition(".")[2])].add(each)
        # Another spelling, such as `logFile` for `log_file`, counts where there is no exact one.
        places: dict[tuple[str, bool], dict[str, list[Heading]]] = defaultdict(dict)
        for path, indexed in self._graph.catalogue.files.items() if wanted else ():
            for heading in indexed.outline.headings if path in self._documents else ():
                for name in wanted.get(_folded(heading.name), ()):
                    declared = f".{heading.qualified_name}"
                    if _folded(declared).endswith(f".{_folded(name)}"):
                        is_exact = declared.endswith(f".{name}")
                        places[name, is_exact].setdefault(path, []).append(heading)
        for (name, is_exact), files in sorted(places.items()):
            if is_exact or (name, True) not in places:
                score = _DECLARED * self._idf(len(files))
                for path, headings in files.items():
                    candidate = self._candidate(path)
                    candidate.add(score)
                    for heading in headings:
                        parts = heading.qualified_name.split(".")[-name.count(".") - 1 :]
                        earlier, reason = candidate.declared.get(heading, (0, ""))
                        reason = max(reason, f"declares {clipped('.'.join(parts))}", key=len)
                        candidate.declared[heading] = earlier + score, reason

    def _mentioned_paths(self) -> None:
        """Boost the files whose paths the goal gives, be they whole, absolute or only the end."""
        top = max((each.evidence for each in self._found.values()), default=0)
        for written in self._goal.paths:
            fitting = [path for path in self._documents if f"/{path}".endswith(f"/{written}")]
            if written in fitting:
                fitting = [written]
            tails = (path for path in self._documents if written.endswith(f"/{path}"))
            fitting = fitting or sorted(tails, key=len)[-1:]
            for path in fitting:
                # A shared name, or the last of a longer path, may well mean another file.
                is_sure = len(fitting) == 1 and ("/" in path or path == written)
                reason = "the goal names it" if is_sure else f"path: {min(path, written, key=len)}"
                candidate = self._candidate(path)
                candidate.add(top / len(fitting), reason)
                if len(fitting) == 1:
                    candidate.prior = self._prior(path, is_named=True)

    def _boost_tested(self) -> None:
        """Boost the files that the best tests are named for, as tests use a goal's words."""
        tests = [each for each in self._found.values() if is_test(each.path) and each.is_relevant]
        for test in sorted(tests, key=lambda each: (-each.evidence, each.path))[:_SEEDS]:
            stem = subject_of(test.path)
            subjects = [
                path
                for path, each in self._documents.items()
                if stem in path and each.category is Category.SOURCE and stem_of(path) == stem
            ]
            imported = self._graph.imported(test.path).intersection(subjects)
            relation = "tested by" if imported else "named like"
            for path in imported or subjects:
                score = _TESTED * test.evidence / len(imported or subjects)
                self._candidate(path).add(score, f"{relation} {test.path}")

    def _rescore_best(self) -> None:
        room, read = _READ_BYTES, []
        for candidate in self._best()[:_READ_FILES]:
            if room > 0 and (matches := self._matches_in(candidate.path)):
                room -= len(matches.source.text)
                read.append((candidate, matches.source))
                candidate.add(_STRETCH * matches.density())
        for phrase in self._goal.phrases:
            holders = [each for each, source in read if phrase in source.text]
            self._phrases[phrase] = _PHRASE * math.log((len(read) + 1) / (len(holders) + 0.5))
            for candidate in holders:
                candidate.add(self._phrases[phrase])

    def _boost_neighbours(self, top: float) -> None:
        """Boost the import neighbours of the named or best files, less so if they are many."""
        best = self._best()
        seeds: Sequence[Candidate] = [each for each in best if each.is_named] or best[:_SEEDS]
        boosts: dict[tuple[str, bool], list[tuple[float, str]]] = defaultdict(list)
        for seed in seeds:
            importers = {site.path for site in self._graph.importers(seed.path)}
            worth = top if seed.is_named else _NEIGHBOUR * seed.evidence
            for is_importer, near in ((True, importers), (False, self._graph.imported(seed.path))):
                for path in self._documents.keys() & near:
                    boosts[path, is_importer].append((worth / math.sqrt(len(near)), seed.path))
        for (path, is_importer), shares in boosts.items():
            candidate = self._candidate(path)
            candidate.add(max(shares)[0])
            candidate.neighbours += [(other, is_importer) for _, other in shares]


def _folded(name: str) -> str:
    return name.replace("_", "").lower()
