"""C and C++ as runs of words, which is as far as they can be read with their macros unexpanded."""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from typing import Final, NamedTuple

from jujucore.code.languages.brackets import PROSE
from jujucore.code.languages.c_family.conditionals import DIRECTIVE

ATTRIBUTE: Final = (
    rb"API|EXPORT|IMPORT|EXTERN|PUBLIC|DECLSPEC|DLL|VISIB|INLINE|ATTR|DEPRECATED|AVAILABLE"
    rb"|CONSTEXPR|NODISCARD|NORETURN|UNUSED|CALL(?!BACK)|CDECL|NOEXCEPT|NOTHROW"
)
_TOKEN: Final = re.compile(
    rb"%b|%b|(?P<code>\w+|::|->|&&|\.\.\.|\S)" % (DIRECTIVE, PROSE), re.MULTILINE
)


def set_of(text: str) -> frozenset[bytes]:
    return frozenset(text.encode().split())


POINTERS: Final = set_of("* & &&")
TAGS: Final = set_of("class enum struct union")
BUILT_IN: Final = set_of("auto bool char double float int long short signed unsigned void")
QUALIFIERS: Final = set_of(
    "alignas const consteval constexpr constinit explicit extern final inline mutable"
    " noexcept override register restrict static thread_local throw typename virtual volatile"
)
#: Each begins something new, so what stands before it is no part of its type.
OPENERS: Final = set_of(
    "friend namespace private protected public static_assert template typedef using"
)
STATEMENTS: Final = set_of(
    "break case catch co_await co_return continue default delete do else for goto if new requires"
    " return sizeof switch try while"
)
_ENDING_A_RUN: Final = OPENERS | STATEMENTS
_KEYWORDS: Final = BUILT_IN | QUALIFIERS | TAGS


class Look(IntEnum):
    """How much a word looks like a macro."""

    PLAIN = 0
    #: Such as `SDL_Init` or `PyAPI_FUNC`.
    PREFIXED = 1
    #: In capitals, or reserved by its underscores.
    MACRO = 2
    ATTRIBUTE = 3


@lru_cache(maxsize=4096)
def look_of(word: bytes) -> Look:
    if word.endswith(b"_t") or len(word) < 3:
        return Look.PLAIN
    if re.fullmatch(rb"_*[a-z]+_(?:const|inline|api|export)_*|_*Py_[A-Z_]+|Py[A-Z_]+", word):
        return Look.ATTRIBUTE if re.search(ATTRIBUTE, word.upper()) else Look.MACRO
    if re.fullmatch(rb"[A-Z][A-Z\d_]+|_[_A-Z]\w+", word):
        return Look.ATTRIBUTE if re.search(ATTRIBUTE, word) else Look.MACRO
    return Look.PREFIXED if re.search(rb"^[A-Z]+_|_[A-Z\d]{3,}$", word) else Look.PLAIN


class Word(NamedTuple):
    """A name with its scope, template arguments and parentheses, by the numbers of its tokens."""

    text: bytes
    first: int
    #: Where its parentheses begin, which is `end` if it has none.
    arguments: int
    end: int
    look: Look = Look.PLAIN

    @property
    def is_call(self) -> bool:
        return self.arguments < self.end


class Run(NamedTuple):
    """Words and pointer marks that follow each other, from the token `first` up to `end`."""

    words: list[Word]
    first: int
    end: int


class Tokens:
    def __init__(self, data: bytes) -> None:
        found = [m for m in _TOKEN.finditer(data) if m["code"] or m[0].endswith((b'"', b"'"))]
        found = [m for m in found if m["directive"] is None and not m[0].startswith(b"//")]
        self.spans = [each.span() for each in found]
        #: With empty ones after the last, so that looking ahead or behind needs no check.
        self.texts = [*(each[0] for each in found), b"", b"", b""]
        #: For each `(` and `<`, the token that closes it.
        self.closing: dict[int, int] = {}
        opened = list[int]()
        for at, text in enumerate(self.texts):
            if text in (b"(", b"<"):
                opened.append(at)
            elif text == b">" and opened and self.texts[opened[-1]] == b"<":
                self.closing[opened.pop()] = at
            elif text in (b")", b";", b"{"):
                while opened and self.texts[opened[-1]] == b"<":
                    opened.pop()
                if opened and text == b")":
                    self.closing[opened.pop()] = at

    def runs(self) -> Iterator[Run]:
        """Every run, with those inside the brackets of another."""
        waiting = [(0, len(self.spans))]
        while waiting:
            at, end = waiting.pop()
            while at < end:
                if (run := self._run(at, end)).words:
                    waiting += [(w.first + 1, w.end) for w in run.words if w.end > w.first + 2]
                    yield run
                at = max(run.end, at + 1)

    def holds_name(self, at: int) -> bool:
        """Whether these parentheses hold a function's name, as in `(*name)(int)`."""
        return at in self.closing and self.texts[self.closing[at] + 1] == b"("

    def _run(self, first: int, end: int) -> Run:
        texts, words, at = self.texts, list[Word](), first
        while at < end and (text := texts[at]) not in _ENDING_A_RUN:
            if text in POINTERS:
                words.append(Word(text, at, at + 1, at + 1))
            elif is_name(text) or (text in (b"~", b"::") and is_name(texts[at + 1])):
                words.append(self._word(at))
            else:
                break
            at = words[-1].end
        return Run(words, first, at)

    def _word(self, first: int) -> Word:
        texts = self.texts
        at = first + (1 if is_name(texts[first]) else 2)
        may_go_on = texts[first] not in _KEYWORDS and look_of(texts[first]) is not Look.ATTRIBUTE
        while may_go_on:
            if texts[at - 1] == b"operator":
                at += 1
                while texts[at] not in (b"(", b";", b""):
                    at += 1
            elif texts[at] == b"<" and at in self.closing:
                at = self.closing[at] + 1
            elif texts[at] == b"::" and texts[at + 1] != b"*":
                at += 3 if texts[at + 1] == b"~" else 2
            else:
                break
        at = min(at, len(self.spans))
        has_arguments = texts[at] == b"(" and at in self.closing and not self.holds_name(at)
        end = self.closing[at] + 1 if has_arguments else at
        if at == first + 1:
            return Word(texts[first], first, at, end, look_of(texts[first]))
        # Template arguments may nest deeply, and only the ends of a name are ever looked at.
        return Word(b"%b %b" % (texts[first], texts[at - 1]), first, at, end)


def is_name(text: bytes) -> bool:
    return text[:1].isalpha() or text[:1] == b"_"
