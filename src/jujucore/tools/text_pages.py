"""Several text files as pages that join up exactly, even inside a line."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Final

import attrs

from jujucore.errors import ErrorCode, JujuError
from jujucore.files import FileText, TextPosition
from jujucore.fs.paths import normalize
from jujucore.ids import hash_of
from jujucore.messages import clipped
from jujucore.secrets.masking import has_mask
from jujucore.text.notebooks import is_notebook
from jujucore.tools.call import Call
from jujucore.tools.envelope import ErrorInfo
from jujucore.tools.paging import fitting_length
from jujucore.wire import size_of, to_wire

# Enough of a hash to notice a change between pages, and short enough for a model to copy.
_HASH_IN_CURSOR: Final = 19
# However small the page, it must get somewhere.
_LEAST_CHARACTERS: Final = 64
_WITH_RANGE: Final = re.compile(r"(.+):(\d{1,15})(?:(-)(\d{1,15})?)?", re.ASCII | re.DOTALL)
_NOTEBOOK_NOTE: Final = "With `cells`, read_files shows a notebook's cells in place of its JSON."
_MASK_NOTE: Final = (
    "JUJU shows [secret] in place of a secret's value. An edit that keeps the mask keeps the value."
)

_Range = tuple[int | None, int | None]


@attrs.frozen
class Unread:
    path: str
    error: ErrorInfo


@attrs.frozen
class Texts:
    files: tuple[FileText | Unread, ...]


@attrs.frozen
class NamedTexts(Texts):
    """Texts whose text form names even a lone file, since the call does not say which it is."""


def page_of_texts(
    call: Call,
    paths: Sequence[str],
    lines: _Range = (None, None),
    encoding: str | None = None,
    *,
    cells: bool = False,
    line_numbers: bool = False,
) -> Texts:
    """Read a page of the files. Each unreadable one gets an error; if all are, it raises."""
    first, *place = call.resume_at or [0]
    texts: list[FileText | Unread] = []
    errors, room = [], call.room
    for index in range(first, len(paths)):
        path, span = _path_and_range(call, paths[index], lines)
        resume = TextPosition(*place) if place and index == first else None
        most = max(call.room, _LEAST_CHARACTERS)
        try:
            text = call.ws.files.excerpt(
                path,
                *span,
                encoding=encoding,
                cells=cells,
                most=most,
                resume=resume,
                view=call.view,
            )
        except JujuError as error:
            if resume:
                raise
            errors.append(error)
            if error.code is ErrorCode.NOT_FOUND:
                call.seen_files.note_absent(normalize(path, call.ws.fs.limits))
            # An absolute path may give away where the root is.
            name = f"(paths[{index}])" if path.startswith("/") else clipped(path, 1024)
            texts.append(Unread(name, ErrorInfo.of(error)))
            call.room -= size_of(texts[-1])
            continue
        shown = text.numbered() if line_numbers else text
        if texts and (text.rest or size_of(shown) > call.room):
            call.continue_at = [index]
            break
        if (size := size_of(shown)) > call.room:
            size = size_of(shown := _fitted(text, call.room, line_numbers))
        texts.append(text := shown)
        is_from_the_start = text.start_line == 1 or span[0] in (None, 1)
        is_whole = is_from_the_start and not text.rest and text.end_line == text.total_lines
        if is_notebook(text.path) and cells:
            is_whole = False  # Its outputs and metadata were not shown.
        elif is_notebook(text.path) and text.rest and not resume:
            call.warnings.append(_NOTEBOOK_NOTE)
        for seen_as in {text.path, normalize(path, call.ws.fs.limits)}:
            call.seen_files.note_read(seen_as, text.hash, whole=is_whole)
        call.room -= size
        call.warnings += text.warnings
        if call.view and has_mask(text.content):
            call.warnings.append(_MASK_NOTE)
        if rest := text.rest:
            call.continue_at = [index, rest.hash[:_HASH_IN_CURSOR], rest.line, rest.offset]
            break
    if errors and len(errors) == len(paths):
        raise _all_failed(errors, texts)
    # Failures are gathered past the page's end, since all may fail.
    sizes = list(accumulate(map(size_of, texts))) if errors else []
    if (fitting := max(bisect_right(sizes, room), 1)) < len(sizes):
        texts, call.continue_at = texts[:fitting], [first + fitting]
    codes = [text.error.code for text in texts if isinstance(text, Unread)]
    call.partly_failed = (
        ErrorCode.PATH_DENIED if ErrorCode.PATH_DENIED in codes else next(iter(codes), None)
    )
    return Texts(tuple(texts))


def page_of_strings(call: Call, texts: Sequence[str]) -> list[str]:
    """Page the texts one after the other, and return each one's part of this page."""
    texts = list(map(call.view.text, texts)) if call.view else texts
    whole = "".join(texts)
    mark = hash_of(whole.encode(errors="replace"))[:_HASH_IN_CURSOR]
    then, start = call.resume_at or (mark, 0)
    if then != mark:
        message = "The answer has changed since the previous page."
        raise JujuError(ErrorCode.FILE_CHANGED, message, recovery="Ask again from the start.")
    room = max(call.room - 100, _LEAST_CHARACTERS)
    end = start + max(fitting_length(whole[start : start + room + 1], room), _LEAST_CHARACTERS)
    if end < len(whole):
        end = whole.rfind("\n", start, end) + 1 or end
        call.continue_at = [mark, end]
    begins = accumulate(map(len, texts), initial=0)
    return [
        text[max(start - at, 0) : max(end - at, 0)] for text, at in zip(texts, begins, strict=False)
    ]


def _path_and_range(call: Call, typed: str, usual: _Range) -> tuple[str, _Range]:
    """Split off an ending such as `:10-20`, `:10-` or `:10`, unless a file has the whole name."""
    if not (found := _WITH_RANGE.fullmatch(typed)):
        return typed, usual
    with suppress(JujuError):
        if call.ws.fs.locate(typed).stat:
            return typed, usual
    path, first, dash, last = found.groups()
    return path, (int(first), int(last) if last else None if dash else int(first))


def _fitted(text: FileText, room: int, line_numbers: bool) -> FileText:
    room -= size_of(attrs.evolve(text, content=""))
    shown = text.numbered().content if line_numbers else text.content
    length = fitting_length(shown, room)
    if line_numbers:
        numbers = range(text.start_line, text.start_line + shown.count("\n", 0, length) + 1)
        length -= sum(len(f"{number}\t") for number in numbers)
    length = max(length, _LEAST_CHARACTERS)
    text = text.cut(length) if length < len(text.content) else text
    return text.numbered() if line_numbers else text


def _all_failed(errors: list[JujuError], texts: list[FileText | Unread]) -> JujuError:
    first = errors[0]
    if len(errors) == 1:
        return first
    message = f"None of the {len(errors)} files could be read. The first: {first.message}"
    detail = {**first.detail, "files": to_wire(tuple(texts[:20]))}
    return JujuError(first.code, message, recovery=first.recovery, detail=detail)
