"""Text as the words that it is indexed and searched by.

SQLite's own tokenizers take a sentence without spaces for one word, or cannot find a word of two
characters. So words are cut here, and FTS5 only ever sees letters, digits and marks.
"""

import re
import unicodedata
from collections.abc import Collection
from typing import Final

_LONGEST_WORD: Final = 64
_SHORTEST_PREFIX: Final = 3
# Accents, the optional vowels of Hebrew and Arabic, and variation selectors.
_ACCENTS: Final = "[\u0300-\u036f\u05b0-\u05bc\u064b-\u0652\ufe00-\ufe0f]"
_STROKED: Final = str.maketrans("\u00f8\u0142\u0111\u0131", "oldi")
# Thai, Lao, Burmese, Khmer, kana, Han and Hangul.
_UNSPACED: Final = (
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U000323af]"
)
_PASSAGE: Final = r"\S.{0,199}(?!\S)|\S{1,200}"


def indexed(text: str) -> str:
    """A run without spaces is indexed by each character with the next, and by its last alone."""
    spaced, runs = _cut(text)
    pairs = (run[at : at + 2] for run in runs for at in range(len(run)))
    return " ".join(dict.fromkeys([*spaced, *pairs]))


def sought(query: str) -> list[str]:
    spaced, runs = _cut(query)
    pairs = (run[at : at + 2] for run in runs for at in range(max(len(run) - 1, 1)))
    return list(dict.fromkeys([*spaced, *pairs]))


def expression(word: str) -> str:
    """The FTS5 expression for what begins with a word or, if it is short, for the word alone."""
    is_prefix = len(word) >= _SHORTEST_PREFIX or bool(re.match(_UNSPACED, word))
    return f'"{word}"*' if is_prefix else f'"{word}"'


def count_in(text: str, words: Collection[str]) -> int:
    folded = _folded(text)
    return sum(word in folded for word in words)


def best_passage(text: str, words: Collection[str]) -> str:
    """The first line, or part of a long one, that has the most of the words."""
    passages: list[str] = re.findall(_PASSAGE, text)
    return max(passages, key=lambda passage: count_in(passage, words), default="").strip()


def _folded(text: str) -> str:
    plain = re.sub(_ACCENTS, "", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", plain).translate(_STROKED)


def _cut(text: str) -> tuple[list[str], list[str]]:
    """The words that stand apart, and the runs of scripts that have no spaces."""
    folded = _folded(text)
    # Not `\w`, which would cut Hindi and Thai at their vowel marks.
    gaps = {ord(c): " " for c in set(folded) if unicodedata.category(c)[0] not in "LMN"}
    parts = re.split(f"({_UNSPACED}+)", folded.translate(gaps))
    return [word[:_LONGEST_WORD] for word in " ".join(parts[::2]).split()], parts[1::2]
