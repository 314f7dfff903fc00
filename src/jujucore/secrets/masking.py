"""Putting a mask in place of each secret: in a text, a stream, or a tool's result."""

import codecs
import re
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property, lru_cache
from typing import Any, Final

from jujucore.messages import well_formed
from jujucore.secrets.patterns import (
    LONGEST_KEY,
    Span,
    pattern_spans,
    unfinished_key_start,
    unfinished_secret_start,
)
from jujucore.secrets.values import Labelled, Secrets

MASK: Final = b"[secret]"

# A prompt may well end in a secret's first letters, and must not be held back for that.
_MOST_LEAKED_BYTES: Final = 3
# Enough to hold the name in front of a value.
_CONTEXT: Final = 200
_COLOUR: Final = re.compile(rb"\x1b\[[\d;]*+[mK]")
_WORD_CHARACTER: Final = re.compile(rb"\w")
# Test runners shorten a long value to its two ends, with dots between them.
_DOTS: Final = re.compile(rb"\.\.\.|\xe2\x80\xa6")
_END_OF_A_KEY: Final = re.compile(rb"(?=[\w+/-]*\d)(?=[\w+/-]*[A-Za-z])[\w+/-]{8,}")
_LONGEST_END: Final = 64
_GRAM: Final = 8
# Up to so many, a search for each value is the quicker way.
_FEW_VALUES: Final = 16

# A client cannot work in a folder whose name it is not told, even if a password is that same word.
_PATH_FIELDS: Final = frozenset({"path", "paths", "destination", "cwd"})
_SLICE: Final = 8 * 1024


class _Finder:
    """Finds any number of values in about the time that it takes to find one.

    It reads the text as 8-byte numbers. Wherever a value of 15 bytes or more stands, one of those
    numbers is a part of its first 15, so only the few values that match one need a search.
    """

    def __init__(self, values: Collection[bytes]) -> None:
        self._sorted = sorted(values)
        self._longest = max(map(len, values), default=0)
        self._always: list[bytes] = []
        self._by_gram: dict[int, list[bytes]] = {}
        for value in values:
            if len(values) <= _FEW_VALUES or len(value) < 2 * _GRAM - 1:
                self._always.append(value)
                continue
            for at in range(_GRAM):
                self._by_gram.setdefault(_grams(value[at : at + _GRAM])[0], []).append(value)
        self._grams = frozenset(self._by_gram)

    def candidates(self, text: bytes) -> set[bytes]:
        found = self._grams.intersection(_grams(text)) if self._grams else ()
        return {*self._always, *(value for gram in found for value in self._by_gram[gram])}

    def spans(self, text: bytes) -> Iterator[Span]:
        for value in self.candidates(text):
            at = -1
            while (at := text.find(value, at + 1)) >= 0:
                if not isinstance(value, Labelled):
                    yield at, at + len(value)
                elif not _WORD_CHARACTER.match(text, at + value.span[1]):
                    yield at + value.span[0], at + value.span[1]
        if self._sorted:
            yield from self._ends_beside_dots(text)

    def _ends_beside_dots(self, text: bytes) -> Iterator[Span]:
        for dots in _DOTS.finditer(text):
            start, end = dots.span()
            before = _END_OF_A_KEY.match(text[max(start - _LONGEST_END, 0) : start][::-1])
            if before and _begins_one_of(self._forwards, before[0][::-1]):
                yield start - len(before[0]), start
            after = _END_OF_A_KEY.match(text, end, end + _LONGEST_END)
            if after and _begins_one_of(self._backwards, after[0][::-1]):
                yield after.span()

    @cached_property
    def _forwards(self) -> list[bytes]:
        return [value for value in self._sorted if not isinstance(value, Labelled)]

    @cached_property
    def _backwards(self) -> list[bytes]:
        return sorted(value.rstrip(b"=")[::-1] for value in self._forwards)

    def unfinished_value_start(self, text: bytes) -> int:
        """Where the text's end is the start of a value, or its length if it is not."""
        first = max(len(text) - self._longest + 1, 0)
        for at in range(text.rfind(b"\n", first) + 1 or first, len(text)):
            index = bisect_left(self._sorted, end := text[at:])
            if any(v != end and v.startswith(end) for v in self._sorted[index : index + 2]):
                return at
        return len(text)


def _begins_one_of(ordered: list[bytes], start: bytes) -> bool:
    index = bisect_left(ordered, start)
    return index < len(ordered) and ordered[index].startswith(start)


