"""Blanking the macros that decorate declarations, such as `API` in `API int f(void) NOTHROW;`.

Their definitions are in other files, so they are told by their look and their place. A declaration
has one type and one name, so of a longer run of words those that look most like macros go.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Final, TypeAlias

from jujucore.code.languages.blanking import blank, blank_groups
from jujucore.code.languages.c_family.conditionals import flattened
from jujucore.code.languages.c_family.words import (
    ATTRIBUTE,
    BUILT_IN,
    OPENERS,
    POINTERS,
    QUALIFIERS,
    STATEMENTS,
    TAGS,
    Look,
    Run,
    Tokens,
    Word,
    set_of,
)

#: A line that says something of the declaration below it.
ATTRIBUTE_LINE: Final = re.compile(rb"[ \t]*(?:__attribute|\w*(?:%b))[^;{}]*" % ATTRIBUTE)
#: `class API Box {` passes for a function named Box, and `API int (f)(void)` for one named int.
MISREAD: Final = re.compile(
    rb"\b(?:class|struct|union|enum)\s+(?=\w*[A-Z]{2})\w++\s+(?!final\b)\w+\s*[{:]"
    rb"|\n[A-Z][A-Z_]++ +\w+ +\(\w+\) *\("
)

_EXTENSIONS: Final = set_of(
    "__asm __asm__ __attribute __attribute__ __declspec __extension__ __restrict __restrict__"
    " _Complex _Nonnull _Nullable _Pragma __nonnull __nullable Q_EMIT Q_SLOTS"
)
_QT_LABEL: Final = re.compile(
    rb"(?m)^([ \t]*)(?:Q_SIGNALS|signals|((?:public|protected|private) +)slots)(?= *:(?!:))"
)
# Valid C++ that the grammar lacks.
_UNKNOWN: Final = re.compile(
    rb"(= ?\{\})(?=\s*[,)])|(?<=\*)(\s*=\s*(?:nullptr|NULL|0))(?=\s*[,>)])"
    rb"|\b(extern)(?= template\b)|\benum ( ?:[\w :]+)(?=\{)|(?<=\()(\w+::)(?=\*)"
)
# `(*name) OF((int))`, from the days before prototypes.
_WRAPPED_PARAMETERS: Final = re.compile(rb"(\(\*\w+\)\s*)([A-Z_]+ ?\()(\([^;()]*\))\)")

#: The tokens from one number up to another.
_Range: TypeAlias = tuple[int, int]


def without_macros(data: bytes) -> bytes:
    flat = _QT_LABEL.sub(lambda m: (m[1] + (m[2] or b"public")).ljust(len(m[0])), flattened(data))
    flat = _WRAPPED_PARAMETERS.sub(lambda m: m[1] + blank(m[2]) + m[3] + b" ", flat)
    tokens, out, done = Tokens(flat), bytearray(flat), 0
    runs = list(tokens.runs())
    finder = _MacroFinder(tokens, runs)
    for first, end in sorted(each for run in runs for each in finder.surplus(run)):
        if end > max(first, done):
            start, stop = tokens.spans[max(first, done)][0], tokens.spans[end - 1][1]
            out[start:stop], done = blank(flat[start:stop]), end
    return blank_groups(_UNKNOWN, bytes(out))


class _MacroFinder:
    def __init__(self, tokens: Tokens, runs: list[Run]) -> None:
        self._tokens, self._texts = tokens, tokens.texts
        closing = tokens.closing
        #: Where the parameters of each `(*name)(int)` end.
        self._parameter_ends = {
            closing.get(closing[at] + 1) for at in closing if tokens.holds_name(at)
        }
        self._classes = {
            word.text
            for run in runs
            if self._is_head(run)
            for word in run.words
            if word.look < Look.ATTRIBUTE
        }

    def surplus(self, run: Run) -> Iterator[_Range]:
        before, after = self._texts[run.first - 1], self._texts[run.end]
        yield from ((word.first, word.end) for word in run.words if word.text in _EXTENSIONS)
        words = [w for w in run.words if w.text not in _EXTENSIONS and w.text not in QUALIFIERS]
        if not any(word.look for word in words):
            return
        if self._declares_nothing(run):
            yield from _macros(words)
        elif before == b"(" and after == b")" and self._tokens.holds_name(run.first - 1):
            yield from _macros(words[:-1])
        elif before == b"namespace" or self._is_enumerator(run):
            yield from _macros(words[1:])
        elif self._is_head(run):
            tag = max(n for n, word in enumerate(words) if word.text in TAGS)
            name = min(reversed(words[tag + 1 :]), key=_rank, default=None)
            yield from _macros(word for word in words if word is not name)
        elif len(words) > 1:
            yield from self._in_declaration(words, run.end)
        elif words[0].is_call and words[0].look >= Look.MACRO and after not in (b"{", b":"):
            # Its arguments may be anything, and it may stand for a template's parameter.
            start, end = words[0].arguments, words[0].end
            yield (start, end) if after in (b">", b"(") else (start + 1, end - 1)

    def _is_head(self, run: Run) -> bool:
        """Whether it opens the body of a class, struct, union or enum."""
        return (
            self._texts[run.end] in (b"{", b":")
            and any(word.text in TAGS for word in run.words)
            and not any(
                w.text in POINTERS or (w.is_call and w.look < Look.MACRO) for w in run.words
            )
        )

    def _is_enumerator(self, run: Run) -> bool:
        """Whether it is a constant with an attribute, as in `A DEPRECATED = 1`."""
        looks = [word.look for word in run.words]
        is_listed = self._texts[run.first - 1] in (b"{", b",") and self._texts[run.end] != b")"
        return is_listed and looks[1:] == [Look.ATTRIBUTE] and self._texts[run.end] != b";"

    def _declares_nothing(self, run: Run) -> bool:
        """Whether its macros stand between declarations, or trail one."""
        before, after, further = (self._texts[at] for at in (run.first - 1, run.end, run.end + 1))
        if after in OPENERS or (after.startswith(b'"') and run.words[-1].text == b"extern"):
            return True
        if before in (b"", b";", b"{", b"}", b":"):
            is_listed = before in (b"{", b":") and len(run.words) == 1 and not run.words[0].is_call
            is_last = after == b"}" and not is_listed
            return is_last or not after or after in STATEMENTS or after == further == b"["
        return run.first - 1 in self._parameter_ends or (before == b"]" and after in (b";", b"="))

    def _in_declaration(self, words: list[Word], end: int) -> Iterator[_Range]:
        if self._texts[end] == b"(":
            yield from _beside_type(words)
            # Or else `int (f)(T *a)` would pass for a product.
            if self._tokens.closing.get(end) == end + 2:
                yield from ((end, end + 1), (end + 2, end + 3))
            return
        at = _function_in(words)
        if wrapper := self._parameter_wrapper(words, at):
            yield from ((wrapper.first, wrapper.arguments + 1), (wrapper.end - 1, wrapper.end))
            at = words.index(wrapper) - 1
            del words[at + 1]
        at = _variable_in(words) if at is None else at
        yield from _macros(words[at + 1 :])
        name = words[at]
        first, _, last = name.text.partition(b" ")
        is_special = first in (b"~", last) or name.text in self._classes
        has_no_type = (name.is_call and is_special) or (first == b"operator" and last.isalpha())
        yield from _macros(words[:at]) if has_no_type else _beside_type(words[:at])

    def _parameter_wrapper(self, words: list[Word], function: int | None) -> Word | None:
        """The macro that holds a function's parameters, as in `int f OF((void))`."""
        for at, word in enumerate(words[2 : None if function is None else function + 1], 2):
            is_double = self._tokens.closing.get(word.arguments + 1) == word.end - 2
            name = words[at - 1]
            if word.is_call and is_double and not name.is_call and name.text not in POINTERS:
                return word if word.text.isupper() and name.look < Look.MACRO else None
        return None


