"""Which files a goal is about. Every signal adds a score in BM25's units, and gives its reason."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Final

import attrs

from jujucore.code.categories import Category, is_test, stem_of, subject_of
from jujucore.code.context.corpus import Bag, IndexedText
from jujucore.code.context.goals import Goal
from jujucore.code.context.stretches import Stretches
from jujucore.code.graph import Graph
from jujucore.code.sources import SourceFile
from jujucore.fs import paths
from jujucore.messages import clipped, some_of

# BM25's own two: how soon repeats stop counting, and how much a long text is discounted.
_K1: Final = 1.2
_B: Final = 0.75
# What each signal is worth, beside the text's 1.
_NAMES: Final = 0.5
_PATH: Final = 1.0
_DECLARED: Final = 2.0
_PHRASE: Final = 2.0
_STRETCH: Final = 1.0
_NEIGHBOUR: Final = 0.15
_SIZE: Final = 0.05
_TESTED: Final = 0.15
_IN_NAMED_FOLDER: Final = 0.5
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


@attrs.define
class Candidate:
    path: str
    category: Category
    prior: float
    evidence: float = 0
    is_named: bool = False
    reasons: list[str] = attrs.Factory(list)
    #: The score and line of the best declaration or phrase that the goal spells out.
    anchor: tuple[float, int] | None = None
    line: int | None = None

    @property
    def score(self) -> float:
        return self.evidence * self.prior

    def add(self, score: float, reason: str = "", line: int | None = None) -> None:
        self.evidence += score
        if reason:
            self.reasons.append(reason)
        if line and (self.anchor is None or score > self.anchor[0]):
            self.anchor = (score, line)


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
        self.stretches = Stretches(self._weights)

    def ranked(self, named: Collection[str], folders: Sequence[str]) -> list[Candidate]:
        """The `named` files come first, and those in the `folders` are preferred."""
        self._score_field("path", _PATH, 0, lambda each: each.path)
        self._score_field("symbols", _NAMES, _B, lambda each: each.names)
        self._score_field("text", 1, _B, lambda each: each.text)
        self._declarations()
        self._mentioned_paths()
        for path in named:
            self._candidate(path).is_named = True
            self._found[path].reasons.insert(0, "named in files")
        self._boost_tested()
        self._rescore_best()
        top = max((each.evidence for each in self._found.values()), default=0) or 1
        inside = {p: each for each in folders for p in self._documents if paths.is_within(p, each)}
        for path, folder in inside.items():
            self._candidate(path).add(top * _IN_NAMED_FOLDER, f"in {folder}/")
        self._boost_neighbours(top)
        return self._best()

    def _best(self) -> list[Candidate]:
        found = (each for each in self._found.values() if each.reasons)
        return sorted(found, key=lambda each: (not each.is_named, -each.score, each.path))

    def _idf(self, holders: int) -> float:
        return math.log(1 + (len(self._documents) - holders + 0.5) / (holders + 0.5))

    def _candidate(self, path: str) -> Candidate:
        if path not in self._found:
            document = self._documents[path]
            # A file that declares more is more often the one to change.
            prior = _PRIORS[document.category] * (1 + _SIZE * math.log1p(document.names.length))
            self._found[path] = Candidate(path, document.category, prior)
        return self._found[path]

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
                strongest = sorted(scores, key=scores.__getitem__, reverse=True)
                written = (self._goal.terms[term].word for term in strongest)
                words = list(dict.fromkeys(filter(None, written)))
                reason = f"{label}: {clipped(', '.join(words[:4]))}" if words else ""
                self._candidate(path).add(share * sum(scores.values()), reason)

    def _declarations(self) -> None:
        """Boost the files that declare a name, which counts for more than using it."""
        wanted: dict[str, set[str]] = defaultdict(set)
        for name in self._goal.names:
            for each in (".".join(name.split(".")[-2:]), *name.split(".")):
                wanted[_folded(each.rpartition(".")[2])].add(each)
        # Another spelling, such as `logFile` for `log_file`, counts where there is no exact one.
        places: dict[tuple[str, bool], dict[str, int]] = defaultdict(dict)
        for path, indexed in self._graph.catalogue.files.items() if wanted else ():
            for heading in indexed.outline.headings if path in self._documents else ():
                for name in wanted.get(_folded(heading.name), ()):
                    declared = f".{heading.qualified_name}"
                    if _folded(declared).endswith(f".{_folded(name)}"):
                        is_exact = declared.endswith(f".{name}")
                        places[name, is_exact].setdefault(path, heading.line)
        for (name, is_exact), lines in sorted(places.items()):
            if is_exact or (name, True) not in places:
                for path, line in lines.items():
                    reason = f"declares {'' if is_exact else 'a name like '}{clipped(name)}"
                    self._candidate(path).add(_DECLARED * self._idf(len(lines)), reason, line)

    def _mentioned_paths(self) -> None:
        """Boost the files whose paths the goal gives, be they whole, absolute or only the end."""
        top = max((each.evidence for each in self._found.values()), default=0)
        for written in self._goal.paths:
            fitting = [
                path
                for path in self._documents
                if f"/{path}".endswith(f"/{written}") or written.endswith(f"/{path}")
            ]
            for path in fitting:
                candidate = self._candidate(path)
                candidate.add(top / len(fitting), "the goal names it")
                if len(fitting) == 1:
                    candidate.prior /= _PRIORS[candidate.category]

    def _boost_tested(self) -> None:
        """Boost the files that the best tests are named for, as tests use a goal's words."""
        tests = [each for each in self._found.values() if is_test(each.path) and each.reasons]
        for test in sorted(tests, key=lambda each: (-each.evidence, each.path))[:_SEEDS]:
            stem = subject_of(test.path)
            subjects = [
                path
                for path, each in self._documents.items()
                if stem in path and each.category is Category.SOURCE and stem_of(path) == stem
            ]
            for path in subjects:
                score = _TESTED * test.evidence / len(subjects)
                self._candidate(path).add(score, f"tested by {test.path}")

    def _rescore_best(self) -> None:
        room, read = _READ_BYTES, []
        for candidate in self._best()[:_READ_FILES]:
            if room > 0 and (source := self._read(candidate.path)):
                room -= len(source.text)
                read.append((candidate, source))
                stretch = self.stretches.best(source.lines)
                candidate.add(_STRETCH * stretch.score)
                candidate.line = stretch.line
        for phrase in self._goal.phrases:
            holders = [(each, source) for each, source in read if phrase in source.text]
            score = _PHRASE * math.log((len(read) + 1) / (len(holders) + 0.5))
            for candidate, source in holders:
                line, _ = source.place(source.text.index(phrase))
                candidate.add(score, f"has exactly: {clipped(phrase)}", line)

    def _boost_neighbours(self, top: float) -> None:
        """Boost the import neighbours of the named or best files, less so if they are many."""
        best = self._best()
        seeds: Sequence[Candidate] = [each for each in best if each.is_named] or best[:_SEEDS]
        boosts: dict[tuple[str, str], list[tuple[float, str]]] = defaultdict(list)
        for seed in seeds:
            importers = {site.path for site in self._graph.importers(seed.path)}
            worth = top if seed.is_named else _NEIGHBOUR * seed.evidence
            imported = self._graph.imported(seed.path)
            for relation, near in (("imports", importers), ("imported by", imported)):
                for path in self._documents.keys() & near:
                    boosts[path, relation].append((worth / math.sqrt(len(near)), seed.path))
        for (path, relation), shares in boosts.items():
            names = some_of([source for _, source in shares], 2)
            self._candidate(path).add(max(shares)[0], f"{relation} {names}")


def _folded(name: str) -> str:
    return name.replace("_", "").lower()
