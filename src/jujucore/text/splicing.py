"""Edits made on text, and carried out on bytes.

A file is never encoded again as a whole. That would even out mixed line endings, and in legacy
encodings it would swap bytes that stand for the same character.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from jujucore.errors import ErrorCode, JujuError
from jujucore.text.diffs import common_ends, differences
from jujucore.text.encodings import TextForm
from jujucore.text.lines import Eol, lines_of, with_lf


class Edit(NamedTuple):
    """Put `text` in place of `content[start:end]`."""

    start: int
    end: int
    text: str
    #: Its line endings are meant as they are. Otherwise it has LF, and gets its neighbours'.
    verbatim: bool = False


def narrowed(content: str, edit: Edit) -> Iterator[Edit]:
    """The parts of an edit that really differ, so that its context keeps its own bytes."""
    if edit.verbatim:
        yield edit
        return
    old, new = lines_of(content[edit.start : edit.end]), lines_of(edit.text)
    starts = list(accumulate(map(len, old), initial=edit.start))
    for old_start, old_end, new_start, new_end in differences(old, new):
        olds, news = old[old_start:old_end], new[new_start:new_end]
        if len(olds) != len(news):
            olds, news = ["".join(olds)], ["".join(news)]
        at = starts[old_start]
        for was, becomes in zip(olds, news, strict=True):
            head, tail = common_ends(was, becomes)
            yield Edit(at + head, at + len(was) - tail, becomes[head : len(becomes) - tail])
            at += len(was)


class Document:
    def __init__(self, path: str, raw: bytes, form: TextForm) -> None:
        self.path = path
        self.form = form
        self.size = len(raw)
        self._raw = raw
        self.source = form.decode(raw)
        #: As callers see it: no BOM, and LF for CRLF.
        self.content = with_lf(self.source)
        self.eol = Eol.of(self.content.count("\n"), len(self.source) - len(self.content))

    def edited(self, edits: Iterable[Edit]) -> bytes:
        """The new bytes, for edits that are in order and do not overlap."""
        if self.eol is Eol.MIXED or not self.form.is_unicode:
            edits = (part for edit in edits for part in narrowed(self.content, edit))
        in_source = [self._in_source(edit) for edit in edits]
        offsets = self._byte_offsets(at for edit in in_source for at in edit[:2])
        parts, raw_at = [], 0
        for edit in in_source:
            parts += [self._raw[raw_at : next(offsets)], self.form.encode(edit.text, self.path)]
            raw_at = next(offsets)
        result = b"".join([*parts, self._raw[raw_at:]])
        if not self.form.is_unicode:
            self._check(result, in_source)
        return result

    def _in_source(self, edit: Edit) -> Edit:
        start, end = (at + bisect_left(self.crlfs, at) for at in (edit.start, edit.end))
        has_crlf = not edit.verbatim and "\n" in edit.text and self._has_crlf_near(edit.start)
        return Edit(start, end, edit.text.replace("\n", "\r\n") if has_crlf else edit.text)

    def _has_crlf_near(self, offset: int) -> bool:
        """Whether the line at `offset` ends in CRLF. One with no ending goes by the line before."""
        if self.eol is not Eol.MIXED:
            return self.eol is Eol.CRLF
        line_feed = self.content.find("\n", offset)
        line_feed = line_feed if line_feed >= 0 else self.content.rfind("\n")
        at = bisect_left(self.crlfs, line_feed)
        return self.crlfs[at : at + 1] == [line_feed]

    @cached_property
    def crlfs(self) -> list[int]:
        """The offsets in `content` of the line feeds that stand for a CRLF."""
        return [found.start() - n for n, found in enumerate(re.finditer("\r\n", self.source))]

    def _byte_offsets(self, offsets: Iterable[int]) -> Iterator[int]:
        decode, byte, character = self.form.decoder(), len(self.form.bom), 0
        for offset in offsets:
            # A character takes at least a byte, so this never feeds the decoder too much.
            while character < offset and byte < len(self._raw):
                step = offset - character
                character += len(decode(self._raw[byte : byte + step], False))
                byte += step
            yield byte

    def _check(self, result: bytes, edits: list[Edit]) -> None:
        """Refuse a splice that changes what later bytes mean, as it can with shift states."""
        parts, at = [], 0
        for edit in edits:
            parts += [self.source[at : edit.start], edit.text]
            at = edit.end
        try:
            if self.form.decode(result) == "".join(parts) + self.source[at:]:
                return
        except UnicodeError:
            pass
        raise JujuError(
            ErrorCode.UNSUPPORTED_ENCODING,
            f"This edit cannot be made exactly in {self.path}, which is in {self.form.encoding}.",
            recovery="Rewrite the file with write_file, in another encoding.",
        )