def _function_in(words: list[Word]) -> int | None:
    """The position of the function's name, if the words declare a function."""
    calls, has_type, has_name = [], False, False
    for at, word in enumerate(words):
        is_plain = not word.look and word.text not in POINTERS | TAGS
        if word.is_call and word.text != b"decltype":
            is_typed = at and (not words[at - 1].is_call or at == len(words) - 1)
            if not word.look or (is_typed and not has_name and word.look < Look.ATTRIBUTE):
                calls.append(at)
        elif is_plain:
            has_name, has_type = has_type and word.text not in BUILT_IN, True
    return min(calls, key=lambda at: (words[at].look, at < len(words) - 1), default=None)


def _variable_in(words: list[Word]) -> int:
    """The position of the declared name: the least macro-like word that a type can precede."""
    marks = (at for at, word in enumerate(words) if word.text in POINTERS | BUILT_IN)
    tagged = (at + 1 for at, word in enumerate(words) if word.text in TAGS)
    first = max((*marks, *tagged), default=0) + 1
    plain = [at for at, word in enumerate(words) if word.look < Look.MACRO]
    if first == 1 and len(plain) == 1 and not words[-1].is_call:
        # In `API Box LIMIT` the only plain word is the type.
        first = plain[0] + 1
    last = len(words) - 1
    return min(range(last, first - 1, -1), key=lambda at: _rank(words[at]), default=last)


def _beside_type(words: list[Word]) -> Iterator[_Range]:
    """What is left over of the words before a name, once one of them is taken for the type."""
    pointer = next((at for at, word in enumerate(words) if word.text in POINTERS), len(words))
    tag = max((at + 1 for at in range(pointer) if words[at].text in TAGS), default=0)
    kept = min(reversed(words[tag:pointer]), key=_rank, default=None)
    yield from _macros(word for word in words if word is not kept)
    if kept and kept.look and kept.is_call:
        yield kept.arguments, kept.end


def _macros(words: Iterable[Word]) -> Iterator[_Range]:
    return ((word.first, word.end) for word in words if word.look)


def _rank(word: Word) -> tuple[bool, Look]:
    return word.is_call and word.look > Look.PLAIN, word.look
