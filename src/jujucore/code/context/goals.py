"""What a goal asks for: terms with weights, and the names and phrases that it spells out."""

import re
from collections.abc import Container, Mapping, Sequence
from itertools import islice, pairwise
from typing import Final, NamedTuple

from jujucore.code.context.terms import is_unspaced, terms_of, words_of

# They say that something is to change, or hold a sentence together.
_STOP_WORDS: Final = frozenset(
    """a add added after all allow also always an and any are as at avoid be been before better bug
    but by can cause caused change could do does don doesn fix fixed fixes for from has have how i
    if implement improve in instead into is it its longer make may more need never no not now of on
    only or our please properly remove s should so some support t than that the their then there
    these this to update use used using was we were what when where which while why will with
    without would""".split()  # noqa: SIM905
)
_QUOTED: Final = re.compile(
    r"`+([^`]+)`|\"([^\"]+)\"|“([^”]+)”|「([^」]+)」|(?<!\w)'([^']+)'(?!\w)"
)
_OPTION: Final = re.compile(r"(?<![\w-])--\w[\w-]*", re.ASCII)
_NAME: Final = re.compile(r"[A-Za-z_]\w*+(?:(?:\.|::|#)[A-Za-z_]\w*+)*+\(?", re.ASCII)
_LIKE_CODE: Final = re.compile(r"[_.:#(]|[a-z][A-Z]|[A-Z]{2}[a-z]")
_PATH: Final = re.compile(r"[\w./@-]+", re.ASCII)
_STOP_WORD_WEIGHT: Final = 0.1
_STRESSED_WEIGHT: Final = 2.0
_MOST_TERMS: Final = 160
_MOST_PHRASES: Final = 16


class Term(NamedTuple):
    weight: float
    #: As the caller wrote it; empty for one that explains nothing.
    word: str
    #: For a part of an identifier: the term of the whole, and the weight if that occurs nowhere.
    part_of: tuple[int, float] | None = None


class Goal(NamedTuple):
    terms: Mapping[int, Term]
    #: What is written as code, with dots between its parts.
    names: Sequence[str]
    #: What is to be found exactly: quotations, options and the caller's own terms.
    phrases: Sequence[str]
    #: What may be a path, or the end of one.
    paths: Sequence[str]

    @classmethod
    def of(cls, text: str, stressed: Sequence[str]) -> "Goal":
        terms: dict[int, Term] = {}

        def add(key: int, term: Term) -> None:
            if key not in terms or terms[key].weight < term.weight:
                terms[key] = term

        for each, weight in (*((each, _STRESSED_WEIGHT) for each in stressed), (text, 1.0)):
            words = words_of(each)
            for word in words:
                found = terms_of(word)
                for key in found:
                    if weight == 1 and word.lower() in _STOP_WORDS:
                        add(key, Term(_STOP_WORD_WEIGHT, ""))
                    elif is_unspaced(word):
                        add(key, Term(weight / 2, word))
                    elif key == found[-1]:
                        add(key, Term(weight, word))
                    else:
                        # An identifier counts as a whole, and its parts share as much again.
                        add(key, Term(weight / (len(found) - 1), word, (found[-1], weight)))
            # Code runs together what prose writes apart.
            for first, second in pairwise(words):
                has_stop_word = first.lower() in _STOP_WORDS or second.lower() in _STOP_WORDS
                if first.isascii() and second.isascii() and not has_stop_word:
                    for term in terms_of(f"{first}_{second}")[-1:]:
                        add(term, Term(weight / 2, f"{first} {second}"))

        quoted = [*stressed, *("".join(found) for found in _QUOTED.findall(text))]
        whole = " ".join([*stressed, text])
        names = [name for name in _NAME.findall(whole) if _LIKE_CODE.search(name) or name in quoted]
        phrases = (each.strip().removesuffix("()") for each in (*quoted, *_OPTION.findall(text)))
        heaviest = sorted(terms.items(), key=lambda each: -each[1].weight)
        return cls(
            dict(heaviest[:_MOST_TERMS]),
            _first([re.sub("::|#", ".", name.rstrip("(")) for name in names]),
            _first([each for each in phrases if len(each) > 1]),
            _first([path for each in _PATH.findall(whole) if "." in (path := each.strip("./"))]),
        )

    def weights(self, known: Container[int]) -> dict[int, float]:
        """Each term's weight. The parts of a name that occurs nowhere get its full weight."""
        return {
            key: part_of[1] if part_of and part_of[0] not in known else weight
            for key, (weight, _, part_of) in self.terms.items()
        }


def _first(found: Sequence[str]) -> list[str]:
    return list(islice(dict.fromkeys(found), _MOST_PHRASES))
