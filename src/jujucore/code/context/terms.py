"""Text as terms. A goal and a file go through the same steps, in whatever language they are."""

import re
import unicodedata
from functools import lru_cache
from typing import Final
from zlib import crc32

# Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean, in which a space need not end a word.
_UNSPACED: Final = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uff66-\uff9f"
)
_FIRST_SYLLABIC: Final = "\u3040"
# Accents and vowel signs, which `\w` leaves out.
_MARKS: Final = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0980-\u0dff"
_LETTERS: Final = rf"(?:[^\W{_UNSPACED}]++|[{_MARKS}])++"
# Compiled when it is first needed, as that is slow.
_WORD: Final = rf"[{_UNSPACED}]{{1,200}}|{_LETTERS}(?:-{_LETTERS})*+"
_ASCII_WORD: Final = re.compile(r"\w++(?:-\w++)*+", re.ASCII)
_ACCENT: Final = re.compile("[\u0300-\u036f]")
_PART: Final = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[^A-Z\d_-]+|\d+")
_ENDING: Final = re.compile(r"(?<=...)(?:(?<=[ts])ions?|ings?|ed|(?<=[^s])s|ly|ments?|[eo]rs?)$")
_LONGEST: Final = 80


def words_of(text: str) -> list[str]:
    return _ASCII_WORD.findall(text) if text.isascii() else re.findall(_WORD, text)


def is_unspaced(word: str) -> bool:
    return not word.isascii() and bool(re.match(f"[{_UNSPACED}]", word))


@lru_cache(maxsize=20_000)
def terms_of(word: str) -> tuple[int, ...]:
    """Its parts' stems, and last the whole, which `log_file`, `logFile` and `log-file` share.

    A term is a checksum, so that no vocabulary is kept. Without spaces, it is of two syllables
    or three letters.
    """
    if is_unspaced(word):
        word = unicodedata.normalize("NFKC", word)
        size = 3 if word < _FIRST_SYLLABIC else 2
        parts = [word[at : at + size] for at in range(max(len(word) - size, 0) + 1)]
    elif len(word) > _LONGEST:
        return ()
    else:
        if not word.isascii():
            word = _ACCENT.sub("", unicodedata.normalize("NFKD", word))
        plain = [part.casefold() for part in _PART.findall(word)]
        parts = [_stem(part) for part in ([*plain, "".join(plain)] if len(plain) > 1 else plain)]
    return tuple(crc32(part.encode()) for part in parts)


def pieces_of(name: str) -> list[str]:
    """The halves of a name such as `cacheprovider`, in which any cut may be the right one."""
    cuts = range(3, len(name) - 2) if name.isalpha() and name.islower() else ()
    return [piece for at in cuts for piece in (name[:at], name[at:]) if len(piece) > 3]


def _stem(word: str) -> str:
    """The English stem, which `parse`, `parsed`, `parsers` and `parsing` share."""
    word = _ENDING.sub("", word)
    if len(word) > 3:
        word = word.removesuffix("e")
    if len(word) > 3 and word[-1] == word[-2]:
        word = word[:-1]
    return word[:-1] + "i" if word.endswith("y") else word
