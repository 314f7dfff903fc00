"""Reading a picture, or a range of a text file in memory that depends on the range alone."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Annotated, Final, NamedTuple

import attrs

from jujucore.errors import ErrorCode, JujuError
from jujucore.files.cells import Mask, cells_as_text
from jujucore.files.editorconfig import Charsets
from jujucore.files.text_file import TextFile
from jujucore.fs import WorkspaceFS
from jujucore.fs.workspace_fs import PathLike
from jujucore.ids import hash_of
from jujucore.messages import counted
from jujucore.secrets.masking import MaskedView
from jujucore.text.lines import Eol, lines_of
from jujucore.text.notebooks import Notebook, is_notebook
from jujucore.wire import OFF_WIRE, Warnings

# A range may begin inside a private key, which is known by its first line.
_LONGEST_KEY_LINES: Final = 300

_SIGNATURES: Final = {
    "image/png": rb"\x89PNG\r\n\x1a\n....IHDR",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}


class TextPosition(NamedTuple):
    """A place in one version of a file: a line, and an offset in characters within it."""

    hash: str
    line: int
    offset: int


@attrs.frozen
class FileText:
    path: str
    hash: str
    start_line: int
    end_line: int
    total_lines: int
    encoding: str
    eol: Eol
    #: With no BOM, and with LF for CRLF.
    content: str
    #: Past 1 only when a page begins inside a line.
    start_column: int = 1
    #: Where the range goes on, if `content` stops short of it.
    rest: Annotated[TextPosition | None, OFF_WIRE] = None
    warnings: Warnings = ()

    def cut(self, length: int) -> "FileText":
        """The first `length` characters, back to the end of a line if one ends in them."""
        kept = self.content[:length]
        kept = kept[: kept.rfind("\n") + 1] or kept
        lines = kept.count("\n")
        rest = TextPosition(self.hash, self.start_line + lines, 0)
        if not lines:
            rest = rest._replace(offset=self.start_column - 1 + len(kept))
        end_line = self.start_line + max(lines - 1, 0)
        return attrs.evolve(self, content=kept, end_line=end_line, rest=rest)

    def numbered(self) -> "FileText":
        """The same, with each line's number and a tab in front of it."""
        lines = enumerate(lines_of(self.content), self.start_line)
        return attrs.evolve(self, content="".join(f"{number}\t{line}" for number, line in lines))


def read_text(
    fs: WorkspaceFS,
    path: PathLike,
    lines: tuple[int | None, int | None],
    encoding: str | None,
    most: int,
    resume: TextPosition | None,
    view: MaskedView | None,
    *,
    cells: bool = False,
) -> FileText:
    located = fs.existing(path)
    with fs.open_located(located) as file:
        text = TextFile(file, Charsets(fs), encoding)
        stats = text.measure()
        if resume and not stats.hash.startswith(resume.hash):
            message = f"{located.path} has changed since the previous page."
            raise JujuError(ErrorCode.FILE_CHANGED, message, recovery="Read it from the start.")
        pieces, skipped = text.pieces(), 0
        if cells and is_notebook(located.path):
            what = f"The size of {located.path}"
            fs.limits.check("file_bytes", file.stat.size, what, ErrorCode.FILE_TOO_LARGE)
            mask: Mask = partial(view.text, path=located.path) if view else str
            shown = cells_as_text(Notebook(located.path, "".join(pieces)), mask)
            pieces, stats = iter([shown]), attrs.evolve(stats, total_lines=shown.count("\n"))
        first, last = _range(located.path, *lines, stats.total_lines)
        first, offset = (resume.line, resume.offset) if resume else (first, 0)
        if view:
            skipped = max(first - 1 - _LONGEST_KEY_LINES, 0)
            pieces = view.stream(located.path, _without_lines(pieces, skipped))
        content = _extract(pieces, first - skipped, last - skipped, offset, most + 1)
    whole = FileText(
        path=located.path,
        hash=stats.hash,
        start_line=first,
        end_line=last,
        total_lines=stats.total_lines,
        encoding=text.form.encoding,
        eol=stats.eol,
        content=content,
        start_column=offset + 1,
        warnings=located.warnings + text.form.warnings(located.path),
    )
    return whole.cut(most) if len(content) > most else whole


def _range(path: str, start: int | None, end: int | None, total: int) -> tuple[int, int]:
    if 0 in (start, end):
        message = "Lines start at 1; negative numbers count from the end."
        raise JujuError(ErrorCode.INVALID_INPUT, message)
    first = max(total + 1 + start, 1) if start and start < 0 else start or 1
    last = total + 1 + end if end and end < 0 else min(end or total, total)
    if first > max(total, 1):
        message = f"The range begins at line {first}, but {path} has {counted(total, 'line')}."
        raise JujuError(ErrorCode.INVALID_INPUT, message, detail={"totalLines": total})
    if total and last < first:
        raise JujuError(ErrorCode.INVALID_INPUT, "The range ends before it begins.")
    return first, max(last, 0)


def _without_lines(pieces: Iterator[str], lines: int) -> Iterator[str]:
    for piece in pieces:
        begin, passed = _after_lines(piece, lines)
        lines -= passed
        yield piece[begin:]


def _extract(pieces: Iterator[str], first: int, last: int, offset: int, most: int) -> str:
    """Lines `first` to `last` less `offset` characters, or `most` characters of that."""
    to_skip, to_take = first - 1, last - first + 1
    taken: list[str] = []
    for piece in pieces:
        if to_take <= 0 or most <= 0:
            break
        begin, passed = _after_lines(piece, to_skip)
        to_skip -= passed
        skipped = min(offset, len(piece) - begin)
        offset -= skipped
        piece = piece[begin + skipped : begin + skipped + most]
        end, passed = _after_lines(piece, to_take)
        to_take -= passed
        most -= end
        taken.append(piece[:end])
    return "".join(taken)


def _after_lines(text: str, lines: int) -> tuple[int, int]:
    """The offset after so many line ends, or the text's end; and how many were passed."""
    if lines and (present := text.count("\n")) <= lines:
        return text.rfind("\n") + 1 if present == lines else len(text), present
    offset = 0
    for _ in range(lines):
        offset = text.index("\n", offset) + 1
    return offset, lines


@attrs.frozen
class Image:
    path: str
    mime_type: str
    size: int
    hash: str
    data: Annotated[bytes, OFF_WIRE] = attrs.field(repr=False)
    warnings: Warnings = ()


def mime_type_of(data: bytes) -> str | None:
    return next((kind for kind, start in _SIGNATURES.items() if re.match(start, data, re.S)), None)


def read_image(fs: WorkspaceFS, path: PathLike) -> Image:
    located = fs.existing(path)
    data = fs.read_bytes(located.path, limit="image_bytes")
    if mime_type := mime_type_of(data):
        return Image(located.path, mime_type, len(data), hash_of(data), data, located.warnings)
    raise JujuError(
        ErrorCode.UNSUPPORTED_ENCODING,
        f"{located.path} is not a PNG, JPEG, GIF or WebP image.",
        recovery="Convert it to one of those. An SVG is text: use read_files.",
    )