def _grams(text: bytes) -> "memoryview[int]":
    return memoryview(text)[: len(text) // _GRAM * _GRAM].cast("Q")


_finder: Final = lru_cache(maxsize=16)(_Finder)


def spans_of(text: bytes, values: Collection[bytes], *, shapes: bool = True) -> list[Span]:
    """Where the text has one of the values, or a secret by its look, in order and apart."""
    spans: list[Span] = []
    found = [*_finder(frozenset(values)).spans(text), *(pattern_spans(text) if shapes else ())]
    for start, end in sorted(found):
        if spans and start < spans[-1][1]:
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
        else:
            spans.append((start, end))
    return spans


def values_among(texts: Iterable[bytes], values: Collection[bytes]) -> set[bytes]:
    """Those of the values that stand in any of the texts."""
    finder, found = _Finder(values), set[bytes]()
    for text in texts:
        found |= {value for value in finder.candidates(text) - found if value in text}
    return found


def text_spans(text: str, values: Collection[bytes], *, shapes: bool = True) -> list[Span]:
    """Where a string has secrets, as offsets in characters."""
    raw = well_formed(text).encode()
    spans = spans_of(raw, values, shapes=shapes)
    if len(raw) == len(text):
        return spans
    edges, byte, character = [], 0, 0
    for edge in (edge for span in spans for edge in span):
        character += len(raw[byte:edge].translate(None, bytes(range(0x80, 0xC0))))
        edges.append(character)
        byte = edge
    return list(zip(edges[::2], edges[1::2], strict=True))


def masked(text: str, spans: Iterable[Span], start: int = 0, end: int | None = None) -> str:
    """`text[start:end]`, with a mask for each span that reaches into it."""
    parts, end = [], len(text) if end is None else end
    for begins, ends in spans:
        if begins < end and ends > start:
            parts += [text[start:begins], MASK.decode()]
            start = ends
    return "".join([*parts, text[start:end]])


def masked_by_look(text: str) -> str:
    """Mask what looks like a secret, where the project's own secrets are not at hand."""
    return masked(text, text_spans(text, ()))


class Masker:
    """Masks a stream. If a secret comes in pieces, up to three of its bytes may get through."""

    def __init__(
        self,
        values: Callable[[], Collection[bytes]],
        write: Callable[[bytes], None],
        *,
        shapes: bool = True,
    ) -> None:
        self._values = values
        self._write = write
        self._shapes = shapes
        #: The end of the stream so far, and how much of that has been dealt with.
        self._tail, self._done = b"", 0
        self._ends_in_mask = False

    def write(self, data: bytes) -> None:
        values = frozenset(self._values())
        # `grep --color` would break up the very value that it has found.
        if b"\x1b" in data:
            plain = _COLOUR.sub(b"", data)
            data = plain if self._secrets(plain, values) - self._secrets(data, values) else data
        text = self._tail + data
        held = min(_finder(values).unfinished_value_start(text), unfinished_secret_start(text))
        self._emit(text, values, len(text) if len(text) - held <= _MOST_LEAKED_BYTES else held)
        key = unfinished_key_start(text)
        kept = max(held - _CONTEXT, 0) if key is None else min(key, held)
        self._tail, self._done = text[kept:], self._done - kept

    def flush(self) -> None:
        self._emit(self._tail, self._values(), len(self._tail))
        self._tail, self._done = b"", 0

    def _secrets(self, text: bytes, values: Collection[bytes]) -> set[bytes]:
        return {text[start:end] for start, end in spans_of(text, values, shapes=self._shapes)}

    def _emit(self, text: bytes, values: Collection[bytes], upto: int) -> None:
        parts, at = [], self._done
        for start, end in spans_of(text, values, shapes=self._shapes):
            if end > at and start < upto:
                if start >= at or not self._ends_in_mask:
                    parts += [text[at:start], MASK]
                at, self._ends_in_mask = end, True
        self._ends_in_mask &= upto <= at
        self._done = max(at, upto)
        self._write(b"".join([*parts, text[at:upto]]))


class MaskedView:
    """Masks secrets by their values and, outside the owner's `notSecretGlobs`, by their look.

    Text must pass through here before it is cut into pages or excerpts, since a secret that is cut
    in two is no longer recognised.
    """

    def __init__(self, secrets: Secrets, is_declared_public: Callable[[str], bool]) -> None:
        self.secrets = secrets
        self._is_declared_public = is_declared_public

    def spans(self, text: str, path: str | None = None) -> list[Span]:
        return text_spans(text, self.secrets.values, shapes=self._uses_patterns(path))

    def text(self, text: str, path: str | None = None) -> str:
        return masked(text, self.spans(text, path))

    def excerpt(self, path: str, text: str, start: int, end: int) -> str:
        """`text[start:end]`, which may begin or end inside a secret."""
        left = max(start - LONGEST_KEY, 0)
        key = text.rfind("-----BEGIN ", left, start)
        left = key if key >= 0 else text.rfind("\n", left, start) + 1 or left
        right = text.find("\n", end, end + LONGEST_KEY) if key < 0 else -1
        around = text[left : right if right >= 0 else end + LONGEST_KEY]
        return masked(around, self.spans(around, path), start - left, end - left)

    def stream(self, path: str, pieces: Iterable[str]) -> Iterator[str]:
        """Mask a text lazily, piece by piece. Every line end is kept."""
        parts: list[bytes] = []
        values, shapes = self.secrets.values, self._uses_patterns(path)
        masker = Masker(lambda: values, parts.append, shapes=shapes)
        decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        for piece in pieces:
            for at in range(0, len(piece), _SLICE):
                masker.write(piece[at : at + _SLICE].encode())
                yield decode(parts.pop())
        masker.flush()
        yield decode(parts.pop(), True)

    def data(self, value: Any) -> Any:
        """A JSON value, with every string in it masked."""
        is_clean = not self.spans("\n".join(_strings(value)))
        return value if is_clean else self._masked(value, None, self.text)

    def _masked(self, value: Any, path: str | None, mask: Callable[[str, str | None], str]) -> Any:
        match value:
            case str():
                return mask(value, path)
            case list() | tuple():
                return type(value)(self._masked(each, path, mask) for each in value)
            case dict():
                path = own if isinstance(own := value.get("path"), str) else path
                return {
                    name: self._masked(
                        each, path, self._mask_path if name in _PATH_FIELDS else mask
                    )
                    for name, each in value.items()
                }
        return value

    def _mask_path(self, text: str, _: str | None) -> str:
        return masked(text, text_spans(text, self.secrets.keys))

    def _uses_patterns(self, path: str | None) -> bool:
        return path is None or not self._is_declared_public(path)


def has_mask(value: Any) -> bool:
    """Whether a text, or some string in a JSON value, holds the mask."""
    return any(MASK.decode() in text for text in _strings(value))


def _strings(value: Any) -> Iterator[str]:
    match value:
        case str():
            yield value
        case list() | tuple():
            for each in value:
                yield from _strings(each)
        case dict():
            yield from _strings(list(value.values()))
