"""The lines of a file in which most of a goal comes together."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Final, NamedTuple

from jujucore.code.context.terms import terms_of, words_of

#: About a screenful, and a function's length.
_LINES: Final = 30
_LONGEST_LINE: Final = 1000


class Stretch(NamedTuple):
    score: float
    #: The line in it that has the most of the goal.
    line: int


class Stretches:
    def __init__(self, weights: Mapping[int, float]) -> None:
        self._weights = weights
        self._wanted: dict[str, list[int]] = {}

    def best(self, lines: Sequence[str]) -> Stretch:
        weights, wanted = self._weights, self._wanted
        hits: list[tuple[int, set[int]]] = []
        for number, line in enumerate(lines, 1):
            terms: list[int] = []
            for word in words_of(line[:_LONGEST_LINE]):
                if (found := wanted.get(word)) is None:
                    found = wanted[word] = [term for term in terms_of(word) if term in weights]
                terms += found
            if terms:
                hits.append((number, set(terms)))
        counts = Counter[int]()
        score, first, best, span = 0.0, 0, 0.0, slice(0)
        for last, (number, held) in enumerate(hits):
            for term in held:
                counts[term] += 1
                score += weights[term] * _gain(counts[term])
            while hits[first][0] <= number - _LINES:
                for term in hits[first][1]:
                    score -= weights[term] * _gain(counts[term])
                    counts[term] -= 1
                first += 1
            if score > best + 1e-9:
                best, span = score, slice(first, last + 1)
        richest = max(hits[span], key=lambda hit: sum(weights[t] for t in hit[1]), default=(1,))
        return Stretch(best, richest[0])


def _gain(count: int) -> float:
    """Each repeat of a term is worth a third of the one before."""
    return 3.0 ** (1 - count)
