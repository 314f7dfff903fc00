"""The reasons for a file, worded so that each is true of it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from difflib import SequenceMatcher
from typing import Final

from jujucore.code.context.goals import Goal
from jujucore.code.context.passages import Matches
from jujucore.code.context.terms import is_unspaced, pieces_of, terms_of, words_of
from jujucore.code.graph import Graph
from jujucore.messages import some_of

_MOST_WORDS: Final = 4
_MOST_CHARACTERS: Final = 80
# The forms of dependency that need no import, as seen from the dependent file and from the other.
_IMPLICIT: Final = {
    "package": ("in the package of",) * 2,
    "mention": ("mentions a type of", "mentioned by"),
}


def neighbour_reasons(graph: Graph, path: str, others: Iterable[tuple[str, bool]]) -> list[str]:
    """Each of `others` is a file, and whether `path` is the one that depends on it."""
    related: dict[str, dict[str, None]] = defaultdict(dict)
    for other, is_dependent in others:
        user, used = (path, other) if is_dependent else (other, path)
        line = next(site.line for site in graph.importers(used) if site.path == user)
        forms = {i.form for i in graph.catalogue.files[user].outline.imports if i.line == line}
        form = min(forms & _IMPLICIT.keys(), default="")
        forward, backward = _IMPLICIT.get(form, ("imports", "imported by"))
        related[forward if is_dependent else backward][other] = None
    return [f"{relation} {some_of(list(files), 2)}" for relation, files in related.items()]


def word_reasons(matches: Matches, goal: Goal, weights: Mapping[int, float]) -> Iterator[str]:
    """The matching words as the file spells them, since the goal's may share only a stem."""
    in_text = dict.fromkeys(words_of(matches.source.text))
    names = words_of(" ".join(each.name for each in matches.outline.headings))
    stem = matches.source.path.rpartition(".")[0] or matches.source.path
    path = _matching(words_of(stem), goal, weights, is_path=True)
    symbols = _matching((word for word in names if word in in_text), goal, weights)
    text = [word for word in _matching(in_text, goal, weights) if word not in symbols]
    for label, words in (("path", path), ("symbols", symbols), ("text", text)):
        if words:
            yield f"{label}: {', '.join(words)}"


def _matching(
    words: Iterable[str], goal: Goal, weights: Mapping[int, float], *, is_path: bool = False
) -> list[str]:
    """The word that is nearest to the goal's for each term, the weightiest terms first."""
    holders: dict[int, list[str]] = {}
    for word in words:
        for piece in (word, *pieces_of(word)) if is_path else (word,):
            for term in terms_of(piece):
                if term in weights and goal.terms[term].word:
                    holders.setdefault(term, []).append(word)
    shown: list[str] = []
    covered: set[int] = set()
    for term in sorted(holders, key=lambda term: -weights[term]):
        if term in covered:
            continue
        written = goal.terms[term].word
        word = min(holders[term], key=lambda each: (each != written, len(each)))
        if is_unspaced(word):
            # Such a word is a whole clause, of which only a part matched.
            start, _, size = SequenceMatcher(None, word, written, False).find_longest_match()
            word = word[start : start + size] or word
        word = word[:_MOST_CHARACTERS]
        covered.update(terms_of(word))
        if word not in shown and len(", ".join([*shown, word])) <= _MOST_CHARACTERS:
            shown.append(word)
        if len(shown) == _MOST_WORDS:
            break
    return shown
