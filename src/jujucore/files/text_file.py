"""A file as text, streamed."""

from collections.abc import Iterator

import attrs

from jujucore.errors import ErrorCode, JujuError
from jujucore.files.editorconfig import Charsets
from jujucore.fs.handles import OpenFile
from jujucore.ids import hash_of_chunks
from jujucore.text.encodings import detect
from jujucore.text.lines import Eol, with_lf


@attrs.frozen
class TextStats:
    hash: str
    total_lines: int
    eol: Eol


class TextFile:
    """Reads text a chunk at a time. It raises `UNSUPPORTED_ENCODING` if the file is not text."""

    def __init__(self, file: OpenFile, charsets: Charsets, encoding: str | None = None) -> None:
        self._file = file
        self.form = detect(
            file.path, file.chunks, named=encoding, configured=charsets.of(file.path)
        )

    def pieces(self) -> Iterator[str]:
        return map(with_lf, self._source())

    def measure(self) -> TextStats:
        file_hash = hash_of_chunks(self._file.chunks())
        line_feeds, crlfs, last = 0, 0, "\n"
        for piece in self._source():
            line_feeds += piece.count("\n")
            crlfs += piece.count("\r\n") if "\r" in piece else 0
            last = piece[-1]
        return TextStats(file_hash, line_feeds + (last != "\n"), Eol.of(line_feeds, crlfs))

    def _source(self) -> Iterator[str]:
        """Pieces that are not empty and never part a CR from its LF."""
        held = ""
        try:
            for decoded in self.form.decoded(self._file.chunks()):
                piece = held + decoded
                held = "\r" if piece.endswith("\r") else ""
                if piece := piece.removesuffix(held):
                    yield piece
        except UnicodeError:
            message = f"{self._file.path} changed while it was being read."
            raise JujuError(ErrorCode.FILE_CHANGED, message, recovery="Read it again.") from None
        if held:
            yield held
