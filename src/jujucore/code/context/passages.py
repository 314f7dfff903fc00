"""Where in one file a goal is matched: its declarations and other lines, best first."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Final, NamedTuple

from jujucore.code.context.terms import terms_of, words_of
from jujucore.code.outlines import Heading, Outline
from jujucore.code.sources import SourceFile

#: About a screenful, and a function's length.
_STRETCH_LINES: Final = 30
_LONGEST_LINE: Final = 1000
_MOST_LEADING_LINES: Final = 40
_COMMENT_OR_DECORATOR: Final = re.compile(r"\s*(?:#(?![a-z!])|//|/?\*|@|\[\w)")
# What each is worth, beside the 1 of a declaration's text.
_NAME: Final = 1.0
_MEMBER: Final = 0.8
_OUTSIDE_DECLARATIONS: Final = 0.5
#: How fast a term loses weight as more of the file's declarations hold it.
_SPREAD: Final = 0.3

#: A line's number, and the goal's terms on it. A phrase stands for itself.
Hit = tuple[int, frozenset[int | str]]


class Passage(NamedTuple):
    score: float
    #: The line that has the most of the goal.
    line: int
    #: None for lines outside every declaration.
    heading: Heading | None


class Matches:
    """The goal's terms in one file. `wanted` caches each word's terms for the next file."""

    def __init__(
        self,
        source: SourceFile,
        outline: Outline,
        weights: Mapping[int, float],
        wanted: dict[str, list[int]],
    ) -> None:
        self.source = source
        self.outline = outline
        self._weights = weights
        self._wanted = wanted
        self._terms = {
            number: terms
            for number, line in enumerate(source.lines, 1)
            if (terms := self._terms_in(line[:_LONGEST_LINE]))
        }

    def density(self) -> float:
        """How much of the goal stands together, in the best stretch of lines."""
        weights: dict[int | str, float] = dict(self._weights.items())
        return _best_stretch(list(self._terms.items()), weights)[0]

    def passages(
        self, phrases: Mapping[str, float], declared: Mapping[Heading, float]
    ) -> list[Passage]:
        """The matching passages, best first. The arguments say what the goal spells out."""
        terms = dict(self._terms)
        for phrase in phrases:
            first = phrase.partition("\n")[0]
            for number, text in enumerate(self.source.lines, 1):
                if first in text:
                    terms[number] = terms.get(number, frozenset()) | {phrase}
        owners = self._owners()
        imports = {each.line for each in self.outline.imports}
        hits: dict[Heading | None, list[Hit]] = defaultdict(list)
        for number, held in sorted(terms.items()):
            if number in owners or number not in imports:
                hits[owners.get(number)].append((number, held))
        # A word that is all over the file says little about where to look in it.
        holders = Counter(t for own in hits.values() for t in {t for _, held in own for t in held})
        given: dict[int | str, float] = dict((*self._weights.items(), *phrases.items()))
        weights = {
            t: weight / (1 + _SPREAD * math.log(holders[t] or 1)) for t, weight in given.items()
        }
        named = {each.qualified_name: score for each, score in declared.items()}
        passages = []
        for heading in dict.fromkeys([*hits, *declared]):
            score, line = _best_stretch(hits[heading], weights)
            if heading:
                score += _NAME * sum(given[t] for t in self._terms_in(heading.name))
                # The goal may name a class and describe one of its methods.
                outer = heading.qualified_name.rpartition(".")[0]
                of_outer = sum(_NAME * given[t] + weights[t] for t in self._terms_in(outer))
                score += declared.get(heading, 0) + _MEMBER * (of_outer + named.get(outer, 0))
                line = line if hits[heading] else heading.line
            else:
                score *= _OUTSIDE_DECLARATIONS
            passages.append(Passage(score, line, heading))
        passages.sort(key=lambda each: (-each.score, each.line))
        return passages or [Passage(0, min(terms, default=1), None)]

    def first_line(self, heading: Heading) -> int:
        """Where a declaration begins, with the comments and decorators directly above it."""
        lines, first = self.source.lines, heading.line
        # In C, a function's type may have the line above its name to itself.
        if first > 1 and heading.kind == "function" and lines[first - 1].startswith(heading.name):
            first -= lines[first - 2][:1].isalpha()
        least = max(first - _MOST_LEADING_LINES, 1)
        while first > least and _COMMENT_OR_DECORATOR.match(lines[first - 2]):
            first -= 1
        return first

    def _owners(self) -> dict[int, Heading]:
        """The innermost declaration of each matching line. A field counts as part of its type."""
        spans = sorted(
            (
                (self.first_line(each), each)
                for each in self.outline.headings
                if each.kind != "field"
            ),
            key=lambda span: (-span[0], span[1].end_line),
        )
        owners = {}
        around: list[Heading] = []
        for number in range(1, len(self.source.lines) + 1):
            while spans and spans[-1][0] <= number:
                around.append(spans.pop()[1])
            while around and around[-1].end_line < number:
                around.pop()
            if around:
                owners[number] = around[-1]
        return owners

    def _terms_in(self, text: str) -> frozenset[int | str]:
        terms: list[int] = []
        for word in words_of(text):
            if (found := self._wanted.get(word)) is None:
                found = self._wanted[word] = [t for t in terms_of(word) if t in self._weights]
            terms += found
        return frozenset(terms)


def _best_stretch(hits: Sequence[Hit], weights: Mapping[int | str, float]) -> tuple[float, int]:
    """The score of the best stretch of lines, and the line in it with the most of the goal."""
    counts = Counter[int | str]()
    score, first, best, span = 0.0, 0, 0.0, slice(0)
    for last, (number, held) in enumerate(hits):
        for term in held:
            counts[term] += 1
            score += weights[term] * _gain(counts[term])
        while hits[first][0] <= number - _STRETCH_LINES:
            for term in hits[first][1]:
                score -= weights[term] * _gain(counts[term])
                counts[term] -= 1
            first += 1
        if score > best + 1e-9:
            best, span = score, slice(first, last + 1)
    richest = max(hits[span], key=lambda hit: math.fsum(weights[t] for t in hit[1]), default=(1,))
    return best, richest[0]


def _gain(count: int) -> float:
    """Each repeat of a term is worth a third of the one before."""
    return 3.0 ** (1 - count)
